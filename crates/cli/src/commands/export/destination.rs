//! Where an export goes. It is drafted in a file with no name, so that a failure or a kill leaves
//! nothing behind.

use std::fs::File;
use std::io::{self, IsTerminal, Seek};
use std::path::{Path, PathBuf};

use wakeline_seal::Output;

use crate::messages::{self, Failure};
use crate::output;

pub struct Destination<'a> {
    /// `None` for standard output.
    path: Option<&'a Path>,
    folder: PathBuf,
    draft: File,
}

fn failure(folder: &Path, error: &io::Error) -> Failure {
    Failure::new(format_args!(
        "cannot write the export in {folder:?}: {error}; nothing was changed. Choose another \
         place with -o, or export less with the filters or --no-stacks"
    ))
}

impl<'a> Destination<'a> {
    /// Checks, before any work is done, that `path` can be written and is not the input.
    pub fn new(path: &'a Path, input: &Path) -> Result<Self, Failure> {
        let path = Some(path).filter(|path| path.as_os_str() != "-");
        let folder = match path {
            Some(path) if wakeline_job::is_same_file(input, path) => {
                return Err(Failure::usage(format_args!(
                    "{path:?} is the input; name another file with -o"
                )));
            }
            Some(path) => {
                let trial = Output::claim(path).map_err(Failure::new)?;
                trial.partial().with_file_name("")
            }
            None if io::stdout().is_terminal() => {
                return Err(Failure::usage(
                    "an export is not for a terminal; name a file with -o, or redirect the output",
                ));
            }
            None => std::env::temp_dir(),
        };
        let draft = tempfile::tempfile_in(&folder).map_err(|error| failure(&folder, &error))?;
        Ok(Self {
            path,
            folder,
            draft,
        })
    }

    /// A folder that has to have room for the export anyway.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn draft(&self) -> &File {
        &self.draft
    }

    pub fn failure(&self, error: &io::Error) -> Failure {
        failure(&self.folder, error)
    }

    /// Puts the finished draft in its place.
    pub fn publish(self) -> Result<(), Failure> {
        let mut draft = &self.draft;
        draft.rewind().map_err(|error| self.failure(&error))?;
        let Some(path) = self.path else {
            return output::print(|out| io::copy(&mut draft, out).map(drop))
                .map_err(Failure::writing);
        };
        let mut output = Output::claim(path).map_err(Failure::new)?;
        let mut fill = || {
            let mut partial = File::options().write(true).open(output.partial())?;
            io::copy(&mut draft, &mut partial)?;
            // A network file system may report a full disk only now.
            partial.sync_data()?;
            output.publish(|_| false)
        };
        if let Some(backup) = fill().map_err(|error| self.failure(&error))? {
            messages::inform(format_args!("the earlier {path:?} is now {backup:?}"));
        }
        Ok(())
    }
}
