//! A stream that the core sees only through windows, and that warms its caches and predictors
//! between them.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::branches::Streaks;
use super::profile::{Profile, Profiler, growth, touches_of};
use crate::policy::{Branch, Kind};
use crate::results::Cause;
use crate::{BranchKind, Config, Instruction, InstructionStream, Simulation, Step, StreamError};

#[derive(Clone)]
pub(super) struct Source(Rc<RefCell<State>>);

struct State {
    stream: Box<dyn InstructionStream>,
    count_repeats: bool,
    /// Limits may leave repeats out, but after the opening the position has them, and `end` moves
    /// on with each. Otherwise all the time of a long string would lie at one position.
    is_past_opening: bool,
    uncounted: u64,
    position: u64,
    region_start: u64,
    window_end: u64,
    end: u64,
    pc: u64,
    /// The addresses that the core has decoded, and those of them that changed between the windows.
    decoded: FxHashSet<u64>,
    changed: FxHashSet<u64>,
    /// Of the steps between the windows that could not be skimmed.
    branches: FxHashMap<u64, Option<BranchKind>>,
    streaks: Streaks,
    profiler: Profiler,
    before_region: Profile,
}

impl Source {
    /// It ends after `end` instructions at the latest.
    pub fn new(stream: Box<dyn InstructionStream>, end: u64, config: &Config) -> Self {
        Self(Rc::new(RefCell::new(State {
            stream,
            count_repeats: config.run.count_repeats,
            is_past_opening: false,
            uncounted: 0,
            position: 0,
            region_start: 0,
            window_end: 0,
            end,
            pc: 0,
            decoded: FxHashSet::default(),
            changed: FxHashSet::default(),
            branches: FxHashMap::default(),
            streaks: Streaks::new(),
            profiler: Profiler::new(config),
            before_region: [0; _],
        })))
    }

    pub fn position(&self) -> u64 {
        self.0.borrow().position
    }

    pub fn end_opening(&self) {
        self.0.borrow_mut().is_past_opening = true;
    }

    /// The repeats that the position has, and limits do not.
    pub fn uncounted(&self) -> u64 {
        self.0.borrow().uncounted
    }

    pub fn has_ended(&self) -> bool {
        self.position() == self.0.borrow().end
    }

    /// Of the stream so far.
    pub fn profile(&self) -> Profile {
        self.0.borrow().profiler.profile
    }

    /// Of the stream since the last region's start.
    pub fn profile_of_region(&self) -> Profile {
        growth(self.0.borrow().before_region, self.profile())
    }

    /// Lets the core have so many more instructions.
    pub fn open(&self, warm_up: u64, region: u64) {
        let state = &mut *self.0.borrow_mut();
        state.region_start = state.position + warm_up;
        state.window_end = state.region_start + region;
    }

    /// Shows so many instructions to the caches and predictors alone.
    pub fn pass(&self, instructions: u64, simulation: &mut Simulation) -> Result<(), Cause> {
        let state = &mut *self.0.borrow_mut();
        state.window_end = state.position + instructions;
        (state.pass(simulation)).map_err(|error| Cause::Stream { core: 0, error })
    }
}

impl State {
    fn pass(&mut self, simulation: &mut Simulation) -> Result<(), StreamError> {
        let (mut step, mut touches, mut pc) = (Step::default(), Vec::new(), 0);
        // A branch waits for the next fetch, which is its target. Only a step gives its direction.
        let mut waiting = None;
        loop {
            let left = self.window_end.min(self.end) - self.position;
            let skimmed = self.stream.skim(left, &mut touches);
            self.position += skimmed;
            if skimmed == 0 {
                if !self.advance(&mut step)? {
                    return Ok(());
                }
                touches.clear();
                touches.extend(touches_of(&step));
                if !step.repeat {
                    touches[0].branch = self.branch_of(&step)?;
                }
            }
            let taken = (skimmed == 0).then_some(step.taken);
            for &touch in &touches {
                pc = std::hint::select_unpredictable(touch.is_fetch, touch.address, pc);
                if let Some((kind, from, fall_through, taken)) = waiting.take_if(|_| touch.is_fetch)
                {
                    let branch = Branch {
                        pc: from,
                        kind,
                        taken: (kind != BranchKind::Conditional)
                            | Option::unwrap_or(taken, pc != fall_through),
                        next_pc: pc,
                    };
                    simulation.warm_predictors(branch, fall_through, self.streaks.note(branch));
                }
                if let Some(kind) = touch.branch {
                    waiting = Some((kind, pc, pc.wrapping_add(touch.bytes.into()), taken));
                }
                if self.profiler.count(touch) {
                    let kind = match (touch.is_fetch, touch.is_store) {
                        (true, _) => Kind::Fetch,
                        (_, true) => Kind::Store,
                        _ => Kind::Load,
                    };
                    simulation.warm_caches(kind, touch.address, pc);
                }
            }
        }
    }

    /// What kind of branch a step is that the core does not see.
    fn branch_of(&mut self, step: &Step) -> Result<Option<BranchKind>, StreamError> {
        if step.new_code && self.decoded.remove(&step.pc) {
            self.changed.insert(step.pc);
        }
        if let Some(&branch) = self.branches.get(&step.pc).filter(|_| !step.new_code) {
            return Ok(branch);
        }
        let branch = self.stream.decode()?.branch;
        self.branches.insert(step.pc, branch);
        Ok(branch)
    }

    #[inline]
    fn advance(&mut self, step: &mut Step) -> Result<bool, StreamError> {
        if self.position == self.window_end.min(self.end) {
            return Ok(false);
        }
        if !self.stream.advance(step)? {
            self.end = self.position;
            return Ok(false);
        }
        if step.repeat && !self.count_repeats {
            if !self.is_past_opening {
                return Ok(true);
            }
            (self.uncounted, self.end) = (self.uncounted + 1, self.end.saturating_add(1));
        }
        self.position += 1;
        Ok(true)
    }
}

impl InstructionStream for Source {
    fn advance(&mut self, step: &mut Step) -> Result<bool, StreamError> {
        let state = &mut *self.0.borrow_mut();
        if state.position >= state.region_start {
            (state.before_region, state.region_start) = (state.profiler.profile, u64::MAX);
        }
        if !state.advance(step)? {
            return Ok(false);
        }
        state.pc = step.pc;
        step.new_code |= !state.changed.is_empty() && state.changed.remove(&step.pc);
        touches_of(step).for_each(|touch| _ = state.profiler.count(touch));
        Ok(true)
    }

    fn decode(&mut self) -> Result<Instruction, StreamError> {
        let state = &mut *self.0.borrow_mut();
        state.decoded.insert(state.pc);
        state.branches.remove(&state.pc);
        state.stream.decode()
    }

    /// Goes on with the next window.
    fn rewind(&mut self) -> Result<bool, StreamError> {
        Ok(true)
    }
}
