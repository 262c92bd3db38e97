//! Turning a segment's samples into time slices.

use wakeline_model::Doing;
use wakeline_spool_format::{Corrupt, Sample, SampleKind};

use super::segment_state::SegmentState;
use super::time::Charge;
use super::worker::Worker;

impl Worker<'_> {
    /// Takes in a sample whose stretch ends at `end_ns`.
    pub(super) fn sample(
        &mut self,
        state: &mut SegmentState,
        end_ns: u64,
        sample: &Sample,
    ) -> Result<(), Corrupt> {
        let (process, tid) = self.author(state, end_ns)?;
        let stack = sample
            .stack
            .map(|id| state.stacks.get(id as usize).ok_or(Corrupt));
        let charge = Charge {
            process,
            tid,
            doing: match sample.kind {
                SampleKind::Running => Doing::Running,
                SampleKind::InCall => Doing::RunningInCall,
                SampleKind::Faulting => Doing::Faulting,
                SampleKind::Unsampled => Doing::Unsampled,
            },
            stack: stack.transpose()?.copied(),
            path: sample.file.map(|id| self.path(state, id)).transpose()?,
        };
        let during = self.timeline.ns(sample.since_ticks).min(end_ns)..end_ns;
        (self.own.time).spread(charge, during, sample.cpu_ns, sample.faulted_bytes);
        Ok(())
    }
}
