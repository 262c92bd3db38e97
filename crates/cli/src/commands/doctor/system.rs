//! The kernel, the C library, and the container or batch job that this process is in.

use std::fs;
use std::path::Path;

use wakeline_report::{Check, Health};

use super::{passed, problem};

/// The first with `MADV_WIPEONFORK`, by which the recorder notices every fork.
const LEAST_KERNEL: [u32; 2] = [4, 14];

pub(super) fn checks() -> Vec<Check> {
    let read = |path| fs::read_to_string(path).unwrap_or_default();
    let glibc = format!(
        "This is glibc {}. Traced programs, also in containers, need 2.17 or later.",
        wakeline_launch::glibc_version()
    );
    let marks = ["/.dockerenv", "/run/.containerenv", "/.singularity.d"];
    let is_marked = marks.iter().any(|mark| Path::new(mark).exists());
    let batch = wakeline_job::under_batch_system().then(|| {
        passed(
            "batch",
            "This is a batch job. Its temporary folders may not outlast it, so the partial log goes beside the log.",
        )
    });
    let container = container(&read("/proc/self/mounts"), is_marked, std::process::id());
    let always = [kernel(&read("/proc/version")), passed("glibc", glibc)];
    always.into_iter().chain(container).chain(batch).collect()
}

fn kernel(version: &str) -> Check {
    let Some(release) = version.split(' ').nth(2) else {
        let found = "/proc is not mounted, and recording needs it.";
        return problem(
            "kernel",
            Health::Problem,
            found,
            "As root: mount -t proc proc /proc",
        );
    };
    // gVisor names an old kernel, with a date that never changes.
    if version.contains("Sun Jan 10 15:06:54 PST 2016") || release.contains("gvisor") {
        return problem(
            "kernel",
            Health::Note,
            "This is gVisor. Recording works, but times are those of its system calls, which are slower than Linux's.",
            "Nothing, unless the program will run outside gVisor: then trace it there.",
        );
    }
    let numbers = release.split(|it: char| !it.is_ascii_digit()).take(2);
    let numbers: Vec<u32> = numbers.map_while(|it| it.parse().ok()).collect();
    if numbers[..] >= LEAST_KERNEL[..] {
        return passed("kernel", format!("This is Linux {release}."));
    }
    let [major, minor] = LEAST_KERNEL;
    problem(
        "kernel",
        Health::Warning,
        format!(
            "Linux {release} is older than {major}.{minor}, so a child made by a bare system call may spoil its parent's records."
        ),
        "Trace on a newer kernel.",
    )
}

fn container(mounts: &str, is_marked: bool, pid: u32) -> Option<Check> {
    let mut mounts = mounts.lines().map(|line| Vec::from_iter(line.split(' ')));
    let root = mounts.rfind(|fields| fields.get(1) == Some(&"/"))?;
    let is_overlay = root.get(2)?.contains("overlay");
    let is_read_only = root.get(3)?.split(',').any(|option| option == "ro");
    let facts = [
        (
            is_overlay,
            " Its root is an overlay, which is lost with the container, so put the log on a volume.",
        ),
        (is_read_only, " Its root is read-only."),
        (
            pid == 1,
            " As its first process, `run` reaps orphans and forwards signals.",
        ),
    ];
    let facts: String = facts.iter().filter(|it| it.0).map(|it| it.1).collect();
    (is_marked || is_overlay || pid == 1)
        .then(|| passed("container", format!("This is a container.{facts}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kernels_are_compared_by_number_and_gvisor_is_no_old_one() {
        for (version, health) in [
            (
                "Linux version 3.10.0-1160.el7.x86_64 (mockbuild)",
                Health::Warning,
            ),
            ("Linux version 4.9.0 #1", Health::Warning),
            ("Linux version 4.14.0 #1", Health::Fine),
            ("Linux version 10.0-rc1 #1", Health::Fine),
            (
                "Linux version 4.4.0 #1 SMP Sun Jan 10 15:06:54 PST 2016",
                Health::Note,
            ),
            ("", Health::Problem),
        ] {
            assert_eq!(kernel(version).health, health, "{version}");
        }
    }

    #[test]
    fn a_container_is_known_by_the_last_mount_on_its_root() {
        let host = "/dev/vda / ext4 rw,errors=remount-ro 0 0\noverlay /var/lib/a overlay rw 0 0\n";
        assert!(container(host, false, 9).is_none());
        let found = container(
            &format!("{host}overlay / overlay ro,relatime 0 0"),
            false,
            9,
        )
        .unwrap()
        .found;
        assert!(
            found.contains("volume") && found.contains("read-only") && !found.contains("reaps")
        );
    }
}
