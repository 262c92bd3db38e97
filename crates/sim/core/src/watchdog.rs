//! Each core's watchdog. It looks only at its own core's retirement, so no other core can hide a
//! stall or cause a false alarm.

use crate::Cycle;
use crate::path::Lookahead;
use crate::results::Stall;

/// What a core's oldest instruction waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StallCause {
    Prediction,
    CodeLine,
    Decoder,
    Dispatch,
    Port,
    Result,
    MissBuffer,
    DataLine,
}

pub(crate) struct Watchdog {
    patience: Cycle,
    last_retirement: Cycle,
}

impl Watchdog {
    pub fn new(patience: Cycle) -> Self {
        Self {
            patience,
            last_retirement: 0,
        }
    }

    pub fn feed(&mut self, now: Cycle) {
        self.last_retirement = now;
    }

    pub fn deadline(&self) -> Cycle {
        self.last_retirement + self.patience
    }

    pub fn report(&self, core: usize, stall_cause: StallCause, path: &Lookahead) -> Stall {
        let (stage, waits_for) = match stall_cause {
            StallCause::Prediction => ("predict", "a prediction"),
            StallCause::CodeLine => ("fetch", "its line of code"),
            StallCause::Decoder => ("decode", "the decoder"),
            StallCause::Dispatch => ("rename", "room in the back end"),
            StallCause::Port => ("issue", "a port"),
            StallCause::Result => ("execute", "its result"),
            StallCause::MissBuffer => ("memory", "a miss buffer"),
            StallCause::DataLine => ("memory", "its line of data"),
        };
        Stall {
            core,
            idle_cycles: self.patience,
            stage,
            waits_for,
            pc: path.oldest().map(|record| record.pc),
            ordinal: path.released() + 1,
        }
    }
}
