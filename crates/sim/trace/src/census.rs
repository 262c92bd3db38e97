//! What a trace holds, counted as DynamoRIO's `basic_counts` tool does.

use std::collections::BTreeSet;

use crate::drmemtrace::EntryTotals;
use crate::error::Error;
use crate::instruction::Kind;
use crate::reader::Reader;
use crate::stream::Stream;
use crate::trace::Trace;

const PROGRESS_STEP: u64 = 1 << 20;

/// Totals of a stream or a trace.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Counts {
    /// Fetched instructions.
    pub instructions: u64,
    /// Further iterations of string instructions.
    pub repeats: u64,
    /// Instructions that are branches, taken or not.
    pub branches: u64,
    /// Reads of data, whatever their size.
    pub loads: u64,
    /// Writes of data, whatever their size.
    pub stores: u64,
    /// Prefetches of data or code.
    pub prefetches: u64,
}

/// The result of reading a whole trace.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Census {
    /// Distinct threads; one for a format without ids.
    pub threads: u64,
    /// Of all streams together.
    pub total: Counts,
    /// Of each of [`Trace::streams`], up to any damage.
    pub streams: Vec<Counts>,
    /// What ended a file early. See also [`Trace::unreadable`].
    pub damage: Vec<Error>,
}

impl Census {
    /// Reads every stream. `progress` is told of further instructions now and then.
    pub fn take(trace: &Trace, progress: &dyn Fn(u64)) -> Self {
        let mut census = Self::default();
        let mut threads = BTreeSet::new();
        for stream in trace.streams() {
            let mut counts = Counts::default();
            if let Err(error) = count(stream, &mut counts, &mut threads, progress)
                && census.damage.last().map(Error::path) != Some(error.path())
            {
                census.damage.push(error);
            }
            census.streams.push(counts);
            let total = &mut census.total;
            total.instructions += counts.instructions;
            total.repeats += counts.repeats;
            total.branches += counts.branches;
            total.loads += counts.loads;
            total.stores += counts.stores;
            total.prefetches += counts.prefetches;
        }
        census.threads = threads.len().max(1) as u64;
        census
    }
}

fn count(
    stream: &Stream,
    counts: &mut Counts,
    threads: &mut BTreeSet<u64>,
    progress: &dyn Fn(u64),
) -> Result<(), Error> {
    let mut reader = stream.read()?;
    let mut given_out = EntryTotals::default();
    let outcome = count_instructions(&mut reader, counts, &mut given_out, progress);
    // The entries' own totals includes data that a filtered trace gives to no instruction.
    let totals = reader
        .entries()
        .map_or(&given_out, |entries| &entries.totals);
    (counts.loads, counts.stores, counts.prefetches) =
        (totals.loads, totals.stores, totals.prefetches);
    threads.extend(&totals.threads);
    outcome
}

fn count_instructions(
    reader: &mut Reader,
    counts: &mut Counts,
    accesses: &mut EntryTotals,
    progress: &dyn Fn(u64),
) -> Result<(), Error> {
    while reader.advance()? {
        if !reader.header().filtered {
            reader.code()?;
        }
        let instruction = reader.instruction();
        for access in &instruction.accesses {
            *accesses.of(access.kind) += 1;
        }
        if instruction.kind == Kind::Repeat {
            counts.repeats += 1;
            continue;
        }
        counts.instructions += 1;
        counts.branches += u64::from(instruction.kind != Kind::Plain);
        if counts.instructions.is_multiple_of(PROGRESS_STEP) {
            progress(PROGRESS_STEP);
        }
    }
    Ok(())
}
