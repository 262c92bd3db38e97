use super::program::START;
use super::*;

/// The shares of retiring, bad speculation, the front end, memory and the core.
fn shares(results: &CoreResults) -> [f64; 5] {
    let slots = results.top_down;
    [
        slots.retiring,
        slots.bad_speculation,
        slots.front_end,
        slots.back_end_memory,
        slots.back_end_core,
    ]
    .map(|part| slots.share(part).unwrap())
}

#[test]
fn top_down_names_the_bottleneck() {
    let nops = steady(&ideal(""), |program, _| _ = program.nops(23));
    assert_eq!(
        (shares(&nops), nops.ipc()),
        ([1.0, 0.0, 0.0, 0.0, 0.0], Some(6.0))
    );

    let short_targets = steady(&ideal(""), |program, _| _ = program.nops(2));
    assert_eq!(shares(&short_targets), [0.5, 0.0, 0.5, 0.0, 0.0]);

    let config = ideal("perfect.direction=false branch.predictor=bimodal");
    let guesses = steady(&config, |program, turn| {
        _ = program.skip_if(turn % 2 == 0, &[])
    });
    assert!(shares(&guesses)[1] > 0.8);
    assert_eq!(
        guesses.per_thousand(guesses.branches.mispredictions()),
        Some(400.0)
    );

    let misses = steady(&ideal("perfect.l1d=false"), |program, turn| {
        _ = program.load(DATA + turn * LINE, &[A], &[A])
    });
    assert!(shares(&misses)[3] > 0.9);

    let divides = steady(&ideal(""), |program, _| {
        _ = program.op(OpClass::Divide, &[A], &[A])
    });
    assert!(shares(&divides)[4] > 0.9);
}

#[test]
fn a_miss_is_charged_to_its_load() {
    let results = steady(
        &ideal("perfect.l1d=false perfect.l2=true run.top=2"),
        |program, turn| {
            program
                .op(OpClass::Multiply, &[A], &[A])
                .load(DATA + turn * LINE, &[A], &[A])
                .nops(2);
        },
    );
    let costs: Vec<_> = results
        .costliest
        .iter()
        .map(|cost| (cost.pc, cost.cycles, cost.load_misses))
        .collect();
    assert_eq!(
        costs,
        [(START + 1, 22 * TURNS, TURNS), (START, 3 * TURNS, 0)]
    );
}

#[test]
fn a_refill_is_charged_to_its_branch() {
    let config = ideal("perfect.direction=false branch.predictor=bimodal");
    let results = steady(&config, |program, turn| {
        _ = program.nops(1).skip_if(turn % 2 == 0, &[])
    });
    let worst = results.costliest[0];
    assert_eq!((worst.pc, worst.mispredictions), (START + 1, TURNS));
    assert!(worst.cycles > results.cycles * 2 / 3);
}

#[test]
fn occupancy_is_the_rate_times_the_stay() {
    // One load a cycle, which stays from dispatch through issue, address and cache.
    let results = steady(&ideal(""), |program, _| _ = program.load(DATA, &[], &[]));
    assert_eq!(queue(&results, "load_queue").mean(), Some(2.0 + 1.0 + 5.0));
    assert_eq!(queue(&results, "scheduler_1").mean(), Some(2.0));
    assert_eq!(queue(&results, "load_queue").full_share(), Some(0.0));
    let small = steady(&ideal("back_end.load_queue_entries=2"), |program, _| {
        _ = program.load(DATA, &[], &[])
    });
    assert_eq!(queue(&small, "load_queue").full_share(), Some(1.0));
}
