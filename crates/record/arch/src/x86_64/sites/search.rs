//! Finding sites, and room for a jump at each.

use core::arch::x86_64::{
    __m128i, _mm_and_si128, _mm_cmpeq_epi8, _mm_loadu_si128, _mm_movemask_epi8, _mm_set1_epi8,
};
use core::ops::Range;

use super::stub::{JUMP_BYTES, is_movable};
use super::{Form, Image, SYSCALL, Site};
use crate::Instruction;

/// A jump begins at most this far before its site, so that a stub can hold what lies between.
const LONGEST_LEAD: usize = 40;

/// Puts the `wanted` sites of `code`, which runs at `address`, into `out` in order, and counts them.
/// Those that `out` has no room for are still shown to `wanted`.
pub fn find(
    code: &[u8],
    address: usize,
    image: &impl Image,
    mut wanted: impl FnMut(Site) -> bool,
    out: &mut [Site],
) -> usize {
    let code = &code[..code.len().min(i32::MAX as usize)];
    let mut count = 0;
    for_each_pair(code, SYSCALL, 0xff, |offset| {
        let site = examine(code, address, image, offset).filter(|site| wanted(*site));
        if let (Some(site), Some(place)) = (site, out.get_mut(count)) {
            (*place, count) = (site, count + 1);
        }
    });
    refuse_those_entered_from_afar(code, &mut out[..count]);
    count
}

/// Visits the offsets of `pair`, of whose second byte only the bits in `mask` count.
fn for_each_pair(code: &[u8], pair: [u8; 2], mask: u8, mut visit: impl FnMut(usize)) {
    const STEP: usize = 64;
    let mut start = 0;
    while let Some(block) = code[start..].first_chunk::<{ STEP + 1 }>() {
        // SAFETY: every x86-64 processor has SSE2, and both loads end within the block.
        let hits_at = |at: usize| unsafe {
            let load = |at: usize| _mm_loadu_si128(block.as_ptr().add(at).cast::<__m128i>());
            let all = |byte: u8| _mm_set1_epi8(byte as i8);
            let first = _mm_cmpeq_epi8(load(at), all(pair[0]));
            let second = _mm_cmpeq_epi8(_mm_and_si128(load(at + 1), all(mask)), all(pair[1]));
            (_mm_movemask_epi8(_mm_and_si128(first, second)) as u64) << at
        };
        let mut hits = hits_at(0) | hits_at(16) | hits_at(32) | hits_at(48);
        while hits != 0 {
            visit(start + hits.trailing_zeros() as usize);
            hits &= hits - 1;
        }
        start += STEP;
    }
    for (at, [first, second]) in (start..).zip(code[start..].array_windows()) {
        if [*first, second & mask] == pair {
            visit(at);
        }
    }
}

/// The small constants that the registers seem to hold, each plus one, or 0.
#[derive(Default)]
struct Constants([u16; 16]);

impl Constants {
    /// Follows the ways in which compilers load a call's number, and the usual ways of losing it.
    fn follow(&mut self, it: &Instruction) {
        let constant = u16::try_from(it.immediate.saturating_add(1)).unwrap_or(0);
        let of = |register: Option<u8>| register.map_or(0, |it| self.0[usize::from(it)]);
        let (register, other) = (it.register(), it.other_register());
        let in_opcode = Some(it.opcode as u8 & 7 | it.rex << 3 & 8);
        let (target, value) = match it.opcode {
            0xb8..=0xbf => (in_opcode, constant),
            0xc7 => (other, constant),
            0x31 | 0x33 if register == other => (other, 1),
            0x89 => (other, of(register)),
            0x8b | 0x63 => (register, of(other)),
            0x58..=0x5f => (in_opcode, 0),
            0x8d | 0x1_40..=0x1_4f | 0x1_b6 | 0x1_b7 | 0x1_be | 0x1_bf => (register, 0),
            0x00..=0x37 if it.opcode & 2 != 0 => (register, 0),
            0x00..=0x37 | 0xc1 | 0x1_90..=0x1_9f => (other, 0),
            0x81 | 0x83 if register != Some(7) => (other, 0),
            0xc3 | 0xe8 | 0xe9 | 0xeb | 0xff | 0x1_05 => (Some(0), 0),
            _ => return,
        };
        if let Some(target) = target {
            self.0[usize::from(target)] = value;
        }
    }
}

/// Which of the bytes around a site are something, as bits. The site itself is at [`LONGEST_LEAD`].
#[derive(Clone, Copy, Default)]
struct Marks(u64);

impl Marks {
    fn add(&mut self, index: usize) {
        self.0 |= if index < 64 { 1 << index } else { 0 };
    }

    fn any(self, range: Range<usize>) -> bool {
        self.0 >> range.start & ((1 << range.len()) - 1) != 0
    }
}

