//! Which job this process is a rank of.

use std::hash::{Hash, Hasher};
use std::os::unix::ffi::OsStringExt;

use wakeline_mpi::Placement;

/// Names the job where the launcher gives nothing that does.
const JOB_VARIABLE: &str = "WAKELINE_JOB";

/// Variables that are the same for all ranks of one launch, and differ for the next.
const LAUNCH_VARIABLES: [&str; 9] = [
    "OMPI_MCA_orte_precondition_transports",
    "PMIX_NAMESPACE",
    "PMI_JOBID",
    "PMI_KVSNAME",
    "PALS_APID",
    "FLUX_JOB_ID",
    "SLURM_JOB_ID",
    "SLURM_STEP_ID",
    "SLURM_RESTART_COUNT",
];

/// How many wrapper scripts may stand between Hydra's proxy and this process.
const MAX_ANCESTORS: usize = 16;

/// This process's place in a parallel job.
#[derive(Clone, Debug)]
pub struct Job {
    /// The same on every node, and different for a rerun. It is safe in a file name.
    pub id: String,
    /// This rank.
    pub rank: u32,
    /// How many ranks the job has.
    pub size: u32,
    /// How many are on this node, if the launcher says.
    pub on_node: Option<u32>,
}

/// A digest that every node of a job computes alike, since they run the same build.
pub(super) fn digest(value: &impl Hash) -> u64 {
    let mut hasher = rustc_hash::FxHasher::default();
    value.hash(&mut hasher);
    hasher.finish()
}

/// This machine's name.
pub fn host_name() -> String {
    rustix::system::uname()
        .nodename()
        .to_string_lossy()
        .into_owned()
}

fn variable(name: &str) -> Option<Vec<u8>> {
    std::env::var_os(name).map(OsStringExt::into_vec)
}

/// MPICH's launcher gives no job id, but its proxies on all nodes report to one address.
fn hydra_address() -> Option<Vec<u8>> {
    let parent = |pid: &u32| {
        let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
        status
            .lines()
            .find_map(|line| line.strip_prefix("PPid:")?.trim().parse().ok())
    };
    let ancestors = std::iter::successors(Some(std::os::unix::process::parent_id()), parent);
    ancestors.take(MAX_ANCESTORS).find_map(|pid| {
        let command = std::fs::read(format!("/proc/{pid}/cmdline")).ok()?;
        let words: Vec<_> = command.split(|byte| *byte == 0).collect();
        let after = |flags: &[&[u8]]| {
            words
                .windows(2)
                .find(|pair| flags.contains(&pair[0]))
                .map(|pair| pair[1])
        };
        let address = after(&[b"--control-port"]).filter(|_| words[0].ends_with(b"pmi_proxy"))?;
        Some([address, after(&[b"--pgid"]).unwrap_or_default()].concat())
    })
}

impl Job {
    /// The job that the environment describes, if it describes one.
    pub fn of_this_process() -> Option<Self> {
        let Placement {
            rank,
            size,
            on_node,
        } = Placement::find(variable)?;
        // Slurm's variables differ between nodes when another launcher starts its daemons with it.
        let from_slurm = ["OMPI_COMM_WORLD_RANK", "MPI_LOCALNRANKS"].map(variable) == [None, None];
        let names = LAUNCH_VARIABLES
            .iter()
            .filter(|name| from_slurm || !name.starts_with("SLURM"));
        let launch: Vec<_> = match variable(JOB_VARIABLE) {
            Some(chosen) => vec![Some(chosen)],
            None => match variable("PMI_RANK").and_then(|_| hydra_address()) {
                Some(address) => vec![Some(address)],
                None => names.map(|name| variable(name)).collect(),
            },
        };
        let id = format!("{:016x}", digest(&(launch, size)));
        Some(Self {
            id,
            rank,
            size,
            on_node,
        })
    }
}
