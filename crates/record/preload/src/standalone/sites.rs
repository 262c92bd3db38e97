//! Rewriting the program's sites, while it has not started.

use core::ops::Range;
use core::slice;

use wakeline_arch::sites::{self, Image, JUMP_BYTES, STUB_BYTES, Site};

use super::program::Program;
use super::{cancellation, handlers, traps};
use crate::arch::handler_return_entry;
use crate::calls::syscall::is_on_files;
use crate::processes::with_workspace;
use crate::sites::stubs;

/// Static glibc has a few hundred.
const MOST_SITES: usize = 1 << 14;

impl Program {
    fn go_function_at(&self, address: usize) -> Option<Range<u64>> {
        let function = self.go.as_ref()?.function_at(address as u64)?;
        function.is_go().then_some(function.code)
    }

    /// Go's own handlers unwind by Go's table, and call any others as functions.
    fn handler_return_at(&self, address: usize) -> Option<Range<u64>> {
        (self.go.is_none()).then(|| self.module.handler_return_at(address as u64))?
    }

    fn instructions_around(&self, address: usize) -> Option<Range<u64>> {
        let text = &self.sections.as_ref()?.text;
        let start = self.module.bias.wrapping_add(text.start);
        let code = self
            .module
            .bytes_from(start)?
            .get(..(text.end - text.start) as usize)?;
        let offset = address
            .checked_sub(start as usize)
            .filter(|offset| *offset < code.len())?;
        let around = wakeline_arch::instructions_around(code, offset)?;
        Some(start + around.start as u64..start + around.end as u64)
    }
}

impl Image for Program {
    /// The C code of a dynamic program calls libc.
    fn function_at(&self, address: usize) -> Option<Range<usize>> {
        let found = self.go_function_at(address).or_else(|| {
            self.sections.as_ref()?;
            (self.module.function_at(address as u64))
                .or_else(|| self.handler_return_at(address))
                .or_else(|| self.instructions_around(address))
        })?;
        Some(found.start as usize..found.end as usize)
    }

    fn data_from(&self, address: usize) -> &[u8] {
        self.module.bytes_from(address as u64).unwrap_or_default()
    }
}

/// Says whether every site that matters was rewritten, or gives `None` if none was.
pub fn rewrite(program: &Program) -> Option<bool> {
    traps::begin();
    if let Some(sections) = &program.sections {
        cancellation::begin(sections.has_glibc);
    }
    with_workspace(MOST_SITES * size_of::<Site>(), |memory| {
        // SAFETY: zero bytes are a valid site.
        let (_, room, _) = unsafe { memory?.align_to_mut::<Site>() };
        let (mut is_whole, mut has_any) = (true, false);
        for code in program.module.code() {
            let place = |site: Site| code.as_ptr().addr() + site.offset as usize;
            let wanted = |site: Site| {
                site.number().is_none_or(traps::is_wanted)
                    || program.handler_return_at(place(site)).is_some()
            };
            let count = sites::find(code, code.as_ptr().addr(), program, wanted, room);
            let found = &room[..count];
            // A thread that starts unseen would go on in the name of an earlier one.
            let is_vital = |site: &Site| site.number().is_some_and(traps::makes_thread);
            found
                .iter()
                .all(|site| site.can_be_rewritten() || !is_vital(site))
                .then_some(())?;
            if count > 0 {
                is_whole &= count < MOST_SITES && rewrite_all(program, code, found)?;
                has_any = true;
            }
        }
        has_any.then_some(is_whole)
    })
}

fn rewrite_all(program: &Program, code: &[u8], found: &[Site]) -> Option<bool> {
    let (address, bytes) = (code.as_ptr().addr(), found.len() * STUB_BYTES);
    let start = stubs::near(&program.module, bytes)?;
    // SAFETY: the pages are new, and are never removed.
    let room = unsafe { slice::from_raw_parts_mut(start as *mut [u8; STUB_BYTES], found.len()) };
    with_workspace(size_of::<Jump>() * found.len(), |memory| {
        // SAFETY: zero bytes are a valid jump.
        let (_, jumps, _) = unsafe { memory?.align_to_mut::<Jump>() };
        let (mut is_whole, mut free_from, mut handler_return) = (true, 0, None);
        for ((site, stub), jump) in found.iter().zip(room).zip(&mut *jumps) {
            let place = address + site.offset as usize;
            let returns = program.handler_return_at(place);
            let entry = match returns {
                Some(_) => handler_return_entry as *const () as usize,
                None => traps::entry(program.go_function_at(place).is_some()),
            };
            let made = sites::rewrite(*site, code, address, stub.as_ptr().addr(), entry, None);
            match made.filter(|made| made.offset >= free_from) {
                Some(made) => {
                    (*stub, *jump) = (made.stub, Jump(address + made.offset, made.jump));
                    free_from = (made.offset + JUMP_BYTES).max(site.offset as usize);
                    handler_return = handler_return.take().or(returns);
                }
                None => is_whole &= site.number().is_some_and(|number| !is_on_files(number)),
            }
        }
        let jumps = jumps.iter().filter(|it| it.0 != 0).map(|it| (it.0, it.1));
        // SAFETY: the jumps and stubs were made for each other, and no thread runs the code yet.
        unsafe { stubs::connect(start..start + bytes, code, jumps) }?;
        handlers::STUBS.set(start..start + bytes);
        handler_return.inspect(|it| handlers::RETURN.set(it.start as usize..it.end as usize));
        Some(is_whole)
    })
}

/// Where a jump goes, or 0, and its bytes.
struct Jump(usize, [u8; JUMP_BYTES]);
