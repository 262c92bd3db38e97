//! Combines the predictors into one guess for each branch.
//!
//! They learn a branch's outcome as soon as they have predicted it, and only on the correct path.

use super::PredictionOutcome;
use super::btb::{Btb, Found};
use super::indirect::IndirectPredictor;
use super::return_stack::ReturnStack;
use crate::config::Perfect;
use crate::path::Record;
use crate::policy::{Bimodal, Branch, DirectionPredictor, Lookahead, Policies};
use crate::{BranchKind, Config, ConfigError, Cycle};

pub(crate) struct Prediction {
    pub fate: PredictionOutcome,
    /// Where fetch goes next.
    pub next_pc: u64,
    /// When the predictors have settled on that.
    pub cycles: Cycle,
    /// Whether the fetch target ends here even if the branch falls through.
    pub cuts: bool,
}

pub(crate) struct Predictors {
    pub direction: Box<dyn DirectionPredictor>,
    direction_cycles: Cycle,
    /// Steers fetch until `direction` has answered.
    quick: Bimodal,
    btb: Btb,
    returns: ReturnStack,
    indirect: IndirectPredictor,
    perfect: Perfect,
    as_scarab: bool,
    /// That of the slowest target buffer.
    slowest_cycles: Cycle,
    /// From the start, warm-ups included.
    pub mispredictions: u64,
}

impl Predictors {
    pub fn new(config: &Config, policies: &Policies) -> Result<Self, ConfigError> {
        Ok(Self {
            direction: policies.predictor(config, &config.branch.predictor)?,
            direction_cycles: config.branch.predictor_cycles.into(),
            quick: Bimodal::new(),
            btb: Btb::new(config),
            returns: ReturnStack::new(config.branch.return_stack_entries),
            indirect: IndirectPredictor::new(&config.branch),
            perfect: config.perfect.clone(),
            as_scarab: config.run.as_scarab,
            slowest_cycles: config.btb_l2.cycles.into(),
            mispredictions: 0,
        })
    }

    /// Predicts a branch of the correct path, and learns from it.
    pub fn predict(&mut self, record: &Record, kind: BranchKind, path: &Lookahead) -> Prediction {
        let branch = Branch {
            pc: record.pc,
            kind,
            taken: record.taken,
            next_pc: record.next_pc,
        };
        self.learn(branch, record.fall_through(), path)
    }

    /// Follows a branch between the regions of a sampled run. A steady one only moves the histories.
    #[inline]
    pub fn warm(&mut self, branch: Branch, fall_through: u64, is_steady: bool, path: &Lookahead) {
        if !is_steady {
            self.learn(branch, fall_through, path);
            return;
        }
        self.direction.pass(branch, path);
        self.indirect.update(branch, true);
        match branch.kind {
            BranchKind::Call | BranchKind::IndirectCall => self.returns.push(fall_through),
            BranchKind::Return => _ = self.returns.pop(),
            _ => {}
        }
    }

    fn learn(&mut self, branch: Branch, fall_through: u64, path: &Lookahead) -> Prediction {
        let (taken, overridden) = self.direction(branch, path);
        let buffered = (taken || overridden || branch.taken)
            .then(|| self.btb.look_up(branch.pc))
            .flatten();
        let last_target = buffered.map(|found| found.target);
        let (target, if_wrong) = self.target(branch, last_target);
        // The real buffer is kept up even so, for the wrong path and for indirect branches.
        let found = match branch.kind {
            // Scarab's return stack needs no target buffer, and its indirect predictor is slow.
            BranchKind::Return if self.as_scarab => Some(1),
            BranchKind::IndirectJump | BranchKind::IndirectCall if self.as_scarab => {
                target.map(|_| self.slowest_cycles)
            }
            _ if self.perfect.btb => Some(1),
            _ => buffered.map(|found| found.cycles),
        };

        // Until decode, only the target buffer says that there is a branch at all.
        let steered = taken && found.is_some();
        let right_target = target == Some(branch.next_pc);
        let fate = match (branch.taken, taken) {
            (false, _) if !steered => PredictionOutcome::Predicted,
            (false, _) | (true, false) => PredictionOutcome::WrongDirection,
            (true, true) if !right_target => if_wrong,
            (true, true) if !steered => PredictionOutcome::DecodeRedirect,
            (true, true) => PredictionOutcome::Predicted,
        };
        self.mispredictions += u64::from(fate.recovers_at_execute());
        let cycles = match found {
            Some(cycles) if overridden => cycles.max(self.direction_cycles),
            Some(cycles) if taken => cycles,
            _ => 1,
        };

        if branch.taken && last_target != Some(branch.next_pc) {
            self.btb.learn(branch.pc, branch.next_pc);
        }
        self.indirect.update(branch, right_target);
        if matches!(branch.kind, BranchKind::Call | BranchKind::IndirectCall) {
            self.returns.push(fall_through);
        }
        Prediction {
            fate,
            next_pc: target.filter(|_| steered).unwrap_or(fall_through),
            cycles,
            cuts: self.as_scarab && overridden && found.is_some(),
        }
    }

    /// The predicted direction, and whether the quick predictor said otherwise.
    fn direction(&mut self, branch: Branch, path: &Lookahead) -> (bool, bool) {
        if self.perfect.direction {
            return (branch.taken, false);
        }
        let mut answer = (true, false);
        if branch.kind == BranchKind::Conditional {
            let taken = self.direction.predict(branch.pc, path);
            answer = (taken, taken != self.quick.taken(branch.pc));
            self.quick.train(branch.pc, branch.taken);
        }
        self.direction.update(branch);
        answer
    }

    /// The predicted target, and what comes of it if it is wrong.
    fn target(
        &mut self,
        branch: Branch,
        last_target: Option<u64>,
    ) -> (Option<u64>, PredictionOutcome) {
        let (guess, perfect, if_wrong) = match branch.kind {
            BranchKind::Conditional | BranchKind::Jump | BranchKind::Call => (
                last_target,
                self.perfect.btb && branch.taken,
                PredictionOutcome::DecodeRedirect,
            ),
            BranchKind::Return => (
                self.returns.pop(),
                self.perfect.returns,
                PredictionOutcome::WrongReturn,
            ),
            BranchKind::IndirectJump | BranchKind::IndirectCall => (
                self.indirect.predict(branch.pc).or(last_target),
                self.perfect.indirect,
                PredictionOutcome::WrongIndirect,
            ),
        };
        (if perfect { Some(branch.next_pc) } else { guess }, if_wrong)
    }

    /// Where a branch of the wrong path leads, unless it falls through.
    pub(super) fn predict_on_wrong_path(
        &mut self,
        pc: u64,
        fall_through: u64,
        kind: BranchKind,
    ) -> Option<Found> {
        if kind == BranchKind::Conditional && !self.quick.taken(pc) {
            return None;
        }
        let mut found = self.btb.look_up(pc)?;
        match kind {
            BranchKind::Call | BranchKind::IndirectCall => {
                self.returns.push_on_wrong_path(fall_through)
            }
            BranchKind::Return => found.target = self.returns.pop_on_wrong_path()?,
            _ => {}
        }
        Some(found)
    }

    pub fn recover(&mut self) {
        self.returns.recover();
    }
}
