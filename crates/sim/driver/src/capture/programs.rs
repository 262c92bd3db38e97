//! Finding a program by its name.

use std::env;
use std::ffi::OsStr;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

/// The executable of this name in the folder `first`, or else in `PATH`.
pub(super) fn search_path(first: Option<PathBuf>, name: &OsStr) -> Option<PathBuf> {
    let search = env::var_os("PATH").unwrap_or_default();
    let is_executable = |path: &PathBuf| {
        path.metadata()
            .is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
    };
    let folders = first.into_iter().chain(env::split_paths(&search));
    folders.map(|folder| folder.join(name)).find(is_executable)
}
