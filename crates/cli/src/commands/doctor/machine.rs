//! The clock, the performance counters, and the tools that capture memory traces.

use std::fs;
use std::io::{self, ErrorKind};

use wakeline_arch::CYCLES_SOURCE;
use wakeline_launch::{CounterSource, try_counter};
use wakeline_report::{Check, Health};
use wakeline_sim_driver::{CaptureError, Tracer};

use super::{passed, problem};

const CLOCKS: &str = "/sys/devices/system/clocksource/clocksource0";

fn setting(path: &str) -> Option<String> {
    Some(fs::read_to_string(path).ok()?.trim().to_owned())
}

pub(super) fn clock() -> Check {
    let [current, available] =
        ["current", "available"].map(|name| setting(&format!("{CLOCKS}/{name}_clocksource")));
    judge_clock(
        current.as_deref().unwrap_or("unknown"),
        &available.unwrap_or_default(),
    )
}

fn judge_clock(current: &str, available: &str) -> Check {
    let (health, cost) = match current {
        CYCLES_SOURCE => {
            return passed(
                "clock",
                "The kernel uses the cycle counter, so Wakeline reads it directly.",
            );
        }
        "hpet" | "acpi_pm" | "jiffies" | "refined-jiffies" | "xen" => (
            Health::Warning,
            "Each reading may be a system call, and a recorded call takes two.",
        ),
        _ => (
            Health::Note,
            "Wakeline asks clock_gettime for the time, which costs a little more than the cycle counter.",
        ),
    };
    let remedy = if available.split(' ').any(|name| name == CYCLES_SOURCE) {
        format!("As root: echo {CYCLES_SOURCE} > {CLOCKS}/current_clocksource")
    } else {
        format!(
            "The kernel does not trust the cycle counter here; `dmesg | grep -i {CYCLES_SOURCE}` says why."
        )
    };
    problem(
        "clock",
        health,
        format!("The clock source is {current}. {cost}"),
        &remedy,
    )
}

pub(super) fn counters() -> Check {
    let level = setting("/proc/sys/kernel/perf_event_paranoid").and_then(|text| text.parse().ok());
    judge_counters(
        try_counter(CounterSource::Hardware),
        try_counter(CounterSource::Software),
        level,
    )
}

fn judge_counters(
    hardware: io::Result<()>,
    software: io::Result<()>,
    paranoia: Option<i32>,
) -> Check {
    let (found, remedy) = match (hardware, software, paranoia) {
        (Ok(()), ..) => return passed("counters", "Hardware counters can be read."),
        (Err(_), Ok(()), _) => (
            "The kernel offers software events, but no hardware counters.".to_owned(),
            "On a virtual machine, have its host expose the PMU.",
        ),
        (_, Err(error), Some(level @ 3..)) if error.kind() == ErrorKind::PermissionDenied => (
            format!("Counters are forbidden, because kernel.perf_event_paranoid is {level}."),
            "As root: sysctl kernel.perf_event_paranoid=2",
        ),
        (_, Err(error), _) => (
            format!("No counter can be opened: {error}."),
            "In a container, allow perf_event_open in its seccomp profile, or add CAP_PERFMON.",
        ),
    };
    problem(
        "counters",
        Health::Note,
        format!("{found} Only the counters collector is affected."),
        remedy,
    )
}

pub(super) fn capture() -> Check {
    match Tracer::find(None) {
        Ok(tool) => passed(
            "capture",
            format!(
                "`sim -- CMD` can capture a trace with {}.",
                tool.program().display()
            ),
        ),
        Err(CaptureError::NeedsDynamoRio) => problem(
            "capture",
            Health::Note,
            "DynamoRIO was not found, and on this processor `sim -- CMD` needs it.",
            "Install DynamoRIO.",
        ),
        Err(_) => problem(
            "capture",
            Health::Note,
            "Neither DynamoRIO nor Valgrind was found, and `sim -- CMD` needs one.",
            "Install valgrind.",
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_clock_is_a_warning_with_the_switch_where_there_is_one() {
        assert_eq!(judge_clock(CYCLES_SOURCE, "").health, Health::Fine);
        assert_eq!(judge_clock("kvm-clock", "kvm-clock").health, Health::Note);
        for (available, remedy) in [("{} hpet", "echo"), ("hpet {}-early", "dmesg")] {
            let check = judge_clock("hpet", &available.replace("{}", CYCLES_SOURCE));
            assert_eq!(check.health, Health::Warning);
            assert!(check.remedy.unwrap().contains(remedy));
        }
    }

    #[test]
    fn each_cause_of_missing_counters_has_its_own_remedy() {
        let fails = |kind: ErrorKind| Err(kind.into());
        let denied = || fails(ErrorKind::PermissionDenied);
        assert_eq!(judge_counters(Ok(()), Ok(()), Some(2)).remedy, None);
        for (check, remedy) in [
            (
                judge_counters(fails(ErrorKind::NotFound), Ok(()), Some(4)),
                "PMU",
            ),
            (judge_counters(denied(), denied(), Some(3)), "sysctl"),
            (judge_counters(denied(), denied(), Some(2)), "seccomp"),
        ] {
            assert!(check.remedy.as_ref().unwrap().contains(remedy), "{check:?}");
        }
    }
}
