//! Which job this process is a rank of.

use std::ffi::OsString;
use std::hash::{Hash, Hasher};
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use wakeline_mpi_abi::{OUTER_LAUNCH_VARIABLE, Placement};

use super::ancestors;
use crate::parts::{Parts, host_name};

/// Names the job where the launcher gives nothing that does.
const JOB_VARIABLE: &str = "WAKELINE_JOB";

/// This process's place in a parallel job.
#[derive(Clone, Debug)]
pub struct Job {
    /// What the launcher says.
    pub placement: Placement,
    /// The same on every node. It is safe in a file name.
    name: String,
    /// Whether a later launch may have that name too.
    name_repeats: bool,
    /// Whether a log that is there already may be that of an earlier attempt at this job.
    pub may_be_restart: bool,
}

/// A digest that every node of a job computes alike, since they run the same build.
pub(super) fn digest(value: &impl Hash) -> u64 {
    let mut hasher = rustc_hash::FxHasher::default();
    value.hash(&mut hasher);
    hasher.finish()
}

fn variable(name: &str) -> Option<Vec<u8>> {
    std::env::var_os(name).map(OsStringExt::into_vec)
}

/// Whether a batch system runs this process, and so may kill it and empty `TMPDIR`.
pub fn under_batch_system() -> bool {
    wakeline_mpi_abi::is_batch_job(variable)
}

/// For a `run` that is no rank: the variable that keeps its command from passing for one.
pub fn outer_launch() -> Option<(OsString, OsString)> {
    let launch = Placement::find(variable)?.launch;
    Some((OUTER_LAUNCH_VARIABLE.into(), launch.to_string().into()))
}

impl Job {
    /// The job that this process is a rank of, if any.
    pub fn of_this_process() -> Option<Self> {
        let placement = Placement::find(variable).filter(|it| !ancestors::only_inherits(it))?;
        let launcher = placement.launcher;
        let given = variable(JOB_VARIABLE).map(|name| vec![name]);
        let (name, name_repeats) = match given.or_else(|| ancestors::proxy_values(&placement)) {
            Some(values) => (digest(&(values, placement.size)), false),
            None if !launcher.launch_repeats
                && launcher.launch.iter().any(|name| variable(name).is_some()) =>
            {
                (digest(&placement.launch), false)
            }
            None => {
                // Jobs of one node each, as in an array, may all meet at `localhost`.
                let is_local = placement.size.is_some() && placement.on_node == placement.size;
                (digest(&(placement.launch, is_local.then(host_name))), true)
            }
        };
        let mut restarts = launcher.restarts.iter().filter_map(|name| variable(name));
        Some(Self {
            placement,
            name: format!("{name:016x}"),
            name_repeats,
            may_be_restart: restarts.any(|count| count != b"0"),
        })
    }

    /// Enters the launch that writes `log`, and gives an id that no other launch there has.
    pub fn enter(&self, log: &Path) -> String {
        match self.name_repeats {
            true => Parts::enter(log, &self.name, self.placement.rank),
            false => self.name.clone(),
        }
    }
}
