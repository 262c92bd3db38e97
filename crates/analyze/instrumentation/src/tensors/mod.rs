//! The tensors of a run: their list, their elements, and their comparison with another run's.

mod compare;
mod data;

use rustc_hash::FxHashMap;
use wakeline_model::{Content, Gap, ProcessId, Record, RecordKind, Source, Tensor};
use wakeline_summary::Filter;

pub use compare::{ElementDifference, Mismatch, TensorComparison, TensorDifference, Tolerance};
pub use data::TensorData;

use crate::Completeness;
use crate::collected::{Scan, in_window};
use crate::tasks::Submitters;
use data::Extent;

/// The tensors of an input, without their elements.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TensorList {
    /// In the order that they were dumped.
    pub rows: Vec<TensorRow>,
    /// What is missing.
    pub completeness: Completeness,
}

/// One tensor.
#[derive(Clone, Debug, PartialEq)]
pub struct TensorRow {
    /// Its place among the tensors of the filter's processes, from 0.
    pub index: usize,
    /// Its name.
    pub name: String,
    /// Its task's name, and how many tasks of that name were submitted before it.
    pub task: Option<(String, u64)>,
    /// Its content is [`Content::Whole`] only if the input really has every byte.
    pub tensor: Tensor,
    extents: Vec<Extent>,
}

impl TensorRow {
    /// The index in each dimension of the element at a place in row-major order.
    pub fn position(&self, mut element: u64) -> Vec<u64> {
        let mut position = self.tensor.shape.clone();
        for index in position.iter_mut().rev() {
            let length = (*index).max(1);
            (*index, element) = (element % length, element / length);
        }
        position
    }
}

/// A process, a series and a number.
type Identity = (ProcessId, u64, u64);

impl TensorList {
    /// The tensors that were dumped within the filter's times.
    pub fn of(source: &dyn Source, filter: &Filter) -> Self {
        let mut scan = Scan::new(source, filter);
        let mut tensors = Vec::new();
        scan.read(RecordKind::Tensor, "tensor", |_, record| {
            if let Record::Tensor(tensor) = record {
                tensors.push(*tensor);
            }
        });
        tensors.sort_by_key(|it| (it.time_ns, it.process, it.series, it.number));
        let mut extents = find_pieces(&mut scan);
        let (tasks, submitters) = match tensors.iter().any(|tensor| tensor.task.is_some()) {
            true => name_tasks(&mut scan, source),
            false => Default::default(),
        };

        let (mut rows, mut incomplete) = (Vec::new(), 0);
        let tensors = tensors.into_iter().enumerate();
        for (index, mut tensor) in tensors.filter(|(_, it)| in_window(filter, it.time_ns)) {
            let (process, series) = (tensor.process, tensor.series);
            let found = extents.remove(&(process, series, tensor.number));
            let mut extents = found.unwrap_or_default();
            if tensor.content == Content::Whole && !data::tile(&mut extents, tensor.bytes()) {
                tensor.content = Content::Lost;
                incomplete += 1;
            }
            if tensor.content != Content::Whole {
                extents.clear();
            }
            let submitter = submitters.find(process, tensor.task_series);
            let task = (tensor.task.zip(submitter)).and_then(|((number, _), process)| {
                tasks.get(&(process, tensor.task_series, number))
            });
            rows.push(TensorRow {
                index,
                name: source.catalog().names[tensor.name.index()].clone(),
                task: task.map(|&(name, before)| (name.to_owned(), before)),
                tensor,
                extents,
            });
        }
        if incomplete > 0 {
            let detail = format!(
                "The input lacks some elements of {incomplete} of the tensors that were recorded \
                 whole. Their statistics remain."
            );
            scan.add_gap(Gap::new("damaged", detail));
        }
        Self {
            rows,
            completeness: scan.finish(),
        }
    }

    /// Only the tensors with one of these names, or all if there is no name.
    #[must_use]
    pub fn named(mut self, names: &[String]) -> Self {
        if !names.is_empty() {
            self.rows.retain(|row| names.contains(&row.name));
            self.completeness.filtered = true;
        }
        self
    }

    /// The earliest tensor that holds a NaN.
    pub fn first_nan(&self) -> Option<&TensorRow> {
        self.rows.iter().find(|row| row.tensor.statistics.nans > 0)
    }

    /// The size of the tensors that are whole.
    pub fn whole_bytes(&self) -> u64 {
        let extents = self.rows.iter().flat_map(|row| &row.extents);
        extents.map(|extent| extent.length).sum()
    }

    /// The largest budget that the tensors were dumped under.
    pub fn budget(&self) -> Option<u64> {
        self.rows.iter().map(|row| row.tensor.budget).max()
    }
}

fn find_pieces(scan: &mut Scan<'_>) -> FxHashMap<Identity, Vec<Extent>> {
    let mut found = FxHashMap::<_, Vec<Extent>>::default();
    scan.read(RecordKind::TensorData, "tensor_data", |block, record| {
        let Record::TensorPiece(piece) = record else {
            return;
        };
        let (offset, length) = (piece.offset, piece.bytes.len() as u64);
        let identity = (piece.process, piece.series, piece.number);
        let extents = found.entry(identity).or_default();
        match extents.last_mut() {
            Some(it) if it.block == block && it.offset.checked_add(it.length) == Some(offset) => {
                it.length += length;
            }
            _ => extents.push(Extent {
                offset,
                length,
                block,
            }),
        }
    });
    found
}

fn name_tasks<'a>(
    scan: &mut Scan<'_>,
    source: &'a dyn Source,
) -> (FxHashMap<Identity, (&'a str, u64)>, Submitters) {
    let (mut tasks, mut submitters) = (Vec::new(), Submitters::default());
    scan.read(RecordKind::Task, "task", |_, record| {
        if let Record::Task(task) = record {
            let name = source.catalog().names[task.name.index()].as_str();
            submitters.add(&task);
            tasks.push(((task.process, task.series, task.number), name));
        }
    });
    tasks.sort_unstable();
    tasks.dedup();
    let mut counts = FxHashMap::<_, u64>::default();
    let numbered = |(identity, name): (Identity, &'a str)| {
        let count = counts.entry((identity.0, identity.1, name)).or_default();
        *count += 1;
        (identity, (name, *count - 1))
    };
    (tasks.into_iter().map(numbered).collect(), submitters)
}
