//! Whose code a Python frame is.

use std::fs;

use wakeline_model::{Module, Origin};

use super::matches_any;
use super::{file_name, rules, source_origin};
use crate::paths;

/// What the file name of some Python code says about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PythonSource {
    /// It was read from a file, or typed at a prompt.
    File(Origin),
    /// It was compiled from a string: a `-c` script, or a program's own product.
    Generated,
}

/// The tidied form of a code object's file name, and what it stands for.
pub fn python_source(name: &str) -> (String, PythonSource) {
    if !(name.starts_with('<') && name.ends_with('>')) {
        let file = paths::normalise(name);
        let origin = match matches_any(rules::PYTHON_PACKAGES, &file) || is_entry_point(&file) {
            true => Origin::Installed,
            false => source_origin(name),
        };
        return (file, PythonSource::File(origin));
    }
    let source = match source_origin(name) {
        Origin::User if !matches_any(rules::PYTHON_PROMPTS, name) => PythonSource::Generated,
        origin => PythonSource::File(origin),
    };
    (name.to_owned(), source)
}

/// Whether an installer wrote this script, which then only imports one function and calls it. A user's
/// own script can be in the same folder, so only the text tells.
fn is_entry_point(file: &str) -> bool {
    const MOST_BYTES: u64 = 4096;
    let is_short = |it: fs::Metadata| it.is_file() && it.len() <= MOST_BYTES;
    let is_generated = |text: String| {
        let is_known = |line: &str| {
            rules::ENTRY_POINT_LINES
                .iter()
                .any(|it| line.starts_with(it))
        };
        let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
        let last = lines.next_back().unwrap_or_default();
        let is_bare_call = last.starts_with("sys.exit(") && last.ends_with("())");
        is_bare_call && (last.contains("load_entry_point(") || lines.all(is_known))
    };
    matches_any(&["**/bin/*"], file)
        && fs::metadata(file).is_ok_and(is_short)
        && fs::read_to_string(file).is_ok_and(is_generated)
}

/// Whether the module is a Python interpreter and nothing else.
pub fn is_python_interpreter(module: &Module) -> bool {
    let path = String::from_utf8_lossy(&module.path);
    matches_any(rules::PYTHON_INTERPRETERS, file_name(&path))
}

/// Whether `file` is CPython's own, if its sources were in `folder`.
pub(crate) fn is_in_python_tree(folder: &str, file: &str) -> bool {
    (file.strip_prefix(folder)).is_some_and(|rest| matches_any(rules::PYTHON_SOURCES, rest))
}
