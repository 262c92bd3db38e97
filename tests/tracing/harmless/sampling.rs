//! Programs that a sampling signal could upset.

use wakeline_model::Doing;

use super::unchanged;
use crate::support::{Job, Scratch, Trace};

const NAME: &str = "harmless/sampled.c";

fn has_samples(trace: &Trace) -> bool {
    let is_sample = |doing| matches!(doing, Doing::Running | Doing::RunningInCall);
    // A process's last record stands for a few milliseconds without any signal.
    trace.milliseconds(|slice| is_sample(slice.doing)) > 100
}

fn says_it_lacks_samples(trace: &Trace) -> bool {
    (trace.slices().iter()).any(|slice| slice.doing == Doing::Unsampled)
}

fn case<'a>(scratch: &'a Scratch, name: &str) -> Job<'a> {
    scratch.job(scratch.compile(NAME, &[])).arg(name)
}

/// Each test runs the program's function of the same name.
macro_rules! cases {
    ($check:expr; $($name:ident)+) => {$(
        #[test]
        fn $name() {
            let scratch = Scratch::new();
            let trace = unchanged(&case(&scratch, stringify!($name)));
            assert!($check(&trace), "{:#?}", trace.slices());
        }
    )+};
}

cases! {
    |trace| has_samples(trace) && !says_it_lacks_samples(trace);
    calls tiny_stack own_signal_stacks full_signal_stack handler_without_its_stack all_blocked
    changing_ids cancelling many_threads children unloading wild_code
}

cases! {
    says_it_lacks_samples;
    full_signal_stack_and_no_mask stale_signal_stacks own_timers
}

#[test]
fn tight_limits_leave_the_program_all_that_there_is() {
    let scratch = Scratch::new();
    let program = scratch.compile(NAME, &[]);
    for limit in ["--sigpending=500", "--data=12000000"] {
        let trace = unchanged(
            &scratch
                .job("prlimit")
                .arg(limit)
                .arg(&program)
                .arg("tiny_stack"),
        );
        assert!(
            says_it_lacks_samples(&trace) && !has_samples(&trace),
            "{limit}"
        );
    }
}
