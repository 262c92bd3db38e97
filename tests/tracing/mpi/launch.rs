//! Compiling and launching MPI programs.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::linking::installed;
use crate::support::{Event, Job, Log, Scratch, WAKELINE, line, source};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(clippy::enum_variant_names, reason = "Open MPI is its name")]
pub enum Mpi {
    Mpich,
    OpenMpi,
    // The rest are installed by `scripts/test-slow`.
    Mpich5,
    /// MPICH 5's library with the ABI of the MPI 5 standard.
    StandardAbi,
    OpenMpi5,
    Intel,
}

impl Mpi {
    pub fn is_open_mpi(self) -> bool {
        matches!(self, Self::OpenMpi | Self::OpenMpi5)
    }

    /// Where it is installed, unless it is Debian's.
    fn prefix(self) -> Option<PathBuf> {
        Some(installed(match self {
            Self::Mpich | Self::OpenMpi => return None,
            Self::Mpich5 | Self::StandardAbi => "mpich5",
            Self::OpenMpi5 => "openmpi5",
            Self::Intel => "intel-mpi",
        }))
    }
}

pub const BOTH: [Mpi; 2] = [Mpi::Mpich, Mpi::OpenMpi];

/// The flags for the two ways of making a job's log.
pub const WAYS: [&[&str]; 2] = [&[], &["--mpi-reduce"]];

/// These keep all traffic on this machine, and let jobs run as root and on few cores.
const VARIABLES: [(&str, &str); 13] = [
    // Only the launcher can end a hung job whole: its ranks leave the test's process group.
    ("MPIEXEC_TIMEOUT", "120"),
    ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
    ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
    ("OMPI_MCA_rmaps_base_oversubscribe", "1"),
    ("OMPI_MCA_hwloc_base_binding_policy", "none"),
    ("OMPI_MCA_mpi_yield_when_idle", "1"),
    ("OMPI_MCA_oob_tcp_if_include", "lo"),
    ("OMPI_MCA_pml", "ob1"),
    ("OMPI_MCA_btl", "self,vader"),
    ("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"),
    ("PRTE_MCA_if_include", "lo"),
    ("I_MPI_FABRICS", "shm"),
    ("UCX_TLS", "self,sm"),
];

/// A scratch folder and an MPI. Only one exists at a time, because waiting ranks keep cores busy.
pub struct Cluster {
    pub scratch: Scratch,
    pub mpi: Mpi,
    _turn: MutexGuard<'static, ()>,
}

