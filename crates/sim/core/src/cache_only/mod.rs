//! Counts cache misses without timing, and so without decoding.
//!
//! Each core has an L1I and an L1D, and all share the last level. Replacement is LRU on virtual addresses, with no
//! prefetcher, write-backs, inclusion or coherence. That is the model of DynamoRIO's cache simulator, whose misses
//! this one matches on one thread. Cores take turns of [`TURN`] instructions.

mod lru;

use crate::config::{LINE_BYTES, MAX_CORES};
use crate::results::{CacheCounts, Cause, CoreResults, Failure, Progress, Results};
use crate::{AccessKind, Config, ConfigError, Step, StreamError, Touch, Workload};
use lru::Lru;

/// How many instructions a core runs before the next one does.
pub const TURN: u64 = 256;
const PROGRESS_ROUNDS: u64 = 1024;
/// Line numbers leave this many top bits free, which is enough to tell every core's address space apart.
const SPACE_BITS: u32 = LINE_BYTES.ilog2();
const _: () = assert!(MAX_CORES <= 1 << SPACE_BITS);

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

struct Core {
    workload: Workload,
    /// The address space, in the top bits of a tag.
    space: u64,
    l1i: Lru,
    fetched_line: u64,
    l1d: Lru,
    touches: Vec<Touch>,
    /// Instructions of warm-up still to run.
    warm_up: u64,
    counts: CoreResults,
}

/// A run of the caches alone. It uses the sizes and ways of `l1i`, `l1d` and `llc`, both kinds of warm-up, and
/// `run.count_repeats`.
pub struct CacheOnly {
    cores: Vec<Core>,
    llc: Lru,
    count_repeats: bool,
}

impl CacheOnly {
    /// Checks the configuration, and gives each workload a core.
    pub fn new(config: &Config, workloads: Vec<Workload>) -> Result<Self, ConfigError> {
        config.validate()?;
        if !(1..=MAX_CORES).contains(&workloads.len()) {
            return Err(ConfigError::new(
                "cores",
                format!("must be from 1 to {MAX_CORES}"),
            ));
        }
        let spaces: Vec<_> = workloads.iter().map(|it| it.address_space).collect();
        let core = |workload: Workload| {
            let first_user = spaces
                .iter()
                .take_while(|&&it| it != workload.address_space)
                .count();
            Core {
                workload,
                space: (first_user as u64) << (u64::BITS - SPACE_BITS),
                l1i: Lru::new(&config.l1i),
                fetched_line: u64::MAX,
                l1d: Lru::new(&config.l1d),
                touches: Vec::new(),
                warm_up: config.run.warm_up.saturating_add(config.run.timed_warm_up),
                counts: CoreResults::default(),
            }
        };
        Ok(Self {
            cores: workloads.into_iter().map(core).collect(),
            llc: Lru::new(&config.llc),
            count_repeats: config.run.count_repeats,
        })
    }

