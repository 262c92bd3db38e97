//! DXT's segments, which arrive by time and are stored by rank, file and direction.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use wakeline_darshan::{Direction, Module, Segment};
use wakeline_model::{PathId, StackId};

use super::common::Interval;
use super::{seconds, signed};

/// Segments held in memory. When there are this many, they are sorted and move to the scratch file.
const BUDGET: usize = 1 << 18;
/// Each such run is read back in pieces of this many.
const PIECE: usize = 256;

/// Offset, length, start, end, and then the track's number above the stack plus 1.
type Packed = [[u8; 8]; 5];

fn track_of(packed: &Packed) -> usize {
    (u64::from_le_bytes(packed[4]) >> 32) as usize
}

/// One rank's trace of one file, in the order in which the log stores traces.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TraceKey {
    pub module: Module,
    pub rank: u32,
    pub path: PathId,
}

/// The segments of one direction of a trace.
#[derive(Clone, Copy)]
pub struct Track {
    /// Twice the position of its trace, plus the direction.
    number: u32,
    /// How many of them are in memory.
    held: u32,
    pub count: u64,
}

pub struct Segments<'a> {
    /// By direction.
    traces: IndexMap<TraceKey, [Track; 2], FxBuildHasher>,
    held: Vec<Packed>,
    /// The tracks that those belong to.
    tracks_held: Vec<(TraceKey, usize)>,
    folder: &'a Path,
    stored: Stored,
}

/// Runs of segments, each in the log's order.
#[derive(Default)]
pub struct Stored {
    scratch: Option<File>,
    runs: Vec<Run>,
}

struct Run {
    piece: std::vec::IntoIter<Packed>,
    /// The positions in the scratch file of those that follow.
    unread: Range<usize>,
}

impl<'a> Segments<'a> {
    pub fn new(folder: &'a Path) -> Self {
        Self {
            traces: IndexMap::default(),
            held: Vec::new(),
            tracks_held: Vec::new(),
            folder,
            stored: Stored::default(),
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
        let first = 2 * self.traces.len() as u32;
        let new = |number| Track {
            number,
            held: 0,
            count: 0,
        };
        let track = &mut self
            .traces
            .entry(key)
            .or_insert([new(first), new(first + 1)])[direction as usize];
        if track.held == 0 {
            self.tracks_held.push((key, track.number as usize));
        }
        (track.held, track.count) = (track.held + 1, track.count + 1);
        self.held.push([
            offset.map_or(-1, signed).to_le_bytes(),
            signed(bytes).to_le_bytes(),
            seconds(call.start_ns).to_le_bytes(),
            seconds(call.end_ns).to_le_bytes(),
            (u64::from(track.number) << 32 | stack.map_or(0, |id| u64::from(id.0) + 1))
                .to_le_bytes(),
        ]);
        match self.held.len() {
            BUDGET => self.spill(),
            _ => Ok(()),
        }
    }

    /// Takes those in memory, by a counting sort in which `held` is each track's next position.
    fn take_sorted(&mut self) -> Vec<Packed> {
        self.tracks_held.sort_unstable();
        let mut position = 0;
        for &(_, number) in &self.tracks_held {
            position += std::mem::replace(&mut self.traces[number / 2][number % 2].held, position);
        }
        let mut sorted = vec![Packed::default(); self.held.len()];
        for packed in self.held.drain(..) {
            let number = track_of(&packed);
            let position = &mut self.traces[number / 2][number % 2].held;
            sorted[*position as usize] = packed;
            *position += 1;
        }
        for (_, number) in self.tracks_held.drain(..) {
            self.traces[number / 2][number % 2].held = 0;
        }
        sorted
    }

    fn spill(&mut self) -> io::Result<()> {
        let sorted = self.take_sorted();
        let Stored { scratch, runs } = &mut self.stored;
        let file = scratch
            .take()
            .map_or_else(|| tempfile::tempfile_in(self.folder), Ok)?;
        runs.push(Run {
            piece: Default::default(),
            unread: runs.len() * BUDGET..(runs.len() + 1) * BUDGET,
        });
        scratch
            .insert(file)
            .write_all(sorted.as_flattened().as_flattened())
    }

    /// Every trace, in the log's order, and their segments.
    pub fn finish(mut self) -> (impl Iterator<Item = (TraceKey, [Track; 2])>, Stored) {
        let piece = self.take_sorted().into_iter();
        self.stored.runs.push(Run {
            piece,
            unread: 0..0,
        });
        let mut traces = Vec::from_iter(self.traces);
        traces.sort_unstable_by_key(|(key, _)| *key);
        (traces.into_iter(), self.stored)
    }
}

impl Stored {
    /// Visits a track's segments in the order in which they were added. Tracks come in the log's order.
    pub fn each(
        &mut self,
        track: Track,
        mut visit: impl FnMut(&Segment, Option<StackId>) -> io::Result<()>,
    ) -> io::Result<()> {
        let (mut runs, mut left) = (self.runs.iter_mut(), track.count);
        while left > 0
            && let Some(run) = runs.next()
        {
            while let Some([offset, length, start, end, stack]) =
                run.next_of(track, self.scratch.as_ref())?
            {
                let segment = Segment {
                    offset: i64::from_le_bytes(offset),
                    length: i64::from_le_bytes(length),
                    start: f64::from_le_bytes(start),
                    end: f64::from_le_bytes(end),
                    thread: None,
                };
                let stack = (u64::from_le_bytes(stack) as u32).checked_sub(1);
                visit(&segment, stack.map(StackId))?;
                left -= 1;
            }
        }
        Ok(())
    }
}

impl Run {
    #[inline]
    fn next_of(&mut self, track: Track, scratch: Option<&File>) -> io::Result<Option<Packed>> {
        if self.piece.len() == 0
            && let Some(scratch) = scratch.filter(|_| !self.unread.is_empty())
        {
            let mut piece = vec![Packed::default(); PIECE];
            let offset = self.unread.start * size_of::<Packed>();
            scratch.read_exact_at(piece.as_flattened_mut().as_flattened_mut(), offset as u64)?;
            (self.piece, self.unread.start) = (piece.into_iter(), self.unread.start + PIECE);
        }
        let is_its = |next: &Packed| track_of(next) == track.number as usize;
        Ok(match self.piece.as_slice().first().is_some_and(is_its) {
            true => self.piece.next(),
            false => None,
        })
    }
}
