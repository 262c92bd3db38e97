//! What stands between C and Rust: statuses, the last error, panics, `errno` and cancellation.

use std::cell::Cell;
use std::ffi::{c_char, c_int};
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use wakeline_sdk::{CollectorError, Error, SessionError};

/// `wakeline_status`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) enum Status {
    Ok,
    NullPointer,
    Unbalanced,
    Invalid,
    Unreadable,
    Limit,
    Busy,
    Io,
    Internal,
}

/// A status whose message has been kept for `wakeline_last_error`.
pub(crate) struct Failure(Status);

pub(crate) type Outcome<T = ()> = Result<T, Failure>;

const MESSAGE_BYTES: usize = 2048;

thread_local! {
    /// It has no destructor, so it is there while the thread is torn down.
    static MESSAGE: Cell<[u8; MESSAGE_BYTES]> = const { Cell::new([0; MESSAGE_BYTES]) };
}

#[cold]
pub(crate) fn fail(status: Status, message: impl Display) -> Failure {
    let text = message.to_string();
    let length = text.floor_char_boundary(MESSAGE_BYTES - 1);
    let mut terminated = [0; MESSAGE_BYTES];
    terminated[..length].copy_from_slice(&text.as_bytes()[..length]);
    MESSAGE.set(terminated);
    Failure(status)
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Unbalanced => fail(Status::Unbalanced, error),
            _ => fail(Status::Invalid, error),
        }
    }
}

impl From<CollectorError> for Failure {
    fn from(error: CollectorError) -> Self {
        let status = match error {
            CollectorError::Unbalanced => Status::Unbalanced,
            CollectorError::NullPointer => Status::NullPointer,
            CollectorError::Unreadable => Status::Unreadable,
            CollectorError::TooManyGauges => Status::Limit,
            _ => Status::Invalid,
        };
        fail(status, error)
    }
}

impl From<SessionError> for Failure {
    fn from(error: SessionError) -> Self {
        match error {
            SessionError::AlreadyOpen => fail(Status::Busy, error),
            _ => fail(Status::Io, error),
        }
    }
}

/// Any of the header's one-word handles.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct Handle(pub u64);

impl Handle {
    /// What a refused beginning returns. The SDK makes no such token.
    const REFUSED: Self = Self(u64::MAX);

    #[inline]
    pub fn bits(self) -> Outcome<u64> {
        match self.0 == Self::REFUSED.0 {
            true => Err(fail(
                Status::Invalid,
                "the call that made this handle was refused; see wakeline_last_error() after it",
            )),
            false => Ok(self.0),
        }
    }
}

#[inline(always)]
pub(crate) fn contained<T>(work: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
    // SAFETY: it has no precondition.
    let errno = unsafe { libc::__errno_location() };
    // SAFETY: it is this thread's own, and lives as long.
    let before = unsafe { *errno };
    let outcome = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| {
        Err(fail(
            Status::Internal,
            "a bug in Wakeline stopped this call; please report what it printed on standard error",
        ))
    });
    // SAFETY: as above.
    unsafe { *errno = before };
    outcome
}

#[inline(always)]
pub(crate) fn status(work: impl FnOnce() -> Outcome) -> Status {
    contained(work).map_or_else(|Failure(status)| status, |()| Status::Ok)
}

#[inline(always)]
pub(crate) fn handle(work: impl FnOnce() -> Outcome<u64>) -> Handle {
    contained(work).map_or(Handle::REFUSED, Handle)
}

/// For a function that has no way to fail.
#[inline(always)]
pub(crate) fn or_default<T: Default>(work: impl FnOnce() -> T) -> T {
    contained(|| Ok(work())).unwrap_or_default()
}

unsafe extern "C" {
    fn pthread_setcancelstate(state: c_int, previous: *mut c_int) -> c_int;
}

/// For work that may reach one of libc's cancellation points. Unwinding from there would abort.
pub(crate) fn uncancellable<T>(work: impl FnOnce() -> T) -> T {
    const DISABLE: c_int = 1;
    struct Restore(c_int);
    impl Drop for Restore {
        fn drop(&mut self) {
            // SAFETY: the state is one that libc gave, and the pointer is valid.
            unsafe { pthread_setcancelstate(self.0, &mut 0) };
        }
    }
    let mut previous = Restore(DISABLE);
    // SAFETY: the pointer is valid.
    unsafe { pthread_setcancelstate(DISABLE, &mut previous.0) };
    work()
}

#[unsafe(no_mangle)]
extern "C" fn wakeline_last_error() -> *const c_char {
    MESSAGE.with(|message| message.as_ptr().cast_const().cast())
}

#[unsafe(no_mangle)]
extern "C" fn wakeline_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_status_and_a_message() {
        assert!(matches!(status(|| panic!("on purpose")), Status::Internal));
        assert!(MESSAGE.get().starts_with(b"a bug in Wakeline"));
        assert!(handle(|| panic!("on purpose")).bits().is_err());
    }
}
