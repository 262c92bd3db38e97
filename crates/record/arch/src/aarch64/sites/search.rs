//! Finding sites.

use super::stub::is_movable;
use super::{Image, SVC, Site};

/// Puts the `wanted` sites of `code`, which runs at `address`, into `out` in order, and counts them.
/// Those that `out` has no room for are still shown to `wanted`.
pub fn find(
    code: &[u8],
    address: usize,
    image: &impl Image,
    mut wanted: impl FnMut(Site) -> bool,
    out: &mut [Site],
) -> usize {
    let (words, _) = code[..code.len().min(i32::MAX as usize)].as_chunks();
    let examine = |index: usize| {
        let function = image.function_at(address + 4 * index)?;
        let before = words.get(function.start.checked_sub(address)? / 4..index)?;
        let before = before.iter().rev().map(|word| u32::from_le_bytes(*word));
        Some(Site {
            offset: 4 * index as u32,
            number: number(before.clone()).map_or(0, |number| number.wrapping_add(1)),
            has_room: before.clone().next().is_some_and(is_movable),
            has_wide_vectors: false,
        })
    };
    let calls = (0..words.len()).filter(|index| words[*index] == SVC.to_le_bytes());
    let mut count = 0;
    for site in calls.filter_map(examine).filter(|site| wanted(*site)) {
        if let Some(place) = out.get_mut(count) {
            (*place, count) = (site, count + 1);
        }
    }
    count
}

/// The constant that `x8` is given by these instructions, the latest first.
fn number(mut before: impl Iterator<Item = u32>) -> Option<u16> {
    // b, bl; br, blr, ret
    let leaves = |word: u32| word & 0x7c00_0000 == 0x1400_0000 || word >> 25 == 0x6b;
    let is_branch = |word: u32| word & 0x1c00_0000 == 0x1400_0000;
    // The second register of a pair that is loaded.
    let loads_pair = |word: u32| word & 0x3e40_7c00 == 0x2840_2000;
    let last = before.find(|&it| leaves(it) || it & 31 == 8 && !is_branch(it) || loads_pair(it))?;
    // movz, without a shift
    (last & 0x7fe0_001f == 0x5280_0008).then_some((last >> 5) as u16)
}
