//! A stream that the core sees only through windows, and that warms the caches between them.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashSet;

use crate::config::LINE_BYTES;
use crate::policy::Kind;
use crate::results::Cause;
use crate::{
    AccessKind, Config, Instruction, InstructionStream, Simulation, Step, StreamError, Touch,
};

/// The filter holds at most this part of the lines of the smaller of the lower caches.
const FILTER_SHARE: u64 = 8;
const MAX_FILTER_LINES: u64 = 4096;

#[derive(Clone)]
pub(super) struct Source(Rc<RefCell<State>>);

struct State {
    stream: Box<dyn InstructionStream>,
    count_repeats: bool,
    /// In instructions, as limits count them.
    position: u64,
    window_end: u64,
    end: u64,
    /// Addresses whose code changed between the windows.
    changed: FxHashSet<u64>,
    filter: Filter,
}

/// Recent lines. Another access to one would only hit in a cache, and tell it next to nothing.
struct Filter {
    /// Twice a line's number, and 1 more once it has been written.
    lines: Box<[u64]>,
    pc: u64,
}

impl Filter {
    #[inline]
    fn show(&mut self, touch: Touch, simulation: &mut Simulation) {
        self.pc = std::hint::select_unpredictable(touch.is_fetch, touch.address, self.pc);
        let line = touch.address / LINE_BYTES;
        let place = (line ^ line >> 12) as usize & (self.lines.len() - 1);
        let is_read = u64::from(!touch.is_store);
        if self.lines[place] | is_read != line << 1 | 1 {
            self.lines[place] = line << 1 | u64::from(touch.is_store);
            let kind = match (touch.is_fetch, touch.is_store) {
                (true, _) => Kind::Fetch,
                (_, true) => Kind::Store,
                _ => Kind::Load,
            };
            simulation.warm_caches(kind, touch.address, self.pc);
        }
    }
}

impl Source {
    /// It ends after `end` instructions at the latest.
    pub fn new(stream: Box<dyn InstructionStream>, end: u64, config: &Config) -> Self {
        let lines = config.l2.bytes.min(config.llc.bytes) / LINE_BYTES / FILTER_SHARE;
        Self(Rc::new(RefCell::new(State {
            stream,
            count_repeats: config.run.count_repeats,
            position: 0,
            window_end: 0,
            end,
            changed: FxHashSet::default(),
            filter: Filter {
                lines: vec![u64::MAX; 1 << lines.clamp(1, MAX_FILTER_LINES).ilog2()].into(),
                pc: 0,
            },
        })))
    }

    pub fn position(&self) -> u64 {
        self.0.borrow().position
    }

    pub fn has_ended(&self) -> bool {
        self.position() == self.0.borrow().end
    }

    /// Lets the core have so many more instructions.
    pub fn open(&self, instructions: u64) {
        let state = &mut *self.0.borrow_mut();
        state.window_end = state.position + instructions;
    }

    /// Shows so many instructions to the caches alone.
    pub fn pass(&self, instructions: u64, simulation: &mut Simulation) -> Result<(), Cause> {
        self.open(instructions);
        let state = &mut *self.0.borrow_mut();
        let (mut step, mut touches) = (Step::default(), Vec::new());
        loop {
            let left = state.window_end.min(state.end) - state.position;
            let skimmed = state.stream.skim(left, &mut touches);
            state.position += skimmed;
            if skimmed == 0 {
                let moved = state.advance(&mut step);
                if !moved.map_err(|error| Cause::Stream { core: 0, error })? {
                    return Ok(());
                }
                state.changed.extend(step.new_code.then_some(step.pc));
                touches.clear();
                touches.extend(touches_of(&step));
            }
            for &touch in &touches {
                state.filter.show(touch, simulation);
            }
        }
    }
}

fn touches_of(step: &Step) -> impl Iterator<Item = Touch> {
    let touch = |address, is_fetch, is_store| Touch {
        address,
        bytes: 1,
        is_fetch,
        is_store,
    };
    let data = (step.accesses.iter())
        .map(move |it| touch(it.address, false, it.kind == AccessKind::Store));
    std::iter::once(touch(step.pc, true, false)).chain(data)
}

impl State {
    #[inline]
    fn advance(&mut self, step: &mut Step) -> Result<bool, StreamError> {
        if self.position == self.window_end.min(self.end) {
            return Ok(false);
        }
        if !self.stream.advance(step)? {
            self.end = self.position;
            return Ok(false);
        }
        self.position += u64::from(self.count_repeats || !step.repeat);
        Ok(true)
    }
}

impl InstructionStream for Source {
    fn advance(&mut self, step: &mut Step) -> Result<bool, StreamError> {
        let state = &mut *self.0.borrow_mut();
        let moved = state.advance(step)?;
        step.new_code |= moved && !state.changed.is_empty() && state.changed.remove(&step.pc);
        Ok(moved)
    }

    fn decode(&mut self) -> Result<Instruction, StreamError> {
        self.0.borrow_mut().stream.decode()
    }

    /// Goes on with the next window.
    fn rewind(&mut self) -> Result<bool, StreamError> {
        Ok(true)
    }
}
