//! Why an event cannot be opened, and what to do about it.

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;

const PARANOID: &str = "/proc/sys/kernel/perf_event_paranoid";

pub(super) const UNKNOWN: &str = "No event has this name. Check WAKELINE_COUNTERS against the \
    manual, or give a raw code such as r01c2.";

pub(super) const CLOSED: &str = "The program closed the counters' descriptors, so the readings \
    that were open then were dropped. The counters were opened again.";

/// A filter may kill the process for `perf_event_open`, and cannot be asked whether it would.
pub(super) fn by_seccomp() -> Option<&'static str> {
    let is_allowed =
        || std::env::var_os("WAKELINE_COUNTERS_UNDER_SECCOMP").is_some_and(|it| it == "1");
    // SAFETY: the request takes no pointer.
    let is_filtered = unsafe { libc::prctl(libc::PR_GET_SECCOMP) } > 0;
    (is_filtered && !is_allowed()).then_some(
        "The thread has a seccomp filter, which might kill it for calling perf_event_open. If the \
         filter allows that call, or only fails it, set WAKELINE_COUNTERS_UNDER_SECCOMP=1.",
    )
}

pub(super) fn explain(error: Errno, needs_kernel: bool) -> String {
    match error {
        Errno::NOENT | Errno::NODEV | Errno::OPNOTSUPP | Errno::INVAL => {
            "This machine has no such hardware counter. Most virtual machines have none at all: \
             use bare metal, or turn on the hypervisor's virtual PMU."
                .to_owned()
        }
        Errno::ACCESS | Errno::PERM => {
            let needed = if needs_kernel { 1 } else { 2 };
            match paranoia() {
                Some(level) if level > needed => format!(
                    "Forbidden, as kernel.perf_event_paranoid is {level}. Ask for \
                     `sysctl kernel.perf_event_paranoid={needed}`, or for CAP_PERFMON."
                ),
                _ => "Forbidden by the container or a security module. Allow perf_event_open, or \
                      grant CAP_PERFMON."
                    .to_owned(),
            }
        }
        Errno::NOSYS => {
            "This kernel or sandbox has no perf_event_open. Use one that has.".to_owned()
        }
        Errno::MFILE | Errno::NFILE => {
            "No descriptor was free: counters take at most a quarter of the limit. Raise \
             `ulimit -n`."
                .to_owned()
        }
        _ => format!("perf_event_open failed: {error}. `perf stat -e EVENT true` may say more."),
    }
}

/// Read with direct system calls, so that it is not traced as the program's I/O.
fn paranoia() -> Option<i32> {
    let file = rustix::fs::open(PARANOID, OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty()).ok()?;
    let mut text = [0; 16];
    let length = rustix::io::read(&file, &mut text).ok()?;
    str::from_utf8(&text[..length]).ok()?.trim().parse().ok()
}
