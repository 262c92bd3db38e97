//! An input held in memory.

use std::sync::Mutex;

use wakeline_model::{
    Block, Call, Catalog, Event, FileCounters, Frame, Gap, Layer, Location, LocationId, Module,
    ModuleId, Op, Process, ProcessId, Source, Stack,
};
use wakeline_summary::{Filter, Summarizer, Summary};

/// The operation of each call, by its id.
pub const OPS: [Op; 5] = [Op::Read, Op::Write, Op::Open, Op::Map, Op::Rename];
/// The line of each stack's site, by its id.
pub const LINES: [Option<u32>; 5] = [Some(10), Some(10), Some(20), None, None];

pub struct Memory {
    pub catalog: Catalog,
    pub blocks: Vec<Block>,
    pub events: Vec<Vec<Event>>,
    pub counters: Vec<FileCounters>,
    pub damaged: Vec<usize>,
    /// The blocks read so far, in order.
    pub reads: Mutex<Vec<usize>>,
}

impl Memory {
    /// Files `/d/0` and so on, and three processes with pids from 100 and ranks from 0.
    pub fn new(files: u32, blocks: Vec<Vec<Event>>) -> Self {
        let call = |op: Op| Call::new(op.name(), Layer::Posix, op);
        let location = |id: usize| Location {
            module: Some(ModuleId(0)),
            address: id as u64,
            frames: vec![Frame {
                function: Some("f".into()),
                file: LINES[id].map(|_| "/src/a.c".into()),
                line: LINES[id],
                ..Frame::default()
            }],
        };
        let stack = |id| Stack {
            locations: vec![LocationId(id)],
            cut: false,
        };
        let process = |id| Process {
            pid: 100 + id,
            rank: Some(id),
            ..Process::default()
        };
        let block = |events: &Vec<Event>| Block {
            process: events.first().map_or(ProcessId(0), |event| event.process),
            events: events.len() as u64,
            first_start_ns: events.iter().map(|it| it.start_ns).min().unwrap_or(0),
            last_start_ns: events.iter().map(|it| it.start_ns).max().unwrap_or(0),
        };
        Self {
            catalog: Catalog {
                calls: OPS.map(call).into(),
                paths: (0..files).map(|id| format!("/d/{id}").into()).collect(),
                modules: vec![Module::default()],
                locations: (0..5).map(location).collect(),
                stacks: (0..5).map(stack).collect(),
                processes: (0..3).map(process).collect(),
                ..Catalog::default()
            },
            blocks: blocks.iter().map(block).collect(),
            events: blocks,
            counters: Vec::new(),
            damaged: Vec::new(),
            reads: Mutex::default(),
        }
    }
}

impl Source for Memory {
    fn counters(&self) -> &[FileCounters] {
        &self.counters
    }

    fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    fn read_block(&self, index: usize, events: &mut Vec<Event>) -> Result<(), Gap> {
        self.reads.lock().unwrap().push(index);
        events.clear();
        if self.damaged.contains(&index) {
            return Err(Gap::new("damaged", format!("Block {index} is damaged.")));
        }
        events.extend(&self.events[index]);
        Ok(())
    }
}

/// A finished read at this time.
pub fn at(start_ns: u64) -> Event {
    Event {
        start_ns,
        duration_ns: Some(1),
        ..Event::default()
    }
}

#[allow(dead_code, reason = "not every test file summarises")]
pub fn summarize(source: &dyn Source, filter: &Filter, progress: &(dyn Fn(u64) + Sync)) -> Summary {
    Summarizer::new(filter).of(source, progress)
}
