//! The recorder's table of offsets, compiled against each interpreter's own headers.

#[path = "../../../crates/record/runtimes/src/cpython/layout.rs"]
mod layout;

use std::fmt::Write;

use super::interpreters::Python;
use crate::support::Scratch;
use layout::{Chain, LAYOUTS, Layout, Thread};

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
#define AFTER_CHUNK(field) offsetof(PyThreadState, field) - offsetof(PyThreadState, datastack_chunk)
// Whether the bit fields of a string's state are where the recorder looks for them.
static int has_kind(int byte, int shift) {
    PyASCIIObject text = {.state = {.kind = 5, .ascii = 1}};
    return ((unsigned char *)&text.state)[byte] == 21 << shift;
}
";

/// C expressions, and the values that the recorder takes them to have.
fn beliefs(layout: &Layout) -> Vec<(String, u64)> {
    let Layout { frame, code, .. } = *layout;
    let since = |minor, new, old| if layout.minor >= minor { new } else { old };
    let c_frame = since(11, "_PyCFrame", "CFrame");
    let frame_type = since(11, "_PyInterpreterFrame", "PyFrameObject");
    let instruction = since(13, "instr_ptr", since(11, "prev_instr", "f_lasti"));
    let mut fields = vec![
        ("PyObject", "ob_type", layout.at(layout::OBJECT_TYPE)),
        ("PyVarObject", "ob_size", layout.at(layout::OBJECT_LENGTH)),
        ("PyASCIIObject", "length", layout.at(layout::OBJECT_LENGTH)),
        ("PyASCIIObject", "state", layout.at(layout::STRING_STATE)),
        ("PyUnicodeObject", "data", layout.string.compact),
        ("PyASCIIObject", "hash", layout.at(layout::OBJECT_HASH)),
        ("PyBytesObject", "ob_shash", layout.at(layout::OBJECT_HASH)),
        ("PyTypeObject", "tp_hash", layout.at(layout::TYPE_HASH)),
        ("PyTypeObject", "tp_name", layout.at(layout::TYPE_NAME)),
        (
            "PyTypeObject",
            "tp_basicsize",
            layout.at(layout::TYPE_BASIC_SIZE),
        ),
        ("PyBytesObject", "ob_sval", layout.at(layout::BYTES_DATA)),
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
        (
            "PyCodeObject",
            since(10, "co_linetable", "co_lnotab"),
            code.line_table,
        ),
    ];
    let mut values = vec![("sizeof(PyASCIIObject)", layout.string.ascii)];
    if layout.is_free_threaded {
        fields.push(("PyObject", "ob_ref_local", layout::LOCAL_REFERENCES));
        fields.push(("PyObject", "ob_ref_shared", layout::SHARED_REFERENCES));
        values.push(("_Py_REF_SHARED_SHIFT", layout::SHARED_SHIFT));
    } else {
        fields.push(("PyObject", "ob_refcnt", layout::OBJECT_REFERENCES));
    }
    if let Some((index, copies)) = frame.copy {
        fields.push((frame_type, "tlbc_index", index));
        fields.push(("PyCodeObject", "co_tlbc", copies));
        fields.push(("_PyCodeArray", "entries", layout::CODE_COPIES));
    }
    match layout.thread {
        Thread::Fixed(thread) => {
            fields.push(("_PyRuntimeState", "_finalizing", thread.finalizing));
            fields.push(("PyThreadState", "thread_id", thread.id));
            fields.extend((layout.minor < 11).then_some(("PyThreadState", "frame", thread.top)));
            assert_eq!(thread.base_frame, None);
            if let Some(at) = thread.unused_frames {
                fields.push(("PyThreadState", "datastack_top", at));
                fields.push(("PyThreadState", "datastack_limit", at + 8));
            }
        }
        Thread::Published(at) => {
            let places = [
                ("runtime_state.finalizing", at.finalizing),
                ("thread_state.current_frame", at.current_frame),
                ("thread_state.thread_id", at.thread_id),
                ("thread_state.datastack_chunk", at.datastack_chunk),
                ("interpreter_frame.previous", at.frame),
                ("code_object.filename", at.code),
            ];
            let places = places
                .into_iter()
                .chain(at.base_frame.map(|at| ("thread_state.base_frame", at)));
            fields.extend(places.map(|(field, at)| ("_Py_DebugOffsets", field, at)));
            fields.push(("_PyRuntimeState", "debug_offsets", 0));
            values.push(("AFTER_CHUNK(datastack_top)", 8));
            values.push(("AFTER_CHUNK(datastack_limit)", 16));
        }
    }
    if let Some(loops) = layout.loops {
        fields.push(("PyThreadState", "cframe", loops.first));
        fields.push((c_frame, "previous", loops.previous));
        fields.extend(loops.top.map(|top| (c_frame, "current_frame", top)));
    }
    match layout.chain {
        Chain::Objects => values.push(("sizeof(PyCodeObject)", code.size)),
        Chain::Flagged { flag } => fields.push((frame_type, "is_entry", flag)),
        Chain::EntryFrames => {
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
        // A free-threaded build has the same headers, and one more setting.
        let builds = [python.is_free_threaded, true].map(|it| (python.minor, it));
        let layouts = LAYOUTS.iter().filter(|it| builds.contains(&it.build()));
        assert!(layouts.clone().count() > 0);
        for layout in layouts {
            let setting = "#define Py_GIL_DISABLED 1\n".repeat(layout.is_free_threaded.into());
            let mut text = setting + PRELUDE;
            for (expression, value) in beliefs(layout) {
                writeln!(text, "_Static_assert({expression} == {value}, \"\");").unwrap();
            }
            writeln!(
                text,
                "int main(void) {{ return !has_kind{:?}; }}",
                layout.string.kind
            )
            .unwrap();
            std::fs::write(scratch.work().join("layout.c"), text).unwrap();
            let (headers, job) = (python.headers(), scratch.job("gcc"));
            let job = job.args(["-I", &headers, "-I", &format!("{headers}/internal")]);
            job.args(["-O", "layout.c", "-o", "layout"]).succeed();
            scratch.job(scratch.work().join("layout")).succeed();
        }
    }
}
