//! Hiding this library's frames from the signal handlers of a static program.
//!
//! Its unwinder has no table for them, so a handler could neither throw through them nor list its
//! callers. Each handler is therefore installed under an alias. If the signal has found the thread in
//! this library, the alias puts a second signal frame below the kernel's, with the registers of the
//! program's own site. Only unwinders read that: the handler is given the real context, and libc's
//! return from a handler is rewritten to drop the second frame.

use core::ffi::c_int;
use core::ops::Range;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};

use libc::{siginfo_t, ucontext_t};
use wakeline_arch::raw_syscall;
use wakeline_recorder::mappings::own_image;
use wakeline_recorder::sys;
use wakeline_unwind::{Registers, leave_hidden_frames};

use super::cancellation;
use crate::arch::{ALIAS_BYTES, ALIASES, Action, Delivery, HandlerCall};
use crate::arch::{interrupted_registers, site_of_stub};
use crate::memory;

/// The handler behind each alias. It never changes, so an alias is as good as its handler wherever
/// it ends up, and neither threads nor the child of a `vfork` can get in each other's way.
static HANDLERS: [AtomicUsize; ALIASES] = [const { AtomicUsize::new(0) }; _];

/// The addresses of some code, or zeros.
pub struct Span([AtomicUsize; 2]);

impl Span {
    pub fn set(&self, code: Range<usize>) {
        self.0[0].store(code.start, Relaxed);
        self.0[1].store(code.end, Relaxed);
    }

    pub fn get(&self) -> Range<usize> {
        self.0[0].load(Relaxed)..self.0[1].load(Relaxed)
    }
}

pub static STUBS: Span = Span([const { AtomicUsize::new(0) }; _]);
/// libc's return from a handler, once it is rewritten. musl's has no unwind table, and neither have
/// its calls.
pub static RETURN: Span = Span([const { AtomicUsize::new(0) }; _]);

fn first_alias() -> usize {
    handler_aliases!(before_handler)
}

fn alias_of(handler: usize) -> Option<usize> {
    let index = HANDLERS.iter().position(|known| {
        (known.compare_exchange(0, handler, SeqCst, SeqCst).err()).is_none_or(|it| it == handler)
    })?;
    Some(first_alias() + index * ALIAS_BYTES)
}

/// Makes an `rt_sigaction`, in which the kernel sees aliases and the program its own handlers.
///
/// # Safety
///
/// The program is about to make this call.
#[inline(never)]
pub unsafe fn changing_action(&[signal, new, old, set_bytes, ..]: &[usize; 6]) -> isize {
    let is_cancellation = cancellation::is_signal(signal as c_int);
    let needs_alias = is_cancellation || !RETURN.get().is_empty();
    // SAFETY: any bytes are an action.
    let action = (needs_alias.then(|| unsafe { memory::read(new as *const Action) })).flatten();
    let aliased = (action.filter(|it| it.handler > libc::SIG_IGN)).and_then(|mut action| {
        (!is_cancellation || action.flags & libc::SA_SIGINFO != 0).then_some(())?;
        action.handler = alias_of(action.handler)?;
        Some(action)
    });
    let new = (aliased.as_ref()).map_or(new, |it| core::ptr::from_ref(it).addr());
    // SAFETY: the program's own call, with a copy of its action. On success `old` has been written.
    unsafe {
        let result = raw_syscall(libc::SYS_rt_sigaction, [signal, new, old, set_bytes, 0, 0]);
        if result == 0 && old != 0 {
            let place = &raw mut (*(old as *mut Action)).handler;
            let index = place.read_unaligned().wrapping_sub(first_alias()) / ALIAS_BYTES;
            (HANDLERS.get(index)).inspect(|it| place.write_unaligned(it.load(SeqCst)));
        }
        result
    }
}

/// Whether the frame at `pc` is to be passed over. One that returns from a handler is, as the signal
/// before may have interrupted this library too.
fn is_hidden(pc: &mut u64) -> bool {
    let (mut at, back) = (*pc as usize, RETURN.get());
    if STUBS.get().contains(&at) {
        // SAFETY: that is in a stub.
        at = unsafe { site_of_stub(at) };
    }
    let is_returning = (back.start..=back.end).contains(&at) && !back.is_empty();
    *pc = if is_returning { back.start } else { at } as u64;
    is_returning || own_image().contains(&at)
}

/// The program's registers at the site whose call a signal has interrupted, if it has interrupted one.
#[inline(always)]
fn registers_at_site(context: &ucontext_t) -> Option<Registers> {
    let mut pc = interrupted_registers(context).0.ip;
    let is_ours = STUBS.get().contains(&(pc as usize)) || is_hidden(&mut pc);
    (is_ours && sys::allowed()).then_some(())?;
    sys::without_signals(|| {
        let (start, all) = interrupted_registers(context);
        // SAFETY: this is the signal's handler.
        unsafe { leave_hidden_frames(&start, Some(&all), &is_hidden) }
    })
}

extern "C" fn before_handler(
    signal: c_int,
    info: *mut siginfo_t,
    context: *mut ucontext_t,
    delivery: &mut Delivery,
    alias: usize,
) -> HandlerCall {
    extern "C" fn nothing() {}
    let mut call = HandlerCall {
        handler: HANDLERS[alias % ALIASES].load(SeqCst),
        has_second_frame: false,
    };
    // Otherwise another handler has called this one.
    if delivery.is_by_kernel(context) {
        // SAFETY: the kernel has made both for this handler, which may change them.
        let context = unsafe { &mut *context };
        let site = registers_at_site(context);
        let is_put_off = cancellation::is_signal(signal)
            // SAFETY: as above.
            && unsafe { cancellation::is_put_off(info, context, site.as_ref(), STUBS.get()) };
        if is_put_off {
            call.handler = nothing as *const () as usize;
        } else if let Some(site) = site.filter(|_| delivery.returns_to() == RETURN.get().start) {
            delivery.add_frame(context, &site);
            call.has_second_frame = true;
        }
    }
    call
}
