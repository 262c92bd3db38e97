//! Waiting for time to pass.

use core::ffi::{c_int, c_uint};

use wakeline_spool_format::Wait;

use super::waiting;

#[inline(always)]
fn sleeping(real: impl Fn() -> c_int) -> c_int {
    waiting(Some(Wait::Time), real)
}

interpose! {
    nanosleep | __nanosleep | thrd_sleep (time: usize, left: usize) -> c_int = |next| sleeping(|| next(time, left));
    clock_nanosleep (clock: c_int, flags: c_int, time: usize, left: usize) -> c_int
        = |next| sleeping(|| next(clock, flags, time, left));
    sleep | usleep (time: c_uint) -> c_int = |next| sleeping(|| next(time));
    pause () -> c_int = |next| sleeping(|| next());
}
