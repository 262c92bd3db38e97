//! The schedulers' entries, and the ports that they feed.

use crate::config::BackEnd;
use crate::{Cycle, OpClass, set_bits};

const CLASSES: usize = OpClass::ALL.len();

pub(super) enum Grant {
    Issued,
    /// Its ports are taken in this cycle.
    Wait,
    /// Its dividers are busy until this cycle.
    WaitUntil(Cycle),
}

pub(super) struct Schedulers {
    pub used: Vec<u32>,
    capacity: Vec<u32>,
    /// For each class, a bit for each scheduler that can take it.
    takers: [u64; CLASSES],
    /// For each scheduler and class, a bit for each port. The ports that can do least come first,
    /// so that they are chosen first.
    ports: Vec<[u64; CLASSES]>,
    /// The ports that have started a micro-op in this cycle.
    taken: u64,
    divider_free: Vec<Cycle>,
}

impl Schedulers {
    pub fn new(parameters: &BackEnd) -> Self {
        let count = parameters.scheduler_entries.len();
        let mut by_ability: Vec<_> = parameters.ports.iter().collect();
        by_ability.sort_by_key(|port| port.executes.len());
        let mut takers = [0; CLASSES];
        let mut ports = vec![[0; CLASSES]; count];
        for (number, port) in by_ability.into_iter().enumerate() {
            for &class in &port.executes {
                takers[class as usize] |= 1 << port.scheduler;
                ports[port.scheduler as usize][class as usize] |= 1 << number;
            }
        }
        Self {
            used: vec![0; count],
            capacity: parameters.scheduler_entries.clone(),
            takers,
            ports,
            taken: 0,
            divider_free: vec![0; parameters.ports.len()],
        }
    }

    /// The scheduler with the most room among those that can take the class.
    #[inline]
    pub fn choose(&self, class: OpClass) -> Option<u8> {
        let room = |scheduler: usize| self.capacity[scheduler] - self.used[scheduler];
        let takers = self.takers[class as usize];
        let mut best = takers.trailing_zeros() as usize;
        for other in set_bits(takers & (takers - 1)) {
            if room(other) > room(best) {
                best = other;
            }
        }
        (room(best) > 0).then_some(best as u8)
    }

    pub fn begin_cycle(&mut self) {
        self.taken = 0;
    }

    /// Gives a ready micro-op a port if it can, which frees its entry.
    #[inline]
    pub fn request(&mut self, scheduler: u8, class: OpClass, now: Cycle, latency: Cycle) -> Grant {
        let able = self.ports[usize::from(scheduler)][class as usize];
        let mut free = able & !self.taken;
        if free == 0 {
            return Grant::Wait;
        }
        if matches!(class, OpClass::Divide | OpClass::FloatDivide) {
            let Some(port) = set_bits(free).find(|&port| self.divider_free[port] <= now) else {
                let soonest = set_bits(able).map(|port| self.divider_free[port]).min();
                return Grant::WaitUntil(soonest.unwrap_or(now).max(now + 1));
            };
            self.divider_free[port] = now + latency;
            free = 1 << port;
        }
        self.taken |= free & free.wrapping_neg();
        self.used[usize::from(scheduler)] -= 1;
        Grant::Issued
    }
}
