//! Reading from `.eh_frame` how to leave the frame at an address.

use gimli::{
    BaseAddresses, EhFrame, EhFrameHdr, EhFrameOffset, FrameDescriptionEntry, NativeEndian,
    Register, UnwindSection, Vendor,
};
use wakeline_arch::{
    CALLEE_SAVED, FrameLayout, is_coroutine_start, signal_registers, stub_returns_by,
};

use super::Position;
use super::row::{Bytes, Cfa, PROGRAM_COUNTER, Row, Rows, Saved};
use super::untabled::{self, Found};
use crate::modules::{LoadedModule, find_module};

/// How to get from a frame to its caller. It refers to no memory, so it can be kept.
#[derive(Clone, Copy)]
pub(crate) enum Rule {
    Plain(PlainRule),
    /// Needs the whole row of the table: signal frames, realigned frames and PLT stubs.
    Elaborate,
    /// A thread's first frame.
    Outermost,
    /// Not a frame, but the mark below a coroutine's first.
    CoroutineStart,
    /// Code whose unwind table is missing or unusable.
    Unknown,
}

/// `cfa = base + offset`, `caller's sp = cfa`, and the return address is on the stack.
#[derive(Clone, Copy)]
pub(crate) struct PlainRule {
    pub(super) base: Register,
    pub(super) offset: i32,
    /// The return address's slot, from the CFA.
    pub(super) return_at: i16,
    /// Each callee-saved register's slot, from the CFA; zero if it still holds the caller's value.
    pub(super) saved_at: [i16; CALLEE_SAVED.len()],
}

impl From<FrameLayout> for PlainRule {
    fn from(layout: FrameLayout) -> Self {
        Self {
            base: Register(layout.base),
            offset: layout.offset,
            return_at: layout.return_at,
            saved_at: layout.saved_at,
        }
    }
}

/// One row of a module's unwind table, with what is needed to apply it.
pub(super) struct FullRule<'a> {
    pub(super) row: &'a Row,
    /// Holds the expressions that the rules refer to.
    pub(super) section: EhFrame<Bytes>,
    /// The column that has the return address.
    pub(super) returns_by: Register,
    pub(super) is_signal_frame: bool,
}

/// The rule at `position`, or `None` if that is not in a module's code.
#[inline(never)]
pub(super) fn find_rule(position: Position, rows: &mut Rows) -> Option<Rule> {
    let address = position.address();
    let module = find_module(address).filter(|module| module.has_code_at(address))?;
    if position.after_call
        && module
            .bytes_from(position.pc)
            .is_some_and(is_coroutine_start)
    {
        return Some(Rule::CoroutineStart);
    }
    Some(match find_full_rule(&module, position, rows) {
        Some(full) => match full.row.registers.get(usize::from(full.returns_by.0)) {
            Some(Saved::Undefined) => Rule::Outermost,
            // A call has replaced the link register. A signal keeps it.
            Some(Saved::Unchanged) if position.after_call => Rule::Unknown,
            None => Rule::Unknown,
            _ => plain_rule(&full).map_or(Rule::Elaborate, Rule::Plain),
        },
        None if module.is_entry_code(address) => Rule::Outermost,
        None => match untabled::find(&module, position) {
            Some(Found::Frame(layout)) => Rule::Plain(layout.into()),
            Some(Found::Outermost) => Rule::Outermost,
            Some(Found::Unknown) | None => Rule::Unknown,
        },
    })
}

#[inline(always)]
fn find_entry(
    module: &LoadedModule,
    address: u64,
) -> Option<(EhFrame<Bytes>, BaseAddresses, FrameDescriptionEntry<Bytes>)> {
    // Neither section's length is recorded in memory, so its segment's end bounds every read.
    let index = module.unwind_index()?;
    let bases = BaseAddresses::default().set_eh_frame_hdr(index.as_ptr() as u64);
    let index = EhFrameHdr::new(index, NativeEndian)
        .parse(&bases, size_of::<usize>() as u8)
        .ok()?;
    let section_start = index.eh_frame_ptr().direct().ok()?;
    let mut section = EhFrame::new(module.bytes_from(section_start)?, NativeEndian);
    // The one instruction that this adds has no meaning on x86-64.
    section.set_vendor(Vendor::AArch64);
    let bases = bases.set_eh_frame(section_start);

    let entry_start = index.table()?.lookup(address, &bases).ok()?.direct().ok()?;
    let offset = EhFrameOffset(entry_start.checked_sub(section_start)? as usize);
    let entry = section
        .fde_from_offset(&bases, offset, EhFrame::cie_from_offset)
        .ok()?;
    entry.contains(address).then_some((section, bases, entry))
}

impl LoadedModule {
    /// The function around `address`, by the unwind table.
    pub fn function_at(&self, address: u64) -> Option<core::ops::Range<u64>> {
        let (_, _, entry) = find_entry(self, address)?;
        // Such an entry begins a byte early, inside another instruction.
        (!entry.is_signal_trampoline()).then(|| entry.initial_address()..entry.end_address())
    }

    /// The code around `address` that returns from a signal handler, by the same or by its instructions.
    pub fn handler_return_at(&self, address: u64) -> Option<core::ops::Range<u64>> {
        if self
            .bytes_from(address)
            .and_then(signal_registers)
            .is_some()
        {
            return Some(address..address + 1);
        }
        let (_, _, entry) = find_entry(self, address)?;
        (entry.is_signal_trampoline()).then(|| entry.initial_address() + 1..entry.end_address())
    }
}

#[inline(never)]
pub(super) fn find_full_rule<'a>(
    module: &LoadedModule,
    position: Position,
    rows: &'a mut Rows,
) -> Option<FullRule<'a>> {
    let code = module.bytes_from(position.pc).unwrap_or_default();
    let known = |row, returns_by, is_signal_frame| FullRule {
        row,
        section: EhFrame::new(&[], NativeEndian),
        returns_by,
        is_signal_frame,
    };
    if let Some(first) = signal_registers(code) {
        return Some(known(rows.of_signal(first), PROGRAM_COUNTER, true));
    }
    if let Some(link) = stub_returns_by(code).filter(|_| !position.after_call) {
        return Some(known(rows.of_stub(), Register(link), false));
    }
    let address = position.address();
    let (section, bases, entry) = find_entry(module, address)?;
    let row = rows.run(&section, &bases, &entry, address)?;
    Some(FullRule {
        row,
        section,
        returns_by: entry.cie().return_address_register(),
        is_signal_frame: entry.is_signal_trampoline(),
    })
}

fn plain_rule(full: &FullRule) -> Option<PlainRule> {
    let Cfa::Offset(base, offset) = full.row.cfa else {
        return None;
    };
    let (mut return_at, mut saved_at) = (None, [0; CALLEE_SAVED.len()]);
    for (register, saved) in (0..).map(Register).zip(&full.row.registers) {
        match (register, *saved) {
            (_, Saved::Unchanged) => {}
            (_, Saved::AtOffset(slot)) if register == full.returns_by => {
                return_at = slot.try_into().ok()
            }
            (_, Saved::AtOffset(slot)) if slot != 0 => {
                let index = CALLEE_SAVED.iter().position(|&saved| saved == register.0)?;
                *saved_at.get_mut(index)? = slot.try_into().ok()?;
            }
            _ => return None,
        }
    }
    let offset = offset.try_into().ok()?;
    (!full.is_signal_frame).then_some(PlainRule {
        base,
        offset,
        return_at: return_at?,
        saved_at,
    })
}
