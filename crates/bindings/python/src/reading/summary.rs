//! The tables of sites, files and gaps, with the names of `wakeline report --json`.

use wakeline_report::{TOTALS_COLUMNS, TotalsField};
use wakeline_summary::{FileRow, GapRow, SiteRow, Totals};

use super::table::Column;

fn with_totals<R: 'static>(
    totals: fn(&R) -> &Totals,
    mut columns: Vec<Column<R>>,
) -> Vec<Column<R>> {
    columns.extend(TOTALS_COLUMNS.iter().map(|&(name, field)| match field {
        TotalsField::Count(get) => Column::integer(name, move |row| get(totals(row))),
        TotalsField::Seconds(get) => Column::seconds(name, move |row| get(totals(row))),
    }));
    columns
}

#[rustfmt::skip]
pub(super) fn site_columns() -> Vec<Column<SiteRow>> {
    type It = Column<SiteRow>;
    with_totals(|row| &row.totals, vec![
        It::text("function", |row| row.site.function.as_deref().map(str::as_bytes)),
        It::text("file", |row| row.site.file.as_deref().map(str::as_bytes)),
        It::integer("line", |row| row.site.line.map(u64::from)),
        It::text("module", |row| row.site.module.as_deref()),
        It::integer("address", |row| Some(row.site.address)),
        It::text("layer", |row| Some(row.main_call.layer.name().as_bytes())),
        It::text("op", |row| Some(row.main_call.op.name().as_bytes())),
        It::text("call", |row| Some(row.main_call.name.as_bytes())),
        It::text("path", |row| row.main_path.as_deref()),
        It::integer("files", |row| row.files),
    ])
}

#[rustfmt::skip]
pub(super) fn file_columns() -> Vec<Column<FileRow>> {
    type It = Column<FileRow>;
    with_totals(|row| &row.totals, vec![
        It::text("path", |row| Some(&row.path)),
        It::integer("ranks", |row| row.ranks.map(u64::from)),
        It::boolean("shared", FileRow::is_shared),
    ])
}

pub(super) fn gap_columns() -> Vec<Column<GapRow>> {
    type It = Column<GapRow>;
    vec![
        It::text("reason", |row| Some(row.gap.reason.as_bytes())),
        It::text("detail", |row| Some(row.gap.detail.as_bytes())),
        It::integer("count", |row| Some(row.count)),
    ]
}
