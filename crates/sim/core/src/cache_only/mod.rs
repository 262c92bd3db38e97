//! Counts cache misses without timing, and so without decoding.
//!
//! Each core has an L1I and an L1D, and all share the last level. Addresses are virtual, and there is no
//! prefetcher, write-back, inclusion or coherence. With LRU that is the model of DynamoRIO's cache simulator, whose misses
//! this one matches on one thread. Cores take turns of [`TURN`] instructions.

mod lru;
mod tags;

use crate::config::{LINE_BYTES, MAX_CORES, Run, WhenFinished};
use crate::line::Space;
use crate::policy::{Kind, Policies};
use crate::results::{CacheCounts, Cause, CoreResults, Failure, MAX_INTERVALS, Progress, Results};
use crate::statistics::PolicyLedger;
use crate::{AccessKind, Config, ConfigError, Step, StreamError, Touch, Workload};
use tags::{Tags, User};

/// How many instructions a core runs before the next one does.
pub const TURN: u64 = 256;
const PROGRESS_ROUNDS: u64 = 1024;

/// Gives `config` the sizes that DynamoRIO's cache simulator is usually compared at: first levels of 32 KiB and 8
/// ways, and a last level of 2 MiB and 16 ways.
pub fn use_reference_sizes(config: &mut Config) {
    for (cache, bytes, ways) in [
        (&mut config.l1i, 32 << 10, 8),
        (&mut config.l1d, 32 << 10, 8),
        (&mut config.llc, 2 << 20, 16),
    ] {
        (cache.bytes, cache.ways) = (bytes, ways);
    }
}

/// Whether a parameter changes the misses of a timed run in a way that this model has no part for.
pub fn lacks(parameter: &str) -> bool {
    let parameter = parameter.strip_prefix("policy.").unwrap_or(parameter);
    let sections = ["l2.", "stream_prefetcher.", "perfect.l"];
    let others = ["run.as_scarab", "dram.scatter_pages"];
    sections.iter().any(|it| parameter.starts_with(it))
        || parameter.ends_with(".prefetcher")
        || others.contains(&parameter)
}

/// Whether a parameter is one of those that this model uses.
pub fn uses(parameter: &str) -> bool {
    let parameter = parameter.strip_prefix("policy.").unwrap_or(parameter);
    match parameter.split_once('.') {
        Some(("l1i" | "l1d" | "llc", key)) => {
            key.contains('.') || ["bytes", "ways", "replacement"].contains(&key)
        }
        Some(("run", key)) => !["clock_mhz", "lookahead", "watchdog_cycles"].contains(&key),
        _ => false,
    }
}

struct Core {
    workload: Workload,
    user: User,
    l1i: Tags,
    fetched_line: u64,
    l1d: Tags,
    /// Whether every cache is LRU, which needs neither the cause of a touch nor each repeat of it.
    is_plain: bool,
    touches: Vec<Touch>,
    /// Instructions of warm-up still to run.
    warm_up: u64,
    interval: u64,
    /// The count of instructions at which the present interval ends.
    milestone: u64,
    policies: PolicyLedger,
    counts: CoreResults,
    /// Set when the core finishes. It may still run on.
    results: Option<CoreResults>,
    is_running: bool,
}

/// A run of the caches alone, by the parameters that it [`uses`].
pub struct CacheOnly {
    cores: Vec<Core>,
    llc: Tags,
    shared_policy: PolicyLedger,
    run: Run,
}

impl CacheOnly {
    /// Checks the configuration, and gives each workload a core.
    pub fn new(config: &Config, workloads: Vec<Workload>) -> Result<Self, ConfigError> {
        config.validate()?;
        Policies::default().check(config)?;
        if !(1..=MAX_CORES).contains(&workloads.len()) {
            return Err(ConfigError::new(
                "cores",
                format!("must be from 1 to {MAX_CORES}"),
            ));
        }
        let spaces: Vec<_> = workloads.iter().map(|it| it.address_space).collect();
        let [l1i, l1d, llc] = [&config.l1i, &config.l1d, &config.llc].map(|it| &it.replacement);
        let core = |(core, workload): (usize, Workload)| {
            let first_user = spaces
                .iter()
                .take_while(|&&it| it != workload.address_space)
                .count();
            Ok(Core {
                workload,
                user: User {
                    core,
                    space: Space(first_user as u8),
                    pc: 0,
                    kind: Kind::Load,
                },
                l1i: Tags::new(config, "l1i", &config.l1i)?,
                fetched_line: u64::MAX,
                l1d: Tags::new(config, "l1d", &config.l1d)?,
                is_plain: [l1i, l1d, llc] == ["lru"; 3],
                touches: Vec::new(),
                warm_up: config.run.warm_up.saturating_add(config.run.timed_warm_up),
                interval: config.run.interval,
                milestone: config
                    .run
                    .interval
                    .checked_sub(1)
                    .map_or(u64::MAX, |it| it + 1),
                policies: PolicyLedger::new([("l1i", l1i), ("l1d", l1d)]),
                counts: CoreResults::default(),
                results: None,
                is_running: true,
            })
        };
        let cores = workloads.into_iter().enumerate().map(core);
        Ok(Self {
            cores: cores.collect::<Result<_, ConfigError>>()?,
            llc: Tags::new(config, "llc", &config.llc)?,
            shared_policy: PolicyLedger::new([("llc", llc)]),
            run: config.run.clone(),
        })
    }

