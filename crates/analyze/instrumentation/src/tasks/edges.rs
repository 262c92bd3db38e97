//! The dependences that follow from what tasks declare and the order of their submission.

use wakeline_model::Task;

use super::cells::{self, Region};

/// The most runs of distinct, interleaved, strided regions that are followed exactly.
pub(super) const RUN_LIMIT: u64 = 1 << 28;

/// Why one task waits for another. Several reasons can hold at once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Dependence {
    /// It reads a byte that the other was the last to write.
    pub read_after_write: bool,
    /// It is the first to write a byte after the other read it.
    pub write_after_read: bool,
    /// It writes a byte that the other was the last to write.
    pub write_after_write: bool,
    /// The program said so.
    pub explicit: bool,
}

impl Dependence {
    /// Those of `raw`, `war`, `waw` and `explicit` that hold.
    pub fn names(self) -> Vec<&'static str> {
        let all = [
            (self.read_after_write, "raw"),
            (self.write_after_read, "war"),
            (self.write_after_write, "waw"),
            (self.explicit, "explicit"),
        ];
        all.into_iter().filter(|it| it.0).map(|it| it.1).collect()
    }
}

/// One task must end before another begins. Both are positions in the graph's tasks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TaskEdge {
    /// The task that was submitted first.
    pub from: u32,
    /// The task that waits for it.
    pub to: u32,
    /// Why.
    pub dependence: Dependence,
    /// Whether a longer path implies it, so that the transitive reduction leaves it out.
    pub redundant: bool,
}

pub(super) struct Derived {
    /// Ordered by `to`, then by `from`.
    pub edges: Vec<TaskEdge>,
    /// See [`cells::Cells::widened`].
    pub widened: usize,
}

#[derive(Clone, Default)]
struct History {
    writer: Option<u32>,
    /// Since that write.
    readers: Vec<u32>,
}

/// The edges into one task, as they are found.
struct Incoming {
    by_source: Vec<Dependence>,
    sources: Vec<u32>,
}

impl Incoming {
    /// The caller sets one of the flags.
    fn from(&mut self, source: u32) -> &mut Dependence {
        let dependence = &mut self.by_source[source as usize];
        if *dependence == Dependence::default() {
            self.sources.push(source);
        }
        dependence
    }

    fn drain_into(&mut self, to: u32, edges: &mut Vec<TaskEdge>) {
        self.sources.sort_unstable();
        edges.extend(self.sources.drain(..).map(|from| TaskEdge {
            from,
            to,
            dependence: std::mem::take(&mut self.by_source[from as usize]),
            redundant: false,
        }));
    }
}

/// `tasks` are in order of number.
pub(super) fn derive(tasks: &[Task]) -> Derived {
    let accesses = tasks.iter().flat_map(|task| &task.accesses);
    let mut regions: Vec<_> = accesses.filter_map(Region::of).collect();
    regions.sort_unstable();
    regions.dedup();
    let cells = cells::cut(&regions, RUN_LIMIT);

    let mut histories = vec![History::default(); cells.count];
    let mut incoming = Incoming {
        by_source: vec![Dependence::default(); tasks.len()],
        sources: Vec::new(),
    };
    let mut edges = Vec::new();
    let (mut read, mut written) = (Vec::<u32>::new(), Vec::<u32>::new());
    for (task, this) in tasks.iter().zip(0..) {
        for access in &task.accesses {
            let position = Region::of(access).and_then(|it| regions.binary_search(&it).ok());
            let touched = position.map_or(&[][..], |position| &cells.of_region[position]);
            read.extend(touched.iter().filter(|_| access.reads));
            written.extend(touched.iter().filter(|_| access.writes));
        }
        // A task's reads come before its writes, and it never waits for itself.
        for cell in read.drain(..) {
            let history = &mut histories[cell as usize];
            if let Some(writer) = history.writer {
                incoming.from(writer).read_after_write = true;
            }
            if history.readers.last() != Some(&this) {
                history.readers.push(this);
            }
        }
        for cell in written.drain(..) {
            let history = &mut histories[cell as usize];
            if let Some(writer) = history.writer.replace(this).filter(|&it| it != this) {
                incoming.from(writer).write_after_write = true;
            }
            for reader in history.readers.drain(..).filter(|&it| it != this) {
                incoming.from(reader).write_after_read = true;
            }
        }
        let earlier = &tasks[..this as usize];
        for number in &task.after {
            if let Ok(source) = earlier.binary_search_by_key(number, |task| task.number) {
                incoming.from(source as u32).explicit = true;
            }
        }
        incoming.drain_into(this, &mut edges);
    }
    Derived {
        edges,
        widened: cells.widened,
    }
}
