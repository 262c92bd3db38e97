//! `sim --json` and `sim --csv`. Addresses are hexadecimal strings, because many readers of JSON keep
//! only 53 bits of a number.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::Value;
use wakeline_sim::Config;
use wakeline_sim::results::CoreResults;

use super::measures::Measures;
use super::{CoreFacts, JsonGap, SimulationFacts, json_gaps};
use wakeline_report::escape;
use wakeline_report::toolkit::{Frame, Name};
use wakeline_report::toolkit::{SCHEMA, write_document};

#[derive(Serialize)]
struct Document<'a> {
    schema: u32,
    mode: &'static str,
    cache_only_reason: Option<&'a str>,
    failure: Option<&'a str>,
    cycles: Option<u64>,
    cores: Vec<Core<'a>>,
    dram: Option<Dram>,
    bouncing_lines: Option<Vec<BouncingLine<'a>>>,
    gaps: Vec<JsonGap<'a>>,
    preset: &'a str,
    parameters: &'a Config,
}

#[derive(Serialize)]
struct Core<'a> {
    core: usize,
    trace: Name<'a>,
    threads: &'a [u64],
    address_space: u64,
    #[serde(flatten)]
    measures: Measures,
    queues: Option<Vec<Queue<'a>>>,
    costliest: Option<Vec<Cost<'a>>>,
}

#[derive(Serialize)]
struct Queue<'a> {
    name: &'a str,
    capacity: u64,
    mean: Option<f64>,
    full_share: Option<f64>,
}

#[derive(Serialize)]
struct Cost<'a> {
    pc: String,
    cycles: u64,
    executions: u64,
    load_misses: u64,
    mispredictions: u64,
    site: Option<Frame<'a>>,
}

#[derive(Serialize)]
struct Dram {
    reads: u64,
    writes: u64,
    row_hits: u64,
    read_cycles: u64,
}

#[derive(Serialize)]
struct BouncingLine<'a> {
    address: String,
    address_space: u64,
    transfers: u64,
    cores: &'a [usize],
    pc: String,
    site: Option<Frame<'a>>,
}

fn core<'a>(
    facts: &'a SimulationFacts,
    number: usize,
    given: &'a CoreFacts,
    results: &'a CoreResults,
) -> Core<'a> {
    let queues = results.queues.iter().map(|queue| Queue {
        name: &queue.name,
        capacity: queue.capacity,
        mean: queue.mean(),
        full_share: queue.full_share(),
    });
    let costliest = results.costliest.iter().map(|cost| Cost {
        pc: format!("{:#x}", cost.pc),
        cycles: cost.cycles,
        executions: cost.executions,
        load_misses: cost.load_misses,
        mispredictions: cost.mispredictions,
        site: facts
            .sites
            .get(&(given.address_space, cost.pc))
            .map(Frame::from),
    });
    Core {
        core: number,
        trace: Name(&given.trace),
        threads: &given.threads,
        address_space: given.address_space,
        measures: Measures::of(results, facts.is_timed()),
        queues: facts.is_timed().then(|| queues.collect()),
        costliest: facts.is_timed().then(|| costliest.collect()),
    }
}

/// Writes a run as one JSON object.
pub fn write_json(out: &mut dyn Write, facts: &SimulationFacts) -> io::Result<()> {
    let (results, is_timed) = (&facts.results, facts.is_timed());
    let cores = facts.cores.iter().zip(&results.cores).enumerate();
    let lines = results.bouncing_lines.iter().map(|line| BouncingLine {
        address: format!("{:#x}", line.address),
        address_space: line.address_space,
        transfers: line.transfers,
        cores: &line.cores,
        pc: format!("{:#x}", line.pc),
        site: facts
            .sites
            .get(&(line.address_space, line.pc))
            .map(Frame::from),
    });
    let document = Document {
        schema: SCHEMA,
        mode: if is_timed { "timing" } else { "cache_only" },
        cache_only_reason: facts.cache_only.as_deref(),
        failure: facts.failure.as_deref(),
        cycles: is_timed.then_some(results.cycles),
        cores: cores
            .map(|(number, (given, results))| core(facts, number, given, results))
            .collect(),
        dram: is_timed.then_some(Dram {
            reads: results.dram.reads,
            writes: results.dram.writes,
            row_hits: results.dram.row_hits,
            read_cycles: results.dram.read_cycles,
        }),
        bouncing_lines: is_timed.then(|| lines.collect()),
        gaps: json_gaps(&facts.gaps),
        preset: &facts.preset,
        parameters: &facts.config,
    };
    write_document(out, &document)
}

/// Writes a header and a row for each core. What was not measured is empty.
pub fn write_csv(out: &mut dyn Write, facts: &SimulationFacts) -> io::Result<()> {
    for (number, (given, results)) in facts.cores.iter().zip(&facts.results.cores).enumerate() {
        let mut measures = Measures::of(results, facts.is_timed());
        for queue in &results.queues {
            measures.add(&format!("{}_mean", queue.name), queue.mean().into());
            measures.add(
                &format!("{}_full_share", queue.name),
                queue.full_share().into(),
            );
        }
        if number == 0 {
            let names: Vec<_> = measures.0.iter().map(|(name, _)| name.as_str()).collect();
            writeln!(out, "core,trace,threads,address_space,{}", names.join(","))?;
        }
        let threads: Vec<_> = given.threads.iter().map(u64::to_string).collect();
        let trace = escape::csv(&escape::name(&given.trace));
        write!(
            out,
            "{number},{trace},{},{}",
            threads.join(" "),
            given.address_space
        )?;
        for (_, value) in &measures.0 {
            match value {
                Value::Null => write!(out, ",")?,
                value => write!(out, ",{value}")?,
            }
        }
        writeln!(out)?;
    }
    Ok(())
}
