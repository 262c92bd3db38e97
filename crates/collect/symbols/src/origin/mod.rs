//! Whose code a module, a source file or a function is.

mod go;
mod java;
mod python;
#[rustfmt::skip]
mod rules;

use std::path::Path;

use wakeline_model::{Frame, Module, Origin};

use crate::paths;
pub(crate) use go::of_go_source;
pub use java::java_source;
pub(crate) use python::is_in_python_tree;
pub use python::{PythonSource, is_python_interpreter, python_source};

/// Whether the module is libc, the loader, libpthread, librt, libdl or the vdso.
pub fn is_libc(module: &Module) -> bool {
    let path = String::from_utf8_lossy(&module.path);
    matches_any(rules::LIBC_MODULES, file_name(&path)) || is_loader(&path)
}

/// The nameless frame for an address in a module that is unavailable.
pub fn unresolved_frame(module: &Module) -> Frame {
    Frame {
        origin: of_module(module),
        ..Frame::default()
    }
}

/// Whose code a source file is, in any language.
pub fn source_origin(file: &str) -> Origin {
    let file = paths::normalise(file);
    library_if(
        matches_any(rules::LIBRARY_SOURCES, &file)
            || matches_any(rules::PYTHON_FOLDERS, &file)
            || is_installed_by_conda(&file),
    )
}

pub(crate) fn is_loader(path: &str) -> bool {
    matches_any(rules::LOADERS, file_name(path))
}

pub(crate) fn of_module(module: &Module) -> Origin {
    if is_libc(module) {
        return Origin::Libc;
    }
    let path = paths::normalise(&String::from_utf8_lossy(&module.path));
    let name = file_name(&path);
    let in_python = matches_any(rules::PYTHON_FOLDERS, &path);
    let is_installed =
        in_python || matches_any(rules::INSTALLED_FOLDERS, &path) || is_installed_by_conda(&path);
    let is_general = match library_name(name) {
        None => matches_any(rules::RUNTIME_PROGRAMS, name),
        Some(library) => {
            in_python
                || matches_any(rules::LIBRARY_NAMES, library)
                || is_installed && matches_any(rules::SHARED_HELPERS, library)
        }
    };
    match (is_general, is_installed) {
        (true, _) => Origin::Library,
        (false, true) => Origin::Installed,
        (false, false) => Origin::User,
    }
}

/// The same once the file has been read. Packages come without debug information, so an installed
/// program that has its own was built by whoever installed it.
pub(crate) fn of_binary(module: &Module, has_own_debug_info: bool) -> Origin {
    let path = String::from_utf8_lossy(&module.path);
    match of_module(module) {
        Origin::Installed if has_own_debug_info && library_name(file_name(&path)).is_none() => {
            Origin::User
        }
        origin => origin,
    }
}

/// A frame is the user's only if its module, its file and its name all allow it.
pub(crate) fn of_frame(module: Origin, file: Option<Origin>, function: Option<&str>) -> Origin {
    let function = function.unwrap_or_default();
    if matches_any(rules::START_UP_FUNCTIONS, function) {
        return Origin::Libc;
    }
    let by_name = || library_if(matches_any(rules::LIBRARY_FUNCTIONS, owner(function)));
    let reserved = library_if(matches_any(rules::RESERVED_FUNCTIONS, function));
    module.max(reserved).max(file.unwrap_or_else(by_name))
}

/// The part of a name that says who wrote it. For Rust's `<Type as Trait>::method` that is the
/// type, or the trait if the type is a primitive or a parameter.
fn owner(function: &str) -> &str {
    let Some(mut inner) = function.strip_prefix('<') else {
        return function;
    };
    while let Some(rest) = ["<", "&", "[", "mut ", "dyn ", "*const ", "*mut "]
        .iter()
        .find_map(|prefix| inner.strip_prefix(prefix))
    {
        inner = rest;
    }
    match inner.split_once(" as ") {
        Some((self_type, implemented)) if !self_type.contains("::") => implemented,
        _ => inner,
    }
}

fn matches_any(globs: &[&str], text: &str) -> bool {
    (globs.iter()).any(|glob| wakeline_glob::matches_by_component(glob, text))
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// `libz` for `libz.so.1`; `None` if the file is not named as a shared library.
fn library_name(file_name: &str) -> Option<&str> {
    (file_name.strip_suffix(".so")).or_else(|| Some(file_name.split_once(".so.")?.0))
}

/// An environment can be anywhere and have any name, so only the file system can tell.
fn is_installed_by_conda(path: &str) -> bool {
    let path = Path::new(path);
    path.is_absolute()
        && path.ancestors().any(|folder| {
            (rules::CONDA_FOLDERS.iter()).any(|name| folder.ends_with(name))
                && folder.with_file_name(rules::CONDA_MARKER).is_dir()
        })
}

fn library_if(is_library: bool) -> Origin {
    if is_library {
        Origin::Library
    } else {
        Origin::User
    }
}
