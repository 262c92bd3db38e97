//! The timing rules of one channel's banks and data bus, in DRAM cycles.
//!
//! A request is planned as a whole when its turn on the bus comes. Its row may have been opened at
//! any time since it arrived, which is how banks work in parallel.

use crate::config::Dram;

/// A request for one line.
#[derive(Clone, Copy)]
pub(super) struct Column {
    pub bank: usize,
    pub row: u64,
    /// From when the controller may work on it.
    pub arrival: u64,
}

#[derive(Clone, Copy)]
pub(super) struct Plan {
    /// When its row is opened, unless it is open already.
    pub activate: Option<u64>,
    /// When the read or write command goes out.
    pub command: u64,
}

#[derive(Clone, Copy, Default)]
struct Bank {
    open_row: Option<u64>,
    may_close: u64,
    group: usize,
}

pub(super) struct Banks {
    timing: Dram,
    banks: Vec<Bank>,
    /// For each bank group, when it may take its next command.
    group_free: Vec<u64>,
    may_read: u64,
    may_write: u64,
    /// From the last four activations, oldest first: when each stops counting against `faw`.
    window_ends: [u64; 4],
    may_activate: u64,
    next_refresh: u64,
}

impl Banks {
    pub fn new(timing: &Dram) -> Self {
        let groups = timing.bank_groups as usize;
        let bank = |number| Bank {
            group: number % groups,
            ..Bank::default()
        };
        Self {
            timing: timing.clone(),
            banks: (0..timing.banks as usize).map(bank).collect(),
            group_free: vec![0; groups],
            may_read: 0,
            may_write: 0,
            window_ends: [0; 4],
            may_activate: 0,
            next_refresh: timing.refi.into(),
        }
    }

    /// Closes every row for the last refresh that is due before `command`. Returns whether there
    /// was one, which makes all plans stale.
    pub fn refresh(&mut self, command: u64) -> bool {
        let interval = u64::from(self.timing.refi);
        if interval == 0 || command < self.next_refresh {
            return false;
        }
        let due = command - command % interval;
        self.next_refresh = due + interval;
        let idle = self
            .banks
            .iter()
            .map(|bank| bank.may_close)
            .fold(due, u64::max);
        self.may_activate = self
            .may_activate
            .max(idle + u64::from(self.timing.rp + self.timing.rfc));
        self.banks.iter_mut().for_each(|bank| bank.open_row = None);
        true
    }

    /// No command of this kind can go out before this.
    pub fn bus_free(&self, write: bool) -> u64 {
        if write { self.may_write } else { self.may_read }
    }

    #[inline]
    pub fn plan(&self, column: &Column, write: bool) -> Plan {
        let bank = &self.banks[column.bank];
        let earliest = column
            .arrival
            .max(self.bus_free(write))
            .max(self.group_free[bank.group]);
        let closed = match bank.open_row {
            Some(row) if row == column.row => {
                return Plan {
                    activate: None,
                    command: earliest,
                };
            }
            Some(_) => column.arrival.max(bank.may_close) + u64::from(self.timing.rp),
            None => column.arrival,
        };
        let activate = closed.max(self.may_activate).max(self.window_ends[0]);
        Plan {
            activate: Some(activate),
            command: earliest.max(activate + u64::from(self.timing.rcd)),
        }
    }

    /// Carries a plan out, and returns when its data has crossed the bus.
    pub fn perform(&mut self, column: &Column, write: bool, plan: Plan) -> u64 {
        let timing = &self.timing;
        let bank = &mut self.banks[column.bank];
        if let Some(activate) = plan.activate {
            bank.open_row = Some(column.row);
            bank.may_close = activate + u64::from(timing.ras);
            self.may_activate = activate + u64::from(timing.rrd);
            self.window_ends.rotate_left(1);
            self.window_ends[3] = activate + u64::from(timing.faw);
        }
        let after = |cycles: u32| plan.command + u64::from(cycles);
        self.group_free[bank.group] = after(timing.ccd);
        if write {
            let end = timing.cwl + timing.burst;
            bank.may_close = bank.may_close.max(after(end + timing.wr));
            (self.may_read, self.may_write) = (after(end + timing.wtr), after(timing.burst));
            after(end)
        } else {
            let end = timing.cl + timing.burst;
            bank.may_close = bank.may_close.max(after(timing.rtp));
            // The bus takes two cycles to turn round.
            let turned = (end + 2).saturating_sub(timing.cwl).max(timing.burst);
            (self.may_read, self.may_write) = (after(timing.burst), after(turned));
            after(end)
        }
    }
}
