//! The cancellable calls of glibc from 2.41.
//!
//! They all pass one function, whose site must stay as it is: a thread is cancelled only if it is
//! found there. So the calls of that function are pointed at one of ours, which records around it.

use core::ffi::c_long;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::{Acquire, Release};

use wakeline_arch::sites::{is_atomic, write_jump};
use wakeline_recorder::{control, may_be_in_call};
use wakeline_unwind::LoadedModule;

use super::calls::is_to_be_recorded;
use super::originals::{COPIES, Function, ORIGINALS, original, proceed, state};
use crate::arch::{call, cancellable_calls};
use crate::calls::syscall;
use crate::link::while_writable;

/// A hook for each copy of libc.
const HOOKS: [Function; COPIES] = [
    hook::<0>, hook::<1>, hook::<2>, hook::<3>, hook::<4>, hook::<5>, hook::<6>, hook::<7>,
    hook::<8>, hook::<9>, hook::<10>, hook::<11>, hook::<12>, hook::<13>, hook::<14>, hook::<15>,
];

#[allow(clippy::too_many_arguments, reason = "glibc's signature")]
unsafe extern "C" fn hook<const COPY: usize>(
    own: usize,
    number: c_long,
    a: usize,
    b: usize,
    c: usize,
    d: usize,
    e: usize,
    f: usize,
) -> isize {
    // SAFETY: these are glibc's arguments. Both are tail calls, so an interposed call takes no more stack.
    unsafe {
        if may_be_in_call() {
            return original(COPY)(own, number, a, b, c, d, e, f);
        }
        state().set(own);
        record(COPY, number, a, b, c, d, e, f)
    }
}

/// # Safety
///
/// As for [`proceed`].
#[allow(clippy::too_many_arguments, reason = "as many as the hook has")]
#[inline(never)]
unsafe extern "C" fn record(
    copy: usize,
    number: c_long,
    a: usize,
    b: usize,
    c: usize,
    d: usize,
    e: usize,
    f: usize,
) -> isize {
    let arguments = [a, b, c, d, e, f];
    let is_wanted = syscall::is_on_files(number) && is_to_be_recorded(number, &arguments);
    // SAFETY: the caller's promise.
    unsafe {
        let answer = is_wanted.then(|| syscall::dispatch_cancellable(copy, number, &arguments));
        answer
            .flatten()
            .unwrap_or_else(|| proceed(copy, number, &arguments))
    }
}

/// Hooks the calls in the `code` of a libc, which has that `identity`. The caller holds the loader's lock.
pub fn install(
    module: &LoadedModule,
    code: &[u8],
    identity: u64,
    is_idle: impl Fn() -> bool,
) -> Option<()> {
    module
        .exports()?
        .versions()
        .find(|it| it.1 == b"GLIBC_2.41")?;
    let (address, cache, key) = (code.as_ptr().addr(), control()?.sites(), !identity);
    // glibc has two such calls. 0 stands for none.
    let mut offsets = [0; 8];
    match cache.get(key) {
        Some(list) => (offsets.iter_mut().zip(list)).for_each(|(place, it)| *place = it as usize),
        None => {
            let function_at = |offset| {
                let function = module.function_at((address + offset) as u64)?;
                Some(
                    (function.start as usize).checked_sub(address)?
                        ..function.end as usize - address,
                )
            };
            let found = cancellable_calls(code, function_at).into_iter().flatten();
            (offsets.iter_mut().zip(found)).for_each(|(place, it)| *place = it);
            cache.put(key, offsets.iter().map(|it| *it as u64));
        }
    }
    let [start, calls @ ..] = offsets;
    let is_usable = |it: &AtomicUsize| [0, address + start].contains(&it.load(Acquire));
    let copy = ORIGINALS.iter().position(is_usable)?;
    let is_intact =
        |at: &usize| code.get(*at..).and_then(<[u8]>::first_chunk).copied() == call(*at, start);
    let places = calls.into_iter().filter(is_intact).map(|at| address + at);
    let places = places.filter(|place| is_atomic(*place) || is_idle());
    let changes = places.filter_map(|place| Some((place, call(place, HOOKS[copy] as usize)?)));
    changes.clone().next()?;
    ORIGINALS[copy].store(address + start, Release);
    // SAFETY: each change is of one instruction, to a function of the same signature.
    unsafe {
        while_writable(address..address + code.len(), || {
            changes.for_each(|(place, bytes)| write_jump(place as *mut u8, bytes));
        })
    }
}
