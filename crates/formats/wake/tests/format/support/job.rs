//! A small parallel job, as the parts of three nodes. `fixtures/format-1-joined.wake` holds the
//! same records, so they must not change.

use std::path::PathBuf;

use wakeline_model::*;
use wakeline_wake::Writer;

use super::sample;

/// What one node recorded.
#[derive(Clone)]
pub struct Node {
    pub catalog: Catalog,
    pub blocks: Vec<Vec<Event>>,
}

impl Node {
    /// The sample log on the host `nodeN`, with the ranks 2N and 2N + 1 of `ranks`.
    pub fn new(n: u32, ranks: u32) -> Self {
        let (mut catalog, mut blocks) = (sample::catalog(), sample::blocks());
        catalog.run.host = format!("node{n}");
        catalog.run.ranks = Some(ranks);
        catalog.run.start_unix_ns += u64::from(n) * 1000;
        catalog.run.clock = Some(ClockAlignment {
            measured: true,
            offset_ns: 0,
            uncertainty_ns: Some(u64::from(n) * 10),
        });
        for process in &mut catalog.processes {
            process.host.clone_from(&catalog.run.host);
            process.rank = process.rank.map(|rank| 2 * n + rank);
        }
        catalog
            .calls
            .push(Call::new("MPI_File_set_view", Layer::MpiIo, Op::View));
        catalog.paths.set(2, format!("/data/node{n}"));
        // A Python frame, at an address that each node chooses.
        catalog.locations[2].address = n.into();
        catalog.locations[2].frames = vec![frame("save")];
        for (at, event) in (0..).zip(&mut blocks[1]) {
            event.parents = event.parents.with(
                Layer::MpiIo,
                (at % 4 != 0).then_some(ParentCall {
                    call: CallId(3),
                    number: 1 + at / 4,
                }),
            );
        }
        let mut node = Self { catalog, blocks };
        node.rotate_ids(n);
        node
    }

    /// Says the same with other ids.
    fn rotate_ids(&mut self, by: u32) {
        fn rotate<T>(table: &mut [T], by: u32) -> impl Fn(&mut u32) + use<T> {
            let length = table.len() as u32;
            table.rotate_right((by % length) as usize);
            move |id| *id = (*id + by) % length
        }
        let catalog = &mut self.catalog;
        let call = rotate(&mut catalog.calls, by);
        let mut paths = catalog.paths.to_vec();
        let path = rotate(&mut paths, by);
        catalog.paths = paths.into();
        let module = rotate(&mut catalog.modules, by);
        let location = rotate(&mut catalog.locations, by);
        let stack = rotate(&mut catalog.stacks, by);
        for id in catalog.locations.iter_mut().flat_map(|it| &mut it.module) {
            module(&mut id.0);
        }
        for id in catalog.stacks.iter_mut().flat_map(|it| &mut it.locations) {
            location(&mut id.0);
        }
        for event in self.blocks.iter_mut().flatten() {
            call(&mut event.call.0);
            path(&mut event.path.0);
            event.other_path.iter_mut().for_each(|id| path(&mut id.0));
            event.stack.iter_mut().for_each(|id| stack(&mut id.0));
            event.parents = event.parents.translated(|mut id| {
                call(&mut id.0);
                id
            });
        }
    }

    pub fn clock(&mut self) -> &mut ClockAlignment {
        self.catalog.run.clock.as_mut().unwrap()
    }

    pub fn log(&self) -> Vec<u8> {
        let mut writer = Writer::create(Vec::new()).unwrap();
        writer.write_catalog(&self.catalog).unwrap();
        writer.checkpoint(b"state").unwrap();
        for block in &self.blocks {
            writer.write_events(block).unwrap();
        }
        writer.finish().unwrap()
    }
}

pub fn frame(function: &str) -> Frame {
    Frame {
        function: Some(function.into()),
        file: Some("/src/train.py".into()),
        line: Some(12),
        origin: Origin::User,
        language: wakeline_model::Language::Python,
        ..Frame::default()
    }
}

/// Rank 0 is neither in the first part nor in the one that starts first.
pub fn nodes() -> Vec<Node> {
    let mut nodes = [1, 0, 2].map(|n| Node::new(n, 6));
    nodes[2].clock().offset_ns = -2500;
    nodes.into()
}

