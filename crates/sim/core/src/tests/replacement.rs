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
