//! A process's place in a job, as its launcher's variables give it before MPI has started.

use wakeline_spool_format::{address_key, digest};

use crate::launchers::{LAUNCHERS, Launcher};

/// Set for programs whose `MPI_Finalize` is to run Wakeline's collectives.
pub const REDUCE_VARIABLE: &str = "WAKELINE_MPI_REDUCE";

/// Holds the [`Placement::launch`] whose variables a command has inherited without being its rank.
pub const OUTER_LAUNCH_VARIABLE: &str = "WAKELINE_OUTER_LAUNCH";

/// Slurm numbers batch scripts and interactive shells as steps from here up.
const SPECIAL_STEPS: u32 = 0xffff_fff0;

/// One rank of a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Placement {
    /// The innermost launcher.
    pub launcher: &'static Launcher,
    /// A digest of the variables that all ranks of this launch have in common.
    pub launch: u64,
    /// The rank, from 0.
    pub rank: u32,
    /// How many ranks the job has, if the launcher says.
    pub size: Option<u32>,
    /// How many of them are on this node, if the launcher says.
    pub on_node: Option<u32>,
}

fn number<N: core::str::FromStr>(text: impl AsRef<[u8]>) -> Option<N> {
    core::str::from_utf8(text.as_ref()).ok()?.parse().ok()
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
        let mut launchers = LAUNCHERS.iter();
        let found = launchers.find_map(|launcher| Self::under(launcher, &variable))?;
        (variable(OUTER_LAUNCH_VARIABLE).and_then(number) != Some(found.launch)).then_some(found)
    }

    fn under<T: AsRef<[u8]>>(
        launcher: &'static Launcher,
        variable: &impl Fn(&str) -> Option<T>,
    ) -> Option<Self> {
        let first = |names: &[&str]| names.iter().find_map(|name| variable(name));
        let rank = number(first(launcher.rank)?)?;
        let size = first(launcher.size).and_then(number);
        let is_task = |step| {
            first(&[step])
                .and_then(number)
                .is_some_and(|step: u32| step < SPECIAL_STEPS)
        };
        if !launcher.marks.iter().all(|name| variable(name).is_some())
            || size.is_some_and(|size| rank >= size)
            || size.unwrap_or(0) < launcher.least_size
            || !launcher.step.is_none_or(is_task)
        {
            return None;
        }
        let on_node = first(launcher.on_node).and_then(|list| {
            number(&list).or_else(|| tasks_on(list.as_ref(), number(variable("SLURM_NODEID")?)?))
        });
        let shared = launcher.launch.iter().chain(launcher.size);
        let launch = shared.fold(digest(launcher.name.as_bytes()), |launch, name| {
            address_key(launch, variable(name).map_or(0, |it| digest(it.as_ref())))
        });
        Some(Self {
            launcher,
            launch,
            rank,
            size,
            on_node,
        })
    }

    /// The fewest ranks that the job can have.
    pub fn least_size(&self) -> u32 {
        self.size.unwrap_or(self.rank.saturating_add(1))
    }
}

#[cfg(test)]
mod tests {
    extern crate std;

    use std::format;

    use super::*;

    const SLURM: &str = "SLURM_PROCID=9 SLURM_STEP_NUM_TASKS=11 SLURM_JOB_ID=7 SLURM_STEP_ID=0 \
        SLURM_NODEID=2 SLURM_STEP_TASKS_PER_NODE=4(x2),3";

    /// A later entry replaces an earlier one.
    fn find(variables: &str) -> Option<Placement> {
        let entries = || variables.rsplit(' ').filter_map(|it| it.split_once('='));
        Placement::find(|name| entries().find(|it| it.0 == name).map(|it| it.1))
    }

    /// Rank 2 of 8 with 4 on its node, in the launch `#`.
    const INNER: [(&str, &str); 6] = [
        (
            "torchrun",
            "RANK=2 WORLD_SIZE=8 LOCAL_WORLD_SIZE=4 TORCHELASTIC_RUN_ID=#",
        ),
        (
            "jsrun",
            "JSM_NAMESPACE_RANK=2 JSM_NAMESPACE_SIZE=8 JSM_NAMESPACE_LOCAL_SIZE=4 LSB_JOBID=# \
             OMPI_COMM_WORLD_RANK=2 OMPI_COMM_WORLD_SIZE=8 PMIX_NAMESPACE=1",
        ),
        (
            "Open MPI",
            "OMPI_COMM_WORLD_RANK=2 OMPI_COMM_WORLD_SIZE=8 OMPI_COMM_WORLD_LOCAL_SIZE=4 \
             PMIX_NAMESPACE=prterun-a-#@1",
        ),
        (
            "Intel MPI",
            "PMI_RANK=2 PMI_SIZE=8 MPI_LOCALNRANKS=4 I_MPI_HYDRA_UUID=#",
        ),
        (
            "a PMI launcher",
            "PMI_RANK=2 PMI_SIZE=8 PMI_LOCAL_SIZE=4 PALS_RANKID=2 PALS_APID=#",
        ),
        (
            "a PMI launcher",
            "PMI_RANK=2 PMI_SIZE=8 PMI_LOCAL_SIZE=4 FLUX_JOB_ID=f1 FLUX_JOB_ID_PATH=/#/f1",
        ),
    ];

    #[test]
    fn the_innermost_launcher_counts_and_names_its_launch() {
        for outer in ["", SLURM] {
            for (name, inner) in INNER {
                let [one, next] = ["1", "2"]
                    .map(|id| find(&format!("{outer} {}", inner.replace('#', id))).unwrap());
                assert_eq!(
                    (one.launcher.name, one.rank, one.size, one.on_node),
                    (name, 2, Some(8), Some(4))
                );
                assert_ne!(one.launch, next.launch, "{inner}");
            }
        }
    }

    #[test]
    fn a_size_or_a_nodes_share_may_be_unknown() {
        for (variables, expected) in [
            (SLURM, (9, Some(11), Some(3))),
            ("PALS_RANKID=5 PALS_LOCAL_SIZE=4", (5, None, Some(4))),
            ("PMI_ID=1 MPI_LOCALNRANKS=2", (1, None, Some(2))),
            (
                "FLUX_TASK_RANK=1 FLUX_JOB_SIZE=3 JSM_NAMESPACE_RANK=0",
                (1, Some(3), None),
            ),
        ] {
            let found = find(variables).unwrap();
            assert_eq!((found.rank, found.size, found.on_node), expected);
        }
    }

    #[test]
    fn scripts_shells_and_nonsense_are_no_ranks() {
        let launch = find(SLURM).unwrap().launch;
        let outside = format!("{SLURM} {OUTER_LAUNCH_VARIABLE}={launch}");
        for variables in [
            "SLURM_PROCID=0 SLURM_NTASKS=64",
            "SLURM_PROCID=0 SLURM_NTASKS=64 SLURM_STEP_ID=4294967290",
            "SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1 SLURM_STEP_ID=3",
            "RANK=0 WORLD_SIZE=4",
            "PMI_RANK=4 PMI_SIZE=4",
            "PMI_RANK=x PMI_SIZE=4",
            &outside,
        ] {
            assert_eq!(find(variables), None, "{variables}");
        }
        assert!(find(&format!("{outside} SLURM_STEP_ID=1")).is_some());
    }
}
