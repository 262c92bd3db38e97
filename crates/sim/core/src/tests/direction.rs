use super::*;
use crate::line::scramble;
use crate::policy::{Branch, DirectionPredictor, Lookahead, Policies};

/// The cycles lost to a branch that resolves as soon as it can: the micro-op cache, the decoded
/// queue, five of rename, two to issue, its execution and the redirect.
pub const PENALTY: u64 = 1 + 1 + 5 + 2 + 1 + 1;

fn predicting(predictor: &str) -> Config {
    with(
        ideal("perfect.direction=false"),
        &format!("branch.predictor={predictor}"),
    )
}

/// Mispredictions in the last quarter of a run of one branch.
fn misses(predictor: &str, turns: u64, taken: impl Fn(u64) -> bool) -> u64 {
    let body = |program: &mut Program, turn| _ = program.skip_if(taken(turn), &[]);
    let mut config = predicting(predictor);
    config.run.warm_up = Program::looping(turns / 4 * 3, body).len();
    run(&config, &Program::looping(turns, body))
        .branches
        .wrong_direction
}

#[test]
fn a_misprediction_costs_the_depth_of_the_pipeline() {
    // A two-bit counter that starts weakly untaken is always wrong about this.
    let alternating = |program: &mut Program, turn| _ = program.skip_if(turn % 2 == 0, &[]);
    let results = steady(&predicting("bimodal"), alternating);
    assert_eq!(results.branches.wrong_direction, TURNS);
    assert_eq!(results.cycles, (2 + PENALTY) * TURNS);
    let deeper = with(predicting("bimodal"), "back_end.rename_cycles=9");
    assert_eq!(
        steady(&deeper, alternating).cycles,
        results.cycles + 4 * TURNS
    );
}

#[test]
fn overriding_the_quick_predictor_costs_the_slow_ones_latency() {
    let alternating = |program: &mut Program, turn| _ = program.skip_if(turn % 2 == 0, &[]);
    for latency in [3, 8] {
        let config = with(
            predicting("tage"),
            &format!("branch.predictor_cycles={latency}"),
        );
        let results = steady(&config, alternating);
        assert_eq!(results.branches.wrong_direction, 0);
        // A taken turn has a second fetch target.
        assert_eq!(results.cycles, latency * TURNS + TURNS / 2);
    }
}

#[test]
fn each_predictor_learns_as_far_back_as_its_history_goes() {
    let every = |period| move |turn: u64| !turn.is_multiple_of(period);
    assert_eq!(misses("bimodal", 4000, every(10)), 100);
    assert_eq!(misses("gshare", 4000, every(10)), 0);
    assert_eq!(misses("gshare", 4000, every(50)), 20);
    assert_eq!(misses("tage", 4000, every(50)), 0);
    assert_eq!(
        misses("tage", 8000, |turn| scramble(turn % 100) % 2 == 1),
        0
    );
}

#[test]
fn the_loop_predictor_counts_further_than_any_history() {
    assert_eq!(misses("tage", 24_000, |turn| turn % 1500 != 1499), 0);
}

#[test]
fn tage_cannot_see_the_future_but_follows_a_bias() {
    assert!((450..550).contains(&misses("tage", 4000, |turn| scramble(turn) % 2 == 1)));
    let rare = |turn| scramble(turn).is_multiple_of(8);
    let least = (15_000..20_000).filter(|&turn| rare(turn)).count() as f64;
    assert_near(misses("tage", 20_000, rare) as f64, least);
}

#[test]
fn a_predictor_of_ones_own_can_read_the_lookahead() {
    struct Seer;
    impl DirectionPredictor for Seer {
        fn predict(&mut self, pc: u64, lookahead: &Lookahead) -> bool {
            let target = lookahead.targets().next().unwrap();
            assert_eq!(target.start, pc);
            target.instructions == 1 && target.next != target.end
        }
        fn update(&mut self, _: Branch) {}
    }
    let mut policies = Policies::default();
    policies.add_predictor("seer", |_| Box::new(Seer));
    let coin = Program::looping(200, |program, turn| {
        _ = program.skip_if(scramble(turn) % 2 == 1, &[])
    });
    let config = with(predicting("seer"), "run.lookahead=1");
    let simulation = Simulation::with_policies(&config, vec![coin.workload(0)], &policies).unwrap();
    let branches = simulation.run(|_| {}).unwrap().cores[0].branches;
    assert_eq!((branches.retired, branches.wrong_direction), (400, 0));
}
