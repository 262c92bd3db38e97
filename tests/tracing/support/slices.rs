//! The time slices of a log, which no command lists.

use wakeline_model::{Doing, Origin, Record, RecordKind};

use super::{Line, Log};

/// A time slice, with names in the place of ids.
#[derive(Debug)]
pub struct Slice {
    pub doing: Doing,
    pub is_main_thread: bool,
    pub ns: Option<u64>,
    pub bytes: u64,
    /// The innermost line of the user's.
    pub line: Option<Line>,
    /// Innermost first.
    pub functions: Vec<String>,
    pub path: Option<String>,
}

impl Log {
    pub fn slices(&self) -> Vec<Slice> {
        let input = wakeline_input::open(&self.path).unwrap();
        let source = input.source();
        let (catalog, mut records, mut slices) = (source.catalog(), Vec::new(), Vec::new());
        for (index, block) in source.record_blocks().iter().enumerate() {
            if block.kind != RecordKind::Time {
                continue;
            }
            source.read_records(index, &mut records).unwrap();
            for record in &records {
                let Record::Time(slice) = record else {
                    continue;
                };
                let frames = slice.stack.into_iter().flat_map(|id| catalog.frames(id));
                let frames = Vec::from_iter(frames.map(|found| found.frame));
                let own = frames.iter().find(|frame| frame.origin == Origin::User);
                slices.push(Slice {
                    doing: slice.doing,
                    is_main_thread: slice.tid == catalog.processes[slice.process.index()].pid,
                    ns: slice.ns,
                    bytes: slice.bytes,
                    line: own.and_then(|frame| {
                        let (file, number) = (frame.file.as_deref()?.into(), frame.line?.into());
                        Some(Line { file, number })
                    }),
                    functions: (frames.iter())
                        .filter_map(|frame| Some(frame.function.as_deref()?.to_owned()))
                        .collect(),
                    path: (slice.path)
                        .map(|id| String::from_utf8_lossy(&catalog.paths[id.index()]).into()),
                });
            }
        }
        slices
    }

    /// The milliseconds in the slices that are `chosen`.
    pub fn milliseconds(&self, chosen: impl Fn(&Slice) -> bool) -> u64 {
        let slices = self.slices().into_iter().filter(chosen);
        slices.filter_map(|slice| slice.ns).sum::<u64>() / 1_000_000
    }
}
