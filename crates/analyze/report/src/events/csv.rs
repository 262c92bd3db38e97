//! `--format csv`. New columns go at the end of a row.

use wakeline_model::{Event, Span};
use wakeline_summary::Site;

use super::{Line, Names, Syntax, errno};
use crate::escape;
use crate::json::{encode, span_io::Attributes};
use crate::text::words;

const COLUMNS: &str = "kind,pid,tid,rank,start_ns,duration_ns,unfinished,layer,op,call,path,\
    other_path,offset,bytes,requested,errno,flags,buffered_calls,function,file,line,module,address";

/// A call has only the first: the name of the span around it.
const SPAN_COLUMNS: &str = "span,span_id,parent_id,depth,round,clock,attributes";

const FRAME_SEPARATOR: &str = " <- ";

pub(super) const SYNTAX: Syntax = Syntax {
    header: |with_stacks| {
        let more = if with_stacks { ",stack,stack_cut" } else { "" };
        format!("{COLUMNS}{more},host,mpi_call,mpi_call_number,{SPAN_COLUMNS}\n")
    },
    path: field,
    word: |word| field(word.as_bytes()),
    call: |call| {
        let name = field(call.name.as_bytes());
        format!("{},{},{name}", call.layer.name(), call.op.name())
    },
    site: |site| site.map_or_else(|| ",,,,".to_owned(), site_fields),
    frame: |frame| words::site(frame, usize::MAX).replace('"', "\"\"") + FRAME_SEPARATOR,
    event,
    span,
};

fn field(name: &[u8]) -> String {
    escape::csv(&escape::name(name))
}

fn site_fields(site: &Site) -> String {
    format!(
        "{},{},{},{},{}",
        field(site.function.as_deref().unwrap_or_default().as_bytes()),
        field(site.file.as_deref().unwrap_or_default().as_bytes()),
        site.line.map(|line| line.to_string()).unwrap_or_default(),
        field(site.module.as_deref().unwrap_or_default()),
        site.address,
    )
}

fn event(line: &mut Line, names: &mut Names<'_>, event: &Event, with_stacks: bool) {
    let process = &names.catalog.processes[event.process.index()];
    line.text("io,").number(process.pid);
    line.text(",").number(event.tid);
    line.text(",").number_or(process.rank, "");
    line.text(",").number(event.start_ns);
    line.text(",").number_or(event.duration_ns, "");
    line.text(",").boolean(event.duration_ns.is_none());
    line.text(",").text(names.call(event.call));
    line.text(",").text(names.path(event.path)).text(",");
    line.text(event.other_path.map_or("", |id| names.path(id)));
    line.text(",").number_or(event.offset, "");
    line.text(",").number_or(event.bytes, "");
    line.text(",").number_or(event.requested, "");
    line.text(",").number_or(errno(event), "");
    line.text(",").number_or(event.flags, "");
    line.text(",").number(event.buffered_calls);
    line.text(",").text(names.site(event.stack));
    match event.stack {
        _ if !with_stacks => {}
        Some(stack) => {
            let start = line.text(",\"").0.len();
            let cut = names.frames(line, stack);
            if escape::needs_apostrophe(&line.0[start..]) {
                line.0.insert(start, '\'');
            }
            line.drop_suffix(FRAME_SEPARATOR).text("\",").boolean(cut);
        }
        None => _ = line.text(",,"),
    }
    line.text(",").text(names.host(event.process)).text(",");
    match event.mpi_call {
        Some(mpi) => line
            .text(names.call_name(mpi.call))
            .text(",")
            .number(mpi.number),
        None => line.text(","),
    };
    line.text(",")
        .text(event.span.map_or("", |id| names.name(id)));
    line.text(",,,,,,\n");
}

fn span(line: &mut Line, names: &mut Names<'_>, span: &Span, with_stacks: bool) {
    let catalog = names.catalog;
    let process = &catalog.processes[span.process.index()];
    line.text("span,").number(process.pid);
    line.text(",").number(span.tid);
    line.text(",").number_or(process.rank, "");
    line.text(",").number(span.start_ns);
    line.text(",").number_or(span.duration_ns, "");
    line.text(",").boolean(span.duration_ns.is_none());
    // From `layer` to `address`.
    line.text(",,,,,,,,,,,,,,,,")
        .text(if with_stacks { ",," } else { "" });
    line.text(",").text(names.host(span.process));
    line.text(",,,").text(names.name(span.name));
    line.text(",").number(span.id.0);
    line.text(",").number_or(span.parent.map(|id| id.0), "");
    line.text(",").number(span.depth);
    line.text(",").number_or(span.round, "");
    line.text(",")
        .text(span.clock.map_or("", |id| names.name(id)));
    let attributes = encode(&Attributes {
        attributes: &span.attributes,
        names: &catalog.names,
    });
    line.text(",").text(&escape::csv(&attributes)).text("\n");
}
