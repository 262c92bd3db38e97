//! The process's one session.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::AcqRel;

use wakeline_sdk::Session;

use crate::argument::Text;
use crate::boundary::{Status, fail, status, uncancellable};

/// A box, or null. Not a lock, which a fork could leave held.
static OPEN: AtomicPtr<Session> = AtomicPtr::new(null_mut());

#[unsafe(no_mangle)]
extern "C" fn wakeline_session_open(path: Text) -> Status {
    status(|| {
        let path = OsStr::from_bytes(path.bytes("path")?);
        let session = uncancellable(|| Session::open(path))?;
        // One that was here is a parent's or does nothing, and is not to be closed.
        OPEN.swap(Box::into_raw(Box::new(session)), AcqRel);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn wakeline_session_close() -> Status {
    status(|| {
        let session = OPEN.swap(null_mut(), AcqRel);
        if session.is_null() {
            let message = "no session is open; close each wakeline_session_open once";
            return Err(fail(Status::Unbalanced, message));
        }
        // SAFETY: it came from `Box::into_raw`, and the swap gave it to this thread alone.
        let session = unsafe { Box::from_raw(session) };
        uncancellable(|| session.close())?;
        Ok(())
    })
}
