//! `inspect tensors`.

use std::io::{self, Write};

use wakeline_instrumentation::{
    Mismatch, TensorComparison, TensorDifference, TensorList, TensorRow,
};
use wakeline_model::{Catalog, Content, Number};

use crate::text::page::{ALERT, PLAIN, Page, STRONG, TextStyle, label};
use crate::{escape, units};

const REMEDY: &str = "A program records them with tensors::dump.";

/// Writes each tensor's type, shape and statistics.
pub fn write_tensors(
    out: &mut dyn Write,
    catalog: &Catalog,
    list: &TensorList,
    style: TextStyle,
) -> io::Result<()> {
    let page = &mut Page::new(out, style);
    match list.budget() {
        None => super::nothing(page, &list.completeness, "tensors", REMEDY)?,
        Some(budget) => {
            page.line("", STRONG, "Tensors")?;
            table(page, catalog, &list.rows)?;
            let kept = format!(
                "{} of elements kept, under a budget of {} for each process with its forks.",
                units::bytes(list.whole_bytes()),
                units::bytes(budget)
            );
            page.prose("  ", &kept)?;
            if list
                .rows
                .iter()
                .any(|row| row.tensor.content == Content::OverBudget)
            {
                page.prose(
                    "  ",
                    "Raise WAKELINE_TENSOR_BUDGET to keep those that are over it.",
                )?;
            }
        }
    }
    super::completeness(page, &list.completeness)
}

/// Writes which tensor was the first to hold a NaN, and where.
pub fn write_first_nan(
    out: &mut dyn Write,
    catalog: &Catalog,
    list: &TensorList,
    style: TextStyle,
) -> io::Result<()> {
    let page = &mut Page::new(out, style);
    if let Some(row) = list.first_nan() {
        let statistics = &row.tensor.statistics;
        page.line(&label("First NaN"), ALERT, &identity(catalog, row))?;
        let position = row.position(statistics.first_nan.unwrap_or(0));
        let nans = units::counted(statistics.nans, "NaN");
        page.field(
            "",
            &format!("at {position:?} of {}; it has {nans}", form(row)),
        )?;
    } else if list.rows.is_empty() {
        super::nothing(page, &list.completeness, "tensors", REMEDY)?;
    } else {
        let tensors = units::counted(list.rows.len() as u64, "tensor");
        page.prose("", &format!("No NaN in {tensors}."))?;
    }
    super::completeness(page, &list.completeness)
}

/// Writes the first tensor that differs between two runs, and what each run lacks.
pub fn write_tensor_comparison(
    out: &mut dyn Write,
    runs: [(&Catalog, &TensorList); 2],
    comparison: &TensorComparison,
    style: TextStyle,
) -> io::Result<()> {
    let page = &mut Page::new(out, style);
    let agreeing = units::counted(comparison.agreeing, "tensor");
    match &comparison.difference {
        Some(it) => {
            page.line("", ALERT, "First difference")?;
            let rows = [("First", &it.first), ("Second", &it.second)];
            for ((title, row), (catalog, _)) in rows.into_iter().zip(runs) {
                let describe = |row| format!("{}: {}", identity(catalog, row), form(row));
                page.field(
                    title,
                    &row.as_ref().map_or_else(|| "missing".to_owned(), describe),
                )?;
            }
            page.field("Differs", &mismatch(it))?;
            page.field("Before", &format!("{agreeing} within the tolerance"))?;
        }
        None => page.prose(
            "",
            &format!("No difference beyond the tolerance in {agreeing}."),
        )?,
    }
    if comparison.by_statistics > 0 {
        let count = units::count(comparison.by_statistics);
        let text = format!(
            "For {count} of them only statistics could be compared, so elements may differ. \
             Dump them whole to be sure."
        );
        page.prose("", &text)?;
    }
    for (title, (_, list)) in ["In the first run", "In the second run"]
        .into_iter()
        .zip(runs)
    {
        page.heading(STRONG, title)?;
        super::completeness(page, &list.completeness)?;
    }
    Ok(())
}

fn table(page: &mut Page<'_>, catalog: &Catalog, rows: &[TensorRow]) -> io::Result<()> {
    let cells = rows.iter().take(page.style.top).map(|row| {
        let it = &row.tensor.statistics;
        let [min, mean, max] = [it.min, it.mean, it.max].map(brief);
        let [nans, infinities] = [it.nans, it.infinities].map(units::count);
        let kept = row.tensor.content.name().replace('_', " ");
        [
            row.index.to_string(),
            form(row),
            min,
            mean,
            max,
            nans,
            infinities,
            kept,
        ]
    });
    let titles = ["Index", "Type", "Min", "Mean", "Max", "NaN", "Inf", "Kept"];
    let is_one_process = rows
        .iter()
        .all(|it| it.tensor.process == rows[0].tensor.process);
    for (lead, row) in page.columns(titles, "Tensor", cells)?.iter().zip(rows) {
        let mut text = name(row);
        if !is_one_process {
            text += &format!(" ({})", super::process(catalog, row.tensor.process));
        }
        page.line(lead, PLAIN, &page.excerpt(&text, lead.len()))?;
    }
    page.left_out(page.style.top, rows.len(), "tensor")
}

/// `weights, after update #3`.
fn name(row: &TensorRow) -> String {
    let mut text = row.name.clone();
    if let Some((number, stage)) = row.tensor.task {
        let task = row.task.as_ref().map_or("task", |(name, _)| name);
        text += &format!(", {} {task} #{number}", stage.name());
    }
    escape::name(text.as_bytes()).into_owned()
}

fn identity(catalog: &Catalog, row: &TensorRow) -> String {
    let process = super::process(catalog, row.tensor.process);
    let time = units::duration(row.tensor.time_ns);
    format!("{} (index {}, {process}, at {time})", name(row), row.index)
}

/// `f32[2, 3]`.
fn form(row: &TensorRow) -> String {
    format!("{}{:?}", row.tensor.element.name(), row.tensor.shape)
}

fn mismatch(difference: &TensorDifference) -> String {
    let exact = |number| match number {
        Number::Integer(value) => value.to_string(),
        Number::Float(value) => format!("{value:?}"),
    };
    match &difference.mismatch {
        Mismatch::Missing => "only one run has it".to_owned(),
        Mismatch::Type => "in its type".to_owned(),
        Mismatch::Shape => "in its shape".to_owned(),
        Mismatch::Statistic(name) => {
            format!("in its statistics ({name}); dump it whole in both runs to see where")
        }
        Mismatch::Elements(it) => format!(
            "in {}, by at most {}; first at {:?}: {} against {}",
            units::counted(it.count, "element"),
            brief(Some(it.largest)),
            it.position,
            exact(it.values.0),
            exact(it.values.1),
        ),
    }
}

/// About four significant digits.
fn brief(value: Option<f64>) -> String {
    let Some(value) = value else {
        return "-".to_owned();
    };
    match value.abs() {
        ..1e6 if value.fract() == 0.0 => format!("{value}"),
        0.01..10.0 => format!("{value:.4}"),
        10.0..1e6 => format!("{value:.1}"),
        _ => format!("{value:.3e}"),
    }
}
