//! The first stage: turns predictions into fetch targets.

use super::ftq::Target;
use super::{Fetched, FrontEnd, PredictionOutcome};
use crate::Cycle;
use crate::path::{CodeId, Gate, Lookahead, Record, ends_line};

/// Where the next fetch target comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum FetchSource {
    Correct,
    Wrong {
        pc: u64,
    },
    /// Until a recovery, or until a barrier retires.
    Halted,
}

impl FrontEnd {
    /// Returns whether a target was added.
    #[inline]
    pub fn steer(&mut self, now: Cycle, path: &mut Lookahead) -> bool {
        let mut added = 0;
        while added < self.targets_per_cycle && now >= self.resumes && !self.ftq.is_full() {
            let formed = match self.course {
                FetchSource::Correct => self.follow_correct_path(path),
                FetchSource::Wrong { pc } => Some(self.follow_wrong_path(pc, path)),
                FetchSource::Halted => None,
            };
            let Some((target, cycles)) = formed else {
                break;
            };
            self.ftq.targets.push(target);
            added += 1;
            if cycles > 1 {
                self.resumes = now + cycles;
            }
        }
        added > 0
    }

    /// A target, and how long the predictors took over it.
    #[inline]
    fn follow_correct_path(&mut self, path: &mut Lookahead) -> Option<(Target, Cycle)> {
        let mut target = path
            .fill()
            .then(|| Target::starting_at(path.upcoming().pc, false))?;
        let mut slowest = 1;
        loop {
            let record = path.upcoming();
            let (fate, cycles, cuts) = self.pass(record, path);
            slowest = cycles.max(slowest);
            target.append(
                record.length,
                self.enqueue(record.code, (record.touches_end, record.gate), fate, path),
            );
            let ends = fate != PredictionOutcome::Predicted || record.ends_target || cuts;
            let is_cut = !record.ends_target;
            path.consume();
            if ends || !path.fill() {
                target.is_remainder = std::mem::replace(&mut self.was_cut, is_cut);
                target.redirects_at_decode = fate == PredictionOutcome::DecodeRedirect;
                return Some((target, slowest));
            }
        }
    }

    /// Predicts one instruction of the correct path, and sets the course after it. Gives its fate,
    /// its time, and whether it cuts its target short.
    #[inline]
    fn pass(&mut self, record: &Record, path: &Lookahead) -> (PredictionOutcome, Cycle, bool) {
        self.seen.note(record);
        let mut outcome = (PredictionOutcome::Predicted, 1, false);
        if let Some(kind) = record.branch.filter(|_| !record.last) {
            let guess = self.predictors.predict(record, kind, path);
            outcome = (guess.fate, guess.cycles, guess.cuts);
            if guess.fate != PredictionOutcome::Predicted {
                self.course = if self.wrong_path {
                    FetchSource::Wrong { pc: guess.next_pc }
                } else {
                    FetchSource::Halted
                };
            }
        }
        if record.barrier {
            outcome.0 = PredictionOutcome::Barrier;
            self.course = FetchSource::Halted;
        }
        outcome
    }

    fn follow_wrong_path(&mut self, start: u64, path: &Lookahead) -> (Target, Cycle) {
        let mut target = Target::starting_at(start, true);
        loop {
            let pc = target.end;
            let (id, length) = self.seen.at(pc);
            target.append(
                length,
                self.enqueue(id, (0, Gate::Open), PredictionOutcome::WrongPath, path),
            );
            let code = path.code().get(id);
            if code.serializing {
                self.course = FetchSource::Halted;
                return (target, 1);
            }
            if let Some(kind) = code.branch
                && let Some(found) = self.predictors.predict_on_wrong_path(pc, target.end, kind)
            {
                self.course = FetchSource::Wrong { pc: found.target };
                return (target, found.cycles);
            }
            if ends_line(pc, length) {
                self.course = FetchSource::Wrong { pc: target.end };
                return (target, 1);
            }
        }
    }

    /// Returns the instruction's number of micro-ops.
    #[inline]
    fn enqueue(
        &mut self,
        id: CodeId,
        (touches_end, gate): (u64, Gate),
        fate: PredictionOutcome,
        path: &Lookahead,
    ) -> u32 {
        let code = path.code().get(id);
        self.fetched.push(Fetched {
            code: id,
            first_micro_op: code.first_micro_op,
            micro_ops: code.micro_ops,
            touches_end,
            fate,
            gate,
        });
        code.micro_ops
    }

    /// Trains the predictors and the micro-op cache on the next instruction, in no time.
    pub fn warm(&mut self, record: &Record, path: &Lookahead) {
        self.pass(record, path);
        self.course = FetchSource::Correct;
        let target = self
            .warming
            .get_or_insert(Target::starting_at(record.pc, false));
        target.append(record.length, path.code().get(record.code).micro_ops);
        if let Some(target) = self.warming.take_if(|_| record.ends_target)
            && !self.uop_cache.holds(&target)
        {
            self.uop_cache.fill(&target);
        }
    }
}
