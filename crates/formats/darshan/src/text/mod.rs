//! A log as the text of `darshan-parser` and `darshan-dxt-parser`.
//!
//! Rows of data, and comments of the form `# key: value`, are those tools' own, so that scripts
//! written for them work. Comments that only explain are worded differently.

mod counters;
mod dxt;
mod number;
mod preamble;
mod rows;
mod stacks;
mod totals;
mod usage;

use std::borrow::Cow;
use std::io::{self, Write};

pub use counters::CounterOptions;

use crate::{Damage, Log, Module, Slot};

/// Why printing stopped.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PrintError {
    /// A module lacks records, and the caller did not accept that.
    #[error("its {0} module is incomplete, because Darshan ran out of memory for its records")]
    Incomplete(Module),
    /// The output failed.
    #[error(transparent)]
    Output(#[from] io::Error),
}

/// Prints one log.
pub struct Printer<'a> {
    log: &'a Log,
    out: &'a mut dyn Write,
    escape: fn(&[u8]) -> Cow<'_, str>,
    show_incomplete: bool,
    damage: Vec<Damage>,
}

impl<'a> Printer<'a> {
    /// `out` should be buffered. Every name passes through `escape`, which has to remove tabs and
    /// newlines if rows are to keep their shape.
    pub fn new(log: &'a Log, out: &'a mut dyn Write, escape: fn(&[u8]) -> Cow<'_, str>) -> Self {
        Self {
            log,
            out,
            escape,
            show_incomplete: false,
            damage: log.names_damage().cloned().into_iter().collect(),
        }
    }

    /// Whether to print a module that lacks records, instead of stopping at it.
    #[must_use]
    pub fn show_incomplete(self, show_incomplete: bool) -> Self {
        Self {
            show_incomplete,
            ..self
        }
    }

    /// The damage met so far. What was intact of those regions has been printed.
    pub fn damage(&self) -> &[Damage] {
        &self.damage
    }

    fn start_module(&mut self, module: Module, slot: &Slot, rule: usize) -> Result<(), PrintError> {
        let rule = "*".repeat(rule);
        writeln!(self.out, "\n# {rule}\n# {module} module data\n# {rule}")?;
        if slot.partial && !self.show_incomplete {
            return Err(PrintError::Incomplete(module));
        }
        if slot.partial {
            let why = "Darshan ran out of memory for its records, so some are missing.";
            writeln!(
                self.out,
                "\n# *WARNING*: The {module} module contains incomplete data!\n# {why}"
            )?;
        }
        Ok(())
    }

    /// A record's name, mount point and type of file system, escaped.
    fn place(&self, module: Module, id: u64) -> [Cow<'a, str>; 3] {
        let name = self.log.names().get(id);
        let mount = name.and_then(|name| self.log.job().mount_of(name));
        let unnamed: &[u8] = if module == Module::Bgq {
            b"darshan-bgq-record"
        } else {
            b"(null)"
        };
        let unknown: &[u8] = b"UNKNOWN";
        let (path, kind) = mount.map_or((unknown, unknown), |it| (&it.path, &it.file_system));
        [name.unwrap_or(unnamed), path, kind].map(self.escape)
    }
}
