//! `report --html`: a second pass over the inputs, and a file that appears only when it is whole.

use std::fs::{self, File};
use std::io::{BufWriter, Read};
use std::path::Path;

use wakeline_input::Input;
use wakeline_instrumentation::Instrumented;
use wakeline_model::OwnerRule;
use wakeline_report::{PAGE_START, write_report_html};
use wakeline_seal::Output;
use wakeline_summary::{BreakdownBuilder, Filter, Summary};

use crate::inputs;
use crate::messages::{self, Failure};
use wakeline_job::Member;

fn cannot_write(path: &Path, error: &std::io::Error) -> Failure {
    Failure::new(format_args!(
        "cannot write {path:?}: {error}; nothing was changed. Give --html another place"
    ))
}

/// Claims the page's name, before any work is done.
pub fn claim(path: &Path, members: &[Member]) -> Result<Output, Failure> {
    let is_page = |member: &Member| wakeline_job::is_same_file(&member.path, path);
    if path.as_os_str() == "-" {
        return Err(Failure::usage(
            "a page goes to a file, not to standard output; give --html a name",
        ));
    }
    if members.iter().any(is_page) {
        return Err(Failure::usage(format_args!(
            "{path:?} cannot be the page, as it names an input; give --html a new name"
        )));
    }
    Output::claim(path).map_err(|error| cannot_write(path, error.cause()))
}

/// Whether an input has to stay open for the second pass. Others are opened again, so that a
/// folder of any size can be read. A pipe cannot be, and a running job would have gone on.
pub fn must_stay_open(member: &Member, input: &Input) -> bool {
    member.path.as_os_str() == "-" || !member.path.is_file() || !input.is_whole()
}

/// `members` come with those of their inputs that stayed open.
pub fn write<'a>(
    mut output: Output,
    path: &Path,
    summary: &Summary,
    filter: &Filter,
    owner_rules: &[OwnerRule],
    members: impl Iterator<Item = (&'a Member, Option<Input>)>,
) -> Result<(), Failure> {
    let (mut builder, mut instrumented) = (BreakdownBuilder::new(summary, filter), Vec::new());
    for (index, (member, kept)) in members.enumerate() {
        let open_again = || {
            let mut input = inputs::open_member(member)?;
            input.assign_owners(owner_rules);
            Ok::<_, Failure>(input)
        };
        let input = kept.map_or_else(open_again, Ok)?;
        let progress = inputs::reading(&input);
        builder.add(index, input.source(), &|events| progress.advance(events));
        instrumented.push(Instrumented::of(input.source(), filter));
    }
    let fill = || {
        let mut out = BufWriter::new(File::create(output.partial())?);
        write_report_html(&mut out, summary, &builder.finish(), &instrumented)?;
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
