//! Finds the first tensor that differs between two runs.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use wakeline_model::{Content, Gap, Number, ProcessId, Source, Stage, TensorStatistics};

use super::{TensorData, TensorList, TensorRow};

/// Two numbers agree if they differ by at most `absolute + relative × |the second|`.
/// NaN agrees with NaN, and an infinity only with itself.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tolerance {
    /// The part that is the same for all numbers.
    pub absolute: f64,
    /// The part that grows with the number.
    pub relative: f64,
}

impl Tolerance {
    /// How far apart two numbers are, if that is too far.
    fn excess(self, first: Number, second: Number) -> Option<f64> {
        let (a, b) = (first.to_f64(), second.to_f64());
        let distance = match (first, second) {
            (Number::Integer(a), Number::Integer(b)) => a.abs_diff(b) as f64,
            _ if a == b || (a.is_nan() && b.is_nan()) => return None,
            _ if !a.is_finite() || !b.is_finite() => return Some(f64::INFINITY),
            _ => (a - b).abs(),
        };
        (distance > self.absolute + self.relative * b.abs()).then_some(distance)
    }
}

/// How two runs' tensors compare, up to the first that differs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TensorComparison {
    /// How many pairs agree before that.
    pub agreeing: u64,
    /// Those among them that are not identical, and agree only as far as their statistics show.
    pub by_statistics: u64,
    /// The earliest in the first run; a tensor that only the second has comes after all of those.
    pub difference: Option<TensorDifference>,
}

/// A tensor that differs.
#[derive(Clone, Debug, PartialEq)]
pub struct TensorDifference {
    /// The tensor in the first run, if that has it.
    pub first: Option<TensorRow>,
    /// The tensor in the second.
    pub second: Option<TensorRow>,
    /// In what.
    pub mismatch: Mismatch,
}

/// In what two tensors differ.
#[derive(Clone, Debug, PartialEq)]
pub enum Mismatch {
    /// One run does not have it.
    Missing,
    /// The type of the elements.
    Type,
    /// The shape.
    Shape,
    /// Some elements.
    Elements(ElementDifference),
    /// One lacks its elements, and they differ in the statistic with this name.
    Statistic(&'static str),
}

/// The elements that are beyond the tolerance.
#[derive(Clone, Debug, PartialEq)]
pub struct ElementDifference {
    /// How many there are.
    pub count: u64,
    /// The first of them: its index in each dimension.
    pub position: Vec<u64>,
    /// Its value in each run; of a complex element, the first part that differs.
    pub values: (Number, Number),
    /// The largest distance among them.
    pub largest: f64,
}

/// What a tensor is matched by. Pids, addresses and the threads' timing differ from run to run.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Role<'a> {
    rank: Option<u32>,
    /// Among the rank's processes that have tensors, in order of their start.
    process: usize,
    name: &'a str,
    task: Option<&'a (String, u64)>,
    stage: Option<Stage>,
}

/// Each row's role, and how many earlier rows have the same.
fn roles<'a>(source: &dyn Source, list: &'a TensorList) -> Vec<(Role<'a>, u64)> {
    let order = |id: ProcessId| {
        let process = &source.catalog().processes[id.index()];
        (process.rank, process.start_ns, process.pid, id)
    };
    let rows = list.rows.iter();
    let processes: BTreeSet<_> = rows.map(|row| order(row.tensor.process)).collect();
    let processes = Vec::from_iter(processes);
    let mut counts = FxHashMap::<_, u64>::default();
    let role = |row: &'a TensorRow| {
        let own = order(row.tensor.process);
        let role = Role {
            rank: own.0,
            process: processes.partition_point(|it| *it < own)
                - processes.partition_point(|it| it.0 < own.0),
            name: &row.name,
            task: row.task.as_ref(),
            stage: row.tensor.task.map(|(_, stage)| stage),
        };
        let count = counts.entry(role).or_default();
        *count += 1;
        (role, *count - 1)
    };
    list.rows.iter().map(role).collect()
}

