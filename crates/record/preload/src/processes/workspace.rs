//! Temporary memory for starting a program.

use core::cell::Cell;

use wakeline_recorder::initial::Strings;
use wakeline_recorder::{in_vfork_child, sys};

/// An `execl` needs one for its arguments and one for its environment.
type Mappings = [Cell<(usize, usize)>; 2];

wakeline_recorder::zeroed_thread_local! {
    /// What a `vfork` child has mapped. If its `exec` succeeds, the parent must free that.
    fn vfork_mappings() -> Mappings = unsafe "wakeline_vfork_mappings"
}

/// Runs `start` with the environment that `copy` writes, given `bytes` of memory. Without those,
/// it gets `original`.
#[inline(always)]
pub fn with_copy<T>(
    original: Strings,
    bytes: usize,
    copy: impl FnOnce(&mut [u8]),
    start: impl FnOnce(Strings) -> T,
) -> T {
    with_workspace(bytes, |memory| {
        start(memory.map_or(original, |memory| {
            sys::without_signals(|| copy(memory));
            memory.as_ptr().cast()
        }))
    })
}

/// Runs `work` with `bytes` of zeroed, aligned memory, or with `None` if there is none to be had.
#[inline(never)]
pub fn with_workspace<T>(bytes: usize, work: impl FnOnce(Option<&mut [u8]>) -> T) -> T {
    let Some(memory) = sys::map_zeroed(bytes) else {
        return match bytes {
            ..=0x400 => on_stack::<0x400, _>(bytes, work),
            0x401..=0x1000 => on_stack::<0x1000, _>(bytes, work),
            0x1001..=0x4000 => on_stack::<0x4000, _>(bytes, work),
            0x4001..=0x20000 => on_stack::<0x20000, _>(bytes, work),
            _ => work(None),
        };
    };
    let mappings = vfork_mappings();
    let vacancy = mappings.iter().find(|slot| slot.get().0 == 0);
    let slot = vacancy.filter(|_| in_vfork_child());
    slot.inspect(|slot| slot.set((memory.as_ptr() as usize, bytes)));
    // SAFETY: the mapping is new, and is removed only after `work` is done with it.
    unsafe {
        let result = work(Some(core::slice::from_raw_parts_mut(
            memory.as_ptr(),
            bytes,
        )));
        slot.inspect(|slot| _ = slot.take());
        sys::unmap(memory.as_ptr(), bytes);
        result
    }
}

/// For when nothing can be mapped, as in a sandbox. libc's `execl` uses the stack too.
#[inline(never)]
fn on_stack<const ROOM: usize, T>(bytes: usize, work: impl FnOnce(Option<&mut [u8]>) -> T) -> T {
    #[repr(align(8))]
    struct Aligned<const ROOM: usize>([u8; ROOM]);
    work(Aligned([0; ROOM]).0.get_mut(..bytes))
}

/// In the parent of a `vfork`: frees what the child left.
pub fn end_vfork() {
    for (address, bytes) in vfork_mappings().iter().map(Cell::take) {
        if address != 0 {
            // SAFETY: only the child used it, and the child has left this memory.
            unsafe { sys::unmap(address as *mut u8, bytes) };
        }
    }
}

/// Appends to a workspace that was sized for everything that is appended.
pub struct Appender<'a>(pub &'a mut [u8]);

impl Appender<'_> {
    /// Where the next bytes go.
    pub fn here(&self) -> usize {
        self.0.as_ptr() as usize
    }

    pub fn push(&mut self, bytes: &[u8]) -> &mut Self {
        if let Some(room) = self.0.split_off_mut(..bytes.len()) {
            room.copy_from_slice(bytes);
        }
        self
    }
}
