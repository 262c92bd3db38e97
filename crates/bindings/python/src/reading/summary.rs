//! The tables that come from a summary, with the names of `wakeline report --json`.

use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use pyo3::PyResult;
use wakeline_model::columns::{self, Field};
use wakeline_report::{TOTALS_COLUMNS, TableField, TableRow, TotalsField};
use wakeline_summary::{
    Cause, Cell, ErrorRow, FileRow, GapRow, HintRow, LayerRow, MountRow, ObjectRow, ProgramRow,
    RunRow, Site, SiteRow, SlowCall, StripeRow, Summary, Totals, ViewRow,
};

use super::table::{Column, names, stream};

type Stream = Box<dyn FnOnce(&Summary, &[String]) -> PyResult<FFI_ArrowArrayStream>>;

/// The names of a table's columns, and what streams those that are chosen.
pub(super) fn table(name: &str) -> (Vec<&'static str>, Stream) {
    fn of<R: Send + 'static>(
        columns: Vec<Column<R>>,
        rows: fn(&Summary) -> Vec<R>,
    ) -> (Vec<&'static str>, Stream) {
        (
            names(&columns),
            Box::new(move |summary, chosen| stream(columns, chosen, rows(summary).into_iter())),
        )
    }
    fn listed<R: TableRow>() -> (Vec<&'static str>, Stream) {
        of(columns_of::<R>(), |it| R::all(it).to_vec())
    }
    match name {
        LayerRow::KEY => listed::<LayerRow>(),
        ObjectRow::KEY => listed::<ObjectRow>(),
        HintRow::KEY => listed::<HintRow>(),
        ViewRow::KEY => listed::<ViewRow>(),
        StripeRow::KEY => listed::<StripeRow>(),
        "verdict" => of(verdict(), |it| it.runs.clone()),
        "sites" => of(sites(), |it| it.sites.clone()),
        "files" => of(files(), |it| it.files.iter().map(File::from).collect()),
        "mounts" => of(mounts(), |it| it.mounts.clone().unwrap_or_default()),
        "programs" => of(programs(), |it| it.programs.clone()),
        "errors" => of(errors(), |it| it.errors.clone().unwrap_or_default()),
        "slowest" => of(slowest(), |it| it.slowest.clone().unwrap_or_default()),
        _ => of(gaps(), |it| it.gaps.clone()),
    }
}

fn totals<R: 'static>(totals: fn(&R) -> &Totals) -> impl Iterator<Item = Column<R>> {
    TOTALS_COLUMNS
        .iter()
        .map(move |&(name, field)| match field {
            TotalsField::Count(get) => Column::integer(name, move |row| get(totals(row))),
            TotalsField::Seconds(get) => Column::seconds(name, move |row| get(totals(row))),
        })
}

fn columns_of<R: TableRow>() -> Vec<Column<R>> {
    let expand = |&(name, ref field): &(&'static str, TableField<R>)| match *field {
        TableField::Count(get) => vec![Column::integer(name, get)],
        TableField::Number(get) => vec![Column::float(name, get)],
        TableField::Text(get) => vec![Column::made_text(name, get)],
        TableField::Numbers(get) => vec![Column::numbers(name, get)],
        TableField::Words(get) => vec![Column::words(name, get)],
        TableField::Sums(get) => totals(get).collect(),
    };
    R::COLUMNS.iter().flat_map(expand).collect()
}

#[rustfmt::skip]
fn frame<R: 'static>(site: fn(&R) -> Option<&Site>) -> Vec<Column<R>> {
    vec![
        Column::text("function", move |row| site(row)?.function.as_deref().map(str::as_bytes)),
        Column::text("file", move |row| site(row)?.file.as_deref().map(str::as_bytes)),
        Column::integer("line", move |row| site(row)?.line.map(u64::from)),
        Column::text("module", move |row| site(row)?.module.as_deref()),
        Column::integer("address", move |row| Some(site(row)?.address)),
    ]
}

fn verdict() -> Vec<Column<RunRow>> {
    type It = Column<RunRow>;
    let mut columns = vec![
        It::text("state", |row| Some(row.verdict.state.name().as_bytes())),
        It::float("io_share", RunRow::io_share),
        It::text("job_id", |row| row.run.job_id.as_deref().map(str::as_bytes)),
        It::integer("duration_ns", |row| row.run.duration_ns),
    ];
    columns
        .extend(Cause::ALL.map(|cause| It::seconds(cause.name(), move |row| row.time?.ns(cause))));
    columns
}

