//! What a policy of the user's is told, and what it can do.

use std::cell::RefCell;
use std::rc::Rc;

use super::program::START;
use super::*;
use crate::policy::{
    Demand, Fill, Kind, Level, Line, Lookahead, Policies, Prefetcher, Prefetches, Reference,
    Replacement,
};

type Log<T> = Rc<RefCell<Vec<T>>>;

fn run_with(policies: &Policies, config: &Config, workloads: Vec<Workload>) -> Results {
    let simulation = Simulation::with_policies(config, workloads, policies).unwrap();
    simulation.run(|_| {}).unwrap()
}

/// Keeps what it has, and notes each fill.
struct Hoarder(Log<Reference>);

impl Replacement for Hoarder {
    fn victim(&mut self, _: usize, _: &[Line], _: &[Lookahead]) -> usize {
        unreachable!()
    }

    fn victim_for(
        &mut self,
        _: usize,
        _: &[Line],
        _: &[Lookahead],
        _: &Reference,
    ) -> Option<usize> {
        None
    }

    fn fill_by(&mut self, _: usize, _: usize, reference: &Reference) {
        self.0.borrow_mut().push(*reference);
    }
}

fn with_hoarder() -> (Policies, Log<Reference>) {
    let (mut policies, log) = (Policies::default(), Log::default());
    let shared = log.clone();
    policies.add_replacement("hoarder", move |_| Box::new(Hoarder(shared.clone())));
    (policies, log)
}

#[test]
fn a_replacement_policy_is_told_the_cause_of_each_fill() {
    let (policies, log) = with_hoarder();
    let program = Program::of(|it| {
        _ = it
            .load(DATA, &[], &[A])
            .store(DATA + LINE, &[A])
            .load(2 * DATA, &[A], &[])
    });
    let config = ideal(
        "perfect.l1d=false perfect.l1i=false front_end.prefetch=false llc.replacement=hoarder",
    );
    run_with(
        &policies,
        &config,
        vec![Program::new().workload(0), program.workload(1)],
    );
    let log = log.borrow();
    let causes = Vec::from_iter(
        log.iter()
            .map(|it| (it.core, it.kind, it.pc, it.line.address())),
    );
    let expected = [
        (1, Kind::Fetch, START, START),
        (1, Kind::Load, START, DATA),
        (1, Kind::Store, START + 1, DATA + LINE),
    ];
    assert_eq!(causes[..3], expected);
    assert!(log[0].cycle > 0 && log.is_sorted_by_key(|it| it.cycle));
}

#[test]
fn a_line_may_bypass_any_level_and_its_stores_still_reach_memory() {
    let (policies, _) = with_hoarder();
    let config = |levels: &[&str]| {
        let mut config = ideal(
            "perfect.l1d=false l1d.bytes=256 l1d.ways=4 l2.bytes=256 l2.ways=4 llc.bytes=256 llc.ways=4",
        );
        for level in levels {
            config
                .set(&format!("{level}.replacement"), "hoarder")
                .unwrap();
        }
        config
    };
    let loads = Program::looping(500, |it, turn| {
        _ = it.load(DATA + turn % 5 * LINE, &[A], &[A])
    });
    let reads = |levels| {
        run_with(&policies, &config(levels), vec![loads.workload(0)])
            .dram
            .reads
    };
    assert_eq!((reads(&[]), reads(&["l2"]), reads(&["llc"])), (500, 5, 104));
    let stores = Program::looping(500, |it, turn| _ = it.store(DATA + turn * LINE, &[]));
    let results = run_with(
        &policies,
        &config(&["l1d", "l2", "llc"]),
        vec![stores.workload(0)],
    );
    assert!(results.dram.writes > 350, "{:?}", results.dram);
}

#[test]
fn bypassing_never_stops_progress() {
    let (policies, _) = with_hoarder();
    for seed in 0..60 {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let mut config = random::config(rng, 30);
        let level = ["l1i", "l1d", "l2", "llc"][seed as usize % 4];
        config
            .set(&format!("{level}.replacement"), "hoarder")
            .unwrap();
        let workloads = (0..3)
            .map(|_| random::program(rng, 400).workload(0))
            .collect();
        assert!(
            run_with(&policies, &config, workloads)
                .cores
                .iter()
                .all(|it| it.finished)
        );
    }
}

/// Asks for a line well ahead, into one level.
struct Aimed(Level, Log<Fill>);

impl Prefetcher for Aimed {
    fn observe(&mut self, demand: Demand, _: &Lookahead, prefetches: &mut Prefetches) {
        prefetches.request_into(self.0, demand.line.offset(32));
    }

    fn fill(&mut self, fill: Fill) {
        self.1.borrow_mut().push(fill);
    }
}

#[test]
fn a_prefetcher_chooses_its_level_and_sees_its_caches_fills() {
    let program = Program::looping(400, |it, turn| _ = it.load(DATA + turn * LINE, &[A], &[A]));
    for (level, misses) in [
        (Level::L1, [32, 32, 32]),
        (Level::L2, [400, 32, 32]),
        (Level::Llc, [400, 400, 32]),
    ] {
        let (mut policies, log) = (Policies::default(), Log::default());
        let shared = log.clone();
        policies.add_prefetcher("aimed", move |_| Box::new(Aimed(level, shared.clone())));
        let config = ideal("perfect.l1d=false l1d.prefetcher=aimed l1d.cycles=40 l1d.bytes=12K");
        let core = run_with(&policies, &config, vec![program.workload(0)])
            .cores
            .remove(0);
        assert_eq!([core.l1d, core.l2, core.llc].map(|it| it.misses), misses);
        let log = log.borrow();
        assert_eq!(
            log.iter().filter(|it| !it.prefetched).count() as u64,
            misses[0]
        );
        assert_eq!(log.iter().filter(|it| it.evicted.is_none()).count(), 192);
    }
}

#[test]
fn a_policys_parameters_are_checked_and_printed() {
    let check = |settings| {
        Policies::default()
            .check(&golden_cove(settings))
            .map_err(|it| it.to_string())
    };
    assert_eq!(
        check("llc.ship.counter_bits=2 l1d.ip_stride.entries=1k"),
        Ok(())
    );
    for (settings, problem) in [
        ("llc.ship.counter_bits=9", "choose from 1 to 8"),
        (
            "llc.ship.bits=2",
            "the policy has signature_bits, counter_bits",
        ),
        ("l2.next_line.degree=2", "the policy has none"),
        ("branch.tage.tables=2", "the policy has none"),
        ("llc.sheep.bits=2", "SECTION.POLICY.KEY"),
        ("l3.ship.counter_bits=2", "SECTION.POLICY.KEY"),
    ] {
        assert!(check(settings).unwrap_err().contains(problem), "{settings}");
    }
    let expected = with(Config::golden_cove(), "llc.ship.counter_bits=2");
    for document in [&expected.to_toml().unwrap(), "[llc.ship]\ncounter_bits = 2"] {
        let mut config = Config::golden_cove();
        config.apply_toml(document).unwrap();
        assert_eq!(config, expected);
    }
}
