//! The spans that a thread is in.
//!
//! Only its own thread touches a stack, but a signal handler's I/O may read it at any instruction.
//! So a frame is complete before it is counted, and the memory moves only with signals blocked.

use core::cell::Cell;
use core::ptr::NonNull;
use core::sync::atomic::{Ordering, compiler_fence};

use wakeline_spool_format::DropCause;
use wakeline_unwind::heap::Pool;

use crate::table::{Link, MAX_NAME_BYTES, Name, token};
use crate::{process, sys, thread_exit};

const FIRST_CAPACITY: usize = 8;

/// How many spans can be open on one thread.
const MAX_FRAMES: usize = 1 << 16;

/// [`Frame::outer`] of a span that has been off its thread. Its records may be in any segments.
pub(crate) const MOVED: u64 = u64::MAX;

/// Spare arrays of frames, by the logarithm of their length.
static SPARE: [Pool<Frame>; MAX_FRAMES.ilog2() as usize + 1] = [const { Pool::new() }; _];

/// # Safety
///
/// `frames` is null, or an array of that capacity which nothing refers to any longer.
unsafe fn give_back(frames: *mut Frame, capacity: usize) {
    if let Some(frames) = NonNull::new(frames) {
        // SAFETY: the caller's promise; `grow` kept it from this pool.
        unsafe { SPARE[capacity.ilog2() as usize].give_back(frames) };
    }
}

/// Why a thread is in a span.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Role {
    /// It no longer is, but is still in one that it entered later.
    Left = 0,
    /// It began the span, and will end it.
    Owner,
    /// It works inside a span that is ended elsewhere.
    Visitor,
}

/// All-zero bytes are a valid frame.
#[repr(C)]
pub(crate) struct Frame {
    pub link: Cell<Link>,
    /// The thread's position before it entered.
    pub outer: Cell<u64>,
    pub attributes: Cell<u32>,
    pub role: Cell<Role>,
    /// A copy of the name, which a later segment may have to spell for its I/O.
    key: Cell<u64>,
    length: Cell<usize>,
    text: Cell<[u8; MAX_NAME_BYTES]>,
}

impl Frame {
    /// Valid until the frame is entered again.
    pub fn name(&self) -> Name<'static> {
        // SAFETY: `push` copied that many bytes here.
        unsafe { Name::from_parts(self.key.get(), self.text.as_ptr().cast(), self.length.get()) }
    }
}

/// All-zero bytes are an empty stack.
#[repr(C)]
pub(crate) struct SpanStack {
    /// The innermost frame's token, or 0.
    position: Cell<u64>,
    frames: Cell<*mut Frame>,
    count: Cell<usize>,
    capacity: Cell<usize>,
    /// The epoch that the frames belong to.
    epoch: Cell<u32>,
    changing: Cell<bool>,
    /// Numbers the spans that were dropped, and so have no id.
    pub dropped: Cell<u64>,
}

impl SpanStack {
    #[inline(always)]
    pub fn position(&self) -> u64 {
        self.position.get()
    }

