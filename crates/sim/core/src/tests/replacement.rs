use super::*;

/// Misses and cycles in a data cache of one set of four lines.
fn outcome(settings: &str, line: impl Fn(u64) -> u64) -> (u64, u64) {
    let config = with(
        ideal("perfect.l1d=false perfect.l2=true l1d.bytes=256 l1d.ways=4"),
        settings,
    );
    let results = steady(&config, |program, turn| {
        _ = program.load(DATA + line(turn) * LINE, &[A], &[A])
    });
    (results.l1d.misses, results.cycles)
}

fn costing(misses: u64) -> (u64, u64) {
    (misses, 6 * TURNS + 16 * misses)
}

#[test]
fn lru_keeps_what_was_used_last() {
    assert_eq!(outcome("", |turn| turn % 5), costing(TURNS));
    assert_eq!(
        outcome("", |turn| if turn % 4 == 0 { 0 } else { turn }),
        costing(TURNS * 3 / 4)
    );
}

#[test]
fn srrip_keeps_a_reused_line_through_a_scan() {
    let twice_then_a_scan = |turn| if turn % 6 < 2 { 0 } else { turn };
    assert_eq!(outcome("", twice_then_a_scan), costing(TURNS * 5 / 6));
    assert_eq!(
        outcome("l1d.replacement=srrip", twice_then_a_scan),
        costing(TURNS * 4 / 6)
    );
}

#[test]
fn the_oracle_reaches_beladys_bound() {
    // In a cycle of five lines, the best is one miss in four.
    assert_eq!(
        outcome("l1d.replacement=oracle run.lookahead=10", |turn| turn % 5),
        costing(TURNS / 4)
    );
}

#[test]
fn the_oracle_gains_from_a_deeper_lookahead() {
    let program = Program::looping(1000, |program, turn| {
        _ = program.load(DATA + turn % 100 * LINE, &[A], &[A])
    });
    let misses = |depth| {
        let caches = "l1d.bytes=768 l2.bytes=512 llc.bytes=4096 llc.ways=64 llc.replacement=oracle";
        let short_pipeline = "back_end.rob_entries=1 back_end.rename_cycles=1 back_end.rename_width=1 \
            front_end.ftq_entries=1 front_end.idq_entries=1 front_end.decode_width=1";
        let config = ideal(&format!(
            "perfect.l1d=false {caches} {short_pipeline} run.lookahead={depth}"
        ));
        run(&config, &program).llc.misses
    };
    assert_eq!(misses(1), 1000);
    assert!(misses(200) < 450);
}

/// The share of loads that miss a data cache of 1024 lines, once the policy has settled.
fn miss_share(policy: &str, body: impl Fn(&mut Program, u64)) -> f64 {
    let program = Program::looping(30_000, body);
    let mut config = ideal("perfect.l1d=false perfect.l2=true l1d.bytes=64K l1d.ways=4");
    (config.l1d.replacement, config.run.warm_up) = (policy.to_owned(), program.len() * 2 / 3);
    let l1d = run(&config, &program).l1d;
    l1d.misses as f64 / l1d.accesses as f64
}

#[test]
fn drrip_resists_thrashing_and_otherwise_follows_srrip() {
    let cycle =
        |program: &mut Program, turn| _ = program.load(DATA + turn % 1536 * LINE, &[A], &[A]);
    assert_eq!(miss_share("srrip", cycle), 1.0);
    assert!(miss_share("drrip", cycle) < 0.6);
    // Each line is used once more, soon. Bimodal insertion has by then lost most of them.
    let window = |program: &mut Program, turn| {
        program.load(DATA + (turn + 300) * LINE, &[A], &[A]);
        program.load(DATA + turn * LINE, &[A], &[A]);
    };
    assert!(miss_share("drrip", window) < miss_share("srrip", window) + 0.08);
}

#[test]
fn ship_learns_which_instruction_scans() {
    let reuse_among_scans = |program: &mut Program, turn: u64| {
        program.load(DATA + turn % 512 * LINE, &[A], &[A]);
        // The scans begin once the reused lines have been found again.
        for scan in 2..10 {
            program.load(scan * DATA + turn.saturating_sub(1024) * LINE, &[A], &[A]);
        }
    };
    assert!(miss_share("srrip", reuse_among_scans) > 0.99);
    assert!(miss_share("ship", reuse_among_scans) < 8.0 / 9.0 + 0.001);
}