impl TensorComparison {
    /// Compares two lists, each with the source that it came from.
    ///
    /// # Errors
    ///
    /// A block that was read for a list can no longer be read.
    pub fn of(
        first: (&dyn Source, &TensorList),
        second: (&dyn Source, &TensorList),
        tolerance: Tolerance,
    ) -> Result<Self, Gap> {
        let others = roles(second.0, second.1).into_iter().zip(&second.1.rows);
        let mut unmatched: FxHashMap<_, _> = others.collect();
        let mut data = (TensorData::new(first.0), TensorData::new(second.0));
        let mut comparison = Self::default();
        for (role, row) in roles(first.0, first.1).into_iter().zip(&first.1.rows) {
            let other = unmatched.remove(&role);
            let mismatch = match other {
                Some(other) => comparison.pair(&mut data, row, other, tolerance)?,
                None => Some(Mismatch::Missing),
            };
            if let Some(mismatch) = mismatch {
                comparison.difference = Some(TensorDifference {
                    first: Some(row.clone()),
                    second: other.cloned(),
                    mismatch,
                });
                return Ok(comparison);
            }
            comparison.agreeing += 1;
        }
        let extra = unmatched.into_values().min_by_key(|row| row.index);
        comparison.difference = extra.map(|row| TensorDifference {
            first: None,
            second: Some(row.clone()),
            mismatch: Mismatch::Missing,
        });
        Ok(comparison)
    }

    fn pair(
        &mut self,
        data: &mut (TensorData<'_>, TensorData<'_>),
        first: &TensorRow,
        second: &TensorRow,
        tolerance: Tolerance,
    ) -> Result<Option<Mismatch>, Gap> {
        let (a, b) = (&first.tensor, &second.tensor);
        if a.element != b.element {
            return Ok(Some(Mismatch::Type));
        }
        if a.shape != b.shape {
            return Ok(Some(Mismatch::Shape));
        }
        if a.content == Content::Whole && b.content == Content::Whole {
            return Ok(elements(data, first, second, tolerance)?.map(Mismatch::Elements));
        }
        let differing = statistic(&a.statistics, &b.statistics, tolerance);
        let is_identical = a.statistics.checksum == b.statistics.checksum;
        self.by_statistics += u64::from(differing.is_none() && !is_identical);
        Ok(differing.map(Mismatch::Statistic))
    }
}

/// Names a statistic that could not differ as it does if every element were within the tolerance.
fn statistic(
    a: &TensorStatistics,
    b: &TensorStatistics,
    tolerance: Tolerance,
) -> Option<&'static str> {
    // Large numbers can cancel in a mean, so the relative part follows the largest of them.
    let largest = b.min.unwrap_or(0.0).abs().max(b.max.unwrap_or(0.0).abs());
    let for_mean = Tolerance {
        absolute: tolerance.absolute + tolerance.relative * largest,
        relative: 0.0,
    };
    let apart = |a: Option<f64>, b: Option<f64>, tolerance: Tolerance| {
        let [a, b] = [a, b].map(|value| Number::Float(value.unwrap_or(f64::NAN)));
        tolerance.excess(a, b).is_some()
    };
    let is_exact = tolerance == Tolerance::default();
    let differences = [
        ("nans", a.nans != b.nans),
        ("first_nan", a.first_nan != b.first_nan),
        ("infinities", a.infinities != b.infinities),
        ("min", apart(a.min, b.min, tolerance)),
        ("max", apart(a.max, b.max, tolerance)),
        ("mean", apart(a.mean, b.mean, for_mean)),
        ("checksum", is_exact && a.checksum != b.checksum),
    ];
    differences.into_iter().find(|it| it.1).map(|it| it.0)
}

fn elements(
    data: &mut (TensorData<'_>, TensorData<'_>),
    first: &TensorRow,
    second: &TensorRow,
    tolerance: Tolerance,
) -> Result<Option<ElementDifference>, Gap> {
    let element = first.tensor.element;
    let mut others = data.1.read(second);
    let (mut found, mut place, mut pending) = (None, 0, Vec::new());
    for stretch in data.0.read(first) {
        let stretch = stretch?;
        while pending.len() < stretch.len()
            && let Some(more) = others.next()
        {
            pending.extend(more?);
        }
        let size = element.bytes();
        for (a, b) in stretch.chunks_exact(size).zip(pending.chunks_exact(size)) {
            let parts = (0..size).step_by(element.part_bytes()).filter(|_| a != b);
            let pairs = parts.map(|at| (element.number(&a[at..]), element.number(&b[at..])));
            let beyond = pairs.filter_map(|it| Some((it, tolerance.excess(it.0, it.1)?)));
            if let Some((values, distance)) = beyond.reduce(|a, b| (a.0, a.1.max(b.1))) {
                let found = found.get_or_insert_with(|| ElementDifference {
                    count: 0,
                    position: first.position(place),
                    values,
                    largest: 0.0,
                });
                found.count += 1;
                found.largest = found.largest.max(distance);
            }
            place += 1;
        }
        pending.drain(..stretch.len().min(pending.len()));
    }
    Ok(found)
}
