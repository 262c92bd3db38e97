//! The choices that can be made when a span begins.

use wakeline_recorder::table::{self, Opening};

use super::{Error, Guard, Link, Span, Token};
use crate::observers::{self, Opened};
use crate::transport::{self, DropCause, Kind};
use crate::{Name, Value, mode};

/// A span that is about to begin.
#[derive(Clone, Copy, Debug)]
#[must_use = "nothing is recorded until the span begins"]
pub struct Builder<'a> {
    name: Name<'a>,
    parent: Option<Link>,
    round: Option<u64>,
}

impl<'a> Builder<'a> {
    /// A span inside the calling thread's innermost one, and in its round.
    #[inline]
    pub fn new(name: impl Into<Name<'a>>) -> Self {
        Self {
            name: name.into(),
            parent: None,
            round: None,
        }
    }

    /// Puts it, and the spans inside it, in a round: a step or an iteration.
    #[inline]
    pub fn round(self, round: u64) -> Self {
        let round = Some(round);
        Self { round, ..self }
    }

    /// Nests it in another span instead, or with [`Link::default`] in none.
    #[inline]
    pub fn parent(self, parent: Link) -> Self {
        let parent = Some(parent);
        Self { parent, ..self }
    }

    /// Begins it on this thread, until the token is given to [`end`](crate::end).
    #[inline]
    pub fn begin(self) -> Token {
        match mode::get() {
            0 => Token(0),
            mode => self.begin_in(mode),
        }
    }

    fn begin_in(self, mode: u32) -> Token {
        let link = self.open(mode, true, None);
        Token(match mode & mode::OBSERVERS {
            0 => link.token,
            _ => observers::enter(link, Some(self.name)),
        })
    }

    /// Begins it on this thread, until the guard is dropped.
    #[inline]
    pub fn enter(self) -> Guard {
        Guard::new(self.begin())
    }

    /// Begins it without putting this thread in it, so that it can be handed to another.
    pub fn start(self) -> Span {
        let mode = mode::get();
        if mode == 0 {
            return Span::default();
        }
        let link = self.open(mode, false, None);
        Span::new(self.name, link, self.marker(mode, link))
    }

    /// Records it whole, with times in nanoseconds of another clock, such as a device's.
    ///
    /// # Errors
    ///
    /// [`Error::Backwards`] if it ends before it starts, which also counts it as dropped.
    pub fn record_on(
        self,
        clock: Name<'_>,
        start_ns: u64,
        end_ns: u64,
        attributes: &[(Name<'_>, Value<'_>)],
    ) -> Result<(), Error> {
        if end_ns < start_ns {
            transport::count_drop(Kind::Span, DropCause::Invalid);
            return Err(Error::Backwards);
        }
        let mode = mode::get();
        if mode != 0 {
            let link = self.open(mode, false, Some((clock, start_ns)));
            let mut span = Span::new(self.name, link, self.marker(mode, link));
            (attributes.iter()).for_each(|(key, value)| span.set(*key, *value));
            span.end_on(clock, start_ns, end_ns);
        }
        Ok(())
    }

    fn marker(self, mode: u32, link: table::Link) -> Option<Opened> {
        (mode & mode::MARKERS != 0).then(|| Opened::new(self.name, link))
    }

    fn open(self, mode: u32, entered: bool, start: Option<(Name<'_>, u64)>) -> table::Link {
        let (parent, space) = self.parent.map(Link::adopted).unzip();
        let clock = start.map(|it| it.0.raw());
        let opening = Opening {
            name: self.name.raw(),
            parent: parent.as_ref(),
            round: self.round.as_ref(),
            clock: clock.as_ref(),
            start_ns: start.map_or(0, |it| it.1),
            entered,
        };
        let link = (mode::recorder().open_across)(&opening, space.unwrap_or(0));
        match link.token == 0 && mode & mode::OBSERVERS != 0 {
            true => observers::unrecorded_link(self.parent.map(|it| it.raw), self.round),
            false => link,
        }
    }
}
