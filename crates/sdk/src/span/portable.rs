//! Spans that belong to no thread.

use std::marker::PhantomData;

use wakeline_recorder::table;

use super::{Guard, Link, Token};
use crate::observers::{self, Opened};
use crate::{Name, OwnedName, Value, mode};

/// A span that can be handed to another thread, and ends where it is dropped.
///
/// Made by [`Builder::start`](crate::Builder::start). No thread is in it unless it
/// [enters](Self::enter). The default is a span that goes nowhere.
#[derive(Debug, Default)]
#[must_use = "the span ends when it is dropped"]
pub struct Span(Option<Open>);

#[derive(Debug)]
struct Open {
    name: OwnedName,
    link: table::Link,
    /// The same with its space, which a later session would not know.
    shown: Link,
    /// How many were recorded, which tells the sealer when it has them all.
    attributes: u32,
    marker: Option<Opened>,
}

/// Keeps a thread in a [`Span`] until it is dropped.
#[derive(Debug)]
#[must_use = "the thread leaves the span when this is dropped"]
pub struct Entered<'a> {
    _guard: Guard,
    span: PhantomData<&'a Span>,
}

impl Span {
    pub(super) fn new(name: Name<'_>, link: table::Link, marker: Option<Opened>) -> Self {
        Self(Some(Open {
            name: name.into(),
            link,
            shown: Link::own(link),
            attributes: 0,
            marker,
        }))
    }

    /// Gives it an attribute.
    pub fn set<'a>(&mut self, key: impl Into<Name<'a>>, value: impl Into<Value<'a>>) {
        let Some(open) = &mut self.0 else { return };
        let (key, value, record) = (key.into(), value.into(), mode::recorder().attribute);
        let answer = record(open.link.token, open.attributes, &key.raw(), &value.raw());
        open.attributes += u32::from(answer > 0);
        if let Some(marker) = &mut open.marker {
            marker.set(key, value);
        }
    }

    /// What nests other spans in this one.
    pub fn link(&self) -> Link {
        (self.0.as_ref()).map_or_else(Link::default, |open| open.shown)
    }

    /// Puts the calling thread in the span for a while: its I/O and its new spans belong to it.
    /// Several threads can be in it at once.
    pub fn enter(&self) -> Entered<'_> {
        Entered {
            _guard: Guard::new(self.attach()),
            span: PhantomData,
        }
    }

    /// As [`Self::enter`], until the token is given to [`end`](crate::end). That leaves the span
    /// itself open.
    pub fn attach(&self) -> Token {
        let Some(open) = &self.0 else { return Token(0) };
        // In a forked child, the span is still its parent's to end.
        let link = match self.link().adopted() {
            (link, 0) => link,
            _ => open.link,
        };
        let token = (mode::recorder().visit)(&link, &open.name.name().raw());
        Token(match mode::get() & mode::OBSERVERS {
            0 => token,
            _ => observers::enter(link, None),
        })
    }

    /// Ends it now, as dropping it does.
    pub fn end(self) {}

    pub(super) fn end_on(mut self, clock: Name<'_>, start_ns: u64, end_ns: u64) {
        let Some(open) = self.0.take() else { return };
        (mode::recorder().close)(open.link.token, open.attributes, Some(&end_ns));
        if let Some(marker) = open.marker {
            marker.write_marker(Some(clock.as_str()), start_ns, end_ns);
        }
    }
}

impl Drop for Span {
    fn drop(&mut self) {
        let Some(open) = &self.0 else { return };
        (mode::recorder().close)(open.link.token, open.attributes, None);
        if let Some(marker) = &open.marker {
            marker.write_marker_now();
        }
    }
}
