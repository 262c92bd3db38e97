//! Spans that end with a scope.

use std::marker::PhantomData;

use super::{Link, Token};
use crate::{Name, Value};

/// Ends its span when it is dropped. It stays on its thread; a [`Span`](super::Span) can move.
/// To hold one across `.await`, see [`FutureExt`](crate::FutureExt).
#[derive(Debug)]
#[must_use = "the span ends when the guard is dropped; bind it, as in `let _span = …`"]
pub struct Guard {
    token: Token,
    on_this_thread: PhantomData<*const ()>,
}

/// Begins a span inside the calling thread's innermost one. For a name that is known when
/// compiling, [`span!`](crate::span!) saves hashing it.
#[inline(always)]
pub fn enter<'a>(name: impl Into<Name<'a>>) -> Guard {
    Guard::new(match crate::mode::peek() {
        0 => Token(0),
        _ => super::begin(name.into()),
    })
}

impl Guard {
    #[inline(always)]
    pub(super) fn new(token: Token) -> Self {
        Self {
            token,
            on_this_thread: PhantomData,
        }
    }

    /// Whether the span goes anywhere, and so whether its attributes are worth working out.
    #[inline(always)]
    pub fn is_enabled(&self) -> bool {
        self.token.0 != 0
    }

    /// Gives the span an attribute.
    #[inline]
    pub fn set<'a>(&self, key: impl Into<Name<'a>>, value: impl Into<Value<'a>>) {
        if self.is_enabled() {
            // A guard's span is open for as long as the thread has a stack of spans.
            let _ = super::set_attribute(self.token, key.into(), value.into());
        }
    }

    /// What nests spans of other threads and processes in this one.
    pub fn link(&self) -> Link {
        self.token.link().unwrap_or_default()
    }
}

impl Drop for Guard {
    #[inline(always)]
    fn drop(&mut self) {
        let _ = super::end(self.token);
    }
}
