//! A made-up run as an input.

use wakeline_model::{
    Block, Call, CallId, Catalog, Event, Gap, Layer, Op, PathId, Process, ProcessId, Source,
};

#[derive(Default)]
pub struct Run {
    pub catalog: Catalog,
    blocks: Vec<Block>,
    events: Vec<Vec<Event>>,
}

fn position<T: PartialEq>(table: &mut Vec<T>, entry: T) -> u32 {
    let known = table.iter().position(|it| *it == entry);
    known.unwrap_or_else(|| {
        table.push(entry);
        table.len() - 1
    }) as u32
}

impl Run {
    /// One process for each of `ranks`, with pids from 100.
    pub fn new(ranks: &[Option<u32>]) -> Self {
        let mut run = Self::default();
        let process = |(pid, &rank)| Process {
            pid,
            rank,
            ..Process::default()
        };
        run.catalog.processes = (100..).zip(ranks).map(process).collect();
        run.catalog.run.ranks = ranks.iter().flatten().max().map(|last| last + 1);
        run
    }

    /// A call of `process` that takes a microsecond, for the caller to complete and add.
    pub fn call(
        &mut self,
        process: u32,
        (name, layer, op): (&str, Layer, Op),
        path: &str,
    ) -> Event {
        let name = name.to_owned();
        let mut paths = self.catalog.paths.to_vec();
        let path = PathId(position(&mut paths, path.into()));
        self.catalog.paths = paths.into();
        Event {
            duration_ns: Some(1000),
            process: ProcessId(process),
            call: CallId(position(
                &mut self.catalog.calls,
                Call::new(name, layer, op),
            )),
            path,
            ..Event::default()
        }
    }

    /// Adds events of one process as a block.
    pub fn add(&mut self, events: impl IntoIterator<Item = Event>) {
        let events = Vec::from_iter(events);
        let starts = || events.iter().map(|event| event.start_ns);
        self.blocks.push(Block {
            process: events[0].process,
            events: events.len() as u64,
            first_start_ns: starts().min().unwrap(),
            last_start_ns: starts().max().unwrap(),
        });
        self.events.push(events);
    }
}

impl Source for Run {
    fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    fn read_block(&self, index: usize, events: &mut Vec<Event>) -> Result<(), Gap> {
        events.clone_from(&self.events[index]);
        Ok(())
    }
}
