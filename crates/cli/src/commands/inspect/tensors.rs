//! `wakeline inspect tensors`.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use wakeline_instrumentation::{TensorComparison, TensorData, TensorList, TensorRow, Tolerance};
use wakeline_model::{Content, Source};
use wakeline_report::{self as report, NpyWriter, npy_file_name};

use super::{Common, Inspection};
use crate::messages::{self, Failure, Outcome};
use crate::{inputs, output};

const EXAMPLES: &str = "\
Examples:
  wakeline inspect tensors job.wake
  wakeline inspect tensors job.wake --name weights --npy arrays/
  wakeline inspect tensors job.wake --first-nan
  wakeline inspect tensors new.wake --diff good.wake --rtol 1e-5 --atol 1e-8 --fail";

/// List tensors, write them for NumPy, or find the first NaN or difference
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Keep the tensors with this name; can be repeated
    #[arg(long, allow_hyphen_values = true)]
    name: Vec<String>,
    /// Also write each whole tensor as a .npy file in this folder
    #[arg(long, value_name = "DIR", conflicts_with = "search")]
    npy: Option<PathBuf>,
    /// Show only the first tensor that holds a NaN
    #[arg(long, group = "search")]
    first_nan: bool,
    /// Show only the first tensor that differs from its like in this other log
    #[arg(long, value_name = "OTHER", group = "search")]
    diff: Option<PathBuf>,
    /// With --diff, let numbers differ by this much [default: 0]
    #[arg(long, value_name = "X", requires = "diff", value_parser = parse_tolerance)]
    atol: Option<f64>,
    /// With --diff, let them differ further by this fraction of the other log's [default: 0]
    #[arg(long, value_name = "X", requires = "diff", value_parser = parse_tolerance)]
    rtol: Option<f64>,
    /// Exit with 1 if --first-nan or --diff finds one
    #[arg(long, requires = "search")]
    fail: bool,
    #[command(flatten)]
    common: Common,
}

fn parse_tolerance(text: &str) -> Result<f64, &'static str> {
    let number = text
        .parse()
        .ok()
        .filter(|it: &f64| it.is_finite() && *it >= 0.0);
    number.ok_or("expected a number that is 0 or more, such as 1e-5")
}

pub fn run(args: Args) -> Outcome {
    let inspection = args.common.open()?;
    let source = inspection.input.source();
    let list_of =
        |source: &dyn Source| TensorList::of(source, &inspection.filter).named(&args.name);
    let list = list_of(source);
    if let Some(path) = &args.diff {
        let other = inputs::open(path)?;
        let tolerance = Tolerance {
            absolute: args.atol.unwrap_or(0.0),
            relative: args.rtol.unwrap_or(0.0),
        };
        let others = list_of(other.source());
        let second = (other.source(), &others);
        return compare(&inspection, &list, second, path, tolerance, args.fail);
    }
    if let Some(folder) = &args.npy {
        export(source, &list, folder)?;
    }
    let (catalog, style) = (source.catalog(), inspection.style);
    let written = output::print(|out| match (args.first_nan, inspection.json) {
        (true, true) => report::write_first_nan_json(out, catalog, &list),
        (true, false) => report::write_first_nan(out, catalog, &list, style),
        (false, true) => report::write_tensors_json(out, catalog, &list),
        (false, false) => report::write_tensors(out, catalog, &list, style),
    });
    let code = inspection.finish(written, &list.completeness, true)?;
    if args.fail && list.first_nan().is_some() {
        return Err(Failure::new("a tensor holds a NaN, and --fail was given"));
    }
    Ok(code)
}

fn compare(
    inspection: &Inspection,
    list: &TensorList,
    second: (&dyn Source, &TensorList),
    second_path: &Path,
    tolerance: Tolerance,
    fail: bool,
) -> Outcome {
    if list.rows.is_empty() && second.1.rows.is_empty() {
        return Err(Failure::new(
            "neither input has a tensor to compare; leave out --diff to see why",
        ));
    }
    let first = (inspection.input.source(), list);
    let comparison = TensorComparison::of(first, second, tolerance);
    let comparison = comparison.map_err(|gap| Failure::new(gap.detail))?;
    let runs = [first, second].map(|(source, list)| (source.catalog(), list));
    let written = output::print(|out| match inspection.json {
        true => report::write_tensor_comparison_json(out, runs, &comparison),
        false => report::write_tensor_comparison(out, runs, &comparison, inspection.style),
    });
    let gaps = &second.1.completeness.gaps;
    inputs::warn_of(
        gaps.iter().filter(|row| inputs::is_damage(row)),
        &[second_path],
    );
    inspection.finish(written, &list.completeness, true)?;
    if fail && comparison.difference.is_some() {
        return Err(Failure::new("a tensor differs, and --fail was given"));
    }
    inspection.strictness.outcome(Ok(()), gaps)
}

fn export(source: &dyn Source, list: &TensorList, folder: &Path) -> Result<(), Failure> {
    let failure = |path: &Path, error: io::Error| {
        let path = path.display();
        Failure::new(format_args!(
            "cannot write {path}: {error}; give --npy another folder"
        ))
    };
    std::fs::create_dir_all(folder).map_err(|error| failure(folder, error))?;
    let mut data = TensorData::new(source);
    let mut written = 0;
    for row in list
        .rows
        .iter()
        .filter(|row| row.tensor.content == Content::Whole)
    {
        let path = folder.join(npy_file_name(row));
        write_file(&mut data, row, folder, &path).map_err(|error| failure(&path, error))?;
        written += 1;
    }
    let (all, folder) = (list.rows.len(), folder.display());
    match written == all {
        true => messages::inform(format_args!("wrote {written} of {all} tensors to {folder}")),
        false => messages::warn(format_args!(
            "wrote {written} of {all} tensors to {folder}; the log has only statistics of the rest"
        )),
    }
    Ok(())
}

/// The file appears whole or not at all, and replaces a link without following it.
fn write_file(
    data: &mut TensorData<'_>,
    row: &TensorRow,
    folder: &Path,
    path: &Path,
) -> io::Result<()> {
    let mut out = BufWriter::new(tempfile::NamedTempFile::new_in(folder)?);
    let mut writer = NpyWriter::new(&mut out, &row.tensor)?;
    for elements in data.read(row) {
        writer.write(&elements.map_err(|gap| io::Error::other(gap.detail))?)?;
    }
    out.flush()?;
    out.into_parts().0.persist(path)?;
    Ok(())
}
