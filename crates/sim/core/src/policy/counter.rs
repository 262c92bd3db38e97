//! The saturating counter that predictors are made of.

/// A signed counter of `BITS` bits, which says "taken" from 0 up. It starts at -1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Counter<const BITS: u32>(i8);

impl<const BITS: u32> Default for Counter<BITS> {
    fn default() -> Self {
        Self::weakly(false)
    }
}

impl<const BITS: u32> Counter<BITS> {
    const MAX: i8 = ((1 << (BITS - 1)) - 1) as i8;

    pub fn weakly(taken: bool) -> Self {
        Self(if taken { 0 } else { -1 })
    }

    pub fn taken(self) -> bool {
        self.0 >= 0
    }

    /// Its value on a scale that is symmetric about 0: ±1, ±3 and so on.
    pub fn vote(self) -> i32 {
        2 * i32::from(self.0) + 1
    }

    pub fn is_weak(self) -> bool {
        self.vote().abs() == 1
    }

    #[inline]
    pub fn train(&mut self, taken: bool) {
        let step = if taken { 1 } else { -1 };
        self.0 = self.0.saturating_add(step).clamp(-Self::MAX - 1, Self::MAX);
    }
}