    /// Runs until every core has finished or a stream fails. Of the results, only the instructions and the counts of
    /// `l1i`, `l1d` and `llc` are measured. Software prefetches count as `prefetches`, not as accesses.
    pub fn run(mut self, mut progress: impl FnMut(Progress)) -> Result<Results, Box<Failure>> {
        let outcome = self.take_turns(&mut progress);
        let results = Results {
            cores: self.cores.into_iter().map(|core| core.counts).collect(),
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
        while self.cores.iter().any(|core| !core.counts.finished) {
            for (number, core) in self
                .cores
                .iter_mut()
                .enumerate()
                .filter(|(_, core)| !core.counts.finished)
            {
                (core.take_turn(&mut step, &mut self.llc, self.count_repeats)).map_err(
                    |error| Cause::Stream {
                        core: number,
                        error,
                    },
                )?;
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
type Level<'a> = (&'a mut Lru, &'a mut CacheCounts);

#[inline(always)]
fn demand((l1, l1_counts): Level<'_>, (llc, llc_counts): Level<'_>, line: u64, space: u64) {
    l1_counts.accesses += 1;
    if !l1.touch(line, 0) {
        l1_counts.misses += 1;
        llc_counts.accesses += 1;
        llc_counts.misses += u64::from(!llc.touch(line, space));
    }
}

impl Core {
    fn take_turn(
        &mut self,
        step: &mut Step,
        llc: &mut Lru,
        count_repeats: bool,
    ) -> Result<(), StreamError> {
        let limit = self.workload.limit.unwrap_or(u64::MAX);
        let mut turn = TURN;
        while turn > 0 {
            let most = match self.warm_up {
                0 => turn.min(limit.saturating_sub(self.counts.instructions)),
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
            if self.counts.instructions >= limit || !self.workload.stream.advance(step)? {
                self.counts.finished = true;
                break;
            }
            self.touch_lines(step, llc);
            let counted = u64::from(count_repeats || !step.repeat);
            if self.warm_up > 0 {
                self.warm_up -= counted;
                let counts = &mut self.counts;
                counts.warm_up_instructions += counted;
                (counts.l1i, counts.l1d, counts.llc) = Default::default();
            } else {
                self.counts.instructions += counted;
                self.counts.repeats += u64::from(step.repeat);
            }
        }
        Ok(())
    }

    /// The kind of a touch is as hard to predict as the program, so nothing branches on it.
    fn touch_skimmed(&mut self, llc: &mut Lru) {
        let counts = &mut self.counts;
        let mut levels = [
            (&mut self.l1d, &mut counts.l1d),
            (&mut self.l1i, &mut counts.l1i),
        ];
        for touch in &self.touches {
            let (l1, l1_counts) = &mut levels[usize::from(touch.is_fetch)];
            for line in lines(touch.address, touch.bytes) {
                demand((l1, l1_counts), (llc, &mut counts.llc), line, self.space);
            }
        }
        self.fetched_line = u64::MAX;
    }

    #[inline]
    fn touch_lines(&mut self, step: &Step, llc: &mut Lru) {
        let (space, counts) = (self.space, &mut self.counts);
        if !step.repeat {
            for line in lines(step.pc, step.length.max(1).into()) {
                // Most fetches are from the line before, which is already the newest of its set.
                if std::mem::replace(&mut self.fetched_line, line) == line {
                    counts.l1i.accesses += 1;
                } else {
                    demand(
                        (&mut self.l1i, &mut counts.l1i),
                        (llc, &mut counts.llc),
                        line,
                        space,
                    );
                }
            }
        }
        let mut has_prefetch = false;
        for access in &step.accesses {
            match access.kind {
                AccessKind::Prefetch => has_prefetch = true,
                _ => lines(access.address, access.bytes).for_each(|line| {
                    demand(
                        (&mut self.l1d, &mut counts.l1d),
                        (llc, &mut counts.llc),
                        line,
                        space,
                    )
                }),
            }
        }
        if has_prefetch {
            self.prefetch(step, llc);
        }
    }

    #[cold]
    fn prefetch(&mut self, step: &Step, llc: &mut Lru) {
        let prefetches = step
            .accesses
            .iter()
            .filter(|access| access.kind == AccessKind::Prefetch);
        for line in prefetches.flat_map(|access| lines(access.address, access.bytes)) {
            if !self.l1d.touch(line, 0) {
                self.counts.l1d.prefetches += 1;
                self.counts.llc.prefetches += u64::from(!llc.touch(line, self.space));
            }
        }
    }
}

/// DynamoRIO gives `xsave` and its like no size. At the start of a line, as they always are, they touch nothing.
#[inline]
fn lines(address: u64, bytes: u16) -> std::ops::Range<u64> {
    address / LINE_BYTES..address.saturating_add(bytes.into()).div_ceil(LINE_BYTES)
}
