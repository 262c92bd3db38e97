//! The line that calls are charged to.

use wakeline_model::StackId;

/// Where calls were made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Position {
    pub(super) stack: Option<StackId>,
    /// If that has no line of the user's: the one that waited for it on another thread.
    pub(super) waiting_at: Option<StackId>,
}

impl Position {
    /// The stack that has the line to name.
    pub(super) fn site_stack(self) -> Option<StackId> {
        self.waiting_at.or(self.stack)
    }
}
