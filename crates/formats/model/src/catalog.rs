//! The tables that events point into.

use crate::{
    Accounting, ArgumentTexts, Arguments, Call, Files, Gap, LeftOut, Location, Module, Mount,
    MountId, MountPoints, Object, Paths, Process, Stack, Striping,
};

/// What was run, and how it was recorded.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Run {
    /// The traced command's arguments, as raw bytes.
    pub command: Vec<Vec<u8>>,
    /// The machine it ran on.
    pub host: String,
    /// The wall-clock time from which every other time counts, since the Unix epoch.
    pub start_unix_ns: u64,
    /// How long the run took; `None` if its end was not seen.
    pub duration_ns: Option<u64>,
    /// Whether call stacks were recorded.
    pub stacks: bool,
    /// The program that recorded it, with its version.
    pub recorder: String,
    /// How many ranks the job has, traced or not; `None` if it is not a parallel job.
    pub ranks: Option<u32>,
    /// How well times from different hosts agree; `None` if it is not a parallel job.
    pub clock: Option<ClockAlignment>,
    /// How long its threads waited for room in the spool, added up; `None` if that is not known.
    pub waited_ns: Option<u64>,
    /// What the batch system calls the job that it ran in.
    pub job_id: Option<String>,
    /// What `run` was told of whose code is whose. Later rules override earlier ones.
    pub owner_rules: Vec<OwnerRule>,
}

/// What one `--mine` or `--not-mine` says.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct OwnerRule {
    /// Whether matching code is the user's.
    pub is_mine: bool,
    /// As it was typed.
    pub pattern: Vec<u8>,
    /// What that stands for, without braces. A path's are absolute.
    pub globs: Vec<Vec<u8>>,
}

/// How a host's times are put on the job's clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ClockAlignment {
    /// Whether the offset was measured against rank 0. Otherwise the wall clock is trusted.
    pub measured: bool,
    /// What to add to the host's `start_unix_ns`. Readers apply it, and give 0 for joined hosts.
    pub offset_ns: i64,
    /// How far a time may be from the job's clock, either way; `None` if nothing bounds that.
    pub uncertainty_ns: Option<u64>,
}

/// Everything in an input except its events.
///
/// A [`Source`](crate::Source) guarantees that every id in its catalog and its events is in range,
/// even when the input is damaged, so consumers index without checking.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Catalog {
    /// The run as a whole.
    pub run: Run,
    /// Functions called.
    pub calls: Vec<Call>,
    /// Distinct absolute paths, as raw bytes.
    pub paths: Paths,
    /// What the paths led to when they were opened; empty if the input does not say.
    pub files: Files,
    /// The file systems that the paths lie on, as the nodes had them.
    pub mounts: Vec<Mount>,
    /// How the files on Lustre were spread.
    pub stripes: Vec<Striping>,
    /// Datasets and variables.
    pub objects: Vec<Object>,
    /// Distinct selections and sets of hints.
    pub arguments: Vec<Arguments>,
    /// The same as the column of events has them.
    pub argument_texts: ArgumentTexts,
    /// Executables and libraries.
    pub modules: Vec<Module>,
    /// Distinct code addresses.
    pub locations: Vec<Location>,
    /// Distinct stacks.
    pub stacks: Vec<Stack>,
    /// Distinct names of spans, attributes, clocks, and what the collectors record.
    pub names: Vec<String>,
    /// Processes. Following `parent` always ends at a process without one.
    pub processes: Vec<Process>,
    /// Recorded and dropped counts, one entry for each kind of record.
    pub accounting: Vec<Accounting>,
    /// The calls that were counted but are no events; `None` if the input does not count them.
    pub left_out: Option<Vec<LeftOut>>,
    /// What is known to be missing, including damage found while opening the input.
    pub gaps: Vec<Gap>,
}

impl Catalog {
    /// For each path, the mount of a file that was opened by it, or else the mount above it.
    pub fn mounts_by_path(&self) -> Vec<Option<MountId>> {
        let mut opened = vec![None; self.paths.len()];
        for file in self.files.iter() {
            let known: &mut Option<_> = &mut opened[file.path.index()];
            *known = Some(known.flatten().or(file.mount));
        }
        let points = MountPoints::new(&self.mounts);
        let above = |path: &[u8]| Some(MountId(points.find(path)? as u32));
        let paths = opened.into_iter().zip(self.paths.iter());
        paths
            .map(|(mount, path)| mount.unwrap_or_else(|| above(path)))
            .collect()
    }
}
