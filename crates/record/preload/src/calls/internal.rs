//! Functions whose work inside libc or the loader is not all seen.

use core::ffi::{c_char, c_int, c_void};

use wakeline_spool_format::Wait;

use crate::arch::{Reply, Variadic};
use crate::kernel_counts::discount_reads;
use crate::link::Next;
use crate::sites;
use crate::waits::waiting;

/// The loader reads 832 bytes of an object, and its program headers if they lie beyond those.
pub const BYTES_PER_OBJECT: u64 = 2 * 832;

/// The kernel counts the loader's reads. Objects that are loaded are discounted apart, and these
/// are the ones that are tried and refused.
fn before_loading(next: &Next) -> usize {
    discount_reads(4 * BYTES_PER_OBJECT);
    next.address()
}

// Both are passed on by a jump, because the loader searches by its caller's address.
variadic!(
    dlopen = |_arguments| {
        static NEXT: Next = Next::new("dlopen", "");
        Reply::forward(before_loading(&NEXT))
    }
);

// Nothing in another namespace calls this library, so it must get control again afterwards.
variadic!(
    dlmopen = |arguments| {
        static NEXT: Next = Next::new("dlmopen", "");
        type Open = unsafe extern "C" fn(usize, usize, usize) -> usize;
        let next = before_loading(&NEXT);
        let [namespace, name, flags] = [0, 1, 2].map(|index| Variadic::get(arguments, index));
        if namespace == libc::LM_ID_BASE as usize
            || search_depends_on(Variadic::caller(arguments), name as _)
        {
            return Reply::forward(next);
        }
        let handle = core::mem::transmute::<usize, Open>(next)(namespace, name, flags);
        sites::rewrite_namespace(handle as _);
        Reply::value(handle as isize)
    }
);

/// Whether the loader might find another object by this name if this library asked for it.
///
/// # Safety
///
/// `name` is an argument of the call in progress.
unsafe fn search_depends_on(caller: usize, name: *const c_char) -> bool {
    // SAFETY: the caller's promise.
    let name = unsafe { crate::memory::string(name, libc::PATH_MAX as usize) };
    let exports = || wakeline_unwind::find_module(caller as u64)?.exports();
    name.is_none_or(|name| {
        name.contains(&b'$')
            || !name.contains(&b'/') && exports().is_none_or(|it| it.has_run_path())
    })
}

interpose! {
    getaddrinfo (host: *const c_char, service: *const c_char, hints: *const libc::addrinfo, found: *mut c_void) -> c_int = |next| {
        // The wait for a name server hides the calls within it: a query, if its answer is too long for UDP.
        crate::kernel_counts::discount(64 << 10, 1 << 10);
        let is_number = hints.as_ref().is_some_and(|hints| hints.ai_flags & libc::AI_NUMERICHOST != 0);
        let wait = (!host.is_null() && !is_number).then_some(Wait::RemoteSocket);
        waiting(wait, || next(host, service, hints, found))
    };
}
