//! The file of `--html`, which appears only when it is whole.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use wakeline_report::{Invocation, PAGE_START};
use wakeline_seal::Output;

use crate::filter_args::FilterArgs;
use crate::messages::{self, Failure};
use crate::ownership_args::OwnershipArgs;

fn cannot_write(path: &Path, error: &std::io::Error) -> Failure {
    Failure::new(format_args!(
        "cannot write {path:?}: {error}; nothing was changed. Give --html another place"
    ))
}

/// Claims the page's name, before any work is done.
pub fn claim(path: &Path, inputs: &[impl AsRef<Path>]) -> Result<Output, Failure> {
    let is_page = |input: &_| wakeline_job::is_same_file(AsRef::as_ref(input), path);
    if path.as_os_str() == "-" {
        return Err(Failure::usage(
            "a page goes to a file, not to standard output; give --html a name",
        ));
    }
    if inputs.iter().any(is_page) {
        return Err(Failure::usage(format_args!(
            "{path:?} cannot be the page, as it names an input; give --html a new name"
        )));
    }
    Output::claim(path).map_err(|error| cannot_write(path, error.cause()))
}

/// The arguments that a page repeats in the commands that it suggests.
pub fn invocation(
    inputs: &[impl AsRef<Path>],
    filter: &FilterArgs,
    ownership: &OwnershipArgs,
) -> Invocation {
    let bytes = |input: &Path| input.as_os_str().as_bytes().to_vec();
    let flags = filter.given().into_iter().chain(ownership.given());
    Invocation {
        inputs: inputs.iter().map(|it| bytes(it.as_ref())).collect(),
        flags: flags
            .flat_map(|(flag, values)| {
                values
                    .into_iter()
                    .map(move |it| (flag, it.into_encoded_bytes()))
            })
            .collect(),
    }
}

/// Gives the claimed name to what `write` writes.
pub fn publish(
    mut output: Output,
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Failure> {
    let fill = || {
        let mut out = BufWriter::new(File::create(output.partial())?);
        write(&mut out)?;
        out.into_inner()?.sync_data()?;
        output.publish(is_earlier_page)
    };
    let backup = fill().map_err(|error| cannot_write(path, &error))?;
    if let Some(backup) = backup {
        messages::inform(format_args!("the earlier {path:?} is now {backup:?}"));
    }
    let absolute = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    messages::inform(format_args!(
        "wrote {}; open it in a browser",
        absolute.display()
    ));
    Ok(())
}

/// A page can be made again from its log, so it is replaced. Any other file is kept.
fn is_earlier_page(path: &Path) -> bool {
    let mut start = [0; PAGE_START.len()];
    let read = File::open(path).and_then(|mut file| file.read_exact(&mut start));
    read.is_ok() && start == PAGE_START.as_bytes()
}
