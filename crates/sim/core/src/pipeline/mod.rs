//! One core: its stages in order, and its way from warm-up to finish.

mod waiting;

use crate::back_end::{BackEnd, Context, Dispatched, Limit};
use crate::config::WhenFinished;
use crate::front_end::{FrontEnd, PredictionOutcome};
use crate::instruction::Role;
use crate::memory::{Memory, Side};
use crate::path::{CodeId, Gate, Lookahead, Record};
use crate::policy::{Counters, Kind, Policies};
use crate::results::{CacheCounts, Cause, CoreResults, MAX_INTERVALS, WaitCounts};
use crate::statistics::{PolicyLedger, Statistics};
use crate::watchdog::Watchdog;
use crate::{Config, ConfigError, Cycle, NEVER, OpClass};

/// A stage that a test can jam.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    Predict,
    Fetch,
    Decode,
    Dispatch,
    Issue,
    Receive,
}

pub(crate) struct Core {
    number: usize,
    pub front_end: FrontEnd,
    back_end: BackEnd,
    retire_width: u32,
    watchdog: Watchdog,
    statistics: Statistics,
    pub count_repeats: bool,
    keeps_running: bool,
    /// Instructions done, as limits count them, and the numbers at which measuring starts and ends.
    done: u64,
    measure_from: u64,
    measure_until: u64,
    /// The cycle at which the warm-up ended.
    pub measured_since: Option<Cycle>,
    /// The next value of `done` at which something is to be recorded.
    milestone: u64,
    interval: u64,
    intervals: Vec<CoreResults>,
    policies: PolicyLedger,
    /// Set when the core finishes.
    results: Option<CoreResults>,
    /// The last cycle that was simulated, what it dispatched, and the data misses that it left.
    last_cycle: Cycle,
    dispatched: Dispatched,
    data_misses: u32,
    /// The instruction that left the back end empty, until the next is dispatched.
    refilling_after: Option<CodeId>,
    /// When a wait for another thread ends, if that is known.
    resumes: Cycle,
    /// Repeats that the warm-up's last instruction did beyond its end.
    surplus: (CodeId, u8),
    #[cfg(test)]
    pub jammed: Option<(Stage, Cycle)>,
}

impl Core {
    pub fn new(
        number: usize,
        config: &Config,
        policies: &Policies,
        limit: Option<u64>,
    ) -> Result<Self, ConfigError> {
        let run = &config.run;
        let measure_from = run.warm_up + run.timed_warm_up;
        Ok(Self {
            number,
            front_end: FrontEnd::new(number, config, policies)?,
            back_end: BackEnd::new(number, config),
            retire_width: config.back_end.retire_width,
            watchdog: Watchdog::new(run.watchdog_cycles),
            statistics: Statistics::new(config),
            count_repeats: run.count_repeats,
            keeps_running: run.when_finished == WhenFinished::KeepRunning,
            done: 0,
            measure_from,
            measure_until: measure_from.saturating_add(limit.unwrap_or(u64::MAX)),
            measured_since: None,
            milestone: measure_from,
            interval: run.interval,
            intervals: Vec::new(),
            policies: PolicyLedger::of_core(config),
            results: None,
            last_cycle: 0,
            dispatched: Dispatched::default(),
            data_misses: 0,
            refilling_after: None,
            resumes: NEVER,
            surplus: (CodeId::UNKNOWN, 0),
            #[cfg(test)]
            jammed: None,
        })
    }

    /// Instructions done before the finish.
    pub fn done(&self) -> u64 {
        self.done
    }

    pub fn is_finished(&self) -> bool {
        self.results.is_some()
    }

