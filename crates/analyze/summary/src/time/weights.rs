//! How much of a thread's calls the run waited for.

use wakeline_model::StackId;

/// Weights are rounded to this, so that neighbours can be stored as one.
const STEPS: f64 = 4096.0;

#[derive(Clone, Copy, Debug)]
struct Step {
    start_ns: u64,
    weight: f32,
    waiting_at: Option<StackId>,
}

/// One thread's weight over time. With no step, the run waited for all that it did.
#[derive(Clone, Debug, Default)]
pub struct Weights(Vec<Step>);

/// The part of a call that made the run longer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Waited {
    /// Its nanoseconds of the run's own time. Over all threads and ranks, these add up to no more
    /// than the run. Waiting for a core is left out.
    pub ns: f64,
    /// The user's line, on another thread, that was waiting when it began.
    pub waiting_at: Option<StackId>,
}

impl Weights {
    pub(super) const WHOLE: &Self = &Self(Vec::new());

    /// Steps come in order of time.
    pub(super) fn push(&mut self, start_ns: u64, weight: f64, waiting_at: Option<StackId>) {
        let is_same = |last: &Step| {
            last.waiting_at == waiting_at
                && (f64::from(last.weight) - weight).abs() * STEPS <= weight
        };
        if !self.0.last().is_some_and(is_same) {
            let weight = weight as f32;
            self.0.push(Step {
                start_ns,
                weight,
                waiting_at,
            });
        }
    }

    /// When the weight or the waiting line next changes.
    pub fn next_change_ns(&self, after_ns: u64) -> u64 {
        let next = self.0.partition_point(|step| step.start_ns <= after_ns);
        self.0.get(next).map_or(u64::MAX, |step| step.start_ns)
    }

    /// What the run waited for of a call that the thread made, and did not leave to run behind it.
    pub fn waited(&self, start_ns: u64, duration_ns: u64) -> Waited {
        let at = self.0.partition_point(|step| step.start_ns <= start_ns);
        let Some((first, later)) = self.0[at.saturating_sub(1)..].split_first() else {
            return Waited {
                ns: duration_ns as f64,
                waiting_at: None,
            };
        };
        let end_ns = start_ns.saturating_add(duration_ns);
        let (mut ns, mut from_ns, mut weight) = (0.0, start_ns, first.weight);
        for step in later.iter().take_while(|step| step.start_ns < end_ns) {
            ns += (step.start_ns - from_ns) as f64 * f64::from(weight);
            (from_ns, weight) = (step.start_ns, step.weight);
        }
        Waited {
            ns: ns + (end_ns - from_ns) as f64 * f64::from(weight),
            waiting_at: first.waiting_at,
        }
    }
}
