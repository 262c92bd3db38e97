//! DXT's segments, which arrive by time and are stored by rank, file and direction.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

use rustc_hash::FxHashMap;
use wakeline_darshan::{Direction, Module, Segment};
use wakeline_model::{PathId, StackId};

use super::common::Interval;
use super::{seconds, signed};

/// Segments held in memory. When there are this many, all of them move to the scratch file.
const BUDGET: usize = 1 << 19;

/// Offset, length, start, end, and the stack plus 1.
type Packed = [[u8; 8]; 5];

/// One rank's trace of one file, in the order in which the log stores traces.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TraceKey {
    pub module: Module,
    pub rank: u32,
    pub path: PathId,
}

/// The segments of one direction of a trace.
#[derive(Default)]
pub struct Track {
    /// The earlier ones, as offsets in the scratch file and counts.
    spilled: Vec<(u64, usize)>,
    recent: Vec<Packed>,
}

impl Track {
    pub fn count(&self) -> u64 {
        let spilled = self.spilled.iter().map(|(_, count)| count);
        (spilled.sum::<usize>() + self.recent.len()) as u64
    }
}

pub struct Segments<'a> {
    /// By direction.
    traces: FxHashMap<TraceKey, [Track; 2]>,
    held: usize,
    folder: &'a Path,
    scratch: Option<File>,
    scratch_bytes: u64,
}

impl<'a> Segments<'a> {
    pub fn new(folder: &'a Path) -> Self {
        Self {
            traces: FxHashMap::default(),
            held: 0,
            folder,
            scratch: None,
            scratch_bytes: 0,
        }
    }

    #[inline]
    pub fn add(
        &mut self,
        (key, direction): (TraceKey, Direction),
        (offset, bytes): (Option<u64>, u64),
        call: Interval,
        stack: Option<StackId>,
    ) -> io::Result<()> {
        let track = &mut self.traces.entry(key).or_default()[direction as usize];
        track.recent.push([
            offset.map_or(-1, signed).to_le_bytes(),
            signed(bytes).to_le_bytes(),
            seconds(call.start_ns).to_le_bytes(),
            seconds(call.end_ns).to_le_bytes(),
            stack.map_or(0, |id| u64::from(id.0) + 1).to_le_bytes(),
        ]);
        self.held += 1;
        match self.held {
            BUDGET => self.spill(),
            _ => Ok(()),
        }
    }

    fn spill(&mut self) -> io::Result<()> {
        let scratch = match self.scratch.take() {
            Some(file) => file,
            None => tempfile::tempfile_in(self.folder)?,
        };
        let mut out = BufWriter::with_capacity(1 << 16, self.scratch.insert(scratch));
        let tracks = self.traces.values_mut().flatten();
        for track in tracks.filter(|track| !track.recent.is_empty()) {
            let recent = std::mem::take(&mut track.recent);
            out.write_all(recent.as_flattened().as_flattened())?;
            track.spilled.push((self.scratch_bytes, recent.len()));
            self.scratch_bytes += size_of_val(&recent[..]) as u64;
        }
        self.held = 0;
        out.flush()
    }

    /// Every trace, in the log's order.
    pub fn traces(&self) -> Vec<(&TraceKey, &[Track; 2])> {
        let mut traces = Vec::from_iter(&self.traces);
        traces.sort_unstable_by_key(|(key, _)| **key);
        traces
    }

    /// Visits a track's segments in the order in which they were added.
    pub fn each(
        &self,
        track: &Track,
        mut visit: impl FnMut(&Segment, Option<StackId>) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut unpack = |&[offset, length, start, end, stack]: &Packed| {
            let segment = Segment {
                offset: i64::from_le_bytes(offset),
                length: i64::from_le_bytes(length),
                start: f64::from_le_bytes(start),
                end: f64::from_le_bytes(end),
                thread: None,
            };
            let stack = u64::from_le_bytes(stack).checked_sub(1);
            visit(&segment, stack.map(|id| StackId(id as u32)))
        };
        if let Some(scratch) = &self.scratch {
            for &(offset, count) in &track.spilled {
                let mut chunk = vec![Packed::default(); count];
                scratch.read_exact_at(chunk.as_flattened_mut().as_flattened_mut(), offset)?;
                chunk.iter().try_for_each(&mut unpack)?;
            }
        }
        track.recent.iter().try_for_each(unpack)
    }
}
