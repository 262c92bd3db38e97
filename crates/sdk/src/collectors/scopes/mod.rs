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
mod mark;
mod watch;

use std::cell::RefCell;

pub use gauge::Gauge;

use super::open::{self, Open};
use super::{CollectorError, atomic, emit, token_and_guard};
use crate::transport::{self, DropCause, Kind};
use crate::{Name, OwnedName};
use watch::Watch;

const ENTERED: u8 = 0;
const LEFT: u8 = 1;

struct Visit {
    name: OwnedName,
    start: u64,
    /// By the gauge's position.
    peaks: Vec<Option<u64>>,
}

impl Visit {
    fn raise(&mut self, position: usize, peak: Option<u64>) {
        if self.peaks.len() <= position {
            self.peaks.resize(position + 1, None);
        }
        self.peaks[position] = self.peaks[position].max(peak);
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
        if settle(visits).is_none() {
            return 0;
        }
        let start = transport::ticks();
        let token = visits.push(Visit {
            name: name.into().into(),
            start,
            peaks: Vec::new(),
        });
        emit(Kind::Scope, [start; 2], &path(visits), &ENTERED);
        token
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
        let Some(watch) = settle(visits) else { return };
        while visits.items.len() > position {
            leave_innermost(visits, watch, end);
        }
    })
}

/// Gives the peaks since the last entry or exit to the scope that was innermost meanwhile.
fn settle(visits: &mut Open<Visit>) -> Option<&'static Watch> {
    let Some(watch) = watch::own() else {
        transport::count_drop(Kind::Scope, DropCause::Teardown);
        return None;
    };
    for (position, gauge) in gauge::all() {
        let peak = gauge.take_peak(watch, position);
        if let Some((_, innermost)) = visits.items.last_mut() {
            innermost.raise(position, peak);
        }
    }
    Some(watch)
}

fn path(visits: &Open<Visit>) -> Vec<Name<'_>> {
    visits
        .items
        .iter()
        .map(|(_, visit)| visit.name.name())
        .collect()
}

fn leave_innermost(visits: &mut Open<Visit>, watch: &Watch, end: u64) {
    let Some((_, visit)) = visits.items.last() else {
        return;
    };
    let (mut names, mut marks) = (path(visits), Vec::new());
    for ((position, gauge), peak) in gauge::all().zip(&visit.peaks) {
        if let Some(peak) = peak {
            names.push(gauge.name.name());
            marks.push((peak, gauge.capacity(watch, position)));
        }
    }
    emit(Kind::Scope, [visit.start, end], &names, &(LEFT, marks));
    if let Some(((_, inner), (_, outer))) = visits.items.pop().zip(visits.items.last_mut()) {
        for (position, peak) in inner.peaks.into_iter().enumerate() {
            outer.raise(position, peak);
        }
    }
}