    /// Runs `work`, unless this is a signal handler that interrupted such work.
    #[inline(always)]
    pub fn change<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        if self.changing.replace(true) {
            return None;
        }
        compiler_fence(Ordering::SeqCst);
        self.refresh();
        let result = work();
        compiler_fence(Ordering::SeqCst);
        self.changing.set(false);
        Some(result)
    }

    /// Forgets the spans of the parent process, or of an earlier spool.
    #[inline(always)]
    pub fn refresh(&self) {
        let epoch = process::epoch();
        if self.epoch.get() != epoch {
            self.count.set(0);
            self.position.set(0);
            self.epoch.set(epoch);
        }
    }

    /// Outermost first. The slice must not be kept across [`Self::reserve`].
    #[inline(always)]
    pub fn frames(&self) -> &[Frame] {
        match self.count.get() {
            0 => &[],
            // SAFETY: that many frames are mapped.
            count => unsafe { core::slice::from_raw_parts(self.frames.get(), count) },
        }
    }

    #[inline(always)]
    pub fn innermost(&self) -> Option<&Frame> {
        self.frames().last()
    }

    /// The innermost frame of the span with this token.
    #[inline(always)]
    pub fn find(&self, token: u64) -> Option<&Frame> {
        let mut frames = self.frames().iter().rev();
        frames.find(|frame| frame.link.get().token == token && frame.role.get() != Role::Left)
    }

    /// The frame in which the thread began that span, beneath any in which it visits it.
    #[inline(always)]
    pub fn find_owned(&self, token: u64) -> Option<&Frame> {
        let mut frames = self.frames().iter().rev();
        frames.find(|frame| frame.link.get().token == token && frame.role.get() == Role::Owner)
    }

    /// Makes room for one more frame.
    #[inline(always)]
    pub fn reserve(&self) -> Result<Room<'_>, DropCause> {
        if self.count.get() == self.capacity.get() {
            self.grow()?;
        }
        Ok(Room(self))
    }

    #[cold]
    fn grow(&self) -> Result<(), DropCause> {
        let (old, old_capacity) = (self.frames.get(), self.capacity.get());
        let capacity = (2 * old_capacity).max(FIRST_CAPACITY);
        if capacity > MAX_FRAMES {
            return Err(DropCause::Nesting);
        }
        sys::without_signals(|| {
            let new = SPARE[capacity.ilog2() as usize].take(capacity);
            let new = new.ok_or(DropCause::NoMemory)?.keep().as_ptr();
            // SAFETY: the new array is the larger, and nothing refers to the old one.
            unsafe {
                new.copy_from_nonoverlapping(self.frames().as_ptr(), self.count.get());
                give_back(old, old_capacity);
            }
            self.frames.set(new);
            self.capacity.set(capacity);
            thread_exit::request();
            Ok(())
        })
    }

    /// Takes the thread out of `frame`, which need not be the innermost.
    #[inline(always)]
    pub fn leave(&self, frame: &Frame) {
        frame.role.set(Role::Left);
        let frames = self.frames();
        if let [.., outer, last] = frames
            && core::ptr::eq(last, frame)
            && outer.role.get() != Role::Left
        {
            self.count.set(frames.len() - 1);
            self.position.set(outer.link.get().token);
            return;
        }
        self.lower(frames.len());
    }

    /// Takes the thread out of all but the outermost `height` frames.
    pub fn lower(&self, height: usize) {
        let frames = self.frames();
        let open = (frames.iter().take(height)).rposition(|frame| frame.role.get() != Role::Left);
        self.count.set(open.map_or(0, |at| at + 1));
        (self.position).set(open.map_or(0, |at| frames[at].link.get().token));
    }

    /// Gives the memory back when the thread ends. Signals must be blocked.
    pub fn release(&self) {
        let (frames, capacity) = (self.frames.take(), self.capacity.take());
        self.count.set(0);
        self.position.set(0);
        // SAFETY: the pointer to it was just cleared.
        unsafe { give_back(frames, capacity) };
    }
}

/// Shows that a stack has room for a frame.
pub(crate) struct Room<'a>(&'a SpanStack);

impl Room<'_> {
    #[inline(always)]
    pub fn push(self, link: Link, name: &Name, role: Role) {
        let (stack, count) = (self.0, self.0.count.get());
        // Another thread changed the spool meanwhile, so nothing would ever end this frame.
        if !token::is_of(link.token, stack.epoch.get()) {
            return;
        }
        // SAFETY: `reserve` found the capacity to be larger than the count.
        let frame = unsafe { &*stack.frames.get().add(count) };
        // In a loop, the frame still has the name.
        if frame.key.get() != name.key() {
            let text = name.bytes();
            // SAFETY: `bytes` gives at most `MAX_NAME_BYTES`.
            unsafe { (frame.text.as_ptr().cast::<u8>()).copy_from(text.as_ptr(), text.len()) };
            frame.length.set(text.len());
            frame.key.set(name.key());
        }
        frame.link.set(link);
        frame.outer.set(stack.position.get());
        frame.attributes.set(0);
        frame.role.set(role);
        compiler_fence(Ordering::SeqCst);
        stack.count.set(count + 1);
        stack.position.set(link.token);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_keep_their_names_as_the_stack_grows_and_are_left_in_any_order() {
        let (stack, depth) = (&crate::thread::current().spans, 3 * FIRST_CAPACITY as u64);
        for id in 1..=depth {
            let link = Link::default().child(token::new(0, id));
            stack
                .reserve()
                .unwrap()
                .push(link, &Name::new(id, &id.to_le_bytes()), Role::Owner);
        }
        assert_eq!(stack.find(1).unwrap().name().bytes(), 1_u64.to_le_bytes());
        stack.leave(stack.find(depth - 1).unwrap());
        assert!(stack.find(depth - 1).is_none());
        assert_eq!(stack.position(), depth);
        stack.leave(stack.find(depth).unwrap());
        assert_eq!(stack.position(), depth - 2);
    }

    #[test]
    fn a_handler_cannot_change_a_stack_that_is_being_changed() {
        let stack = &crate::thread::current().spans;
        assert_eq!(stack.change(|| stack.change(|| ())), Some(None));
        assert_eq!(stack.change(|| ()), Some(()));
    }
}
