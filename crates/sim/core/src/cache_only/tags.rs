//! One cache's lines, under exact LRU or under any other replacement policy.

use super::lru::Lru;
use crate::config::{self, LINE_BYTES};
use crate::line::{Line, Pages, Space};
use crate::memory::{Block, Cache};
use crate::policy::{Counters, Kind, Policies, Reference};
use crate::{Config, ConfigError};

/// Line numbers leave this many top bits free, which is enough to tell every core's address space apart.
const SPACE_BITS: u32 = LINE_BYTES.ilog2();
const _: () = assert!(config::MAX_CORES <= 1 << SPACE_BITS);

/// Who touches a line, and why.
#[derive(Clone, Copy)]
pub(super) struct User {
    pub core: usize,
    pub space: Space,
    pub pc: u64,
    pub kind: Kind,
}

pub(super) enum Tags {
    /// Several times as fast as the policy of that name.
    Lru(Lru),
    Other(Box<Cache>),
}

impl Tags {
    pub fn new(config: &Config, section: &str, cache: &config::Cache) -> Result<Self, ConfigError> {
        if cache.replacement == "lru" {
            return Ok(Self::Lru(Lru::new(cache)));
        }
        let cache = Cache::new(
            config,
            &Policies::default(),
            (section, cache),
            Pages::Virtual,
        )?;
        if cache.replacement.needs_lookahead() {
            return Err(ConfigError::new(
                format!("{section}.replacement"),
                "cache-only mode does not look into the future; run with timing",
            ));
        }
        Ok(Self::Other(Box::new(cache)))
    }

    /// Uses a line, bringing it in if need be, and says whether it was there.
    #[inline(always)]
    pub fn touch(&mut self, line: u64, user: User) -> bool {
        match self {
            Self::Lru(lru) => lru.touch(line, u64::from(user.space.0) << (u64::BITS - SPACE_BITS)),
            Self::Other(cache) => touch(cache, line, user),
        }
    }

    pub fn counters(&self) -> Counters {
        match self {
            Self::Lru(_) => Counters::new(),
            Self::Other(cache) => cache.replacement.counters(),
        }
    }
}

#[inline(never)]
fn touch(cache: &mut Cache, line: u64, user: User) -> bool {
    let reference = Reference {
        line: Line::containing(user.space, line * LINE_BYTES),
        pc: user.pc,
        kind: user.kind,
        core: user.core,
        cycle: 0,
    };
    let hit = cache.access(&reference).is_some();
    if !hit {
        cache.insert(&reference, Block::default(), &[]);
    }
    hit
}