    /// Runs the next instruction in no time, of a warm-up of `length`. Returns `false` at the end
    /// of the stream.
    pub fn warm(&mut self, length: u64, memory: &mut Memory, paths: &mut [Lookahead]) -> bool {
        let path = &mut paths[self.number];
        if !path.fill() {
            return false;
        }
        let record = *path.upcoming();
        self.front_end.warm(&record, path);
        path.consume();
        if record.gate == Gate::Cues {
            memory.threads.warm(self.number, path.cues().take());
        }
        let path = &paths[self.number];
        let [first, last] =
            [record.pc, record.fall_through().wrapping_sub(1)].map(|byte| path.line(byte));
        memory.warm(self.number, Kind::Fetch, first, record.pc, paths);
        if last != first {
            memory.warm(self.number, Kind::Fetch, last, record.pc, paths);
        }
        let micro_ops = path.code().micro_ops(path.code().get(record.code));
        for touch in (path.first_touch()..record.touches_end).map(|position| path.touch(position)) {
            let micro_op = &micro_ops[touch.micro_op as usize];
            if micro_op.role == Role::NonTemporal {
                memory.discard(self.number, touch.line);
                continue;
            }
            let kind = match micro_op.class {
                OpClass::Store => Kind::Store,
                OpClass::Prefetch => Kind::Prefetch,
                _ => Kind::Load,
            };
            memory.warm(self.number, kind, touch.line, record.pc, paths);
        }
        paths[self.number].release();
        let done = self.done
            + self.weight(&record)
            + u64::from(record.merged * u8::from(self.count_repeats));
        self.done = done.min(length);
        self.surplus = (record.code, (done - self.done) as u8);
        true
    }

    /// Ends the untimed warm-up.
    pub fn start(&mut self, now: Cycle, memory: &mut Memory, path: &Lookahead) {
        self.back_end.start(path);
        self.pass_milestones(now, memory, path);
        let (code, repeats) = std::mem::take(&mut self.surplus);
        self.count_merged(code, repeats, now, memory, path);
    }

    /// Makes an empty core count from 0 again, to measure all that follows `warm_up` instructions.
    pub fn reopen(&mut self, now: Cycle, warm_up: u64) {
        (self.done, self.measure_from, self.milestone) = (0, warm_up, warm_up);
        (self.measured_since, self.results) = (None, None);
        self.watchdog.feed(now);
    }

    /// Simulates cycle `now`, and returns the next in which the core has something to do unless a
    /// line comes first. `woken` says that one has.
    #[inline]
    pub fn tick(
        &mut self,
        now: Cycle,
        woken: bool,
        memory: &mut Memory,
        path: &mut Lookahead,
    ) -> Result<Cycle, Cause> {
        self.count_cycles(now);
        if woken && self.works(Stage::Receive, now) {
            self.back_end.receive(&mut Context { now, memory, path });
        }
        let mut busy = self.back_end.recover(now);
        if busy {
            self.front_end.recover(now);
        }
        busy |= self.retire(now, memory, path);
        if path.oldest().is_none() && !self.continues(now, memory, path)? {
            return Ok(NEVER);
        }
        if self.is_finished() && !self.keeps_running {
            return Ok(NEVER);
        }
        if now >= self.watchdog.deadline() {
            let stall_cause = self
                .back_end
                .stall_cause()
                .unwrap_or_else(|| self.front_end.stall_cause());
            return Err(Cause::Stalled(self.watchdog.report(
                self.number,
                stall_cause,
                path,
            )));
        }

        // Back to front, so that an instruction moves one stage in a cycle.
        busy |= self.works(Stage::Issue, now)
            && self.back_end.issue(&mut Context { now, memory, path });
        busy |= self.works(Stage::Dispatch, now) && self.dispatch(now, memory, path);
        busy |= self.front_end.rename(now);
        busy |= self.works(Stage::Decode, now) && self.front_end.decode(now);
        busy |= self.works(Stage::Fetch, now) && self.front_end.fetch(now, memory, path);
        self.front_end.prefetch(now, memory, path);
        busy |= self.works(Stage::Predict, now) && self.front_end.steer(now, path);
        self.data_misses = memory.data_misses(self.number) as u32;

        if busy {
            return Ok(now + 1);
        }
        let next = self
            .back_end
            .next_cycle(now)
            .min(self.front_end.next_cycle(now))
            .min(self.resumes);
        Ok(next.min(self.watchdog.deadline()).max(now + 1))
    }

