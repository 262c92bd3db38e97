//! Time and bytes by lane and time, at the finest resolution that fits a number of cells.

use rustc_hash::FxHashMap;

use super::cost::Cost;

/// The non-empty cells of a grid of lanes by columns.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct HeatMap {
    /// A cell is `1 << lane_shift` lanes high.
    pub lane_shift: u32,
    /// A cell is `1 << column_shift` columns wide.
    pub column_shift: u32,
    /// By row, and then by column.
    pub cells: Vec<HeatCell>,
}

/// A call that crosses several cells is spread over them in proportion.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct HeatCell {
    /// Its first lane, shifted right; `None` for what the input does not divide among lanes.
    pub row: Option<u32>,
    /// Its first column, shifted right.
    pub column: u32,
    /// Time in calls, bytes read, bytes written, bytes through MPI-IO, and sampled time, which is
    /// placed less exactly than that of calls.
    pub amounts: Amounts,
}

type Amounts = [u64; 5];

impl HeatMap {
    /// How many columns there are before any are merged.
    pub const COLUMNS: u32 = 2048;
    /// The most rows that a map has.
    pub const MAX_ROWS: u32 = 256;
}

/// The times that all views share, counted from the start of a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Axes {
    /// Where the first column starts.
    pub start_ns: u64,
    /// Where the run or the filter ends. What a call does after that is in no cell.
    pub end_ns: u64,
    /// The width of a column, before any are merged.
    pub column_ns: u64,
}

impl Axes {
    pub(super) fn new(start_ns: u64, end_ns: u64) -> Self {
        // Two significant digits, so that stretches of time have short names.
        let least_ns = end_ns.saturating_sub(start_ns) / u64::from(HeatMap::COLUMNS) + 1;
        let column_ns = least_ns.next_multiple_of(10_u64.pow(least_ns.ilog10().saturating_sub(1)));
        Self {
            start_ns,
            end_ns: end_ns.max(start_ns.saturating_add(1)),
            column_ns,
        }
    }

    /// The column of a time, or the nearest.
    #[inline]
    pub(super) fn column(&self, ns: u64) -> u32 {
        (ns.min(self.end_ns - 1).saturating_sub(self.start_ns) / self.column_ns) as u32
    }

    #[inline]
    pub(super) fn start_of(&self, column: u32) -> u64 {
        let ns = self.column_ns.saturating_mul(column.into());
        ns.saturating_add(self.start_ns).min(self.end_ns)
    }
}

/// When something happened.
#[derive(Clone, Copy)]
pub(super) enum During {
    Column(u32),
    /// From a start, for a length.
    Period(u64, u64),
}

/// Coarsening follows one fixed sequence, and stops at the first step that fits, so the resolution
/// does not depend on the order of the calls.
#[derive(Clone)]
pub(super) struct Grid {
    lanes: u32,
    max_cells: usize,
    lane_shift: u32,
    column_shift: u32,
    cells: FxHashMap<(Option<u32>, u32), Amounts>,
}

impl Grid {
    pub(super) fn new(lanes: u32, max_cells: usize) -> Self {
        let lanes_a_row = lanes.div_ceil(HeatMap::MAX_ROWS);
        Self {
            lanes,
            // One for the lanes, and one for what is in none.
            max_cells: max_cells.max(2),
            lane_shift: lanes_a_row.next_power_of_two().ilog2(),
            column_shift: 0,
            cells: FxHashMap::default(),
        }
    }

    #[inline]
    pub(super) fn add(&mut self, axes: &Axes, lane: Option<u32>, during: During, cost: &Cost) {
        let row = lane.map(|lane| lane >> self.lane_shift);
        let whole = [
            cost.duration_ns,
            cost.bytes_read,
            cost.bytes_written,
            cost.mpiio_bytes,
            cost.sampled_ns,
        ];
        match during {
            During::Column(column) => self.add_cell(row, column >> self.column_shift, whole),
            During::Period(start_ns, ns) => self.spread(axes, row, (start_ns, ns.max(1)), whole),
        }
        self.fit();
    }

    fn spread(
        &mut self,
        axes: &Axes,
        row: Option<u32>,
        (start_ns, ns): (u64, u64),
        whole: Amounts,
    ) {
        let shift = self.column_shift;
        let due_at = |column: u32| {
            let done_ns = axes
                .start_of(column << shift)
                .saturating_sub(start_ns)
                .min(ns);
            whole.map(|it| (u128::from(it) * u128::from(done_ns) / u128::from(ns)) as u64)
        };
        let ends = [start_ns, start_ns.saturating_add(ns - 1)];
        let [first, last] = ends.map(|ns| axes.column(ns) >> shift);
        let mut given = due_at(first);
        for column in first..=last {
            let due = due_at(column + 1);
            self.add_cell(row, column, std::array::from_fn(|at| due[at] - given[at]));
            given = due;
        }
    }

    #[inline]
    fn add_cell(&mut self, row: Option<u32>, column: u32, more: Amounts) {
        if more != Amounts::default() {
            let sums = self.cells.entry((row, column)).or_default();
            *sums = std::array::from_fn(|at| sums[at].saturating_add(more[at]));
        }
    }

    #[inline]
    fn fit(&mut self) {
        while self.cells.len() > self.max_cells {
            self.coarsen();
        }
    }

    #[cold]
    fn coarsen(&mut self) {
        let rows = self.lanes.div_ceil(1 << self.lane_shift);
        let columns = HeatMap::COLUMNS >> self.column_shift;
        // Patterns in time need more cells to show than differences between lanes do.
        let merges_rows = rows > 1 && columns <= rows * 2;
        let (row_shift, column_shift) = (u32::from(merges_rows), u32::from(!merges_rows));
        self.lane_shift += row_shift;
        self.column_shift += column_shift;
        for ((row, column), sums) in std::mem::take(&mut self.cells) {
            self.add_cell(
                row.map(|row| row >> row_shift),
                column >> column_shift,
                sums,
            );
        }
    }

    pub(super) fn merge(&mut self, other: Self) {
        while self.lane_shift < other.lane_shift || self.column_shift < other.column_shift {
            self.coarsen();
        }
        let row_shift = self.lane_shift - other.lane_shift;
        let column_shift = self.column_shift - other.column_shift;
        for ((row, column), sums) in other.cells {
            self.add_cell(
                row.map(|row| row >> row_shift),
                column >> column_shift,
                sums,
            );
        }
        self.fit();
    }

    pub(super) fn finish(self) -> HeatMap {
        let cell = |((row, column), amounts)| HeatCell {
            row,
            column,
            amounts,
        };
        let mut cells: Vec<_> = self.cells.into_iter().map(cell).collect();
        cells.sort_unstable_by_key(|cell| (cell.row, cell.column));
        HeatMap {
            lane_shift: self.lane_shift,
            column_shift: self.column_shift,
            cells,
        }
    }
}
