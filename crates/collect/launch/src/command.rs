//! Finding the program that a command line names.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, AtFlags, CWD};
use rustix::io::Errno;

/// Searched when `PATH` is not set.
const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// Why a command did not start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    /// No such program.
    #[error("{0:?}: command not found; check its spelling and PATH")]
    NotFound(OsString),
    /// The program exists, but the kernel could not find what runs it.
    #[error("cannot run {0:?}: its interpreter is missing; check its #! line or its ELF loader")]
    NoInterpreter(PathBuf),
    /// The program exists and cannot be run.
    #[error("cannot run {0:?}: {1}; check that it is a program with execute permission")]
    NotExecutable(PathBuf, io::Error),
    /// No process could be made for it.
    #[error("cannot start a process: {0}; check free memory and the limits in `ulimit -a`")]
    NoProcess(io::Error),
}

impl StartError {
    /// The exit code that a shell gives for this failure.
    pub fn exit_code(&self) -> u8 {
        match self {
            Self::NotFound(_) | Self::NoInterpreter(_) => 127,
            Self::NotExecutable(..) | Self::NoProcess(_) => 126,
        }
    }
}

/// A command line whose program was found.
#[derive(Debug)]
pub struct Command {
    program: PathBuf,
    arguments: Vec<OsString>,
}

impl Command {
    /// Looks up the first of `arguments` as a shell would.
    pub fn find(arguments: Vec<OsString>) -> Result<Self, StartError> {
        let name = arguments.first().cloned().unwrap_or_default();
        let path = std::env::var_os("PATH").unwrap_or_else(|| DEFAULT_PATH.into());
        let program = look_up(&name, &path)?;
        Ok(Self { program, arguments })
    }

    /// The file to execute. It holds a slash, and is relative if it was named or found that way,
    /// because a script sees this spelling as `$0`.
    pub fn program(&self) -> &Path {
        &self.program
    }

    /// The arguments as typed, the command's name first.
    pub fn arguments(&self) -> &[OsString] {
        &self.arguments
    }
}

fn look_up(name: &OsStr, search_path: &OsStr) -> Result<PathBuf, StartError> {
    if name.as_bytes().contains(&b'/') {
        return match check_executable(Path::new(name)) {
            Ok(()) => Ok(name.into()),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                Err(StartError::NotFound(name.into()))
            }
            Err(error) => Err(StartError::NotExecutable(name.into(), error)),
        };
    }

    // A file without execute permission is reported only if no later folder has a better one.
    let mut refused = None;
    for mut folder in std::env::split_paths(search_path) {
        if folder.as_os_str().is_empty() {
            folder.push(".");
        }
        let candidate = folder.join(name);
        if candidate.is_file() {
            match check_executable(&candidate) {
                Ok(()) => return Ok(candidate),
                Err(error) => refused.get_or_insert(StartError::NotExecutable(candidate, error)),
            };
        }
    }
    Err(refused.unwrap_or_else(|| StartError::NotFound(name.into())))
}

fn check_executable(path: &Path) -> io::Result<()> {
    if path.metadata()?.is_dir() {
        return Err(Errno::ISDIR.into());
    }
    Ok(rustix::fs::accessat(
        CWD,
        path,
        Access::EXEC_OK,
        AtFlags::EACCESS,
    )?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::fs;
    use std::os::unix::fs::PermissionsExt;

    #[test]
    fn the_search_passes_over_folders_and_plain_files() {
        let root = tempfile::tempdir().unwrap();
        let at = |path: &str| root.path().join(path);
        fs::create_dir_all(at("folder/tool")).unwrap();
        for (folder, mode) in [("plain", 0o644), ("good", 0o755)] {
            fs::create_dir(at(folder)).unwrap();
            let tool = at(folder).join("tool");
            fs::write(&tool, "").unwrap();
            fs::set_permissions(&tool, fs::Permissions::from_mode(mode)).unwrap();
        }
        let search = |folders: &[&str]| {
            let path = std::env::join_paths(folders.iter().map(|folder| at(folder))).unwrap();
            look_up("tool".as_ref(), &path).map_err(|error| error.exit_code())
        };

        assert_eq!(
            search(&["none", "folder", "plain", "good"]),
            Ok(at("good/tool"))
        );
        assert_eq!(search(&["folder", "plain"]), Err(126));
        assert_eq!(search(&["none", "folder"]), Err(127));
    }

    #[test]
    fn a_name_with_a_slash_is_not_searched_for() {
        let code = |name: &str| {
            look_up(name.as_ref(), "/bin".as_ref())
                .unwrap_err()
                .exit_code()
        };
        assert_eq!(code("./sh"), 127);
        assert_eq!(code(""), 127);
        assert_eq!(code("/etc"), 126);
        assert_eq!(code("/etc/passwd"), 126);
    }
}
