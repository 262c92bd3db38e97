//! What a stack says about the code that made a call, so that advice can fit it.

use wakeline_model::{Catalog, Layer, Origin, ProcessId, StackFrame, StackId};

/// The language of the line to change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Language {
    C,
    Cpp,
    Fortran,
    Rust,
    Python,
    #[default]
    Unknown,
}

/// A library between the line and the system call, which decides what the line can change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Library {
    Hdf5,
    NetCdf,
    Sqlite,
    PythonImport,
    PythonLogging,
    CppStream,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Caller {
    pub(super) language: Language,
    pub(super) library: Option<Library>,
    /// The call came from a function that empties a buffer on demand.
    pub(super) flushes: bool,
    /// The calls are the own business of an installed program, of MPI's runtime or of Python's
    /// importer: only settings can change them.
    pub(super) is_installed: bool,
    pub(super) is_dd: bool,
    pub(super) is_shell: bool,
}

/// Where programs and libraries that came from a package are.
const INSTALLED: [&[u8]; 6] = [
    b"/bin/",
    b"/sbin/",
    b"/usr/bin/",
    b"/usr/sbin/",
    b"/usr/libexec/",
    b"/usr/lib/",
];

/// Programs that are known to be tools even where there is no stack to show it.
const TOOLS: [&str; 22] = [
    "ar", "as", "cat", "cc", "cc1", "cc1plus", "clang", "cp", "dd", "du", "f951", "find", "gcc",
    "git", "grep", "ld", "make", "mv", "rm", "rsync", "rustc", "tar",
];

const SHELLS: [&str; 5] = ["bash", "dash", "ksh", "sh", "zsh"];

impl Caller {
    pub(super) fn of(
        catalog: &Catalog,
        stack: Option<StackId>,
        process: Option<ProcessId>,
        layer: Layer,
    ) -> Self {
        let command = process.and_then(|id| catalog.processes[id.index()].command.first());
        let program = command.or(catalog.run.command.first());
        let program = program.map_or(&b""[..], |path| file_name(path));
        let is_tool = TOOLS.iter().any(|tool| tool.as_bytes() == program);
        let mut caller = Self {
            is_installed: is_tool,
            ..Self::default()
        };
        if program.starts_with(b"python") {
            caller.language = Language::Python;
        }
        if let Some((stack, site)) = stack.and_then(|id| Some((id, catalog.site(id)?))) {
            let inner = catalog.frames(stack).take_while(|frame| *frame != site);
            let inner: Vec<_> = inner
                .chain((site.frame.origin != Origin::User).then_some(site))
                .collect();
            let mut languages = [site].into_iter().chain(inner.iter().rev().copied());
            caller.language = languages.find_map(language).unwrap_or(caller.language);
            caller.library = inner.iter().rev().copied().find_map(library);
            caller.flushes = inner.iter().copied().any(flushes);
            caller.is_installed = match (site.frame.origin, site.frame.line) {
                (Origin::User, Some(_)) => false,
                (Origin::User, None) => is_tool || is_in_package(site),
                _ => true,
            };
            caller.is_installed |= caller.library == Some(Library::PythonImport)
                || layer != Layer::MpiIo && inner.iter().copied().any(is_in_mpi);
        }
        caller.is_dd = caller.is_installed && program == b"dd";
        caller.is_shell = caller.is_installed && SHELLS.iter().any(|it| it.as_bytes() == program);
        caller
    }
}

fn file_name(path: &[u8]) -> &[u8] {
    path.rsplit(|byte| *byte == b'/').next().unwrap_or(path)
}

fn is_in_package(site: StackFrame<'_>) -> bool {
    let path = site.module.map_or(&[][..], |module| &module.path);
    INSTALLED.iter().any(|folder| path.starts_with(folder))
}

fn is_in_module(found: StackFrame<'_>, prefix: &str) -> bool {
    (found.module).is_some_and(|it| file_name(&it.path).starts_with(prefix.as_bytes()))
}

fn is_in_mpi(found: StackFrame<'_>) -> bool {
    let function = found.frame.function.as_deref().unwrap_or("");
    is_in_module(found, "libmpi") || function.starts_with("MPI_") || function.starts_with("PMPI_")
}

fn language(found: StackFrame<'_>) -> Option<Language> {
    if found.frame.origin == Origin::Libc {
        return None;
    }
    let file = found.frame.file.as_deref().unwrap_or("");
    let function = found.frame.function.as_deref().unwrap_or("");
    let ending = file.rsplit_once('.').map_or("", |(_, ending)| ending);
    Some(match ending.to_ascii_lowercase().as_str() {
        _ if found.module.is_none() && !file.is_empty() && ending.is_empty() => Language::Python,
        "py" | "pyx" => Language::Python,
        "rs" => Language::Rust,
        "cc" | "cpp" | "cxx" | "c++" | "cu" | "hh" | "hpp" | "hxx" => Language::Cpp,
        "f" | "for" | "f77" | "f90" | "f95" | "f03" | "f08" => Language::Fortran,
        _ if is_in_module(found, "libgfortran") => Language::Fortran,
        _ if is_in_module(found, "libstdc++") || is_in_module(found, "libc++") => Language::Cpp,
        "h" if function.contains("::") => Language::Cpp,
        "c" | "h" => Language::C,
        _ => return None,
    })
}

fn library(found: StackFrame<'_>) -> Option<Library> {
    let file = found.frame.file.as_deref().unwrap_or("");
    let function = found.frame.function.as_deref().unwrap_or("");
    Some(match () {
        () if file.contains("importlib") && file.contains("_bootstrap") => Library::PythonImport,
        () if file.ends_with("/logging/__init__.py") => Library::PythonLogging,
        () if is_in_module(found, "libnetcdf") || is_in_module(found, "libpnetcdf") => {
            Library::NetCdf
        }
        () if is_in_module(found, "libhdf5") || function.starts_with("H5") => Library::Hdf5,
        () if is_in_module(found, "libsqlite") || function.starts_with("sqlite3") => {
            Library::Sqlite
        }
        () if function.contains("filebuf") || function.contains("__basic_file") => {
            Library::CppStream
        }
        () => return None,
    })
}

/// Only a function that the program calls to flush counts, not one that empties a full buffer.
fn flushes(found: StackFrame<'_>) -> bool {
    let function = found.frame.function.as_deref().unwrap_or("");
    let name = function.split('(').next().unwrap_or(function);
    let is_endl = name.starts_with("endl<") || name.contains("std::endl");
    let is_fortran = name.starts_with("_gfortran_") && name.contains("flush");
    // From 3.11, Python names a method with its class.
    is_endl || is_fortran || name.rsplit([':', '.']).next() == Some("flush")
}
