//! One decoding of a trace, read by several simulations at once.
//!
//! Whoever needs a piece first decodes it for all. The simulations keep pace by the pieces that they
//! have taken of all cores together, so the slowest never waits. One whose cores have drifted so far
//! apart that a piece is gone goes on with a feed of its own.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, PoisonError};

use rustc_hash::{FxHashMap, FxHashSet};
use wakeline_sim::{Access, Instruction, InstructionStream, Step, StreamError};

const PIECE_STEPS: usize = 4096;
/// How many pieces a simulation may be ahead of the slowest.
const LEAD: u64 = 16;
/// The pieces that are kept of one tape, and of all.
const KEPT: (usize, usize) = (128, 1024);

type Open = Box<dyn Fn() -> Box<dyn InstructionStream + Send> + Send + Sync>;

#[derive(Default)]
struct Piece {
    /// Each without its accesses, and with their end in `accesses`.
    steps: Vec<(Step, usize)>,
    accesses: Vec<Access>,
    /// By step, the instructions that are new or have changed.
    decoded: Vec<(usize, Instruction)>,
    /// Whether the stream ended well after these steps.
    is_last: bool,
}

struct Recording {
    feed: Box<dyn InstructionStream + Send>,
    known: FxHashSet<u64>,
    pieces: VecDeque<Arc<Piece>>,
    first: usize,
}

/// One core's instructions.
pub(crate) struct Tape {
    open: Open,
    decodes: bool,
    kept: usize,
    recording: Mutex<Recording>,
}

impl Tape {
    /// `open` gives the stream from its start. Without `decodes`, nobody may ask for micro-ops.
    pub fn new(open: Open, decodes: bool, cores: usize) -> Self {
        Self {
            recording: Mutex::new(Recording {
                feed: open(),
                known: FxHashSet::default(),
                pieces: VecDeque::new(),
                first: 0,
            }),
            open,
            decodes,
            kept: (2 * LEAD as usize * cores).min(KEPT.0).min(KEPT.1 / cores),
        }
    }

    /// `None` if it is gone.
    fn piece(&self, number: usize) -> Option<Arc<Piece>> {
        let recording = &mut *self.recording.lock().ok()?;
        if number == recording.first + recording.pieces.len() {
            if recording.pieces.len() == self.kept {
                recording.pieces.pop_front();
                recording.first += 1;
            }
            let mut piece = Piece::default();
            // After an error the piece is short and not the last, so each reader meets it itself.
            piece.is_last = recording.record(&mut piece, self.decodes).unwrap_or(false);
            recording.pieces.push_back(Arc::new(piece));
        }
        (recording.pieces.get(number.checked_sub(recording.first)?)).cloned()
    }
}

impl Recording {
    /// Says whether the stream has ended.
    fn record(&mut self, piece: &mut Piece, decodes: bool) -> Result<bool, StreamError> {
        let mut step = Step::default();
        piece.steps.reserve(PIECE_STEPS);
        for index in 0..PIECE_STEPS {
            if !self.feed.advance(&mut step)? {
                return Ok(true);
            }
            if decodes && (self.known.insert(step.pc) || step.new_code) {
                piece.decoded.push((index, self.feed.decode()?));
            }
            piece.accesses.append(&mut step.accesses);
            piece.steps.push((step.clone(), piece.accesses.len()));
        }
        Ok(false)
    }
}

/// How many pieces each simulation has taken.
pub(crate) struct Pace(Mutex<Vec<u64>>, Condvar);

/// One simulation's part in the pace, which ends when this is dropped.
pub(crate) struct Runner(Arc<Pace>, usize);

impl Pace {
    pub fn runners(count: usize) -> impl Iterator<Item = Arc<Runner>> {
        let pace = Arc::new(Self(Mutex::new(vec![0; count]), Condvar::new()));
        (0..count).map(move |number| Arc::new(Runner(Arc::clone(&pace), number)))
    }
}

impl Runner {
    fn take(&self, pieces: u64) {
        let Self(pace, number) = self;
        let mut taken = pace.0.lock().unwrap_or_else(PoisonError::into_inner);
        let own = taken[*number].saturating_add(pieces);
        taken[*number] = own;
        pace.1.notify_all();
        let is_ahead = |all: &mut Vec<u64>| {
            own < u64::MAX && all.iter().any(|&it| own.saturating_sub(it) > LEAD)
        };
        drop(pace.1.wait_while(taken, is_ahead));
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        self.take(u64::MAX);
    }
}

/// One simulation's place on a tape.
pub(crate) struct Playback {
    tape: Arc<Tape>,
    runner: Arc<Runner>,
    piece: Arc<Piece>,
    pieces: usize,
    /// The next step, access and decoded instruction of the piece.
    next: (usize, usize, usize),
    given: u64,
    pc: u64,
    code: FxHashMap<u64, Instruction>,
    own: Option<Box<dyn InstructionStream + Send>>,
}

impl Playback {
    pub fn new(tape: &Arc<Tape>, runner: &Arc<Runner>) -> Self {
        Self {
            tape: Arc::clone(tape),
            runner: Arc::clone(runner),
            piece: Arc::default(),
            pieces: 0,
            next: (0, 0, 0),
            given: 0,
            pc: 0,
            code: FxHashMap::default(),
            own: None,
        }
    }

