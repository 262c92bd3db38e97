//! HotSpot's compressed numbers, which it calls UNSIGNED5.

use crate::memory::Memory;

/// From this version no byte of a number is zero.
const WITHOUT_ZEROS: u32 = 20;

pub(super) struct Numbers {
    at: u64,
    least: u32,
}

impl Numbers {
    pub(super) fn new(at: u64, version: u32) -> Self {
        let least = (version >= WITHOUT_ZEROS).into();
        Self { at, least }
    }

    /// # Safety
    /// Unless the memory is untrusted, the stream must not have ended.
    #[inline(always)]
    pub(super) unsafe fn byte(&mut self, memory: &mut impl Memory) -> Option<u8> {
        self.at = self.at.wrapping_add(1);
        // SAFETY: the caller's promise.
        unsafe { memory.read(self.at.wrapping_sub(1)) }
    }

    /// Each byte is worth 64 times the one before. Any but the 64 highest values ends the number.
    ///
    /// # Safety
    /// As for [`Self::byte`].
    pub(super) unsafe fn unsigned(&mut self, memory: &mut impl Memory) -> Option<u32> {
        let mut sum = 0_u32;
        for place in 0..5 {
            // SAFETY: the caller's promise.
            let byte = u32::from(unsafe { self.byte(memory) }?);
            sum = sum.wrapping_add(byte.checked_sub(self.least)? << (6 * place));
            if byte < 192 {
                break;
            }
        }
        Some(sum)
    }

    /// The lowest bit is the sign.
    ///
    /// # Safety
    /// As for [`Self::byte`].
    pub(super) unsafe fn signed(&mut self, memory: &mut impl Memory) -> Option<i32> {
        // SAFETY: the caller's promise.
        let number = unsafe { self.unsigned(memory) }?;
        Some((number >> 1) as i32 ^ -((number & 1) as i32))
    }
}
