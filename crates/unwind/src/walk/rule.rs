//! Reading from `.eh_frame` how to leave the frame at an address.

use gimli::{
    BaseAddresses, CfaRule, EhFrame, EhFrameHdr, EhFrameOffset, EndianSlice, FrameDescriptionEntry,
    NativeEndian, Register, RegisterRule, UnwindContext, UnwindContextStorage, UnwindSection,
    UnwindTableRow,
};

use crate::arch::{self, CALLEE_SAVED, RETURN_ADDRESS, RETURN_ADDRESS_OFFSET};
use crate::module::{LoadedModule, find_module};

pub(super) type Bytes = EndianSlice<'static, NativeEndian>;
pub(super) type Context = UnwindContext<usize, FixedStorage>;

/// Room for a signal frame's 17 rules or a Windows-convention function's 19, and for two nested
/// `DW_CFA_remember_state`. A table that needs more cuts the stack.
pub(super) struct FixedStorage;

impl UnwindContextStorage<usize> for FixedStorage {
    type Rules = [(Register, RegisterRule<usize>); 20];
    type Stack = [UnwindTableRow<usize, Self>; 4];
}

/// Where a frame's execution stands.
#[derive(Clone, Copy)]
pub(crate) struct Position {
    pub(crate) pc: u64,
    /// `pc` follows a call, which may be its function's last instruction.
    pub(crate) after_call: bool,
}

impl Position {
    /// An address inside the instruction that the frame is executing.
    pub(super) fn address(self) -> u64 {
        self.pc.wrapping_sub(self.after_call.into())
    }
}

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

/// `cfa = base + offset`, `caller's sp = cfa`, and the return address is where `call` put it.
#[derive(Clone, Copy)]
pub(crate) struct PlainRule {
    pub(super) base: Register,
    pub(super) offset: i32,
    /// Each callee-saved register's slot, from the CFA; zero if it still holds the caller's value.
    pub(super) saved_at: [i16; CALLEE_SAVED.len()],
}

/// One row of a module's unwind table.
pub(super) struct Row<'a> {
    pub(super) rules: &'a UnwindTableRow<usize, FixedStorage>,
    /// Holds the expressions that the rules refer to.
    pub(super) section: EhFrame<Bytes>,
    pub(super) is_signal_frame: bool,
}

/// The rule at `position`, or `None` if that is not in a module's code.
#[inline(never)]
pub(super) fn find_rule(position: Position, context: &mut Context) -> Option<Rule> {
    let address = position.address();
    let module = find_module(address).filter(|module| module.has_code_at(address))?;
    if position.after_call
        && module
            .bytes_from(position.pc)
            .is_some_and(arch::is_coroutine_start)
    {
        return Some(Rule::CoroutineStart);
    }
    Some(match find_row(&module, address, context) {
        Some(row) => match row.rules.register(RETURN_ADDRESS) {
            Some(RegisterRule::Undefined) => Rule::Outermost,
            Some(_) => plain_rule(&row).map_or(Rule::Elaborate, Rule::Plain),
            None => Rule::Unknown,
        },
        None if module.is_loader_entry(address) => Rule::Outermost,
        None => Rule::Unknown,
    })
}

#[inline(never)]
pub(super) fn find_row<'a>(
    module: &LoadedModule,
    address: u64,
    context: &'a mut Context,
) -> Option<Row<'a>> {
    let (section, bases, entry) = find_entry(module, address)?;
    let rules = entry
        .unwind_info_for_address(&section, &bases, context, address)
        .ok()?;
    Some(Row {
        rules,
        section,
        is_signal_frame: entry.is_signal_trampoline(),
    })
}

/// Kept out of line so that its machine stack is free again when the table's program runs.
#[inline(never)]
fn find_entry(
    module: &LoadedModule,
    address: u64,
) -> Option<(EhFrame<Bytes>, BaseAddresses, FrameDescriptionEntry<Bytes>)> {
    // Neither section's length is recorded in memory, so its segment's end bounds every read.
    let index_start = module.unwind_index()?;
    let bases = BaseAddresses::default().set_eh_frame_hdr(index_start);
    let index = EhFrameHdr::new(module.bytes_from(index_start)?, NativeEndian)
        .parse(&bases, size_of::<usize>() as u8)
        .ok()?;
    let section_start = index.eh_frame_ptr().direct().ok()?;
    let section = EhFrame::new(module.bytes_from(section_start)?, NativeEndian);
    let bases = bases.set_eh_frame(section_start);

    let entry_start = index.table()?.lookup(address, &bases).ok()?.direct().ok()?;
    let offset = EhFrameOffset(entry_start.checked_sub(section_start)? as usize);
    let entry = section
        .fde_from_offset(&bases, offset, EhFrame::cie_from_offset)
        .ok()?;
    entry.contains(address).then_some((section, bases, entry))
}

fn plain_rule(row: &Row) -> Option<PlainRule> {
    let &CfaRule::RegisterAndOffset {
        register: base,
        offset,
    } = row.rules.cfa()
    else {
        return None;
    };
    let mut saved_at = [0; CALLEE_SAVED.len()];
    for (register, rule) in row.rules.registers() {
        match (*register, rule) {
            (RETURN_ADDRESS, RegisterRule::Offset(RETURN_ADDRESS_OFFSET)) => {}
            (_, &RegisterRule::Offset(slot)) if slot != 0 => {
                let index = CALLEE_SAVED.iter().position(|saved| saved == register)?;
                *saved_at.get_mut(index)? = slot.try_into().ok()?;
            }
            _ => return None,
        }
    }
    let offset = offset.try_into().ok()?;
    (!row.is_signal_frame).then_some(PlainRule {
        base,
        offset,
        saved_at,
    })
}
