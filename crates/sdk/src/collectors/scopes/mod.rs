//! Nested scopes, each with its time and the high-water marks of the gauges, for
//! `wakeline inspect scopes`.
//!
//! ```
//! use wakeline_sdk::scopes::{self, Gauge};
//!
//! let arena = Gauge::per_thread("arena bytes", Some(1 << 20))?;
//! let _scope = scopes::enter("assemble");
//! arena.add(4096);
//! arena.sub(4096); // The scope's mark stays at 4096.
//! # Ok::<(), wakeline_sdk::CollectorError>(())
//! ```

mod gauge;
mod ledger;
mod mark;
mod shared;
mod watch;

use std::cell::RefCell;
use std::sync::Arc;

pub use gauge::Gauge;

use super::open::{self, Open};
use super::{CollectorError, atomic, emit, token_and_guard};
use crate::transport::{self, Kind};
use crate::{Name, OwnedName};
use ledger::Ledger;

const ENTERED: u8 = 0;
const LEFT: u8 = 1;

pub(crate) struct Visit {
    /// The names of the scopes around it, and then its own.
    path: Vec<OwnedName>,
    /// Its start, its ledger and its number there. `None` for a scope that is ended elsewhere.
    entry: Option<(u64, Arc<Ledger>, u64)>,
}

impl Visit {
    /// The place of a thread that only works inside the scope.
    pub fn inside(path: Vec<OwnedName>) -> Self {
        Self { path, entry: None }
    }

    fn names(&self) -> Vec<Name<'_>> {
        self.path.iter().map(OwnedName::name).collect()
    }

    fn leave(&self, end: u64) {
        if let Some((start, ledger, number)) = &self.entry {
            let (gauges, marks): (Vec<_>, Vec<_>) = ledger.end(*number).into_iter().unzip();
            let names = [self.names(), gauges].concat();
            emit(Kind::Scope, [*start, end], &names, &(LEFT, marks));
        }
    }
}

thread_local! {
    static VISITS: RefCell<Open<Visit>> = const { Open::new() };
}

token_and_guard!("scope");

/// Enters a scope, inside those that this thread is in, until the guard is dropped.
pub fn enter<'a>(name: impl Into<Name<'a>>) -> Guard {
    Guard::new(begin(name))
}

/// Enters a scope until [`end`].
pub fn begin<'a>(name: impl Into<Name<'a>>) -> Token {
    Token(open::begin(&VISITS, Kind::Scope, |visits| {
        let ledger = Ledger::own().map_err(|cause| transport::count_drop(Kind::Scope, cause));
        let Ok(ledger) = ledger else { return 0 };
        let (number, start) = (ledger.begin(), transport::ticks());
        let outer = visits.items.last().into_iter().flat_map(|it| &it.1.path);
        let visit = Visit {
            path: outer.cloned().chain([name.into().into()]).collect(),
            entry: Some((start, ledger, number)),
        };
        emit(Kind::Scope, [start; 2], &visit.names(), &ENTERED);
        visits.push(visit)
    }))
}

/// Leaves a scope, and any that are still open inside it.
///
/// # Errors
///
/// The token is not open on this thread.
pub fn end(token: Token) -> Result<(), CollectorError> {
    open::end(&VISITS, Kind::Scope, token.0, |visits, position| {
        let end = transport::ticks();
        (visits.items.drain(position..).rev()).for_each(|(_, visit)| visit.leave(end));
    })
}

/// The names of the scopes that this thread is in.
pub(crate) fn path() -> Vec<OwnedName> {
    let path = open::items(&VISITS, |visits| Some(visits.last()?.1.path.clone()));
    path.unwrap_or_default()
}

/// See [`Flow`](crate::Flow).
pub(crate) fn lift(height: usize, lifted: &mut Vec<(u64, Visit)>) {
    open::lift(&VISITS, height, lifted);
}

/// Puts back what was lifted, and gives the height beneath it.
pub(crate) fn restore(lifted: &mut Vec<(u64, Visit)>) -> usize {
    open::restore(&VISITS, lifted)
}

/// To be called when a session begins, and so before it forks.
#[cfg(feature = "session")]
pub(crate) fn share_gauges() {
    shared::GAUGES.get();
}
