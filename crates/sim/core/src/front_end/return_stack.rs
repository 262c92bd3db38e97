//! The return address stack.

use std::collections::VecDeque;

pub(super) struct ReturnStack {
    addresses: VecDeque<u64>,
    depth: usize,
    /// The wrong path works on this overlay, so that recovery repairs the stack fully.
    wrong_calls: Vec<u64>,
    wrong_returns: usize,
}

impl ReturnStack {
    pub fn new(depth: u32) -> Self {
        Self {
            addresses: VecDeque::new(),
            depth: depth as usize,
            wrong_calls: Vec::new(),
            wrong_returns: 0,
        }
    }

    /// A full stack loses its oldest address.
    pub fn push(&mut self, address: u64) {
        if self.addresses.len() == self.depth {
            self.addresses.pop_front();
        }
        self.addresses.push_back(address);
    }

    pub fn pop(&mut self) -> Option<u64> {
        self.addresses.pop_back()
    }

    pub fn push_on_wrong_path(&mut self, address: u64) {
        self.wrong_calls.push(address);
    }

    pub fn pop_on_wrong_path(&mut self) -> Option<u64> {
        self.wrong_calls.pop().or_else(|| {
            self.wrong_returns += 1;
            self.addresses
                .iter()
                .nth_back(self.wrong_returns - 1)
                .copied()
        })
    }

    pub fn recover(&mut self) {
        self.wrong_calls.clear();
        self.wrong_returns = 0;
    }
}
