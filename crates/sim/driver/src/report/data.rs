//! `sim --json` and `sim --csv`. Addresses are hexadecimal strings, because many readers of JSON keep
//! only 53 bits of a number.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde::Serialize;
use serde_json::Value;

use super::measures::Measures;
use super::{SimulationFacts, json_gaps};
use wakeline_report::toolkit::{Frame, Name, SCHEMA, write_document};
use wakeline_report::{escape, object};
use wakeline_sim::results::CoreResults;

fn site(facts: &SimulationFacts, address_space: u64, pc: u64) -> Option<Frame<'_>> {
    facts.sites.get(&(address_space, pc)).map(Frame::from)
}

fn core(facts: &SimulationFacts, number: usize) -> impl Serialize {
    let (given, results) = (&facts.cores[number], &facts.results.cores[number]);
    let queues = results.queues.iter().map(|queue| {
        object!(Queue {
            name: &queue.name,
            capacity: queue.capacity,
            mean: queue.mean(),
            full_share: queue.full_share(),
        })
    });
    let costliest = results.costliest.iter().map(|cost| {
        object!(Cost {
            pc: format!("{:#x}", cost.pc),
            cycles: cost.cycles,
            executions: cost.executions,
            load_misses: cost.load_misses,
            mispredictions: cost.mispredictions,
            site: site(facts, given.address_space, cost.pc),
        })
    });
    let intervals = facts
        .intervals(number)
        .into_iter()
        .map(|(first, interval)| {
            object!(Interval {
                first_instruction: first,
                #[serde(flatten)]
                measures: Measures::of(&interval, facts.is_timed()),
                #[serde(flatten)]
                memory: Measures::of_memory(&interval, facts),
                policy_counters: interval.policy_counters,
            })
        });
    object!(Core {
        core: number,
        trace: Name(&given.trace),
        threads: &given.threads,
        address_space: given.address_space,
        #[serde(flatten)]
        measures: Measures::of(results, facts.is_timed()),
        #[serde(flatten)]
        memory: Measures::of_memory(results, facts),
        #[serde(flatten)]
        study: Measures::of_study(facts, number),
        policy_counters: &results.policy_counters,
        intervals: Vec::from_iter(intervals),
        queues: facts.is_timed().then(|| Vec::from_iter(queues)),
        costliest: facts.is_timed().then(|| Vec::from_iter(costliest)),
    })
}

/// Writes a run as one JSON object, or those of a sweep as its `runs`.
pub fn write_json(out: &mut dyn Write, runs: &[SimulationFacts]) -> io::Result<()> {
    match runs {
        [facts] if facts.swept.is_empty() => write_document(out, &document(facts)),
        _ => {
            let runs = Vec::from_iter(runs.iter().map(document));
            write_document(
                out,
                &object!(Sweep {
                    schema: SCHEMA,
                    runs: runs
                }),
            )
        }
    }
}

fn document(facts: &SimulationFacts) -> impl Serialize {
    let (results, is_timed) = (&facts.results, facts.is_timed());
    let lines = results.bouncing_lines.iter().map(|line| {
        object!(BouncingLine {
            address: format!("{:#x}", line.address),
            address_space: line.address_space,
            transfers: line.transfers,
            cores: &line.cores,
            pc: format!("{:#x}", line.pc),
            site: site(facts, line.address_space, line.pc),
        })
    });
    let waits = super::waits::by_place(facts).into_iter().map(|row| {
        object!(Waiting {
            kind: row.kind.name(),
            address_space: row.address_space,
            cycles: row.cycles,
            waits: row.waits,
            cores: row.cores,
            pc: format!("{:#x}", row.pc),
            site: site(facts, row.address_space, row.pc),
        })
    });
    let sample = results.sample.map(|sample| {
        object!(Sample {
            regions: sample.regions,
            instructions: sample.instructions,
            cycles_error: sample.cycles_error,
        })
    });
    object!(Document {
        schema: SCHEMA,
        mode: if is_timed { "timing" } else { "cache_only" },
        cache_only_reason: &facts.cache_only,
        failure: &facts.failure,
        cycles: is_timed.then_some(results.cycles),
        cores: Vec::from_iter((0..results.cores.len()).map(|number| core(facts, number))),
        dram: is_timed.then_some(results.dram),
        weighted_speedup: facts.weighted_speed_up(),
        sample: sample,
        policy_counters: &results.policy_counters,
        bouncing_lines: is_timed.then(|| Vec::from_iter(lines)),
        waits: is_timed.then(|| Vec::from_iter(waits)),
        gaps: json_gaps(&facts.gaps),
        preset: &facts.preset,
        swept: BTreeMap::from_iter(facts.swept.iter().cloned()),
        parameters: &facts.config,
    })
}

/// Writes a header, and a row for each run, core and interval. What was not measured is empty.
pub fn write_csv(out: &mut dyn Write, runs: &[SimulationFacts]) -> io::Result<()> {
    // Runs may differ in their schedulers and policies, and so in their columns.
    let mut names = Vec::new();
    for (name, _) in runs.iter().flat_map(rows).flatten() {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    let titles = Vec::from_iter(names.iter().map(|name| escape::csv(name).to_string()));
    writeln!(out, "{}", titles.join(","))?;
    for row in runs.iter().flat_map(rows) {
        let mut row = BTreeMap::from_iter(row);
        let cells = names.iter().map(|name| match row.remove(name) {
            None | Some(Value::Null) => String::new(),
            Some(Value::String(text)) => escape::csv(&text).to_string(),
            Some(value) => value.to_string(),
        });
        writeln!(out, "{}", Vec::from_iter(cells).join(","))?;
    }
    Ok(())
}

fn rows(facts: &SimulationFacts) -> impl Iterator<Item = Vec<(String, Value)>> {
    let cores = facts.results.cores.iter().enumerate();
    cores.flat_map(move |(number, core)| {
        let whole = (facts.config.run.interval == 0).then(|| row(facts, number, None, core));
        let intervals = facts.intervals(number).into_iter();
        intervals
            .map(move |(first, it)| row(facts, number, Some(first), &it))
            .chain(whole)
    })
}

/// `results` are the core's, or those of its interval that starts at `first`.
fn row(
    facts: &SimulationFacts,
    number: usize,
    first: Option<u64>,
    results: &CoreResults,
) -> Vec<(String, Value)> {
    let (given, mut row) = (&facts.cores[number], Measures(Vec::new()));
    for (name, value) in &facts.swept {
        row.add(name, escape::name(value.as_bytes()).to_string().into());
    }
    let threads: Vec<_> = given.threads.iter().map(u64::to_string).collect();
    row.add("core", number.into());
    row.add("trace", escape::name(&given.trace).to_string().into());
    row.add("threads", threads.join(" ").into());
    row.add("address_space", given.address_space.into());
    first.inspect(|&first| row.add("first_instruction", first.into()));
    row.0.extend(Measures::of(results, facts.is_timed()).0);
    for queue in &results.queues {
        row.add(&format!("{}_mean", queue.name), queue.mean().into());
        row.add(
            &format!("{}_full_share", queue.name),
            queue.full_share().into(),
        );
    }
    row.0.extend(Measures::of_memory(results, facts).0);
    let mut counters = results.policy_counters.clone();
    if first.is_none() {
        row.0.extend(Measures::of_study(facts, number).0);
        (facts.weighted_speed_up()).inspect(|&sum| row.add("weighted_speedup", sum.into()));
        counters.extend(facts.results.policy_counters.clone());
    }
    row.0.extend(
        counters
            .into_iter()
            .map(|(name, count)| (name, count.into())),
    );
    row.0
}
