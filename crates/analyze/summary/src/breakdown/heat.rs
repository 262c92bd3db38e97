//! Time and bytes by lane and time, at the finest resolution that fits a number of cells.

use rustc_hash::FxHashMap;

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
    /// Its first lane, shifted right.
    pub row: u32,
    /// Its first column, shifted right.
    pub column: u32,
    /// Time in calls.
    pub duration_ns: u64,
    /// Bytes read and written.
    pub bytes: u64,
}

impl HeatMap {
    /// How many columns there are before any are merged.
    pub const COLUMNS: u32 = 2048;
    /// The most rows that a map has.
    pub const MAX_ROWS: u32 = 128;
}

/// The time range and the lanes that all grids of a pass share.
#[derive(Clone, Copy)]
pub(super) struct Axes {
    pub(super) start_ns: u64,
    pub(super) column_ns: u64,
    pub(super) lanes: u32,
}

/// One call's part in a grid.
#[derive(Clone, Copy)]
pub(super) struct HeatEntry {
    pub(super) lane: u32,
    /// From the start of the axes.
    pub(super) start_ns: u64,
    pub(super) length_ns: u64,
    /// 0 for a call inside another.
    pub(super) duration_ns: u64,
    pub(super) bytes: u64,
}

/// Coarsening follows one fixed sequence, and stops at the first step that fits, so the resolution
/// does not depend on the order of the calls.
#[derive(Clone)]
pub(super) struct Grid {
    axes: Axes,
    max_cells: usize,
    lane_shift: u32,
    column_shift: u32,
    cells: FxHashMap<(u32, u32), [u64; 2]>,
}

impl Grid {
    /// Patterns in time need more cells to show than differences between lanes do.
    const COLUMNS_A_ROW: u32 = 4;

    pub(super) fn new(axes: Axes, max_cells: usize) -> Self {
        let lanes_a_row = axes.lanes.div_ceil(HeatMap::MAX_ROWS);
        Self {
            axes,
            max_cells: max_cells.max(1),
            lane_shift: lanes_a_row.next_power_of_two().ilog2(),
            column_shift: 0,
            cells: FxHashMap::default(),
        }
    }

    pub(super) fn add(&mut self, heat: &HeatEntry) {
        let width_ns = self.axes.column_ns.saturating_mul(1 << self.column_shift);
        let last_column = u64::from((HeatMap::COLUMNS - 1) >> self.column_shift);
        let row = heat.lane >> self.lane_shift;
        let end_ns = heat.start_ns.saturating_add(heat.length_ns);
        let mut column = (heat.start_ns / width_ns).min(last_column);
        let whole = [heat.duration_ns, heat.bytes];
        let mut given = [0; 2];
        while column < last_column && end_ns > (column + 1).saturating_mul(width_ns) {
            let done_ns = u128::from((column + 1) * width_ns - heat.start_ns);
            let due =
                whole.map(|it| (u128::from(it) * done_ns / u128::from(heat.length_ns)) as u64);
            self.add_cell(row, column as u32, [due[0] - given[0], due[1] - given[1]]);
            given = due;
            column += 1;
        }
        self.add_cell(
            row,
            column as u32,
            [whole[0] - given[0], whole[1] - given[1]],
        );
        self.fit();
    }

    fn add_cell(&mut self, row: u32, column: u32, more: [u64; 2]) {
        let sums = self.cells.entry((row, column)).or_default();
        *sums = [0, 1].map(|index| sums[index].saturating_add(more[index]));
    }

    fn fit(&mut self) {
        while self.cells.len() > self.max_cells {
            self.coarsen();
        }
    }

    #[cold]
    fn coarsen(&mut self) {
        let rows = self.axes.lanes.div_ceil(1 << self.lane_shift);
        let columns = HeatMap::COLUMNS >> self.column_shift;
        let merges_rows = rows > 1 && columns <= rows * Self::COLUMNS_A_ROW;
        let (row_shift, column_shift) = (u32::from(merges_rows), u32::from(!merges_rows));
        self.lane_shift += row_shift;
        self.column_shift += column_shift;
        for ((row, column), sums) in std::mem::take(&mut self.cells) {
            self.add_cell(row >> row_shift, column >> column_shift, sums);
        }
    }

    pub(super) fn merge(&mut self, other: Self) {
        while self.lane_shift < other.lane_shift || self.column_shift < other.column_shift {
            self.coarsen();
        }
        let row_shift = self.lane_shift - other.lane_shift;
        let column_shift = self.column_shift - other.column_shift;
        for ((row, column), sums) in other.cells {
            self.add_cell(row >> row_shift, column >> column_shift, sums);
        }
        self.fit();
    }

    pub(super) fn finish(self) -> HeatMap {
        let cell = |((row, column), [duration_ns, bytes]): (_, [u64; 2])| HeatCell {
            row,
            column,
            duration_ns,
            bytes,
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
