//! The job's run, and where each part lies on its clock.
//!
//! The run is that of the part with the lowest rank, with the job's start and duration and the
//! largest number of ranks. It has no duration if any part has none. Its clock has the offset 0,
//! and is measured if every part's is. The uncertainty is the largest, or unknown if any is, but 0
//! for one part or one host.

use wakeline_model::{ClockAlignment, Run};

use crate::read::load::Part;

pub(super) struct Timeline {
    /// For each part, its start on the job's clock, if that is known.
    starts_unix_ns: Vec<Option<u64>>,
    start_unix_ns: Option<u64>,
    /// `None` once some part's end is unknown.
    end_unix_ns: Option<u64>,
    /// The run of the part with the lowest rank, and that rank; `u64::MAX` for none.
    leader: Option<(u64, Run)>,
    ranks: Option<u32>,
    waited_ns: Option<u64>,
    has_clock: bool,
    is_one_host: bool,
    /// The worst of the parts.
    clock: ClockAlignment,
}

impl Default for Timeline {
    fn default() -> Self {
        Self {
            starts_unix_ns: Vec::new(),
            start_unix_ns: None,
            end_unix_ns: Some(0),
            leader: None,
            ranks: None,
            waited_ns: None,
            has_clock: false,
            is_one_host: true,
            clock: ClockAlignment {
                measured: true,
                offset_ns: 0,
                uncertainty_ns: Some(0),
            },
        }
    }
}

impl Timeline {
    pub fn add(&mut self, part: &Part) {
        if !part.has_run {
            self.starts_unix_ns.push(None);
            self.end_unix_ns = None;
            if part.has_times() {
                self.is_one_host = false;
                self.clock = ClockAlignment::default();
            }
            return;
        }
        let run = &part.catalog.run;
        let clock = run.clock.unwrap_or_default();
        let start = run.start_unix_ns.saturating_add_signed(clock.offset_ns);
        let end = run.duration_ns.map(|it| start.saturating_add(it));
        self.starts_unix_ns.push(Some(start));
        self.start_unix_ns = Some(self.start_unix_ns.map_or(start, |it| it.min(start)));
        self.end_unix_ns = larger_if_known(self.end_unix_ns, end);
        self.ranks = self.ranks.max(run.ranks);
        let waits = [self.waited_ns, run.waited_ns].into_iter().flatten();
        self.waited_ns = waits.reduce(u64::saturating_add);
        self.has_clock |= run.clock.is_some();
        self.clock.measured &= clock.measured;
        self.clock.uncertainty_ns =
            larger_if_known(self.clock.uncertainty_ns, clock.uncertainty_ns);

        let ranks = part.catalog.processes.iter().filter_map(|it| it.rank);
        let rank = ranks.min().map_or(u64::MAX, u64::from);
        let leader = self.leader.as_ref();
        self.is_one_host &= leader.is_none_or(|(_, it)| it.host == run.host);
        if leader.is_none_or(|(lowest, _)| rank < *lowest) {
            self.leader = Some((rank, run.clone()));
        }
    }

    /// What to add to the times of the part that was added at this position.
    pub fn shift_ns(&self, part: usize) -> u64 {
        let starts = self.starts_unix_ns[part].zip(self.start_unix_ns);
        starts.map_or(0, |(own, earliest)| own - earliest)
    }

    pub fn run(self) -> Run {
        let (Some((_, leader)), Some(start_unix_ns)) = (self.leader, self.start_unix_ns) else {
            return Run::default();
        };
        let mut clock = self.clock;
        if self.is_one_host {
            clock.uncertainty_ns = Some(0);
        }
        Run {
            start_unix_ns,
            duration_ns: self.end_unix_ns.map(|end| end - start_unix_ns),
            ranks: self.ranks,
            waited_ns: self.waited_ns,
            clock: self.has_clock.then_some(clock),
            ..leader
        }
    }
}

fn larger_if_known(one: Option<u64>, other: Option<u64>) -> Option<u64> {
    Some(one?.max(other?))
}