    /// Leaves the tape for a feed that has come as far.
    fn own(&mut self) -> Result<&mut dyn InstructionStream, StreamError> {
        let feed = match self.own.take() {
            Some(feed) => feed,
            None => {
                let (mut feed, mut step) = ((self.tape.open)(), Step::default());
                (0..self.given).try_for_each(|_| feed.advance(&mut step).map(drop))?;
                feed
            }
        };
        Ok(self.own.insert(feed).as_mut())
    }

    #[cold]
    fn advance_past_piece(&mut self, step: &mut Step) -> Result<bool, StreamError> {
        if self.piece.is_last {
            return Ok(false);
        }
        self.runner.take(1);
        let is_whole = self.pieces == 0 || self.piece.steps.len() == PIECE_STEPS;
        match is_whole.then(|| self.tape.piece(self.pieces)).flatten() {
            Some(piece) => {
                (self.piece, self.pieces, self.next) = (piece, self.pieces + 1, (0, 0, 0))
            }
            None => _ = self.own()?,
        }
        self.advance(step)
    }
}

impl InstructionStream for Playback {
    fn advance(&mut self, step: &mut Step) -> Result<bool, StreamError> {
        if let Some(feed) = &mut self.own {
            self.given += 1;
            if self.given.is_multiple_of(PIECE_STEPS as u64) {
                self.runner.take(1);
            }
            return feed.advance(step);
        }
        let (index, access, decoded) = &mut self.next;
        let Some((stored, end)) = self.piece.steps.get(*index) else {
            return self.advance_past_piece(step);
        };
        let mut accesses = std::mem::replace(step, stored.clone()).accesses;
        accesses.clear();
        accesses.extend_from_slice(&self.piece.accesses[*access..*end]);
        step.accesses = accesses;
        if let Some((_, instruction)) = self.piece.decoded.get(*decoded).filter(|it| it.0 == *index)
        {
            self.code.insert(step.pc, instruction.clone());
            *decoded += 1;
        }
        (*index, *access) = (*index + 1, *end);
        (self.pc, self.given) = (step.pc, self.given + 1);
        Ok(true)
    }

    fn decode(&mut self) -> Result<Instruction, StreamError> {
        match self.code.get(&self.pc).filter(|_| self.own.is_none()) {
            Some(instruction) => Ok(instruction.clone()),
            None => self.own()?.decode(),
        }
    }

    fn rewind(&mut self) -> Result<bool, StreamError> {
        self.own()?.rewind()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use wakeline_sim::AccessKind;

    use super::*;

    const STEPS: u64 = 200 * PIECE_STEPS as u64 + 7;

    /// Gives each step its number as its address, and fails after the last.
    struct Counting(u64);

    impl InstructionStream for Counting {
        fn advance(&mut self, step: &mut Step) -> Result<bool, StreamError> {
            self.0 += 1;
            let access = Access {
                address: self.0,
                bytes: 1,
                kind: AccessKind::Load,
            };
            (step.pc, step.accesses) = (self.0 % 5, vec![access]);
            (self.0 <= STEPS).then_some(true).ok_or("failed".into())
        }

        fn decode(&mut self) -> Result<Instruction, StreamError> {
            Ok(Instruction::default())
        }
    }

    /// Two simulations read two cores' tapes, in turns of these many steps. Gives the streams opened.
    fn play(turns: [[u64; 2]; 2], steps: u64) -> usize {
        let opened = Arc::new(AtomicUsize::new(0));
        let tapes = [(); 2].map(|()| {
            let opened = Arc::clone(&opened);
            let open: Open = Box::new(move || {
                opened.fetch_add(1, Ordering::Relaxed);
                Box::new(Counting(0))
            });
            Arc::new(Tape::new(open, true, 2))
        });
        std::thread::scope(|scope| {
            for (runner, turns) in Pace::runners(2).zip(turns) {
                let mut cores = tapes
                    .each_ref()
                    .map(|tape| (Playback::new(tape, &runner), 0));
                scope.spawn(move || {
                    let mut step = Step::default();
                    while cores.iter().any(|it| it.1 < steps) {
                        for ((core, done), turn) in cores.iter_mut().zip(turns) {
                            for _ in 0..turn.min(steps - *done) {
                                *done += 1;
                                let moved = core.advance(&mut step).ok();
                                assert_eq!(moved, (*done <= STEPS).then_some(true));
                                assert!(moved.is_none() || step.accesses[0].address == *done);
                            }
                        }
                    }
                });
            }
        });
        opened.load(Ordering::Relaxed)
    }

    #[test]
    fn simulations_in_step_share_one_decoding() {
        assert_eq!(play([[10, 10], [1000, 1000]], STEPS), 2);
    }

    #[test]
    fn those_that_drift_apart_or_meet_an_error_still_get_every_step() {
        assert!(play([[1, 1000], [1000, 1]], STEPS) > 2);
        assert_eq!(play([[10, 10]; 2], STEPS + 1), 6);
    }
}