pub fn log() -> Vec<u8> {
    join_nodes(&nodes())
}

/// The fixture: [`log`], and then a part that is empty.
pub fn log_with_a_lost_part() -> Vec<u8> {
    join(&[log(), Vec::new()])
}

pub fn join_nodes(nodes: &[Node]) -> Vec<u8> {
    join(&nodes.iter().map(Node::log).collect::<Vec<_>>())
}

pub fn join(logs: &[Vec<u8>]) -> Vec<u8> {
    try_join(logs).unwrap()
}

/// Joins files named `0.wake`, `1.wake` and so on.
pub fn try_join(logs: &[Vec<u8>]) -> Result<Vec<u8>, wakeline_wake::Error> {
    let folder = tempfile::tempdir().unwrap();
    let save = |(n, log)| {
        let path = folder.path().join(format!("{n}.wake"));
        std::fs::write(&path, log).unwrap();
        path
    };
    let paths: Vec<PathBuf> = logs.iter().enumerate().map(save).collect();
    wakeline_wake::join(&paths, Vec::new())
}

/// The same job as a single node would have recorded it, with nothing deduplicated.
pub fn as_one_part(nodes: &[Node]) -> Node {
    let start = |node: &Node| {
        let run = &node.catalog.run;
        (run.start_unix_ns as i64 + run.clock.unwrap().offset_ns) as u64
    };
    let earliest = nodes.iter().map(start).min().unwrap();
    let (mut all, mut blocks) = (Catalog::default(), Vec::new());
    for node in nodes {
        let shift_ns = start(node) - earliest;
        let Node {
            catalog: mut own,
            blocks: mut own_blocks,
        } = node.clone();
        for event in own_blocks.iter_mut().flatten() {
            event.start_ns += shift_ns;
            event.process.0 += all.processes.len() as u32;
            let shifted = |id: CallId| CallId(id.0 + all.calls.len() as u32);
            (event.call, event.parents) = (shifted(event.call), event.parents.translated(shifted));
            for id in event.other_path.iter_mut().chain([&mut event.path]) {
                id.0 += all.paths.len() as u32;
            }
            if let Some(id) = &mut event.stack {
                id.0 += all.stacks.len() as u32;
            }
        }
        for process in &mut own.processes {
            process.start_ns += shift_ns;
            process.end_ns = process.end_ns.map(|it| it + shift_ns);
            if let Some(id) = &mut process.parent {
                id.0 += all.processes.len() as u32;
            }
        }
        for id in own.locations.iter_mut().flat_map(|it| &mut it.module) {
            id.0 += all.modules.len() as u32;
        }
        for id in own.stacks.iter_mut().flat_map(|it| &mut it.locations) {
            id.0 += all.locations.len() as u32;
        }
        all.calls.extend(own.calls);
        all.paths.extend(own.paths.iter());
        all.modules.extend(own.modules);
        all.locations.extend(own.locations);
        all.stacks.extend(own.stacks);
        all.processes.extend(own.processes);
        blocks.extend(own_blocks);
    }
    Node {
        catalog: all,
        blocks,
    }
}

/// Each event with what its table ids stand for, so that logs with other ids can be compared.
pub fn spelled_out(reading: &super::Reading) -> Vec<String> {
    let catalog = &reading.catalog;
    let spell = |event: &Event| {
        let call = |id: CallId| &catalog.calls[id.index()];
        let path = |id: PathId| catalog.paths[id.index()].escape_ascii().to_string();
        let stack = event.stack.map(|id| {
            let frames = catalog.frames(id);
            let frames = frames.map(|it| (it.frame, it.module.map(|module| (module, it.address))));
            (frames.collect::<Vec<_>>(), catalog.stacks[id.index()].cut)
        });
        let rest = Event {
            call: CallId(0),
            path: PathId(0),
            other_path: None,
            stack: None,
            parents: Default::default(),
            span: None,
            ..*event
        };
        let mpi_call = event
            .parents
            .get(Layer::MpiIo)
            .map(|it| (call(it.call), it.number));
        let paths = (path(event.path), event.other_path.map(path));
        format!("{:?}", (rest, call(event.call), paths, stack, mpi_call))
    };
    reading.events.iter().map(spell).collect()
}