    /// Runs until every core has finished or a stream fails. Of the results, only the instructions and the counts of
    /// `l1i`, `l1d` and `llc` are measured. Software prefetches count as `prefetches`, not as accesses.
    pub fn run(mut self, mut progress: impl FnMut(Progress)) -> Result<Results, Box<Failure>> {
        let outcome = self.take_turns(&mut progress);
        let results = Results {
            cores: self.cores.iter_mut().map(Core::take_results).collect(),
            policy_counters: self.shared_policy.growth(vec![self.llc.counters()]),
            ..Results::default()
        };
        match outcome {
            Ok(()) => Ok(results),
            Err(cause) => Err(Box::new(Failure { cause, results })),
        }
    }

    fn take_turns(&mut self, progress: &mut dyn FnMut(Progress)) -> Result<(), Cause> {
        let mut step = Step::default();
        let mut rounds = 0_u64;
        let finishes_needed = self.run.when_finished.finishes_needed(self.cores.len());
        while self
            .cores
            .iter()
            .filter(|core| core.counts.finished)
            .count()
            < finishes_needed
        {
            for (number, core) in self
                .cores
                .iter_mut()
                .enumerate()
                .filter(|(_, core)| core.is_running)
            {
                let shared = (&mut self.llc, &mut self.shared_policy);
                (core.take_turn(&mut step, shared, &self.run)).map_err(|error| Cause::Stream {
                    core: number,
                    error,
                })?;
            }
            rounds += 1;
            if rounds.is_multiple_of(PROGRESS_ROUNDS) {
                let counts = self.cores.iter().map(|core| &core.counts);
                let instructions = counts
                    .map(|it| it.instructions + it.warm_up_instructions)
                    .sum();
                progress(Progress {
                    instructions,
                    cycles: 0,
                });
            }
        }
        Ok(())
    }
}

/// A cache, and one core's counts for it.
type Level<'a> = (&'a mut Tags, &'a mut CacheCounts);

#[inline(always)]
fn demand((l1, l1_counts): Level<'_>, (llc, llc_counts): Level<'_>, line: u64, user: User) {
    l1_counts.accesses += 1;
    if !l1.touch(line, user) {
        l1_counts.misses += 1;
        llc_counts.accesses += 1;
        llc_counts.misses += u64::from(!llc.touch(line, user));
    }
}

impl Core {
    /// The counts so far, without the intervals.
    fn totals(&mut self) -> CoreResults {
        let intervals = std::mem::take(&mut self.counts.intervals);
        let mut totals = self.counts.clone();
        self.counts.intervals = intervals;
        totals.dram.reads = totals.llc.misses + totals.llc.prefetches;
        totals.policy_counters =
            (self.policies).growth(vec![self.l1i.counters(), self.l1d.counters()]);
        totals
    }

    fn take_results(&mut self) -> CoreResults {
        self.results.take().unwrap_or_else(|| CoreResults {
            intervals: std::mem::take(&mut self.counts.intervals),
            ..self.totals()
        })
    }

    #[cold]
    fn finish(&mut self, is_at_end: bool, run: &Run) -> Result<(), StreamError> {
        self.counts.finished = true;
        self.results = Some(self.take_results());
        (self.workload.limit, self.milestone, self.warm_up) = (None, u64::MAX, 0);
        self.is_running = run.when_finished == WhenFinished::KeepRunning
            && (!is_at_end || self.workload.stream.rewind()?);
        Ok(())
    }

