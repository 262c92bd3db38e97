//! The traces of single reads and writes.

use super::fields::Fields;
use super::stream::Stream;
use crate::{Damage, Direction, DxtHead, Fault, Module, Region, Segment, limits};

/// What the stack-trace patch adds to a segment.
struct PatchStack {
    addresses: [u64; Self::DEPTH],
    depth: usize,
}

impl PatchStack {
    const DEPTH: usize = 60;
    const BYTES: usize = 8 * Self::DEPTH + 8;

    fn read(fields: &mut Fields<'_>) -> Self {
        let addresses = std::array::from_fn(|_| fields.u64());
        let (is_taken, depth) = (fields.u32() != 0, fields.u32() as usize);
        Self {
            addresses,
            depth: if is_taken { depth.min(Self::DEPTH) } else { 0 },
        }
    }
}

/// A DXT module's traces in stored order. It holds no more than one batch of segments.
pub struct Dxt<'a> {
    stream: Stream<'a>,
    module: Module,
    has_offsets: bool,
    has_threads: bool,
    /// With the stack-trace patch: the stack of each segment of the latest batch.
    stacks: Option<Vec<PatchStack>>,
    writes_left: u64,
    reads_left: u64,
}

impl<'a> Dxt<'a> {
    /// The most segments that [`Self::next_segments`] gives at once.
    pub const BATCH: usize = 4096;

    pub(super) fn new(stream: Stream<'a>, module: Module, version: u32, is_patched: bool) -> Self {
        let is_posix = module == Module::DxtPosix;
        Self {
            stream,
            module,
            has_offsets: is_posix || version >= 2,
            has_threads: version >= if is_posix { 2 } else { 3 },
            stacks: is_patched.then(Vec::new),
            writes_left: 0,
            reads_left: 0,
        }
    }

    /// Whether its segments name their threads.
    pub fn has_threads(&self) -> bool {
        self.has_threads
    }

    /// For each of the latest segments, the return addresses that the stack-trace patch took,
    /// innermost first, and whether it had no room for more.
    pub(crate) fn addresses(&self) -> impl Iterator<Item = (&[u64], bool)> {
        let stacks = self.stacks.iter().flatten();
        stacks.map(|it| (&it.addresses[..it.depth], it.depth == PatchStack::DEPTH))
    }

    /// Moves to the next trace, past what is left of this one. `None` is the end of the module.
    ///
    /// # Errors
    ///
    /// The region is damaged here. Nothing more can be read of it.
    pub fn next_head(&mut self) -> Result<Option<DxtHead>, Damage> {
        while self.next_segments(&mut Vec::new())?.is_some() {}
        self.read_head().map_err(|fault| self.damage(fault))
    }

    /// Replaces `segments` with the trace's next few, which all go one way. `None` is its end.
    ///
    /// # Errors
    ///
    /// The region is damaged here. Nothing more can be read of it.
    pub fn next_segments(
        &mut self,
        segments: &mut Vec<Segment>,
    ) -> Result<Option<Direction>, Damage> {
        segments.clear();
        self.read_segments(segments)
            .map_err(|fault| self.damage(fault))
    }

    fn damage(&self, fault: Fault) -> Damage {
        let region = Region::Module(self.module);
        Damage { region, fault }
    }

    fn read_head(&mut self) -> Result<Option<DxtHead>, Fault> {
        if !self.stream.has_record()? {
            return Ok(None);
        }
        let (id, rank) = self.stream.take_base()?;
        let mut fields = self.stream.take(88)?;
        let (_is_shared, host) = (fields.i64(), fields.text::<64>());
        let writes = Fault::check("writes in a trace", fields.i64(), limits::SEGMENTS)?;
        let reads = Fault::check("reads in a trace", fields.i64(), limits::SEGMENTS)?;
        (self.writes_left, self.reads_left) = (writes, reads);
        Ok(Some(DxtHead {
            id,
            rank,
            host,
            writes,
            reads,
        }))
    }

    fn read_segments(&mut self, segments: &mut Vec<Segment>) -> Result<Option<Direction>, Fault> {
        let (direction, left) = match (self.writes_left, self.reads_left) {
            (0, 0) => return Ok(None),
            (0, _) => (Direction::Read, &mut self.reads_left),
            _ => (Direction::Write, &mut self.writes_left),
        };
        let (has_offsets, has_threads) = (self.has_offsets, self.has_threads);
        let most = (*left).min(Self::BATCH as u64) as usize;
        let stack_bytes = self.stacks.as_ref().map_or(0, |_| PatchStack::BYTES);
        let size = if has_threads { 40 } else { 32 } + stack_bytes;
        let (count, mut fields) = self.stream.take_some(size, most)?;
        self.stacks.iter_mut().for_each(Vec::clear);
        *left -= count as u64;
        segments.extend((0..count).map(|_| {
            let offset = fields.i64();
            let segment = Segment {
                offset: if has_offsets { offset } else { -1 },
                length: fields.i64(),
                start: fields.f64(),
                end: fields.f64(),
                thread: has_threads.then(|| fields.u64()),
            };
            if let Some(stacks) = &mut self.stacks {
                stacks.push(PatchStack::read(&mut fields));
            }
            segment
        }));
        Ok(Some(direction))
    }
}
