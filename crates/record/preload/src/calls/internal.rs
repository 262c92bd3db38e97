//! Functions for which libc reads or writes a little where no interposer sees it.
//!
//! The kernel counts those bytes too, so each call discounts as many as it can take. It is then
//! passed on by a jump, because `dlopen` searches by its caller's address.

use core::ffi::{c_char, c_int, c_void};

use wakeline_spool_format::Wait;

use crate::arch::{Reply, Variadic};
use crate::kernel_counts::discount;
use crate::link::Next;
use crate::waits::waiting;

/// The loader reads 832 bytes of an object, and its program headers if they lie beyond those.
pub const BYTES_PER_OBJECT: u64 = 2 * 832;

#[inline(never)]
fn forward(next: &Next, (read, written): (u64, u64)) -> Reply {
    discount(read, written);
    Reply::forward(next.address())
}

/// Each entry gives the bytes read and written, from the call's first two arguments.
macro_rules! discounted {
    ($($($name:ident)+ = $bytes:expr;)*) => {$($(
        variadic!($name = |arguments| {
            static NEXT: Next = Next::new(stringify!($name), "");
            forward(&NEXT, $bytes(Variadic::get(arguments, 0), Variadic::get(arguments, 1)))
        });
    )+)*};
}

/// A short file in `/proc`, `/sys` or `/etc`.
const SHORT_FILE: u64 = 1 << 10;
/// An answer from `nscd` or a name server, or a search of `utmp`.
const ANSWER: u64 = 64 << 10;

discounted! {
    // Objects that are loaded are counted apart. These are the ones that are tried and refused.
    dlopen dlmopen = |_, _| (4 * BYTES_PER_OBJECT, 0);

    get_nprocs get_nprocs_conf getloadavg gethostid pthread_getname_np = |_, _| (SHORT_FILE, 0);
    sysconf __sysconf = |name, _| match name as c_int {
        libc::_SC_NPROCESSORS_CONF | libc::_SC_NPROCESSORS_ONLN => (SHORT_FILE, 0),
        _ => (0, 0),
    };

    getpwnam getpwnam_r getpwuid getpwuid_r getgrnam getgrnam_r getgrgid getgrgid_r getgrouplist
    initgroups getservbyname getservbyname_r getservbyport getservbyport_r innetgr
    getlogin getlogin_r getutent getutid getutline getutxent getutxid getutxline
        = |_, _| (ANSWER, 0);
    // A query is written if its answer is too long for UDP.
    getnameinfo gethostbyname gethostbyname_r gethostbyname2 gethostbyname2_r
    gethostbyaddr gethostbyaddr_r = |_, _| (ANSWER, SHORT_FILE);

    // A new semaphore is written to its file, and another thread's name to `/proc`.
    sem_open = |_, flags| match flags as c_int & libc::O_CREAT {
        0 => (0, 0),
        _ => (0, size_of::<libc::sem_t>() as u64),
    };
    pthread_setname_np = |thread, name| match thread as libc::pthread_t == libc::pthread_self() {
        true => (0, 0),
        false => (0, libc::strlen(name as *const c_char) as u64),
    };
}

interpose! {
    // This one is also a wait for a name server.
    getaddrinfo (host: *const c_char, service: *const c_char, hints: *const libc::addrinfo, found: *mut c_void) -> c_int = |next| {
        discount(ANSWER, SHORT_FILE);
        let is_number = hints.as_ref().is_some_and(|hints| hints.ai_flags & libc::AI_NUMERICHOST != 0);
        let wait = (!host.is_null() && !is_number).then_some(Wait::RemoteSocket);
        waiting(wait, || next(host, service, hints, found))
    };
}