impl Cluster {
    pub fn new(mpi: Mpi) -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        println!("under {mpi:?}");
        Self {
            scratch: Scratch::new(),
            mpi,
            _turn: turn,
        }
    }

    /// Lets the next test run its job.
    pub fn into_scratch(self) -> Scratch {
        self.scratch
    }

    /// This MPI's own version of a command.
    pub fn tool(&self, name: &str) -> String {
        match self.mpi.prefix() {
            Some(prefix) => format!("{}/bin/{name}", prefix.display()),
            None if self.mpi.is_open_mpi() => format!("{name}.openmpi"),
            None => format!("{name}.mpich"),
        }
    }

    /// Compiles a file of `programs/mpi` with `-O2 -g`.
    pub fn compile(&self, name: &str, flags: &[&str]) -> PathBuf {
        if let Some(prefix) = self.mpi.prefix() {
            return self.compile_against(&prefix, name, flags);
        }
        let compiler = if name.ends_with(".c") {
            "mpicc"
        } else {
            "mpif90"
        };
        let output = self.scratch.path(name.replace('.', "_"));
        let job = self.scratch.job(self.tool(compiler)).args(["-O2", "-g"]);
        let job = job.arg(source(&format!("mpi/{name}"))).arg("-o");
        job.arg(&output).args(flags).succeed();
        output
    }

    /// These packages' own wrappers want a compiler that is not installed.
    fn compile_against(&self, prefix: &Path, name: &str, flags: &[&str]) -> PathBuf {
        let (headers, library): (_, &[_]) = match self.mpi {
            Mpi::StandardAbi => (prefix.into(), &["-DMPI_ABI", "-lmpi_abi"]),
            // It comes without headers, and has MPICH's ABI.
            Mpi::Intel => (installed("mpich5"), &["-l:libmpi.so.12"]),
            _ => (prefix.into(), &["-lmpi"]),
        };
        let places = [
            format!("-I{}/include", headers.display()),
            format!("-L{}/lib", prefix.display()),
            format!("-Wl,-rpath={}/lib", prefix.display()),
        ];
        let flags = [&places.each_ref().map(String::as_str), library, flags].concat();
        self.scratch.compile(&format!("mpi/{name}"), &flags)
    }

    /// A command with the variables for MPI, and with spools and session folders in the scratch.
    pub fn job(&self, program: &str) -> Job<'_> {
        let job = self.scratch.job(program).env("TMPDIR", self.spools());
        (VARIABLES.iter()).fold(job, |job, (name, value)| job.env(name, value))
    }

    /// The launcher, ready for the words of the ranks' command.
    pub fn mpiexec(&self, ranks: u32) -> Job<'_> {
        let options: &[_] = match self.mpi.is_open_mpi() {
            true => &[],
            false => &["-iface", "lo"],
        };
        let job = self.job(&self.tool("mpiexec")).args(options);
        job.args(["-n", &ranks.to_string()])
    }

    pub fn spools(&self) -> PathBuf {
        self.scratch.temporary().into()
    }

    pub fn log(&self) -> Log {
        Log::at(&self.scratch.path("job.wake"))
    }

    /// The words that go before a rank's program to trace it into [`Self::log`].
    pub fn tracer(&self, flags: &[&str]) -> Vec<OsString> {
        tracer_to(&self.log().path, flags)
    }

    /// Removes what an earlier job left.
    pub fn reset(&self) {
        self.scratch.empty_work();
        let _ = std::fs::remove_file(self.log().path);
    }

    /// Runs `wakeline recover`, and gives its log and its warnings.
    #[track_caller]
    pub fn recover(&self, spools: &[&Path]) -> (Log, String) {
        let log = Log::at(&self.scratch.path("recovered.wake"));
        let job = self.scratch.job(WAKELINE).arg("recover").args(spools);
        let outcome = job.arg("-o").arg(&log.path).untraced();
        assert!(outcome.status.success(), "{outcome:#?}");
        (log, outcome.stderr)
    }

    /// Requires that neither a spool nor a parts folder is left.
    #[track_caller]
    pub fn assert_tidy(&self) {
        assert_eq!(spools_in(&self.spools()), Vec::<PathBuf>::new());
        assert!(!self.scratch.path("job.wake.parts").exists());
    }
}

pub fn tracer_to(log: &Path, flags: &[&str]) -> Vec<OsString> {
    let mut words = vec![WAKELINE.into(), "run".into(), "-o".into(), log.into()];
    words.extend(flags.iter().chain(&["--"]).map(OsString::from));
    words
}

pub fn entries_of(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap();
    let mut entries = Vec::from_iter(entries.map(|entry| entry.unwrap().path()));
    entries.retain(|entry| !entry.ends_with(".gitignore"));
    entries.sort();
    entries
}

pub fn spools_in(folder: &Path) -> Vec<PathBuf> {
    let mut entries = entries_of(folder);
    entries.retain(|entry| entry.to_string_lossy().contains("wakeline-spool-"));
    entries
}

/// A sealer outlives ranks that were killed, so its results may come after the launcher has ended.
#[track_caller]
pub fn eventually(what: &str, holds: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < deadline, "never happened: {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// How many summaries a job printed.
pub fn summaries(stderr: &str) -> usize {
    stderr.matches("wakeline report ").count()
}

/// The rank, offset and bytes of each finished MPI-IO call at a marked line, in order of rank.
pub fn transfers_at(events: &[Event], program: &str, marker: &str) -> Vec<(u32, u64, u64)> {
    let place = Some(line(&format!("mpi/{program}"), marker));
    transfers(events.iter().filter(|event| event.place() == place))
}

pub fn transfers<'a>(events: impl IntoIterator<Item = &'a Event>) -> Vec<(u32, u64, u64)> {
    let events = events.into_iter().filter(|event| event.layer == "mpiio");
    let transfer = |event: &Event| Some((event.rank?, event.offset?, event.bytes?));
    let mut found =
        Vec::from_iter(events.map(|it| transfer(it).unwrap_or_else(|| panic!("{it:?}"))));
    found.sort();
    found
}

/// Requires that the log has the write of `endings.c`, with its line, from exactly these ranks.
#[track_caller]
pub fn assert_writers(log: &Log, ranks: &[u32]) {
    let expected = ranks.iter().map(|rank| (*rank, u64::from(*rank) * 10, 10));
    assert_eq!(
        transfers_at(&log.events_with(&[]), "endings.c", "write"),
        Vec::from_iter(expected)
    );
}
