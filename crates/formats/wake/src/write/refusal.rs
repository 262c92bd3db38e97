//! The error for what a log cannot hold.

use std::io;

pub(super) fn require(holds: bool, problem: &'static str) -> io::Result<()> {
    if holds { Ok(()) } else { Err(invalid(problem)) }
}

pub(super) fn invalid(problem: &'static str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, problem)
}
