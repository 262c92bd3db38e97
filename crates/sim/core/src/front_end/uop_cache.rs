//! The micro-op cache, which holds decoded fetch targets.

use super::ftq::Target;
use crate::Config;
use crate::line::scramble;
use crate::table::Table;

pub(super) struct UopCache {
    lines: Table<()>,
    pub width: u32,
    /// Scarab's never serves one.
    takes_remainders: bool,
}

impl UopCache {
    pub fn new(config: &Config) -> Self {
        let parameters = &config.front_end;
        Self {
            lines: Table::new(parameters.uop_cache_lines, parameters.uop_cache_ways),
            width: parameters.uop_cache_width,
            takes_remainders: !config.run.as_scarab,
        }
    }

    /// Whether every line of the target is here.
    #[inline]
    pub fn holds(&mut self, target: &Target) -> bool {
        keys(target, self.width).all(|key| self.lines.get(key).is_some())
    }

    pub fn fill(&mut self, target: &Target) {
        if self.takes_remainders || !target.is_remainder {
            keys(target, self.width).for_each(|key| self.lines.insert(key, ()));
        }
    }
}

/// Targets that start alike and end differently are kept apart.
#[inline]
fn keys(target: &Target, width: u32) -> impl Iterator<Item = u64> {
    let shape = target.end.wrapping_sub(target.start) << 32 | u64::from(target.micro_ops);
    let first = target.start ^ scramble(shape);
    let micro_ops = target.micro_ops;
    // Without a division, which would cost more than the lookup.
    (0..)
        .take_while(move |line| line * width < micro_ops)
        .map(move |line| first ^ u64::from(line) << 48)
}
