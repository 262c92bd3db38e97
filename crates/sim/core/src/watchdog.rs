//! Each core's watchdog. It looks only at its own core's retirement, so no other core can hide a
//! stall or cause a false alarm.

use crate::Cycle;
use crate::path::Lookahead;
use crate::results::Stall;

/// What a core's oldest instruction waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Blockage {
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

    pub fn report(&self, core: usize, blockage: Blockage, path: &Lookahead) -> Stall {
        let (stage, waits_for) = match blockage {
            Blockage::Prediction => ("predict", "a prediction"),
            Blockage::CodeLine => ("fetch", "its line of code"),
            Blockage::Decoder => ("decode", "the decoder"),
            Blockage::Dispatch => ("rename", "room in the back end"),
            Blockage::Port => ("issue", "a port"),
            Blockage::Result => ("execute", "its result"),
            Blockage::MissBuffer => ("memory", "a miss buffer"),
            Blockage::DataLine => ("memory", "its line of data"),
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
