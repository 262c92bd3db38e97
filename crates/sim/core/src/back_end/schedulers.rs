//! The schedulers' entries, and the ports that they feed.

use super::rob::Entry;
use crate::instruction::Role;
use crate::{Config, Cycle, OpClass, set_bits};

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
    /// For each scheduler and class, a bit for each port. Unless ports are bound, those that can
    /// do least come first, so that they are chosen first.
    ports: Vec<[u64; CLASSES]>,
    /// For each port, how many micro-ops are bound to it. Empty unless ports are bound.
    bound: Vec<u32>,
    /// The ports that have started a micro-op in this cycle.
    taken: u64,
    /// The ports that an unpipelined micro-op keeps.
    held: u64,
    /// When each port can start a divide or an unpipelined micro-op.
    unit_free: Vec<Cycle>,
    /// Between integer divides, and between floating-point ones.
    intervals: [Cycle; 2],
}

impl Schedulers {
    pub fn new(config: &Config) -> Self {
        let (parameters, latency) = (&config.back_end, &config.latency);
        let count = parameters.scheduler_entries.len();
        let mut by_ability: Vec<_> = parameters.ports.iter().collect();
        if !parameters.bind_ports {
            by_ability.sort_by_key(|port| port.executes.len());
        }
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
            bound: vec![
                0;
                if parameters.bind_ports {
                    parameters.ports.len()
                } else {
                    0
                }
            ],
            taken: 0,
            held: 0,
            unit_free: vec![0; parameters.ports.len()],
            intervals: [latency.divide_interval, latency.float_divide_interval].map(Cycle::from),
        }
    }

    /// The scheduler with the most room among those that can take the class.
    #[inline(always)]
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

    /// Takes an entry, and returns a bit for each port that the micro-op may use.
    #[inline]
    pub fn enter(&mut self, scheduler: u8, class: OpClass) -> u64 {
        self.used[usize::from(scheduler)] += 1;
        let able = self.ports[usize::from(scheduler)][class as usize];
        if self.bound.is_empty() {
            return able;
        }
        // The port's number breaks a tie.
        let loads = set_bits(able).map(|port| self.bound[port] << 6 | port as u32);
        let port = loads.min().unwrap_or(0) % 64;
        self.bound[port as usize] += 1;
        1 << port
    }

    #[inline]
    pub fn leave(&mut self, entry: &Entry) {
        self.used[usize::from(entry.scheduler)] -= 1;
        if let Some(bound) = self.bound.get_mut(entry.ports.trailing_zeros() as usize) {
            *bound -= 1;
        }
    }

    #[inline]
    pub fn begin_cycle(&mut self, now: Cycle) {
        for port in set_bits(self.held) {
            self.held ^= u64::from(self.unit_free[port] <= now) << port;
        }
        self.taken = self.held;
    }

    /// Gives a ready micro-op a port if it can, which frees its entry.
    #[inline]
    pub fn request(&mut self, entry: &Entry, now: Cycle, latency: Cycle) -> Grant {
        let able = entry.ports;
        let mut free = able & !self.taken;
        if free == 0 {
            return Grant::Wait;
        }
        if matches!(entry.role, Role::Unpipelined | Role::Divides { .. }) {
            let Some(port) = set_bits(free).find(|&port| self.unit_free[port] <= now) else {
                let soonest = set_bits(able).map(|port| self.unit_free[port]).min();
                return Grant::WaitUntil(soonest.unwrap_or(now).max(now + 1));
            };
            free = 1 << port;
            self.unit_free[port] = now + latency;
            if let Role::Divides { thirds } = entry.role {
                let interval = self.intervals[usize::from(entry.class == OpClass::FloatDivide)];
                self.unit_free[port] = now + (interval * Cycle::from(thirds)).div_ceil(3);
            } else {
                self.held |= free;
            }
        }
        self.taken |= free & free.wrapping_neg();
        self.leave(entry);
        Grant::Issued
    }
}
