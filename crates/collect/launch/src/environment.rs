//! The command's environment.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::library::FILE_PREFIX;

const PRELOAD: &str = "LD_PRELOAD";

/// Environment variables, in the order that the command will see them.
#[derive(Debug)]
pub struct Environment {
    variables: Vec<(OsString, OsString)>,
    /// The recorder, if it is preloaded.
    pub(crate) library: Option<PathBuf>,
}

impl Environment {
    /// This process's own variables.
    pub fn inherited() -> Self {
        Self {
            variables: std::env::vars_os().collect(),
            library: None,
        }
    }

    /// Sets a variable, in its old place if it had one.
    pub fn set(&mut self, name: &OsStr, value: &OsStr) {
        let mut found = false;
        // A name can occur twice, and `getenv` reads the first where the loader reads the last.
        for (_, old) in self.variables.iter_mut().filter(|(key, _)| key == name) {
            value.clone_into(old);
            found = true;
        }
        if !found {
            self.variables.push((name.into(), value.into()));
        }
    }

    /// Puts `library` first in `LD_PRELOAD`. Another copy of the recorder, left by an enclosing
    /// run, is dropped, since both would record every call.
    pub fn preload(&mut self, library: &Path) {
        let mut list = library.as_os_str().to_owned();
        if let Some((_, old)) = self.variables.iter().rfind(|(key, _)| key == PRELOAD) {
            for entry in old.as_bytes().split(|byte| b": ".contains(byte)) {
                let entry = OsStr::from_bytes(entry);
                if !entry.is_empty() && !is_recorder(entry) {
                    list.push(":");
                    list.push(entry);
                }
            }
        }
        self.set(PRELOAD.as_ref(), &list);
        self.library = Some(library.to_owned());
    }

    /// The variables as `NAME=value`.
    pub(crate) fn entries(&self) -> impl Iterator<Item = Vec<u8>> {
        self.variables
            .iter()
            .map(|(name, value)| [name.as_bytes(), b"=", value.as_bytes()].concat())
    }
}

fn is_recorder(entry: &OsStr) -> bool {
    Path::new(entry)
        .file_name()
        .is_some_and(|name| name.as_bytes().starts_with(FILE_PREFIX.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn preloaded(variables: &[(&str, &str)]) -> Vec<String> {
        let owned = variables.iter().map(|(k, v)| (k.into(), v.into()));
        let mut environment = Environment {
            variables: owned.collect(),
            library: None,
        };
        environment.preload(Path::new("/c/libwakeline-new.so"));
        environment
            .entries()
            .map(|entry| String::from_utf8(entry).unwrap())
            .collect()
    }

    #[test]
    fn other_variables_keep_their_order() {
        assert_eq!(
            preloaded(&[("Z", "1"), ("A", "")]),
            ["Z=1", "A=", "LD_PRELOAD=/c/libwakeline-new.so"]
        );
    }

    #[test]
    fn the_users_libraries_stay_and_another_recorder_goes() {
        let old = "a.so /c/libwakeline-old.so::/libwakeline-x/b.so";
        assert_eq!(
            preloaded(&[("LD_PRELOAD", old), ("A", "1")]),
            [
                "LD_PRELOAD=/c/libwakeline-new.so:a.so:/libwakeline-x/b.so",
                "A=1"
            ]
        );
    }
}
