//! A process's place in a job, as its launcher's variables give it before MPI has started.

/// Set for programs whose `MPI_Finalize` is to run Wakeline's collectives.
pub const REDUCE_VARIABLE: &str = "WAKELINE_MPI_REDUCE";

/// The variables for the rank, the job's size and the ranks on this node. Slurm's come last, as an
/// MPI launcher's own daemons may be Slurm tasks.
const LAUNCHERS: [[&str; 3]; 4] = [
    [
        "OMPI_COMM_WORLD_RANK",
        "OMPI_COMM_WORLD_SIZE",
        "OMPI_COMM_WORLD_LOCAL_SIZE",
    ],
    ["PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS"],
    ["FLUX_TASK_RANK", "FLUX_JOB_SIZE", ""],
    ["SLURM_PROCID", "SLURM_STEP_NUM_TASKS", ""],
];

/// Slurm numbers batch scripts and interactive shells as steps from here up.
const SPECIAL_STEPS: u32 = 0xffff_fff0;

/// One rank of a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Placement {
    /// The rank, from 0.
    pub rank: u32,
    /// How many ranks the job has.
    pub size: u32,
    /// How many of them are on this node, if the launcher says.
    pub on_node: Option<u32>,
}

fn number(text: &[u8]) -> Option<u32> {
    core::str::from_utf8(text).ok()?.parse().ok()
}

/// The entry for `node` in a list such as `4(x2),3`.
fn tasks_on(list: &[u8], mut node: u32) -> Option<u32> {
    for entry in list.split(|byte| *byte == b',') {
        let mut fields = entry
            .split(|byte| !byte.is_ascii_digit())
            .filter_map(number);
        let (tasks, nodes) = (fields.next()?, fields.next().unwrap_or(1));
        match node.checked_sub(nodes) {
            Some(later) => node = later,
            None => return Some(tasks),
        }
    }
    None
}

impl Placement {
    /// Reads the environment through `variable`.
    pub fn find<T: AsRef<[u8]>>(variable: impl Fn(&str) -> Option<T>) -> Option<Self> {
        let get = |name: &str| number(variable(name)?.as_ref());
        let step = get("SLURM_STEP_ID").filter(|step| *step < SPECIAL_STEPS);
        LAUNCHERS
            .into_iter()
            .find_map(|[rank_name, size, on_node]| {
                let is_slurm = rank_name == "SLURM_PROCID";
                let rank = get(rank_name)?;
                let size = get(size).or_else(|| get("SLURM_NTASKS").filter(|_| is_slurm))?;
                // A batch script or a lone task, such as a shell, may go on to launch the real job.
                if rank >= size || is_slurm && (step.is_none() || size == 1) {
                    return None;
                }
                let slurm = || {
                    tasks_on(
                        variable("SLURM_STEP_TASKS_PER_NODE")?.as_ref(),
                        get("SLURM_NODEID")?,
                    )
                };
                let on_node = get(on_node).or_else(slurm);
                Some(Self {
                    rank,
                    size,
                    on_node,
                })
            })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn find(variables: &str) -> Option<(u32, u32, Option<u32>)> {
        let mut pairs = [("", ""); 8];
        for (pair, entry) in pairs.iter_mut().zip(variables.split(' ')) {
            *pair = entry.split_once('=').unwrap();
        }
        let variable = |name: &str| pairs.iter().find(|pair| pair.0 == name).map(|pair| pair.1);
        Placement::find(variable).map(|it| (it.rank, it.size, it.on_node))
    }

    #[test]
    fn launchers_are_recognised() {
        assert_eq!(
            find("PMI_RANK=2 PMI_SIZE=8 MPI_LOCALNRANKS=4"),
            Some((2, 8, Some(4)))
        );
        assert_eq!(
            find(
                "SLURM_PROCID=9 SLURM_STEP_NUM_TASKS=11 SLURM_STEP_ID=0 SLURM_NODEID=2 SLURM_STEP_TASKS_PER_NODE=4(x2),3"
            ),
            Some((9, 11, Some(3)))
        );
        assert_eq!(
            find(
                "SLURM_PROCID=1 SLURM_NTASKS=2 SLURM_STEP_ID=0 OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_SIZE=6"
            ),
            Some((5, 6, None))
        );
    }

    #[test]
    fn scripts_shells_and_nonsense_are_no_ranks() {
        for variables in [
            "SLURM_PROCID=0 SLURM_NTASKS=64",
            "SLURM_PROCID=0 SLURM_NTASKS=64 SLURM_STEP_ID=4294967290",
            "SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1 SLURM_STEP_ID=3",
            "PMI_RANK=4 PMI_SIZE=4",
            "PMI_RANK=x PMI_SIZE=4",
        ] {
            assert_eq!(find(variables), None, "{variables}");
        }
    }
}