    /// The final statistics, or those up to `now`, or as far as the core has run beyond it.
    pub fn take_results(
        &mut self,
        now: Cycle,
        memory: &mut Memory,
        path: &Lookahead,
    ) -> CoreResults {
        self.results.take().unwrap_or_else(|| {
            let now = now.max(self.last_cycle);
            self.count_cycles(now);
            self.measurements(now, memory, path)
        })
    }

    #[cfg(not(test))]
    fn works(&self, _: Stage, _: Cycle) -> bool {
        true
    }

    #[cfg(test)]
    fn works(&self, stage: Stage, now: Cycle) -> bool {
        !self
            .jammed
            .is_some_and(|(jammed, from)| jammed == stage && now >= from)
    }

    /// Counts the last cycle, and the idle ones since.
    #[inline]
    fn count_cycles(&mut self, now: Cycle) {
        let cycles = now - std::mem::replace(&mut self.last_cycle, now);
        if cycles > 0 {
            let ([ftq, idq], [rob, loads, stores]) =
                (self.front_end.occupancy(), self.back_end.occupancy());
            let queues = [ftq, idq, rob, loads, stores, self.data_misses];
            self.statistics.count_cycles(
                cycles,
                self.dispatched,
                queues,
                self.back_end.scheduler_occupancy(),
            );
            (self.dispatched.correct, self.dispatched.wrong) = (0, 0);
            if let Limit::Thread(site) = self.dispatched.limit {
                self.statistics.count_waits(site, 0, cycles);
                self.watchdog.feed(now);
            }
        }
    }

    #[inline]
    fn dispatch(&mut self, now: Cycle, memory: &mut Memory, path: &mut Lookahead) -> bool {
        let before = self.dispatched.limit;
        self.dispatched = self.back_end.dispatch(&mut self.front_end, now, path);
        let opened =
            self.dispatched.limit == Limit::Gate && self.open_gate(before, now, memory, path);
        if let Some(code) = self
            .refilling_after
            .take_if(|_| self.dispatched.correct > 0)
        {
            self.statistics.charge(code, now);
        }
        opened || self.dispatched.correct + self.dispatched.wrong > 0
    }

    #[inline]
    fn retire(&mut self, now: Cycle, memory: &mut Memory, path: &mut Lookahead) -> bool {
        let mut count = 0;
        while count < self.retire_width
            && let Some(retired) = self.back_end.retire(now)
        {
            count += 1;
            self.statistics.counts.micro_ops += 1;
            self.statistics.charge(retired.code, now).load_misses += u64::from(retired.load_missed);
            let Some(fate) = retired.ends else {
                continue;
            };
            let record = path.release();
            self.statistics.count_instruction(&record, fate);
            if fate != PredictionOutcome::Predicted && !self.back_end.has_work() {
                self.refilling_after = Some(record.code);
            }
            if fate == PredictionOutcome::Barrier {
                self.front_end.recover(now + 1);
            }
            if !self.is_finished() {
                self.done += self.weight(&record);
                self.pass_milestones(now, memory, path);
            }
            if record.merged > 0 {
                self.count_merged(record.code, record.merged, now, memory, path);
            }
        }
        self.back_end.drain_stores();
        if count > 0 {
            self.watchdog.feed(now);
        }
        count > 0
    }

    /// Counts a string instruction's further repeats one by one, since a limit may lie among them.
    #[inline(never)]
    fn count_merged(
        &mut self,
        code: CodeId,
        repeats: u8,
        now: Cycle,
        memory: &mut Memory,
        path: &Lookahead,
    ) {
        for _ in 0..repeats {
            self.statistics.charge(code, now).executions += 1;
            self.statistics.counts.repeats += 1;
            if self.count_repeats && !self.is_finished() {
                self.done += 1;
                self.pass_milestones(now, memory, path);
            }
        }
    }

