//! What is known of each launcher and batch system.

/// A launcher, as its ranks' environment shows it. In each list of variables, the first that is set
/// counts, except in `launch`.
#[derive(Debug, PartialEq, Eq)]
pub struct Launcher {
    /// What its users call it.
    pub name: &'static str,
    /// The commands that start ranks on other nodes.
    pub programs: &'static [&'static str],
    /// What such a command may print for `--version`, where others have the same name.
    pub version_words: &'static [&'static str],
    /// Must all be set, where others use the same variable for the rank.
    pub marks: &'static [&'static str],
    /// The rank.
    pub rank: &'static [&'static str],
    /// The job's size.
    pub size: &'static [&'static str],
    /// The ranks on this node: a number, or a list by Slurm's node numbers.
    pub on_node: &'static [&'static str],
    /// The same for all ranks of one launch.
    pub launch: &'static [&'static str],
    /// Whether the next launch may have the same values of those.
    pub launch_repeats: bool,
    /// A number above 0 if the launch may be a second attempt that nobody typed.
    pub restarts: &'static [&'static str],
    /// The end of its proxy's name, and the proxy's options whose values name the launch.
    pub proxy: Option<(&'static str, &'static [&'static str])>,
    /// Numbers the steps of an allocation, where shells and scripts get a rank's variables too.
    pub step: Option<&'static str>,
    /// 2 where a lone task, such as a shell, may go on to launch the real job.
    pub least_size: u32,
}

const PLAIN: Launcher = Launcher {
    name: "",
    programs: &[],
    version_words: &[],
    marks: &[],
    rank: &[],
    size: &[],
    on_node: &[],
    launch: &[],
    launch_repeats: false,
    restarts: &["SLURM_RESTART_COUNT"],
    proxy: None,
    step: None,
    least_size: 0,
};

/// A rank inherits the variables of the launchers around its own, so each comes before those that
/// it is usually started by.
pub const LAUNCHERS: &[Launcher] = &[
    Launcher {
        name: "torchrun",
        marks: &["TORCHELASTIC_RUN_ID"],
        rank: &["RANK"],
        size: &["WORLD_SIZE"],
        on_node: &["LOCAL_WORLD_SIZE"],
        // The id is "none" unless one is asked for, and a restart keeps it. The count of restarts
        // is of no use, because each node has its own.
        launch: &["TORCHELASTIC_RUN_ID", "MASTER_ADDR", "MASTER_PORT"],
        launch_repeats: true,
        restarts: &["TORCHELASTIC_MAX_RESTARTS", "SLURM_RESTART_COUNT"],
        ..PLAIN
    },
    // Any of the others may have started its instance.
    Launcher {
        name: "Flux",
        programs: &["flux run"],
        rank: &["FLUX_TASK_RANK"],
        size: &["FLUX_JOB_SIZE"],
        // Each nested instance numbers its own jobs.
        launch: &["FLUX_JOB_ID", "FLUX_JOB_ID_PATH"],
        least_size: 2,
        ..PLAIN
    },
    // It also sets Open MPI's variables, but its namespace only counts the steps of one job.
    Launcher {
        name: "jsrun",
        programs: &["jsrun"],
        rank: &["JSM_NAMESPACE_RANK"],
        size: &["JSM_NAMESPACE_SIZE"],
        on_node: &["JSM_NAMESPACE_LOCAL_SIZE"],
        launch: &["LSB_JOBID", "PMIX_NAMESPACE"],
        ..PLAIN
    },
    Launcher {
        name: "Open MPI",
        programs: &["mpiexec", "mpirun", "orterun", "prterun"],
        version_words: &["Open MPI", "OpenRTE", "PRRTE"],
        rank: &["OMPI_COMM_WORLD_RANK"],
        size: &["OMPI_COMM_WORLD_SIZE"],
        on_node: &["OMPI_COMM_WORLD_LOCAL_SIZE"],
        launch: &["PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports"],
        ..PLAIN
    },
    Launcher {
        name: "Intel MPI",
        programs: &["mpiexec", "mpirun"],
        version_words: &["Intel(R) MPI"],
        marks: &["I_MPI_HYDRA_UUID"],
        rank: &["PMI_RANK"],
        size: &["PMI_SIZE"],
        on_node: &["MPI_LOCALNRANKS"],
        launch: &["I_MPI_HYDRA_UUID", "HYDRA_BSTRAP_PGID"],
        ..PLAIN
    },
    Launcher {
        name: "MPICH or a relative",
        programs: &["mpiexec", "mpirun"],
        version_words: &["HYDRA"],
        marks: &["MPI_LOCALNRANKS"],
        rank: &["PMI_ID", "PMI_RANK"],
        size: &["PMI_SIZE"],
        on_node: &["MPI_LOCALNRANKS"],
        // The proxies on all nodes report to one address.
        proxy: Some(("pmi_proxy", &["--control-port", "--pgid"])),
        ..PLAIN
    },
    // Flux and the two below set these too, with some of their plugins, and so may a wrapper script.
    Launcher {
        name: "a PMI launcher",
        rank: &["PMI_RANK"],
        size: &["PMI_SIZE"],
        on_node: &[
            "PMI_LOCAL_SIZE",
            "PALS_LOCAL_SIZE",
            "SLURM_STEP_TASKS_PER_NODE",
        ],
        launch: &[
            "PMI_JOBID",
            "PMI_KVSNAME",
            "PMIX_NAMESPACE",
            "PALS_APID",
            "FLUX_JOB_ID",
            "FLUX_JOB_ID_PATH",
            "SLURM_JOB_ID",
            "SLURM_STEP_ID",
            "SLURM_RESTART_COUNT",
        ],
        ..PLAIN
    },
    Launcher {
        name: "Slurm",
        programs: &["srun"],
        rank: &["SLURM_PROCID"],
        size: &["SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"],
        on_node: &["SLURM_STEP_TASKS_PER_NODE"],
        // Each task of an array has a job id of its own.
        launch: &["SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_RESTART_COUNT"],
        step: Some("SLURM_STEP_ID"),
        least_size: 2,
        ..PLAIN
    },
    // With PMIx it does not give the job's size.
    Launcher {
        name: "PALS",
        programs: &["mpiexec", "mpirun", "aprun"],
        version_words: &["PALS", "mpiexec version"],
        rank: &["PALS_RANKID"],
        on_node: &["PALS_LOCAL_SIZE"],
        launch: &["PALS_APID"],
        ..PLAIN
    },
];

/// How a batch system tells a job of its nodes.
#[derive(Clone, Copy, Debug)]
pub enum Nodes {
    /// The variable is their number.
    Count(&'static str),
    /// The variable names a file with a host on each line, perhaps repeated.
    File(&'static str),
    /// The variable only shows that there is a job.
    Unsaid(&'static str),
}

/// The variables that show a job of Slurm, PBS, LSF, Grid Engine or Flux. These kill all of a job's
/// processes at its end, and many sites then empty its temporary folders.
pub const ALLOCATIONS: [Nodes; 8] = [
    Nodes::Count("SLURM_JOB_NUM_NODES"),
    Nodes::Count("SLURM_NNODES"),
    Nodes::Count("PBS_NUM_NODES"),
    Nodes::File("PBS_NODEFILE"),
    Nodes::File("LSB_DJOB_HOSTFILE"),
    Nodes::Count("NHOSTS"),
    Nodes::Count("FLUX_JOB_NNODES"),
    Nodes::Unsaid("FLUX_URI"),
];

/// Whether the environment, read through `variable`, is that of a batch system's job.
pub fn is_batch_job<T>(variable: impl Fn(&str) -> Option<T>) -> bool {
    let is_set =
        |(Nodes::Count(name) | Nodes::File(name) | Nodes::Unsaid(name))| variable(name).is_some();
    ALLOCATIONS.into_iter().any(is_set)
}
