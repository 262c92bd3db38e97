//! `report --html`: a second pass over the inputs.

use std::path::Path;

use wakeline_input::Input;
use wakeline_instrumentation::Instrumented;
use wakeline_job::Member;
use wakeline_model::OwnerRule;
use wakeline_report::{Invocation, write_report_html};
use wakeline_seal::Output;
use wakeline_summary::{BreakdownBuilder, Filter, Summary};

use crate::messages::Failure;
use crate::{inputs, page_file};

/// Whether an input has to stay open for the second pass. Others are opened again, so that a
/// folder of any size can be read. A pipe cannot be, and a running job would have gone on.
pub fn must_stay_open(member: &Member, input: &Input) -> bool {
    member.path.as_os_str() == "-" || !member.path.is_file() || !input.is_whole()
}

/// `members` come with those of their inputs that stayed open.
pub fn write<'a>(
    output: Output,
    path: &Path,
    summary: &Summary,
    (filter, invocation): (&Filter, &Invocation),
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
    page_file::publish(output, path, |out| {
        write_report_html(out, summary, &builder.finish(), &instrumented, invocation)
    })
}