    fn weight(&self, record: &Record) -> u64 {
        u64::from(self.count_repeats || !record.repeat)
    }

    #[inline]
    fn pass_milestones(&mut self, now: Cycle, memory: &mut Memory, path: &Lookahead) {
        if self.done != self.milestone {
            return;
        }
        if self.measured_since.is_none() {
            self.start_measuring(now, memory);
        } else if self.done != self.measure_until && self.intervals.len() + 1 < MAX_INTERVALS {
            let so_far = self.with_counts(self.statistics.totals(now, path.code()), memory);
            self.intervals.push(so_far);
        }
        if self.done == self.measure_until {
            self.finish(now, memory, path);
        }
        self.milestone = match self.interval {
            0 => self.measure_until,
            interval => self.measure_until.min(self.done + interval),
        };
    }

    #[cold]
    fn start_measuring(&mut self, now: Cycle, memory: &mut Memory) {
        self.measured_since = Some(now);
        self.policies.restart(self.policy_counters(memory));
        self.statistics.restart(now);
        self.front_end.uop_cache_counts = CacheCounts::default();
        self.back_end.forwarded_loads = 0;
        memory.start_measuring(self.number);
    }

    #[cold]
    fn finish(&mut self, now: Cycle, memory: &mut Memory, path: &Lookahead) {
        self.results = Some(CoreResults {
            finished: true,
            ..self.measurements(now, memory, path)
        });
        memory.threads.leave(self.number, now);
    }

    /// With nothing in flight: whether there is more to run.
    fn continues(
        &mut self,
        now: Cycle,
        memory: &mut Memory,
        path: &mut Lookahead,
    ) -> Result<bool, Cause> {
        if self.is_finished() && !self.keeps_running {
            return Ok(false);
        }
        let core = self.number;
        let has_more = |path: &mut Lookahead| {
            if path.fill() {
                return Ok(true);
            }
            path.take_error()
                .map_or(Ok(false), |error| Err(Cause::Stream { core, error }))
        };
        if has_more(path)? {
            return Ok(true);
        }
        if !self.is_finished() {
            self.finish(now, memory, path);
        }
        Ok(self.keeps_running
            && path
                .rewind()
                .map_err(|error| Cause::Stream { core, error })?
            && has_more(path)?)
    }

    fn measurements(&mut self, now: Cycle, memory: &mut Memory, path: &Lookahead) -> CoreResults {
        if self.measured_since.is_none() {
            // It measured nothing, so it has no say in when the run's measurement began.
            self.start_measuring(now, memory);
            self.measured_since = Some(NEVER);
        }
        memory.stop_measuring(self.number);
        CoreResults {
            intervals: std::mem::take(&mut self.intervals),
            ..self.with_counts(self.statistics.results(now, path.code()), memory)
        }
    }

    /// In the order of [`PolicyLedger::of_core`].
    fn policy_counters(&self, memory: &Memory) -> Vec<Counters> {
        let of_caches = memory.policy_counters(self.number);
        of_caches
            .chain([self.front_end.predictor_counters()])
            .collect()
    }

    /// Adds what the parts of the core count themselves.
    fn with_counts(&self, statistics: CoreResults, memory: &Memory) -> CoreResults {
        let counts = memory.counts(self.number);
        CoreResults {
            instructions: self.done.saturating_sub(self.measure_from),
            warm_up_instructions: self.done.min(self.measure_from),
            uop_cache: self.front_end.uop_cache_counts,
            l1i: counts.l1[Side::Code as usize],
            l1d: counts.l1[Side::Data as usize],
            l2: counts.l2,
            llc: counts.llc,
            forwarded_loads: self.back_end.forwarded_loads,
            coherence_transfers: counts.coherence_transfers,
            dram: counts.dram,
            tlb: counts.tlb,
            waiting: WaitCounts {
                broken: memory.threads.broken_waits(self.number),
                ..statistics.waiting
            },
            policy_counters: self.policies.growth(self.policy_counters(memory)),
            ..statistics
        }
    }
}
