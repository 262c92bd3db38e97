//! The text of `darshan-parser`.

use std::io;

use super::rows::Rows;
use super::totals::Totals;
use super::usage::Usage;
use super::{PrintError, Printer};
use crate::{Extra, Module, Record};

/// Which parts to print. `total`, `files` and `performance` apply to POSIX, MPI-IO, STDIO, DFS
/// and DAOS.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CounterOptions {
    /// A row for each counter of each record.
    pub base: bool,
    /// Each counter over all of a module's records.
    pub total: bool,
    /// Counts of files, by how they were used.
    pub files: bool,
    /// The slowest rank's time, and the bandwidth that follows from it.
    pub performance: bool,
    /// With `base`, rows for APXC too, which `darshan-parser` leaves out.
    pub apxc: bool,
}

const COLUMNS: &str = "
# A row is one counter of one record, in columns with tabs between them.
# Rank -1 is the sum over all ranks, and a value of -1 was not measured.
# Times are seconds, and timestamps count from the start of the job.";

const TITLES: &str =
    "\n#<module>\t<rank>\t<record id>\t<counter>\t<value>\t<file name>\t<mount pt>\t<fs type>";

/// What readers of a module's rows get wrong.
fn caution(module: Module, version: u32) -> Option<&'static str> {
    Some(match (module, version) {
        (Module::Posix, 1) => "Files that were opened as streams have no rows here.",
        (Module::Posix, _) => "POSIX_OPENS also counts POSIX_DUPS and POSIX_FILENOS.",
        (Module::MpiIo, 1) => "This release's MPIIO_F_WRITE_START_TIMESTAMP may be wrong.",
        (Module::MpiIo, _) => "Sizes are those requested. POSIX counts the same bytes again.",
        (Module::Stdio, _) => "Bytes are the program's, before buffering, and are not in POSIX.",
        _ => return None,
    })
}

impl Printer<'_> {
    /// Prints every module but DXT's.
    ///
    /// # Errors
    ///
    /// The output failed, or a module is incomplete. The modules before it have been printed.
    pub fn counters(&mut self, options: CounterOptions) -> Result<(), PrintError> {
        self.preamble()?;
        if options.base {
            writeln!(self.out, "{COLUMNS}")?;
        }
        let slots = &self.log.header().slots;
        for slot in slots {
            let Some(module) = slot.module.filter(|module| !module.is_dxt()) else {
                continue;
            };
            if module == Module::Apxc && options.base && !options.apxc {
                writeln!(
                    self.out,
                    "\n# The rows of APXC are printed only on request."
                )?;
            } else if options.base || Totals::exist_for(module) {
                self.start_module(module, slot, 55)?;
                if slot.extent.length > 0 {
                    self.module(module, slot.version, options)?;
                }
            }
        }
        if slots.iter().all(|slot| slot.extent.length == 0) {
            writeln!(self.out, "\n# no module data available.")?;
        }
        Ok(())
    }

    fn module(&mut self, module: Module, version: u32, options: CounterOptions) -> io::Result<()> {
        if let Some(caution) = caution(module, version) {
            writeln!(self.out, "\n# {caution}")?;
        }
        if options.base {
            writeln!(self.out, "{TITLES}")?;
        }
        let wants_sums = options.total || options.files || options.performance;
        let mut sums = (wants_sums && Totals::exist_for(module))
            .then(|| (Totals::new(module), Usage::default()));
        let mut rows = Rows::new(self.escape);
        for record in self.log.records(module) {
            let record = match record {
                Ok(record) => record,
                Err(damage) => {
                    self.damage.push(damage);
                    break;
                }
            };
            if options.base {
                let place = self.last_columns(module, &record);
                self.out
                    .write_all(rows.of(module, &record, &place).as_bytes())?;
            }
            if let (Some((totals, usage)), Record::Counters(record)) = (&mut sums, &record) {
                totals.add(record);
                usage.add(record);
            }
        }
        let Some((totals, usage)) = sums else {
            return Ok(());
        };
        if options.total {
            totals.print(self.out)?;
        }
        if options.files {
            usage.print_files(self.out)?;
        }
        if options.performance {
            usage.print_performance(self.out)?;
        }
        Ok(())
    }

    /// The name, the mount point and the file system, or what stands in for them.
    fn last_columns(&self, module: Module, record: &Record) -> String {
        let [name, mount, kind] = self.place(module, record.id_and_rank().0);
        if let Record::Counters(record) = record
            && let Extra::Daos {
                pool,
                container,
                object,
            } = record.extra
        {
            let store = format!("{}:{}", uuid(pool), uuid(container));
            return match object {
                Some((high, low)) => format!("{high}.{low}\t{store}\tN/A"),
                None if [pool, container].contains(&[0; 16]) => format!("{name}\tUNKNOWN\tN/A"),
                None => format!("{name}\t{store}\tN/A"),
            };
        }
        match module {
            Module::Apmpi | Module::Apxc => "\t\t".to_owned(),
            _ => format!("{name}\t{mount}\t{kind}"),
        }
    }
}

fn uuid(bytes: [u8; 16]) -> String {
    let hex = format!("{:032x}", u128::from_be_bytes(bytes));
    [0..8, 8..12, 12..16, 16..20, 20..32]
        .map(|part| &hex[part])
        .join("-")
}
