//! Holding what is remembered of a descriptor against the kernel, before it is let go.
//!
//! A system call that passes no interposer can close a descriptor, give its number to another file
//! or move its position. The calls that were recorded since are then wrong.

use core::ffi::c_int;

use wakeline_recorder::{active, clock, note, sys, with_writer};
use wakeline_spool_format::ProcessEvent;

use super::stretch::{begin_no_stretches, has_had_stretches};
use super::{Attributes, Descriptor, Kind};
use super::{existing, is_recorded, is_unshared, kernel_name};

fn remembered(fd: c_int) -> Option<&'static Descriptor> {
    existing(fd).filter(|file| file.is_known() && !is_unshared() && active())
}

/// To be called before `fd` is closed or replaced.
#[inline(never)]
pub fn audit(fd: c_int) {
    let Some(file) = remembered(fd) else { return };
    let (key, identity, now) = (file.path.key(), file.identity(), Attributes::of(fd));
    // At exit, other threads may still be opening and closing.
    if !file.is_known() || (file.path.key(), file.identity()) != (key, identity) {
        return;
    }
    match now {
        None => audit_closed(fd),
        Some(now) if now.identity != identity => note_replaced(fd, file, now.kind),
        Some(now) if now.is_folder => {}
        Some(_) => {
            file.position.stretch.settle(fd);
            if let Some(moved) = file.position.unexplained_move(fd) {
                note_bypassed(file, moved);
            }
        }
    }
}

/// To be called before the program ends or is replaced.
pub fn audit_all() {
    begin_no_stretches();
    audit_range(0, u32::MAX);
}

/// To be called before a child is made, which may move positions without being traced.
#[inline(never)]
pub fn settle_stretches() {
    if has_had_stretches() {
        for fd in super::table::entered(0, u32::MAX) {
            remembered(fd).inspect(|file| file.position.stretch.settle(fd));
        }
    }
}

/// Audits the descriptors from `first` to `last`.
pub fn audit_range(first: u32, last: u32) {
    super::table::entered(first, last).for_each(audit);
}

/// To be called when `fd` has proved to be closed, as when the kernel hands the number out again.
#[inline(never)]
pub fn audit_closed(fd: c_int) {
    // What was opened unseen may well be closed unseen, as libc does with its own files.
    if let Some(file) = remembered(fd).filter(|file| file.is_recorded() && !file.may_close_unseen())
    {
        note_bypassed(file, 0);
    }
}

#[cold]
#[inline(never)]
fn note_bypassed(file: &Descriptor, moved: u64) {
    let path = &file.path.read();
    note(&ProcessEvent::Bypassed { path, moved });
}

#[cold]
#[inline(never)]
fn note_replaced(fd: c_int, file: &Descriptor, kind: Kind) {
    with_writer(|writer| {
        writer.with_scratch(|writer, scratch| {
            sys::without_signals(|| kernel_name(fd, false, &mut scratch.path));
            let (before, now) = (&*file.path.read(), scratch.path.as_bytes());
            let path = match file.is_recorded() {
                // overlayfs can give a file another number when it copies it up.
                _ if before == now => return,
                true => before,
                false if is_recorded(now, Some(kind)) => now,
                false => return,
            };
            writer.note(clock::ticks(), &ProcessEvent::Bypassed { path, moved: 0 });
        })
    });
}
