//! The long lists, as strings of numbers, which `page/src/unpack.js` reads only when it needs them.

use serde::Serialize;
use wakeline_summary::{Cost, CrossTable, HeatMap, Lane, LaneKind, TransferSample};

/// How finely a file's transfers are placed in time, between its first and its last.
const TICKS: u64 = 1 << 20;
/// Past this many runs of consecutive ranks or pids, rows are numbered instead.
const MAX_LANE_RUNS: usize = 4096;

/// Numbers in base 32, lowest digit first. Letters from `]` are last digits, and those from `#`,
/// but for `<`, which would need escaping, are others.
#[derive(Default, Serialize)]
pub(super) struct Packed(String);

impl Packed {
    pub(super) fn push(&mut self, mut number: u64) {
        while number >= 32 {
            let letter = b'#' + (number % 32) as u8;
            self.0.push((letter + u8::from(letter >= b'<')).into());
            number /= 32;
        }
        self.0.push((b']' + number as u8).into());
    }

    /// One more than a position, or 0.
    pub(super) fn push_position(&mut self, position: Option<impl Into<u64>>) {
        self.push(position.map_or(0, |it| it.into() + 1));
    }

    /// A bit for each number that is not 0, and then those numbers.
    fn push_sparse(&mut self, numbers: &[u64]) {
        self.push((numbers.iter().rev()).fold(0, |bits, &it| bits << 1 | u64::from(it > 0)));
        (numbers.iter().filter(|&&it| it > 0)).for_each(|&it| self.push(it));
    }

    pub(super) fn push_cost(&mut self, cost: &Cost) {
        self.push_sparse(&[
            cost.calls,
            cost.duration_ns,
            cost.bytes_read,
            cost.bytes_written,
            cost.sampled_ns,
            cost.mpiio_bytes,
            cost.failed,
        ]);
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }
}

impl FromIterator<u64> for Packed {
    fn from_iter<I: IntoIterator<Item = u64>>(numbers: I) -> Self {
        let mut packed = Self::default();
        numbers.into_iter().for_each(|it| packed.push(it));
        packed
    }
}

/// Three significant digits, times 20, plus the power of ten.
fn rounded(number: u64) -> u64 {
    let power = number.checked_ilog10().unwrap_or(0).saturating_sub(2);
    let unit = 10_u128.pow(power);
    ((u128::from(number) + unit / 2) / unit) as u64 * 20 + u64::from(power)
}

pub(super) fn cost(cost: impl Into<Cost>) -> Packed {
    let mut packed = Packed::default();
    packed.push_cost(&cost.into());
    packed
}

/// The two shifts, and then each cell's step from the one before, with its amounts.
pub(super) fn heat(heat: &HeatMap) -> Packed {
    let mut packed = Packed::from_iter([heat.lane_shift, heat.column_shift].map(u64::from));
    let mut previous = 0;
    for cell in &heat.cells {
        let row = cell.row.map_or(0, |row| u64::from(row) + 1);
        let position =
            row * u64::from(HeatMap::COLUMNS >> heat.column_shift) + u64::from(cell.column);
        packed.push(position - std::mem::replace(&mut previous, position));
        packed.push_sparse(&cell.amounts.map(rounded));
    }
    packed
}

/// Each cell's step from the first member before, its second member, and its cost.
pub(super) fn table(table: &CrossTable) -> Packed {
    let (mut packed, mut previous) = (Packed::default(), 0);
    for &([first, second], ref cost) in &table.cells {
        packed.push((first - std::mem::replace(&mut previous, first)).into());
        packed.push(second.into());
        packed.push_cost(cost);
    }
    packed
}

/// How many there are, how many are in the sample, the first's time and the length of a tick. Then
/// the sample.
pub(super) fn transfers(transfers: &TransferSample) -> Packed {
    let sample = &transfers.sample;
    let [first_ns, last_ns] =
        [sample.first(), sample.last()].map(|end| end.map_or(0, |it| it.start_ns));
    let tick_ns = (last_ns - first_ns) / TICKS + 1;
    let mut packed = Packed::from_iter([transfers.count, sample.len() as u64, first_ns, tick_ns]);
    let mut previous = 0;
    for transfer in sample {
        let tick = (transfer.start_ns - first_ns) / tick_ns;
        packed.push(tick - std::mem::replace(&mut previous, tick));
        packed.push(transfer.offset);
        packed.push(rounded(transfer.bytes) * 2 + u64::from(transfer.is_write));
        packed.push(transfer.lane.into());
        (transfer.members.into_iter()).for_each(|it| packed.push_position(it));
    }
    packed
}

/// What precedes a lane's number in its name, and that number.
pub(super) fn lane_name(lane: &Lane, inputs: usize) -> (String, u32) {
    let (noun, number) = match lane.kind {
        LaneKind::Rank(rank) => ("rank", rank),
        LaneKind::Process { pid, .. } => ("pid", pid),
    };
    match inputs {
        1 => (noun.to_owned(), number),
        _ => (format!("log {}, {noun}", lane.input + 1), number),
    }
}

/// Runs of lanes: the start of their names, the first number, and how many there are.
pub(super) fn lanes(lanes: &[Lane], inputs: usize) -> Vec<(String, u32, u32)> {
    let mut runs = Vec::<(String, u32, u32)>::new();
    for (start, number) in lanes.iter().map(|lane| lane_name(lane, inputs)) {
        match runs.last_mut() {
            Some(run) if (&run.0, run.1.checked_add(run.2)) == (&start, Some(number)) => run.2 += 1,
            _ => runs.push((start, number, 1)),
        }
    }
    if runs.len() > MAX_LANE_RUNS {
        return vec![("row".to_owned(), 1, lanes.len() as u32)];
    }
    runs
}

#[cfg(test)]
mod tests {
    #[test]
    fn rounding_keeps_three_digits() {
        let numbers = [0, 999, 1234, 1235, 999_999, u64::MAX];
        let parts = numbers
            .map(super::rounded)
            .map(|code| (code / 20, code % 20));
        assert_eq!(
            parts,
            [(0, 0), (999, 0), (123, 1), (124, 1), (1000, 3), (184, 17)]
        );
    }

    #[test]
    fn no_letter_needs_escaping() {
        let packed = super::Packed::from_iter(0..1024);
        assert_eq!(
            super::super::texts::embeddable(&packed).len(),
            packed.len() + 2
        );
    }
}
