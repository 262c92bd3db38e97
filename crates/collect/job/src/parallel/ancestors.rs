//! What the processes above this one say of its launch.

use wakeline_mpi_abi::Placement;

/// How many wrapper scripts and shells may stand between a launcher and this process.
const MAX_ANCESTORS: usize = 16;

/// How Slurm names the copy of a batch script that it runs, and that script's parent. The first is
/// gone after an `exec`, and `hidepid` hides the second.
const BATCH_SCRIPT_ENDINGS: [&[u8]; 2] = [b"/slurm_script", b".batch]"];

/// The parent first.
fn ancestors() -> impl Iterator<Item = u32> {
    let parent = |pid: &u32| {
        let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
        status
            .lines()
            .find_map(|line| line.strip_prefix("PPid:")?.trim().parse().ok())
    };
    std::iter::successors(Some(std::os::unix::process::parent_id()), parent).take(MAX_ANCESTORS)
}

/// A process's `cmdline` or `environ`, which is empty if it cannot be read.
fn words(pid: u32, file: &str) -> Vec<Vec<u8>> {
    let text = std::fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default();
    text.split(|byte| *byte == 0).map(Vec::from).collect()
}

/// The values that name the launch on the command line of the launcher's proxy.
pub(super) fn proxy_values(placement: &Placement) -> Option<Vec<Vec<u8>>> {
    let (name, options) = placement.launcher.proxy?;
    let mut commands = ancestors().map(|pid| words(pid, "cmdline"));
    let proxy = commands.find(|words| words[0].ends_with(name.as_bytes()))?;
    let is_named = |pair: &&[Vec<u8>]| options.iter().any(|it| it.as_bytes() == pair[0]);
    let values = Vec::from_iter(proxy.windows(2).filter(is_named).map(|it| it[1].clone()));
    (!values.is_empty()).then_some(values)
}

/// Whether this process has a rank's variables only because a shell or a batch script inherited
/// them. The job's other ranks do not run what is typed at `srun --pty bash`, or submitted there.
pub(super) fn only_inherits(placement: &Placement) -> bool {
    let has_same_place = |pid: u32| {
        let entries = words(pid, "environ");
        let variable = |name: &str| {
            let mut entries = entries.iter();
            entries.find_map(|entry| entry.strip_prefix(name.as_bytes())?.strip_prefix(b"="))
        };
        Placement::find(variable).as_ref() == Some(placement)
    };
    // SAFETY: neither call takes a pointer. Each gives 0 for a leader in another pid namespace.
    let (session, group) = unsafe { (libc::getsid(0), libc::getpgrp()) };
    // A shell on a terminal leads its session, and gives each command a group of its own.
    if group != session
        && std::fs::File::open("/dev/tty").is_ok()
        && has_same_place(session.cast_unsigned())
    {
        return true;
    }
    for pid in ancestors() {
        let is_script = |word: &Vec<u8>| BATCH_SCRIPT_ENDINGS.iter().any(|it| word.ends_with(it));
        let is_launcher = !has_same_place(pid);
        let words = words(pid, "cmdline");
        // A script that sets a rank's variables itself is their launcher.
        let is_slurms = words[0].starts_with(b"slurmstepd");
        if (!is_launcher || is_slurms) && words.iter().any(is_script) {
            return true;
        }
        if is_launcher {
            break;
        }
    }
    false
}