/// The site at `offset`, if an instruction begins there and its whole function decodes.
fn examine(code: &[u8], address: usize, image: &impl Image, offset: usize) -> Option<Site> {
    let site = address + offset;
    let function = image.function_at(site)?;
    let code = code.get(..function.end.checked_sub(address)?)?;
    let index = |place: usize| place.wrapping_sub(site).wrapping_add(LONGEST_LEAD);
    let [mut starts, mut fixed, mut targets] = [Marks::default(); 3];
    let (mut constants, mut number) = (Constants::default(), None);
    let (mut next, mut jumps_indirectly, mut has_wide_vectors) = (function.start, false, false);
    let decode = |at: usize| Instruction::decode(code.get(at.checked_sub(address)?..)?);
    while next < function.end {
        let (at, it) = (next, decode(next)?);
        next += usize::from(it.length);
        starts.add(index(at));
        if at == site {
            number = Some(constants.0[0]);
        } else if at < site && next > site || (it.opcode, it.modrm) == (0, Some(0)) {
            // No compiler writes two zero bytes as an instruction, so the decoding is out of step.
            return None;
        } else if !is_movable(&it, at > site) {
            fixed.add(index(at));
        }
        if it.is_branch() {
            targets.add(index(next.wrapping_add(it.immediate as usize)));
        }
        jumps_indirectly |= it.opcode == 0xff && it.modrm? >> 3 & 7 == 4 && !it.is_relative();
        has_wide_vectors |= it.is_vector;
        constants.follow(&it);
    }
    starts.add(index(next));
    fixed.add(index(next));

    next = function.start;
    while jumps_indirectly && next < function.end {
        let it = decode(next)?;
        next += usize::from(it.length);
        let table = match it.is_relative() {
            true => next.wrapping_add(it.displacement as usize),
            false if it.modrm.is_some() => it.displacement as usize,
            false => it.immediate as usize,
        };
        let is_code = |place: &usize| !image.data_from(*place).is_empty();
        for_each_entry(table, image.data_from(table), is_code, |place| {
            targets.add(index(place))
        });
    }

    let (lead, form) = room(starts, fixed, targets).unwrap_or_default();
    Some(Site {
        offset: offset as u32,
        number: number?,
        lead: lead as u8,
        form,
        has_wide_vectors,
    })
}

/// Visits `table`, and wherever it would lead if it were a jump table of either kind.
fn for_each_entry(
    table: usize,
    data: &[u8],
    is_mapped: impl Fn(&usize) -> bool,
    mut visit: impl FnMut(usize),
) {
    /// Keeps the time short when the data is no table.
    const MOST_ENTRIES: usize = 4096;
    let relative = |entry: &[u8; 4]| table.wrapping_add(i32::from_le_bytes(*entry) as usize);
    let absolute = |entry: &[u8; 8]| usize::from_le_bytes(*entry);
    let relative = data
        .as_chunks()
        .0
        .iter()
        .map(relative)
        .take_while(&is_mapped);
    let absolute = data
        .as_chunks()
        .0
        .iter()
        .map(absolute)
        .take_while(&is_mapped);
    visit(table);
    (relative
        .take(MOST_ENTRIES)
        .chain(absolute.take(MOST_ENTRIES)))
    .for_each(visit);
}

/// How far before the site to put the jump, and what it then replaces.
fn room(starts: Marks, fixed: Marks, targets: Marks) -> Option<(usize, Form)> {
    const SITE: usize = LONGEST_LEAD;
    let inside = |start: usize| start + 1..start + JUMP_BYTES;
    let choices = (0..=SITE).rev().filter(|start| {
        starts.any(*start..start + 1) && !fixed.any(*start..SITE.max(start + JUMP_BYTES))
    });
    let is_one = |start: &usize| !starts.any(inside(*start));
    // A path that joins after the jump makes its call unseen.
    let on_every_path = choices
        .clone()
        .filter(|start| !targets.any(start + 1..(SITE + 1).max(start + JUMP_BYTES)));
    let one = |start| (SITE - start, Form::OneInstruction);
    let several = |start| (SITE - start, Form::Several);
    let spares_site = |start: &usize| start + JUMP_BYTES <= SITE;
    (on_every_path.clone().find(is_one).map(one))
        .or_else(|| on_every_path.clone().find(spares_site).map(several))
        .or_else(|| on_every_path.clone().next_back().map(several))
        .or_else(|| choices.clone().find(is_one).map(one))
}

/// A function's cold part lies elsewhere, and jumps back into it. Any bytes that look like such a
/// jump count.
fn refuse_those_entered_from_afar(code: &[u8], sites: &mut [Site]) {
    let several = || sites.iter().filter(|site| site.form == Form::Several);
    let (Some(first), Some(last)) = (several().next(), several().next_back()) else {
        return;
    };
    let span = first.jump_offset()..last.jump_offset() + JUMP_BYTES;
    let mut check = |field: usize| {
        let distance = i32::from_le_bytes(*code.get(field..)?.first_chunk()?);
        let target =
            Some((field + 4).wrapping_add(distance as usize)).filter(|it| span.contains(it))?;
        let after = sites.partition_point(|site| site.jump_offset() < target);
        let site = sites.get_mut(after.checked_sub(1)?)?;
        if site.form == Form::Several && target < site.jump_offset() + JUMP_BYTES {
            site.form = Form::Nothing;
        }
        Some(())
    };
    for_each_pair(code, [0xe9, 0], 0, |at| _ = check(at + 1));
    for_each_pair(code, [0x0f, 0x80], 0xf0, |at| _ = check(at + 2));
}