    fn take_turn(
        &mut self,
        step: &mut Step,
        (llc, shared_policy): (&mut Tags, &mut PolicyLedger),
        run: &Run,
    ) -> Result<(), StreamError> {
        let limit = self.workload.limit.unwrap_or(u64::MAX);
        let mut turn = TURN;
        while turn > 0 {
            let most = match self.warm_up {
                // The step that ends an interval is not skimmed.
                0 if self.is_plain => turn.min(
                    limit
                        .min(self.milestone - 1)
                        .saturating_sub(self.counts.instructions),
                ),
                _ => 0,
            };
            let skimmed = self.workload.stream.skim(most, &mut self.touches);
            if skimmed > 0 {
                self.touch_skimmed(llc);
                self.counts.instructions += skimmed;
                turn -= skimmed;
            }
            // Skimming stops before a step that it cannot give.
            let Some(left) = turn.checked_sub(1) else {
                break;
            };
            turn = left;
            let is_within_limit = self.counts.instructions < limit;
            if !(is_within_limit && self.workload.stream.advance(step)?) {
                return self.finish(is_within_limit, run);
            }
            self.touch_lines(step, llc);
            let counted = u64::from(run.count_repeats || !step.repeat);
            if self.warm_up > 0 {
                self.warm_up -= counted;
                let counts = &mut self.counts;
                counts.warm_up_instructions += counted;
                (counts.l1i, counts.l1d, counts.llc) = Default::default();
                if self.warm_up == 0 {
                    (self.policies).restart(vec![self.l1i.counters(), self.l1d.counters()]);
                    shared_policy.restart(vec![llc.counters()]);
                }
            } else {
                self.counts.instructions += counted;
                self.counts.repeats += u64::from(step.repeat);
                if self.counts.instructions == self.milestone {
                    self.milestone += self.interval;
                    if self.counts.intervals.len() + 1 < MAX_INTERVALS {
                        let so_far = self.totals();
                        self.counts.intervals.push(so_far);
                    }
                }
            }
        }
        Ok(())
    }

    /// The kind of a touch is as hard to predict as the program, so nothing branches on it.
    fn touch_skimmed(&mut self, llc: &mut Tags) {
        let counts = &mut self.counts;
        let mut levels = [
            (&mut self.l1d, &mut counts.l1d),
            (&mut self.l1i, &mut counts.l1i),
        ];
        for touch in &self.touches {
            let (l1, l1_counts) = &mut levels[usize::from(touch.is_fetch)];
            for line in lines(touch.address, touch.bytes) {
                demand((l1, l1_counts), (llc, &mut counts.llc), line, self.user);
            }
        }
        self.fetched_line = u64::MAX;
    }

    #[inline]
    fn touch_lines(&mut self, step: &Step, llc: &mut Tags) {
        self.user.pc = step.pc;
        let (user, counts) = (self.user, &mut self.counts);
        let user = |kind| User { kind, ..user };
        if !step.repeat {
            for line in lines(step.pc, step.length.max(1).into()) {
                // Most fetches are from the line before, which is already the newest of its set.
                if std::mem::replace(&mut self.fetched_line, line) == line && self.is_plain {
                    counts.l1i.accesses += 1;
                } else {
                    demand(
                        (&mut self.l1i, &mut counts.l1i),
                        (llc, &mut counts.llc),
                        line,
                        user(Kind::Fetch),
                    );
                }
            }
        }
        let mut has_prefetch = false;
        for access in &step.accesses {
            let is_store = access.kind == AccessKind::Store;
            match access.kind {
                AccessKind::Prefetch => has_prefetch = true,
                _ => lines(access.address, access.bytes).for_each(|line| {
                    demand(
                        (&mut self.l1d, &mut counts.l1d),
                        (llc, &mut counts.llc),
                        line,
                        user(if is_store { Kind::Store } else { Kind::Load }),
                    )
                }),
            }
        }
        if has_prefetch {
            self.prefetch(step, llc);
        }
    }

    #[cold]
    fn prefetch(&mut self, step: &Step, llc: &mut Tags) {
        let user = User {
            kind: Kind::Prefetch,
            ..self.user
        };
        let prefetches = step
            .accesses
            .iter()
            .filter(|access| access.kind == AccessKind::Prefetch);
        for line in prefetches.flat_map(|access| lines(access.address, access.bytes)) {
            if !self.l1d.touch(line, user) {
                self.counts.l1d.prefetches += 1;
                self.counts.llc.prefetches += u64::from(!llc.touch(line, user));
            }
        }
    }
}

/// DynamoRIO gives `xsave` and its like no size. At the start of a line, as they always are, they touch nothing.
#[inline]
fn lines(address: u64, bytes: u16) -> std::ops::Range<u64> {
    address / LINE_BYTES..address.saturating_add(bytes.into()).div_ceil(LINE_BYTES)
}
