//! The recorder's table of offsets, compiled against each interpreter's own headers.

#[path = "../../../../unwind/src/python/layout.rs"]
mod layout;

use std::fmt::Write;

use super::interpreters::Python;
use crate::support::Scratch;
use layout::{Chain, LAYOUTS, Layout};

const PRELUDE: &str = "#define Py_BUILD_CORE 1
#include <stddef.h>
#include <Python.h>
#include <frameobject.h>
#include <pycore_runtime.h>
#if PY_MINOR_VERSION >= 14
#include <pycore_interpframe.h>
#elif PY_MINOR_VERSION >= 11
#include <pycore_frame.h>
#endif
";

/// C expressions, and the values that the recorder takes them to have.
fn beliefs(layout: &Layout) -> Vec<(String, u64)> {
    let Layout { frame, code, .. } = *layout;
    let since = |minor, new, old| if layout.minor >= minor { new } else { old };
    let c_frame = since(11, "_PyCFrame", "CFrame");
    let frame_type = since(11, "_PyInterpreterFrame", "PyFrameObject");
    let instruction = since(13, "instr_ptr", since(11, "prev_instr", "f_lasti"));
    let mut fields = vec![
        ("PyObject", "ob_refcnt", layout::OBJECT_REFERENCES),
        ("PyObject", "ob_type", layout::OBJECT_TYPE),
        ("PyVarObject", "ob_size", layout::OBJECT_LENGTH),
        ("PyASCIIObject", "length", layout::OBJECT_LENGTH),
        ("PyASCIIObject", "state", layout::STRING_STATE),
        ("PyUnicodeObject", "data", layout.string.compact),
        ("PyASCIIObject", "hash", layout::OBJECT_HASH),
        ("PyBytesObject", "ob_shash", layout::OBJECT_HASH),
        ("PyTypeObject", "tp_hash", layout::TYPE_HASH),
        ("PyTypeObject", "tp_name", layout::TYPE_NAME),
        ("PyTypeObject", "tp_basicsize", layout::TYPE_BASIC_SIZE),
        ("PyBytesObject", "ob_sval", layout::BYTES_DATA),
        ("_PyRuntimeState", "_finalizing", layout.finalizing_thread),
        ("PyThreadState", "thread_id", layout.thread_id),
        (frame_type, since(11, "previous", "f_back"), frame.previous),
        (frame_type, since(13, "f_executable", "f_code"), frame.code),
        (frame_type, instruction, frame.instruction),
        ("PyCodeObject", "co_firstlineno", code.first_line),
        ("PyCodeObject", "co_filename", code.file),
        (
            "PyCodeObject",
            since(11, "co_qualname", "co_name"),
            code.function,
        ),
        ("PyCodeObject", "co_linetable", code.line_table),
    ];
    let mut values = vec![("sizeof(PyASCIIObject)", layout.string.ascii)];
    if let Some(at) = layout.unused_frames {
        fields.push(("PyThreadState", "datastack_top", at));
        fields.push(("PyThreadState", "datastack_limit", at + 8));
    }
    if let Chain::Objects { loops, .. }
    | Chain::Flagged { loops, .. }
    | Chain::EntryFrames {
        loops: Some(loops), ..
    } = layout.chain
    {
        fields.push(("PyThreadState", "cframe", loops.first));
        fields.push((c_frame, "previous", loops.previous));
    }
    match layout.chain {
        Chain::Objects { top, .. } => {
            fields.push(("PyThreadState", "frame", top));
            values.push(("sizeof(PyCodeObject)", code.size));
        }
        Chain::Flagged { top, flag, .. } => {
            fields.extend([
                (c_frame, "current_frame", top),
                (frame_type, "is_entry", flag),
            ]);
        }
        Chain::EntryFrames { loops, top } => {
            fields.push((
                loops.map_or("PyThreadState", |_| c_frame),
                "current_frame",
                top,
            ));
            let entry = since(14, "FRAME_OWNED_BY_INTERPRETER", "FRAME_OWNED_BY_CSTACK");
            values.push((entry, layout::FIRST_ENTRY_OWNER.into()));
        }
    }
    if layout.minor >= 11 {
        fields.push((frame_type, "owner", frame.owner));
        fields.push(("PyCodeObject", "_co_firsttraceable", code.first_traceable));
        fields.push(("PyCodeObject", "co_code_adaptive", code.size));
        values.push((
            "FRAME_OWNED_BY_GENERATOR",
            layout::OWNED_BY_GENERATOR.into(),
        ));
    }
    let fields = fields.into_iter();
    (fields.map(|(of, field, at)| (format!("offsetof({of}, {field})"), at)))
        .chain(values.into_iter().map(|(name, value)| (name.into(), value)))
        .collect()
}

#[test]
fn every_offset_agrees_with_the_headers() {
    let scratch = Scratch::new();
    for python in Python::all() {
        let layout = LAYOUTS.iter().find(|layout| layout.minor == python.minor);
        let mut text = PRELUDE.to_owned();
        for (expression, value) in beliefs(layout.unwrap()) {
            writeln!(text, "_Static_assert({expression} == {value}, \"\");").unwrap();
        }
        std::fs::write(scratch.work().join("layout.c"), text).unwrap();
        let (headers, job) = (python.headers(), scratch.job("gcc"));
        let job = job.args(["-I", &headers, "-I", &format!("{headers}/internal")]);
        job.args(["-fsyntax-only", "layout.c"]).succeed();
    }
}
