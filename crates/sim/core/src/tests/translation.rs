//! The TLBs and the page walkers.

use super::*;

const PAGE: u64 = 4096;

/// Loads from `pages` pages in turn, each needing the last if `chained`. No cache but a TLB misses.
fn loads(settings: &str, pages: u64, chained: &[Register]) -> CoreResults {
    let config = ideal(&format!("perfect.tlb=false perfect.l2=true {settings}"));
    steady(&config, |program, turn| {
        _ = program.load(DATA + turn % pages * 8 * PAGE, chained, chained)
    })
}

#[test]
fn each_level_that_misses_adds_its_time() {
    let small = "tlb.l1d_entries=4 tlb.l1d_ways=4 tlb.l2_entries=8 tlb.l2_ways=8";
    // A walk takes a cycle to ask, and then the second-level cache's time.
    for (pages, cycles, misses, walks) in [(4, 6, 0, 0), (8, 6 + 7, 1, 0), (12, 6 + 7 + 17, 1, 1)] {
        let core = loads(small, pages, &[A]);
        let measured = [core.cycles, core.tlb.l1d_misses, core.tlb.walks];
        assert_eq!(
            measured,
            [cycles, misses, walks].map(|it| it * TURNS),
            "{pages}"
        );
    }
    let forgetful = loads(&format!("{small} tlb.walk_cache_entries=0"), 12, &[A]);
    assert_eq!(forgetful.tlb.walk_latency(), Some(4.0 * 17.0));
    assert_eq!(
        loads(&format!("{small} tlb.page_bytes=2097152"), 12, &[A])
            .tlb
            .l1d_misses,
        0
    );
}

#[test]
fn the_walkers_limit_the_walks_at_once() {
    for walkers in [1, 4] {
        let core = loads(&format!("tlb.walkers={walkers}"), u64::MAX, &[]);
        // Now and then a walk reads an upper level too.
        let rounds = core.cycles / 17 * walkers;
        assert!((TURNS..TURNS * 11 / 10).contains(&rounds), "{rounds}");
    }
}

#[test]
fn fetch_is_translated_too_and_the_warm_up_fills_the_tlbs() {
    let program = Program::looping(2, |program, _| {
        for page in 1..20 {
            program
                .load(DATA + page * PAGE, &[], &[])
                .branch(BranchKind::Jump, program::START + page * PAGE);
        }
    });
    let config = ideal("perfect.tlb=false front_end.uop_cache_lines=0");
    let cold = run(&config, &program).tlb;
    assert_eq!((cold.l1i_misses, cold.l1d_misses, cold.walks), (20, 19, 39));
    let warm = run(
        &with(config, &format!("run.warm_up={}", program.len() / 2)),
        &program,
    );
    assert_eq!(warm.tlb, Default::default());
}
