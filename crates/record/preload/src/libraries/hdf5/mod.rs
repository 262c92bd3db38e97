//! HDF5, from 1.10 on.

mod names;
mod questions;
mod selections;

use core::cell::Cell;

use wakeline_spool_format::{Call, Layer, Op, PackedSelection, Properties};

use super::handles::{Handle, Moved};
use super::hooks::{Family, Function, Invocation, MOST_QUERIES};
use crate::memory;
use questions::{Created, Hdf5, QUERIES, can_have_handle};

const _: () = assert!(QUERIES.len() <= MOST_QUERIES);

pub const FAMILY: Family = Family {
    landmark: "H5Dread",
    classify,
    prefix: "",
    queries: QUERIES,
};

/// Such a function starts with its caller's file, function and line, and ends with an event set.
const ASYNC: u8 = b'a';

fn classify(symbol: &[u8]) -> Option<Function> {
    let call = Call::from_name(str::from_utf8(symbol).ok()?)?;
    (call.layer() == Layer::Hdf5).then_some((
        call,
        if symbol.ends_with(b"_async") {
            ASYNC
        } else {
            0
        },
    ))
}

/// HDF5 gives no code for an error, only a stack of messages. A system call that failed beneath is an
/// event of its own.
fn judge_status(result: usize) -> u32 {
    if (result as i32) < 0 {
        libc::EINVAL as u32
    } else {
        0
    }
}

fn judge_id(result: usize) -> u32 {
    if (result as isize) < 0 {
        libc::EINVAL as u32
    } else {
        0
    }
}

wakeline_recorder::zeroed_thread_local! {
    /// The dataset that the thread read or wrote last.
    pub(super) fn last_dataset() -> Cell<Option<&'static Handle>> = unsafe "wakeline_last_dataset"
}

/// # Safety
///
/// The invocation is of an HDF5 function.
#[inline(always)]
pub unsafe fn record(invocation: &Invocation) -> usize {
    let (hdf5, call) = (Hdf5(invocation.library), invocation.call);
    let given = &invocation.arguments[if invocation.form == ASYNC { 3 } else { 0 }..];
    // SAFETY: each function's arguments are taken as its signature has them.
    unsafe {
        match call.op() {
            Op::Read | Op::Write => transfer(invocation, given),
            Op::Open => open(invocation, given),
            Op::Close => close(invocation, given[0]),
            Op::Other => {
                let result = invocation.proceed();
                match call {
                    Call::H5close => hdf5.0.forget_handles(),
                    Call::H5Olink if judge_status(result) != 0 => {}
                    Call::H5Olink => {
                        let object = Handle::find(hdf5.0, (given[0], 0));
                        if let Some((object, parent)) = object.zip(hdf5.handle(given[1])) {
                            names::link(object, parent, given[2]);
                        }
                    }
                    _ => _ = hdf5.enter_unnamed(result),
                }
                result
            }
            op => match hdf5.handle(given[0]) {
                Some(handle) => invocation.on_handle(handle, judge_status, |_| {
                    (op != Op::Sync).then(|| hdf5.reshape(handle, call, given[1] as *const u64))
                }),
                None => invocation.proceed(),
            },
        }
    }
}

