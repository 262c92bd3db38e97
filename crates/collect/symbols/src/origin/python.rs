//! Whose code a Python frame is.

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
        let file = PythonSource::File(source_origin(name));
        return (paths::normalise(name), file);
    }
    let source = match source_origin(name) {
        Origin::User if !matches_any(rules::PYTHON_PROMPTS, name) => PythonSource::Generated,
        origin => PythonSource::File(origin),
    };
    (name.to_owned(), source)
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