fn sites() -> Vec<Column<SiteRow>> {
    type It = Column<SiteRow>;
    let mut columns = frame::<SiteRow>(|row| Some(&row.site));
    columns.extend([
        It::text("layer", |row| Some(row.main_call.layer.name().as_bytes())),
        It::text("op", |row| Some(row.main_call.op.name().as_bytes())),
        It::text("call", |row| Some(row.main_call.name.as_bytes())),
        It::text("path", |row| row.main_path.as_deref()),
        It::integer("files", |row| row.files),
    ]);
    columns.extend(totals::<SiteRow>(|row| &row.totals));
    columns
}

/// A row that owns its path, since a stream outlives the summary.
struct File(Box<[u8]>, FileRow<'static>, Option<Box<[u8]>>);

impl From<FileRow<'_>> for File {
    fn from(
        FileRow {
            path,
            totals,
            ranks,
            mount,
        }: FileRow<'_>,
    ) -> Self {
        Self(
            path.into(),
            FileRow {
                path: b"",
                totals,
                ranks,
                mount: None,
            },
            mount.map(Into::into),
        )
    }
}

fn files() -> Vec<Column<File>> {
    type It = Column<File>;
    let mut columns = vec![
        It::text("path", |row| Some(&row.0)),
        It::integer("ranks", |row| row.1.ranks.map(u64::from)),
        It::boolean("shared", |row| row.1.is_shared()),
    ];
    columns.extend(totals::<File>(|row| &row.1.totals));
    columns.push(It::text("mount", |row| row.2.as_deref()));
    columns
}

fn mounts() -> Vec<Column<MountRow>> {
    type It = Column<MountRow>;
    let mut columns = vec![
        It::text("path", |row| Some(&row.path)),
        It::text("type", |row| Some(row.file_system.as_bytes())),
        It::integer("median_ns", |row| row.median_ns),
        It::integer("p99_ns", |row| row.p99_ns),
    ];
    columns.extend(totals::<MountRow>(|row| &row.totals));
    columns
}

fn programs() -> Vec<Column<ProgramRow>> {
    type It = Column<ProgramRow>;
    let mut columns = vec![
        It::text("program", |row| (!row.name.is_empty()).then_some(&row.name)),
        It::integer("processes", |row| Some(row.processes)),
    ];
    columns.extend(totals::<ProgramRow>(|row| &row.totals));
    columns
}

fn errors() -> Vec<Column<ErrorRow>> {
    type It = Column<ErrorRow>;
    let mut columns = vec![
        It::integer("errno", |row| Some(row.errno.into())),
        It::text("op", |row| Some(row.op.name().as_bytes())),
        It::text("path", |row| row.path.as_deref()),
        It::integer("calls", |row| Some(row.calls)),
        It::integer("start_ns", |row| Some(row.first_ns)),
        It::boolean("storage_failure", |row| Some(row.is_storage_failure())),
    ];
    columns.extend(frame::<ErrorRow>(|row| row.site.as_deref()));
    columns
}

#[rustfmt::skip]
fn slowest() -> Vec<Column<SlowCall>> {
    type It = Column<SlowCall>;
    let expand = |(at, &(name, field)): (usize, &columns::Column<_>)| match field {
        Field::Integer(_) => vec![It::integer(name, move |row| match row.cells[at] {
            Some(Cell::Integer(number)) => Some(number),
            _ => None,
        })],
        Field::Bool(_) => vec![It::boolean(name, move |row| match row.cells[at] {
            Some(Cell::Bool(truth)) => Some(truth),
            _ => None,
        })],
        Field::Text(..) => vec![It::text(name, move |row| match &row.cells[at] {
            Some(Cell::Text(text)) => Some(text),
            _ => None,
        })],
        Field::Stack(_) => frame::<SlowCall>(|row| row.site.as_ref()),
    };
    let mut columns = Vec::from_iter(columns::EVENT.iter().enumerate().flat_map(expand));
    columns.push(It::integer("start_unix_ns", |row| row.start_unix_ns));
    columns
}

fn gaps() -> Vec<Column<GapRow>> {
    type It = Column<GapRow>;
    vec![
        It::text("reason", |row| Some(row.gap.reason.as_bytes())),
        It::text("detail", |row| Some(row.gap.detail.as_bytes())),
        It::integer("count", |row| Some(row.count)),
    ]
}
