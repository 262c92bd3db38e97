//! What the runtimes note about a native stack.

use crate::cpython;

/// One distinct call stack in a cache.
pub type Stack = wakeline_unwind::Stack<Presence>;

/// Which runtimes may have frames to add to a stack.
#[derive(Clone, Copy)]
pub struct Presence {
    pub(crate) java: Option<Java>,
    pub(crate) python: Option<cpython::Presence>,
}

/// Why a native stack can have Java frames: it is cut, and the process has HotSpot.
#[derive(Clone, Copy)]
pub(crate) enum Java {
    Calling,
    /// A signal may have interrupted the virtual machine anywhere.
    Interrupted,
}

#[inline(always)]
pub(crate) fn java_in(stack: &Stack) -> Option<Java> {
    stack.runtime?.java
}

#[inline(always)]
pub(crate) fn python_in(stack: &Stack) -> Option<cpython::Presence> {
    stack.runtime?.python
}
