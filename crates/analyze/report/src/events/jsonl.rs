//! `--format jsonl`.

use wakeline_model::{Event, Span};

use super::{Line, Names, Syntax, errno};
use crate::json::encode;
use crate::json::parts::{Frame, Name, known};
use crate::json::span_io::Attributes;

pub(super) const SYNTAX: Syntax = Syntax {
    header: |_| String::new(),
    path: |path| encode(&Name(path)),
    word: |word| encode(&known(word)),
    call: |call| {
        let (layer, op, name) = (call.layer.name(), call.op.name(), encode(&call.name));
        format!(r#","layer":"{layer}","op":"{op}","call":{name}"#)
    },
    site: |site| encode(&site.map(Frame::from)),
    frame: |frame| encode(&Frame::from(frame)) + ",",
    event,
    span,
};

const NULL: &str = "null";

fn event(line: &mut Line, names: &mut Names<'_>, event: &Event, with_stacks: bool) {
    let process = &names.catalog.processes[event.process.index()];
    line.text(r#"{"kind":"io","pid":"#).number(process.pid);
    line.text(r#","tid":"#).number(event.tid);
    line.text(r#","rank":"#).number_or(process.rank, NULL);
    line.text(r#","host":"#).text(names.host(event.process));
    line.text(r#","start_ns":"#).number(event.start_ns);
    line.text(r#","duration_ns":"#);
    line.number_or(event.duration_ns, NULL);
    line.text(r#","unfinished":"#);
    line.boolean(event.duration_ns.is_none());
    line.text(names.call(event.call));
    line.text(r#","path":"#).text(names.path(event.path));
    line.text(r#","other_path":"#);
    line.text(event.other_path.map_or(NULL, |id| names.path(id)));
    line.text(r#","offset":"#).number_or(event.offset, NULL);
    line.text(r#","bytes":"#).number_or(event.bytes, NULL);
    line.text(r#","requested":"#);
    line.number_or(event.requested, NULL);
    line.text(r#","errno":"#).number_or(errno(event), NULL);
    line.text(r#","flags":"#).number_or(event.flags, NULL);
    line.text(r#","buffered_calls":"#);
    line.number(event.buffered_calls);
    match event.mpi_call {
        Some(mpi) => {
            line.text(r#","mpi_call":"#).text(names.call_name(mpi.call));
            line.text(r#","mpi_call_number":"#).number(mpi.number);
        }
        None => _ = line.text(r#","mpi_call":null,"mpi_call_number":null"#),
    }
    line.text(r#","span":"#)
        .text(event.span.map_or(NULL, |id| names.name(id)));
    line.text(r#","site":"#).text(names.site(event.stack));
    match event.stack {
        _ if !with_stacks => {}
        Some(stack) => {
            let cut = names.frames(line.text(r#","stack":["#), stack);
            line.drop_suffix(",").text(r#"],"stack_cut":"#).boolean(cut);
        }
        None => _ = line.text(r#","stack":null,"stack_cut":null"#),
    }
    line.text("}\n");
}

fn span(line: &mut Line, names: &mut Names<'_>, span: &Span, _with_stacks: bool) {
    let catalog = names.catalog;
    let process = &catalog.processes[span.process.index()];
    line.text(r#"{"kind":"span","pid":"#).number(process.pid);
    line.text(r#","tid":"#).number(span.tid);
    line.text(r#","rank":"#).number_or(process.rank, NULL);
    line.text(r#","host":"#).text(names.host(span.process));
    line.text(r#","start_ns":"#).number(span.start_ns);
    line.text(r#","duration_ns":"#)
        .number_or(span.duration_ns, NULL);
    line.text(r#","unfinished":"#)
        .boolean(span.duration_ns.is_none());
    line.text(r#","name":"#).text(names.name(span.name));
    line.text(r#","id":"#).number(span.id.0);
    line.text(r#","parent":"#)
        .number_or(span.parent.map(|id| id.0), NULL);
    line.text(r#","depth":"#).number(span.depth);
    line.text(r#","round":"#).number_or(span.round, NULL);
    line.text(r#","clock":"#)
        .text(span.clock.map_or(NULL, |id| names.name(id)));
    let attributes = encode(&Attributes {
        attributes: &span.attributes,
        names: &catalog.names,
    });
    line.text(r#","attributes":"#).text(&attributes).text("}\n");
}
