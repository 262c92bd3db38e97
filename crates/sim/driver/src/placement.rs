//! Which threads run on which cores, and which of them share memory.

use std::fs::File;
use std::hash::BuildHasher;
use std::io::Read;
use std::path::PathBuf;

use rustc_hash::FxBuildHasher;
use wakeline_sim::config::MAX_CORES;
use wakeline_sim_trace::{Format, Stream, Trace};

use crate::error::Error;

/// So much of a file's start goes into its fingerprint.
const FINGERPRINT_BYTES: u64 = 64 << 10;

/// Whether threads share memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    /// The different threads of a process do, if their files are in one folder.
    ByProcess,
    /// Each thread is a program of its own.
    Never,
}

/// Which of each stream's instructions are used. Both counts are of fetched instructions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Selection {
    /// How many to pass over first.
    pub skip: u64,
    /// How many to use after those. `None` is all.
    pub take: Option<u64>,
    /// Whether a core starts again when it has used them all. It then needs a limit.
    pub looped: bool,
}

/// What one core runs.
#[derive(Clone)]
pub struct Assignment {
    /// The core's number, in the options and the results.
    pub number: usize,
    /// The part of each stream that is used.
    pub selection: Selection,
    /// Cores with equal numbers share memory. They count from 0.
    pub address_space: u64,
    /// The index of the trace that its first stream is from.
    pub trace: usize,
    /// Its streams, which run one after another.
    pub streams: Vec<Stream>,
}

/// An assignment for each core.
pub struct Placement(Vec<Assignment>);

/// The streams that share one address space, each with its trace's index.
struct Program<'a> {
    identity: Option<(PathBuf, Option<u64>)>,
    streams: Vec<(usize, &'a Stream)>,
    cores: usize,
}

impl Placement {
    /// Gives each stream a core, up to 64. With more `cores` than that, the traces are used again as
    /// separate copies. With fewer, a program's threads are dealt to its cores and wait their turn.
    /// `selections` has one for each trace.
    pub fn new(
        traces: &[Trace],
        selections: &[Selection],
        cores: Option<usize>,
        sharing: Sharing,
    ) -> Result<Self, Error> {
        if let Some(trace) = traces.iter().find(|trace| trace.header().filtered) {
            return Err(Error::new(format_args!(
                "{:?} is a filtered trace, which lacks the accesses that hit in the tracer's own \
                 cache; trace again without -L0_filter, -L0I_filter, -L0D_filter, \
                 -L0_filter_until_instrs or -instr_only_trace",
                trace.path()
            )));
        }
        let streams = (traces.iter().enumerate())
            .flat_map(|(index, trace)| trace.streams().iter().map(move |stream| (index, stream)));
        let count = streams.clone().count();
        let cores = cores.unwrap_or(count.min(MAX_CORES));
        if count == 0 || !(1..=MAX_CORES).contains(&cores) {
            return Err(Error::usage(format_args!(
                "there must be a trace, and from 1 to {MAX_CORES} cores"
            )));
        }
        let mut programs: Vec<Program> = Vec::new();
        let mut assignments = Vec::new();
        for (index, stream) in streams.cycle().take(count.max(cores)) {
            let may_share = sharing == Sharing::ByProcess
                && traces[index].header().format == Format::Drmemtrace;
            let program = join_program(&mut programs, may_share, index, stream);
            assignments.push(Assignment {
                number: 0,
                selection: Selection::default(),
                address_space: program as u64,
                trace: index,
                streams: vec![stream.clone()],
            });
        }
        let differ = |program: &Program| {
            let first = selections[program.streams[0].0];
            program.streams.iter().any(|it| selections[it.0] != first)
        };
        if programs.iter().any(differ) {
            return Err(Error::usage(
                "the threads of one process have different regions; give them one, or add --separate",
            ));
        }
        if programs.len() > cores {
            return Err(Error::usage(format_args!(
                "{} programs need a core each, and there are only {cores}; \
                 name fewer traces, or raise --cores, up to {MAX_CORES}",
                programs.len()
            )));
        }
        if count > cores {
            assignments = assign_cores(programs, cores);
        }
        for (number, assignment) in assignments.iter_mut().enumerate() {
            (assignment.number, assignment.selection) = (number, selections[assignment.trace]);
        }
        Ok(Self(assignments))
    }

    /// The assignments, by core.
    pub fn assignments(&self) -> &[Assignment] {
        &self.0
    }
}

/// Adds a stream to the first program of its process that lacks it, so that a second use of a thread
/// starts a second copy. Gives the program's index.
fn join_program<'a>(
    programs: &mut Vec<Program<'a>>,
    may_share: bool,
    trace: usize,
    stream: &'a Stream,
) -> usize {
    let file = stream.path().canonicalize().ok().filter(|_| may_share);
    let identity = file.and_then(|file| Some((file.parent()?.to_owned(), stream.process())));
    let is_same = |other: &Stream| match stream.thread() {
        Some(thread) => other.thread() == Some(thread),
        None => other.path().file_name() == stream.path().file_name(),
    };
    let has_room = |program: &Program| {
        identity.is_some()
            && program.identity == identity
            && !program.streams.iter().any(|it| is_same(it.1))
    };
    let index = programs.iter().position(has_room).unwrap_or(programs.len());
    if index == programs.len() {
        programs.push(Program {
            identity,
            streams: Vec::new(),
            cores: 1,
        });
    }
    programs[index].streams.push((trace, stream));
    index
}

/// Each spare core goes to the program with the most threads to a core.
fn assign_cores(mut programs: Vec<Program>, cores: usize) -> Vec<Assignment> {
    for _ in programs.len()..cores {
        let crowding = |program: &&mut Program| {
            let streams = program.streams.iter().map(|it| it.1);
            (
                program.streams.len().div_ceil(program.cores),
                fingerprint(streams),
            )
        };
        if let Some(program) = programs.iter_mut().rev().max_by_key(crowding) {
            program.cores += 1;
        }
    }
    let mut assignments = Vec::new();
    for (address_space, mut program) in (0..).zip(programs) {
        program
            .streams
            .sort_by_key(|it| (it.1.thread(), it.1.path().file_name()));
        assignments.extend((0..program.cores).map(|core| {
            let dealt = program.streams[core..].iter().step_by(program.cores);
            Assignment {
                number: 0,
                selection: Selection::default(),
                address_space,
                trace: program.streams[core].0,
                streams: dealt.map(|it| it.1.clone()).collect(),
            }
        }));
    }
    assignments
}

/// A number for some streams that depends on neither their order nor their files' names.
pub fn fingerprint<'a>(streams: impl Iterator<Item = &'a Stream>) -> u64 {
    let of = |stream: &Stream| {
        // A file that cannot be read is reported when it is simulated.
        let (mut start, file) = (Vec::new(), File::open(stream.path()).ok()?);
        let length = file.metadata().ok()?.len();
        file.take(FINGERPRINT_BYTES).read_to_end(&mut start).ok()?;
        Some(FxBuildHasher.hash_one((length, start, stream.thread())))
    };
    streams.filter_map(of).fold(0, u64::wrapping_add)
}
