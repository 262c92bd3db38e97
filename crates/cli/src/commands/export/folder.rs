//! Where a data set goes. It is drafted under another name, which is removed if the export fails.

use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use tempfile::TempDir;

use crate::messages::Failure;

pub struct Folder<'a> {
    path: &'a Path,
    draft: TempDir,
}

fn failure(path: &Path, error: &io::Error) -> Failure {
    Failure::new(format_args!(
        "cannot write the data set {path:?}: {error}; nothing was changed. Choose another place \
         with -o, or export less with the filters"
    ))
}

impl<'a> Folder<'a> {
    /// Checks, before any work is done, that `path` is free and can be made.
    pub fn new(path: &'a Path) -> Result<Self, Failure> {
        if path.as_os_str() == "-" {
            return Err(Failure::usage(
                "a Parquet data set is a folder; name one with -o",
            ));
        }
        let is_empty_folder = path.read_dir().is_ok_and(|mut it| it.next().is_none());
        if path.symlink_metadata().is_ok() && !is_empty_folder {
            return Err(Failure::new(format_args!(
                "{path:?} is there already; remove it, or name a new folder with -o"
            )));
        }
        let mut draft = tempfile::Builder::new();
        draft
            .prefix("wakeline-export.")
            .suffix(".partial")
            .permissions(Permissions::from_mode(0o700));
        let draft = draft
            .tempdir_in(path.parent().unwrap_or(path))
            .map_err(|error| failure(path, &error))?;
        Ok(Self { path, draft })
    }

    pub fn draft(&self) -> &Path {
        self.draft.path()
    }

    pub fn failure(&self, error: &io::Error) -> Failure {
        failure(self.path, error)
    }

    /// Gives the finished draft its name.
    pub fn publish(mut self) -> Result<(), Failure> {
        std::fs::rename(self.draft(), self.path).map_err(|error| self.failure(&error))?;
        self.draft.disable_cleanup(true);
        Ok(())
    }
}
