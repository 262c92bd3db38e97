//! Waiting for a connection.

use core::ffi::{c_int, c_uint};

use wakeline_recorder::active;

use super::descriptors::wait_on;
use super::waiting;
use crate::{files, memory};

fn connecting(fd: c_int, address: usize, bytes: c_uint, real: impl Fn() -> c_int) -> c_int {
    let bytes = (bytes as usize).min(size_of::<libc::sockaddr_in6>());
    // SAFETY: it is an argument, which is read only before the call.
    let address = active().then(|| unsafe { memory::bytes(address as *const u8, bytes) });
    let Some(socket) = address.flatten().map(files::socket_at) else {
        return real();
    };
    let result = waiting(Some(socket.wait()), real);
    files::existing(fd).inspect(|file| file.locate_socket(|| socket));
    result
}

interpose! {
    connect | __connect (fd: c_int, address: usize, bytes: c_uint) -> c_int
        = |next| connecting(fd, address, bytes, || next(fd, address, bytes));
    accept (fd: c_int, address: usize, bytes: usize) -> c_int
        = |next| waiting(active().then(|| wait_on(fd)), || next(fd, address, bytes));
    accept4 (fd: c_int, address: usize, bytes: usize, flags: c_int) -> c_int
        = |next| waiting(active().then(|| wait_on(fd)), || next(fd, address, bytes, flags));
}
