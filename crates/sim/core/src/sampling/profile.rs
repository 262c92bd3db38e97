//! What is cheap to count of every instruction, and goes far to tell its cost.

use std::hint::select_unpredictable;

use crate::config::LINE_BYTES;
use crate::line::scramble;
use crate::{AccessKind, Config, Step, Touch};

/// The lines of code are hashed into this many groups, much as SimPoint projects its vectors.
const CODE_GROUPS: usize = 32;
const ACCESSES: usize = CODE_GROUPS;
/// Touches of lines that are not recent: of code, of data that the lower caches may well hold, and
/// of other data, which either follows a recent line or does not. Their costs differ widely.
const FAR_CODE: usize = ACCESSES + 1;
const NEAR: usize = ACCESSES + 2;
const STREAMED: usize = ACCESSES + 3;
const SCATTERED: usize = ACCESSES + 4;
/// The predictors count these.
const MISPREDICTIONS: usize = ACCESSES + 5;
pub(super) const FEATURES: usize = MISPREDICTIONS + 1;
/// An event that may stall the core counts as this many instructions, so that all features have
/// effects of a like size.
const STALL: u64 = 16;
/// The recent lines are at most this part of the smaller of the lower caches.
const RECENT_SHARE: u64 = 8;
const MAX_RECENT_LINES: u64 = 4096;

pub(super) type Profile = [u64; FEATURES];

pub(super) fn growth(earlier: Profile, later: Profile) -> Profile {
    std::array::from_fn(|feature| later[feature] - earlier[feature])
}

pub(super) fn with_mispredictions(mut profile: Profile, count: u64) -> Profile {
    profile[MISPREDICTIONS] = STALL * count;
    profile
}

pub(super) struct Profiler {
    /// Of all the touches so far.
    pub profile: Profile,
    /// Twice a line's number, and 1 more once it has been written.
    recent: Box<[u64]>,
    /// A tag of each of about as many lines as the lower caches hold.
    held: Box<[u16]>,
}

impl Profiler {
    pub fn new(config: &Config) -> Self {
        let [l2, llc] = [&config.l2, &config.llc].map(|cache| cache.bytes / LINE_BYTES);
        let recent = (l2.min(llc) / RECENT_SHARE).clamp(1, MAX_RECENT_LINES);
        Self {
            profile: [0; _],
            recent: vec![u64::MAX; recent as usize].into(),
            held: vec![0; (l2 + llc) as usize].into(),
        }
    }

    /// Counts a touch, and says whether it is news to the lower caches. One of a recent line would
    /// only hit, and tell them next to nothing.
    #[inline]
    pub fn count(&mut self, touch: Touch) -> bool {
        let line = touch.address / LINE_BYTES;
        self.profile[select_unpredictable(touch.is_fetch, place(line, CODE_GROUPS), ACCESSES)] += 1;
        let recent = &mut self.recent[place(line, self.recent.len())];
        let is_news = *recent | u64::from(!touch.is_store) != line << 1 | 1;
        if is_news {
            *recent = line << 1 | u64::from(touch.is_store);
            let feature = self.far_feature(line, touch.is_fetch);
            self.profile[feature] += STALL;
        }
        is_news
    }

    fn far_feature(&mut self, line: u64, is_fetch: bool) -> usize {
        let (tag, before) = (scramble(line) as u16, line.wrapping_sub(1));
        let was_held = std::mem::replace(&mut self.held[place(line, self.held.len())], tag) == tag;
        let follows = self.recent[place(before, self.recent.len())] >> 1 == before;
        match (is_fetch, was_held, follows) {
            (true, ..) => FAR_CODE,
            (_, true, _) => NEAR,
            (.., true) => STREAMED,
            _ => SCATTERED,
        }
    }
}

/// Fibonacci hashing, which spreads neighbouring lines evenly.
#[inline]
fn place(line: u64, places: usize) -> usize {
    let fraction = line.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
    ((fraction * places as u64) >> 32) as usize
}

pub(super) fn touches_of(step: &Step) -> impl Iterator<Item = Touch> {
    let touch = |address, is_fetch, is_store| Touch {
        address,
        bytes: step.length.max(1).into(),
        is_fetch,
        is_store,
        branch: None,
    };
    let data = (step.accesses.iter())
        .map(move |it| touch(it.address, false, it.kind == AccessKind::Store));
    std::iter::once(touch(step.pc, true, false)).chain(data)
}
