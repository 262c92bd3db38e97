//! The model's tests. Most run a small made-up program on a core in which only one component can
//! be the limit, and require the exact number of cycles that its parameters imply.

mod allocation;
mod btb;
mod bulk_stores;
mod caches;
mod coherence;
mod configuration;
mod delivery;
mod direction;
mod dram;
mod fetch;
mod indirect;
mod load_store;
mod lookahead;
mod odd_traces;
mod policy_interface;
mod prefetchers;
mod program;
mod progress;
mod random;
mod rename;
mod replacement;
mod return_stack;
mod rob;
mod run_control;
mod sampling;
mod schedulers;
mod statistics;
mod threads;
mod translation;
mod warm_up;
mod watchdog;
mod wrong_path;

use program::Program;

use crate::results::{CoreResults, QueueOccupancy, Results};
use crate::{BranchKind, Config, OpClass, Register, Simulation, Workload};

const A: Register = Register::integer(0);
const B: Register = Register::integer(1);
/// Where test programs keep their data.
const DATA: u64 = 0x1000_0000;
const LINE: u64 = 64;

/// Golden Cove without TLB misses, changed by settings such as `l1d.ways=4 perfect.l2=true`.
fn golden_cove(settings: &str) -> Config {
    with(with(Config::golden_cove(), "perfect.tlb=true"), settings)
}

/// Golden Cove with nothing that misses, apart from what the settings bring back.
fn ideal(settings: &str) -> Config {
    let mut config = Config::golden_cove();
    let perfect = &mut config.perfect;
    (
        perfect.direction,
        perfect.btb,
        perfect.indirect,
        perfect.returns,
    ) = (true, true, true, true);
    (perfect.tlb, perfect.l1i, perfect.l1d) = (true, true, true);
    config.llc.prefetcher = "none".to_owned();
    config.dram.refi = 0;
    (config.dram.scatter_pages, config.dram.hash_banks) = (false, false);
    with(config, settings)
}

fn with(mut config: Config, settings: &str) -> Config {
    for setting in settings.split_whitespace() {
        let (parameter, value) = setting.split_once('=').unwrap();
        config.set(parameter, value).unwrap();
    }
    config
}

fn run_all(config: &Config, workloads: Vec<Workload>) -> Results {
    let outcome = Simulation::new(config, workloads).unwrap().run(|_| {});
    outcome.unwrap_or_else(|failure| panic!("{failure}\n{}", config.to_toml().unwrap()))
}

fn run(config: &Config, program: &Program) -> CoreResults {
    run_all(config, vec![program.workload(0)]).cores.remove(0)
}

/// How many turns of a loop `steady` measures. Small periods divide it.
const TURNS: u64 = 240;

/// The middle third of a long loop, where the pipeline neither fills nor drains.
fn steady(config: &Config, body: impl Fn(&mut Program, u64)) -> CoreResults {
    let length = |turns| Program::looping(turns, &body).len();
    let mut config = config.clone();
    config.run.timed_warm_up = length(TURNS);
    let limit = Some(length(2 * TURNS) - config.run.timed_warm_up);
    let workload = Workload {
        limit,
        ..Program::looping(3 * TURNS, &body).workload(0)
    };
    run_all(&config, vec![workload]).cores.remove(0)
}

fn cycles_a_turn(config: &Config, body: impl Fn(&mut Program, u64)) -> f64 {
    steady(config, body).cycles as f64 / TURNS as f64
}

fn queue<'a>(results: &'a CoreResults, name: &str) -> &'a QueueOccupancy {
    results
        .queues
        .iter()
        .find(|queue| queue.name == name)
        .unwrap()
}

#[track_caller]
fn assert_near(value: f64, expected: f64) {
    assert!(
        (value - expected).abs() <= expected * 0.03,
        "{value} is not within 3% of {expected}"
    );
}
