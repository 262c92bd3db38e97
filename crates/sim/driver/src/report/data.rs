//! `sim --json` and `sim --csv`. Addresses are hexadecimal strings, because many readers of JSON keep
//! only 53 bits of a number.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::Value;

use super::measures::Measures;
use super::{SimulationFacts, json_gaps};
use wakeline_report::toolkit::{Frame, Name, SCHEMA, write_document};
use wakeline_report::{escape, object};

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
    object!(Core {
        core: number,
        trace: Name(&given.trace),
        threads: &given.threads,
        address_space: given.address_space,
        #[serde(flatten)]
        measures: Measures::of(results, facts.is_timed()),
        queues: facts.is_timed().then(|| Vec::from_iter(queues)),
        costliest: facts.is_timed().then(|| Vec::from_iter(costliest)),
    })
}

/// Writes a run as one JSON object.
pub fn write_json(out: &mut dyn Write, facts: &SimulationFacts) -> io::Result<()> {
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
    let document = object!(Document {
        schema: SCHEMA,
        mode: if is_timed { "timing" } else { "cache_only" },
        cache_only_reason: &facts.cache_only,
        failure: &facts.failure,
        cycles: is_timed.then_some(results.cycles),
        cores: Vec::from_iter((0..results.cores.len()).map(|number| core(facts, number))),
        dram: is_timed.then_some(results.dram),
        bouncing_lines: is_timed.then(|| Vec::from_iter(lines)),
        gaps: json_gaps(&facts.gaps),
        preset: &facts.preset,
        parameters: &facts.config,
    });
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
