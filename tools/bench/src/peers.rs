//! Where the other tools are, and the settings that the suites give them.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// Names the prefix of a Darshan that was built with the MPI in use.
pub const DARSHAN_VARIABLE: &str = "WAKELINE_DARSHAN_DIR";

/// Open MPI stays on this machine, and shares its cores among any number of ranks.
pub const MPI_SETTINGS: [&str; 8] = [
    "OMPI_MCA_oob_tcp_if_include=lo",
    "OMPI_MCA_btl=self,vader",
    "OMPI_MCA_pml=ob1",
    "OMPI_MCA_rmaps_base_oversubscribe=1",
    "OMPI_MCA_hwloc_base_binding_policy=none",
    "OMPI_MCA_mpi_yield_when_idle=1",
    "OMPI_ALLOW_RUN_AS_ROOT=1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
];

/// What DXT keeps of one event.
const DXT_EVENT_BYTES: u64 = 40;

/// How many files Darshan follows unless it is told otherwise.
const DEFAULT_FILES: u64 = 1024;

pub struct Darshan {
    pub library: PathBuf,
    pub dxt_parser: PathBuf,
}

impl Darshan {
    /// `None` if the variable is not set, and an error if it names no Darshan.
    pub fn find() -> Result<Option<Self>> {
        let Some(prefix) = std::env::var_os(DARSHAN_VARIABLE) else {
            return Ok(None);
        };
        let file = |name| {
            let path = Path::new(&prefix).join(name);
            path.canonicalize().with_context(|| {
                format!("cannot find {path:?}; set {DARSHAN_VARIABLE} to Darshan's install prefix")
            })
        };
        Ok(Some(Self {
            library: file("lib/libdarshan.so")?,
            dxt_parser: file("bin/darshan-dxt-parser")?,
        }))
    }
}

/// A configuration with room in each process for `files` and, if DXT is wanted, for `dxt_events`.
///
/// By default Darshan stops at 1,024 files and 52,426 events, and leaves out `/dev/shm`. It gets
/// little more room than it needs, because every process clears all of its room.
pub fn darshan_settings(folder: &Path, files: u64, dxt_events: Option<u64>) -> String {
    let mut settings = format!("NAME_INCLUDE ^{}/ *\n", folder.display());
    let mut module_mib = 4;
    if files > DEFAULT_FILES {
        // A file's counters take under 1 KiB, and its name here under 128 bytes.
        let (records, name_mib) = (files + DEFAULT_FILES, files / 8192 + 1);
        settings += &format!("MAX_RECORDS {records} POSIX\nNAMEMEM {name_mib}\n");
        module_mib += files / 1024;
    }
    if let Some(events) = dxt_events {
        let trace_kib = events * DXT_EVENT_BYTES / 1024 + files / 8 + 256;
        settings += &format!("MOD_ENABLE DXT_POSIX\nMAX_RECORDS {trace_kib} DXT_POSIX\n");
        // The compressed trace must fit in the module memory.
        module_mib = module_mib.max(trace_kib / 1024 / 2);
    }
    settings + &format!("MODMEM {module_mib}\n")
}
