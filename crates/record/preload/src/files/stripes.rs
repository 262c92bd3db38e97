//! How Lustre spreads a file over its targets. The layouts are those of its `lustre_user.h`.

use core::ffi::{c_int, c_ulong};
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

use wakeline_recorder::{Writer, note, settings, sys};
use wakeline_spool_format::ProcessEvent;
use wakeline_unwind::heap::Pool;

use super::{Descriptor, LeasedText};
use crate::memory::{errno, set_errno};

/// `_IOW('f', 155, long)`.
const LL_IOC_LOV_GETSTRIPE: c_ulong = 0x4008_669b;
const MAGIC_V1: u64 = 0x0bd1_0bd0;
const MAGIC_V3: u64 = 0x0bd3_0bd0;
const MAGIC_COMPOSITE: u64 = 0x0bd6_0bd0;
/// The most stripes that a file can have.
const MAX_STRIPES: u16 = 2000;
/// A layout is an extended attribute, and so no larger than this.
const LAYOUT_BYTES: usize = 1 << 16;

/// Devices that have refused the request, each in the place that its number picks.
static OTHER_DEVICES: [AtomicU64; 61] = [const { AtomicU64::new(0) }; _];

/// The device of the file that has just been opened, if it may have stripes. On a node without Lustre
/// none has.
#[inline(always)]
pub fn striped_device(writer: &mut Writer) -> Option<u64> {
    settings()?.has_lustre.then_some(())?;
    writer.with_scratch(
        #[inline(always)]
        |_, scratch| scratch.is_regular.then_some(scratch.status.device),
    )?
}

/// Records the stripes of that file, if it is on Lustre. Each other device is asked once.
#[inline(never)]
pub fn note_stripes(fd: c_int, file: &Descriptor, device: u64) {
    let other = &OTHER_DEVICES[device as usize % OTHER_DEVICES.len()];
    if other.load(Relaxed) != device {
        let before = errno();
        if sys::without_signals(|| ask(fd, file)) == Some(false) {
            other.store(device, Relaxed);
        }
        set_errno(before as c_int);
    }
}

/// Whether the file's device is to be asked again.
fn ask(fd: c_int, file: &Descriptor) -> Option<bool> {
    static LAYOUTS: Pool<[u8; LAYOUT_BYTES]> = Pool::new();
    if !crate::sandbox::allows_any_call() {
        return Some(false);
    }
    let lease = LAYOUTS.take(1)?;
    // SAFETY: the block is this lease's alone.
    let layout = unsafe { lease.block().as_mut() };
    let ioctl = next!(ioctl: unsafe extern "C" fn(c_int, c_ulong, ...) -> c_int);
    // The magic says what the caller understands. To one that gives a plain magic, a client of release
    // 2.10 or later shows one component, and copies as many targets as were offered room, whether or
    // not the file has them. So that is tried only with an older client, which refuses the other.
    let error = [MAGIC_COMPOSITE, MAGIC_V3].into_iter().find_map(|magic| {
        layout[..4].copy_from_slice(&(magic as u32).to_ne_bytes());
        layout[28..30].copy_from_slice(&MAX_STRIPES.to_ne_bytes());
        // SAFETY: Lustre writes a layout there, and any other file system refuses the request.
        match unsafe { ioctl(fd, LL_IOC_LOV_GETSTRIPE, layout.as_mut_ptr()) } {
            0 => Some(0),
            _ => Some(errno() as c_int).filter(|it| *it != libc::EINVAL),
        }
    });
    match error {
        Some(0) => {}
        None | Some(libc::ENOTTY | libc::ENOSYS | libc::EOPNOTSUPP) => return Some(false),
        // Such as a file that has no layout yet, or a descriptor that only names one.
        Some(_) => return Some(true),
    }
    let mut packed = LeasedText::new()?;
    components(layout, &mut |number| {
        wakeline_varint::encode(number, |byte| _ = packed.push(&[byte]))
    });
    let (path, components) = (&*file.path.read(), packed.as_bytes());
    note(&ProcessEvent::Striped { path, components });
    Some(true)
}

/// The field of `bytes` bytes at `offset`. The client gives the host's order, which is little-endian.
fn field(layout: &[u8], offset: usize, bytes: usize) -> Option<u64> {
    let field = layout.get(offset..offset + bytes)?.iter();
    Some(field.rfold(0, |all, byte| all << 8 | u64::from(*byte)))
}

/// Gives `put` the numbers of [`ProcessEvent::Striped`].
fn components(layout: &[u8], put: &mut dyn FnMut(u64)) -> Option<()> {
    const IS_INSTANTIATED: u64 = 0x10;
    if field(layout, 0, 4)? != MAGIC_COMPOSITE {
        return component(layout, [0, u64::MAX], true, put);
    }
    (0..field(layout, 14, 2)? as usize).try_for_each(|index| {
        let entry = layout.get(32 + 48 * index..)?;
        let (flags, extent) = (
            field(entry, 4, 4)?,
            [field(entry, 8, 8)?, field(entry, 16, 8)?],
        );
        let own = layout.get(field(entry, 24, 4)? as usize..)?;
        component(
            own.get(..field(entry, 28, 4)? as usize)?,
            extent,
            flags & IS_INSTANTIATED != 0,
            put,
        )
    })
}

/// A `lov_user_md_v1`, or a `lov_user_md_v3`, which has the name of a pool before its targets.
fn component(
    layout: &[u8],
    extent: [u64; 2],
    has_targets: bool,
    put: &mut dyn FnMut(u64),
) -> Option<()> {
    let first = match field(layout, 0, 4)? {
        MAGIC_V1 => 32,
        MAGIC_V3 => 48,
        _ => return None,
    };
    let (stripe_bytes, count) = (field(layout, 24, 4)?, field(layout, 28, 2)?);
    let targets = (0..count as usize).filter(|_| has_targets);
    let targets = targets.map_while(|index| field(layout, first + 24 * index + 20, 4));
    let head = [
        extent[0],
        extent[1],
        stripe_bytes,
        count,
        targets.clone().count() as u64,
    ];
    head.into_iter().chain(targets).for_each(put);
    Some(())
}
