//! The software events that the kernel reports to any thread, without `perf_event_open`.

use perf_event_open_sys::bindings as perf;
use rustix::time::ClockId;

use super::event::Code;
use crate::collectors::nanoseconds;

/// Reads one event's total for the calling thread.
pub(super) type Reader = fn() -> u64;

pub(super) fn reader(code: Code) -> Option<Reader> {
    let config = u32::try_from(code.config)
        .ok()
        .filter(|_| code.is_software())?;
    Some(match config {
        perf::PERF_COUNT_SW_TASK_CLOCK => || nanoseconds(ClockId::ThreadCPUTime),
        perf::PERF_COUNT_SW_PAGE_FAULTS => || usage(|it| it.ru_minflt + it.ru_majflt),
        perf::PERF_COUNT_SW_PAGE_FAULTS_MIN => || usage(|it| it.ru_minflt),
        perf::PERF_COUNT_SW_PAGE_FAULTS_MAJ => || usage(|it| it.ru_majflt),
        perf::PERF_COUNT_SW_CONTEXT_SWITCHES => || usage(|it| it.ru_nvcsw + it.ru_nivcsw),
        _ => return None,
    })
}

fn usage(pick: fn(&libc::rusage) -> i64) -> u64 {
    // SAFETY: zeros are a valid `rusage`.
    let mut usage = unsafe { std::mem::zeroed() };
    // SAFETY: the pointer is to a whole `rusage`.
    unsafe { libc::getrusage(libc::RUSAGE_THREAD, &mut usage) };
    pick(&usage) as u64
}