#[inline(always)]
unsafe fn transfer(invocation: &Invocation, given: &[usize]) -> usize {
    use Call::*;
    let (hdf5, call) = (Hdf5(invocation.library), invocation.call);
    let is_multiple = matches!(
        call,
        H5Dread_multi | H5Dwrite_multi | H5Dread_multi_async | H5Dwrite_multi_async
    );
    let argument = |position: usize, at: usize| match is_multiple {
        // SAFETY: any bytes are a valid id.
        true => unsafe { memory::read((given[position + 1] as *const usize).wrapping_add(at)) },
        false => Some(given[position]),
    };
    let handle = |at| {
        let handle = hdf5.handle(argument(0, at)?);
        last_dataset().set(handle);
        handle
    };
    let select = |at, handle: &Handle, selection: &mut PackedSelection| match call {
        H5Dwrite_chunk => Some(Moved::Bytes(given[4] as u64)),
        H5Dread_chunk2 => Some(Moved::Bytes(if given[4] == 0 {
            0
        } else {
            // SAFETY: the library has just stored the size there.
            unsafe { *(given[5] as *const u64) }
        })),
        H5Dread_chunk | H5Dread_chunk1 => None,
        // SAFETY: the library has just accepted both ids.
        _ => unsafe { hdf5.select((argument(0, at)?, handle), argument(3, at)?, selection) }
            .map(Moved::Elements),
    };
    invocation.transfer(
        if is_multiple { given[0] } else { 1 },
        judge_status,
        handle,
        select,
    )
}

#[inline(never)]
unsafe fn open(invocation: &Invocation, given: &[usize]) -> usize {
    use Call::*;
    let (hdf5, call) = (Hdf5(invocation.library), invocation.call);
    let creates = call.has(Properties::CREATES);
    if matches!(call, H5Fcreate | H5Fcreate_async | H5Fopen | H5Fopen_async) {
        let has = |bit: usize, flag| if given[1] & bit == 0 { 0 } else { flag };
        let flags = match creates {
            true => libc::O_RDWR | libc::O_CREAT | has(2, libc::O_TRUNC) | has(4, libc::O_EXCL),
            false => has(1, libc::O_RDWR),
        };
        let list = given[2 + usize::from(creates)];
        // SAFETY: the library has just accepted the name and the list.
        let opened = |id, path: &[u8]| unsafe { hdf5.enter_file(id, (given[0], path), list) };
        return invocation.open_file(given[0], flags, judge_id, opened);
    }
    // An iteration lends its callback a group, and closes that where no hook sees it.
    let is_lent = Handle::find(hdf5.0, (given[0], 0)).is_none();
    let Some(parent) = hdf5.handle(given[0]) else {
        return invocation.proceed();
    };
    let created = |at: usize, creation, list| {
        Some(Created {
            datatype: given[at],
            space: given[at + 1],
            creation,
            access: list,
        })
    };
    let (name, created) = match call {
        H5Dcreate2 | H5Dcreate_async => (given[1], created(2, given[5], given[6])),
        H5Dcreate1 => (given[1], created(2, given[4], 0)),
        H5Dcreate_anon => (0, created(1, given[3], given[4])),
        _ => (given[1], None),
    };
    let list = if matches!(call, H5Dopen2 | H5Dopen_async | H5Oopen | H5Oopen_async) {
        given[2]
    } else {
        0
    };
    // With an event set the object may not be there yet, and a question about it would wait for it.
    let is_there = invocation.form != ASYNC || creates || given[3] == 0;
    let result = invocation.on_handle(parent, judge_id, |id| {
        // SAFETY: the library has just accepted the arguments, and given the id.
        unsafe { hdf5.enter_object(id, (parent, name), created, list, is_there) }
    });
    if is_lent {
        Handle::remove(hdf5.0, (given[0], 0));
    }
    result
}

#[inline(never)]
unsafe fn close(invocation: &Invocation, id: usize) -> usize {
    let hdf5 = Hdf5(invocation.library);
    // h5py lets go of every list and dataspace by `H5Idec_ref` too.
    let handle = can_have_handle(id).then(|| Handle::find(hdf5.0, (id, 0)));
    let Some(handle) = handle.flatten() else {
        return invocation.proceed();
    };
    let is_last = hdf5.references(id) <= 1;
    if !is_last && invocation.call == Call::H5Idec_ref {
        return invocation.proceed();
    }
    let result = invocation.on_handle(handle, judge_status, |_| None);
    if is_last && judge_status(result) == 0 {
        Handle::remove(hdf5.0, (id, 0));
    }
    result
}
