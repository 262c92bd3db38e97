//! Named quantities whose peaks the scopes keep.

use std::ptr::null_mut;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32};

use super::shared::{Definition, GAUGES, MAX_GAUGES};
use super::watch;
use super::{mark, shared::Level};
use crate::collectors::{handle, refuse};
use crate::transport::{self, DropCause, Kind};
use crate::{CollectorError, Name, OwnedName};

/// The bit of a key that says that all threads have one value.
const SHARED: u64 = 1;

/// This process's copies of the names, which are never freed.
static NAMES: [AtomicPtr<OwnedName>; MAX_GAUGES] = [const { AtomicPtr::new(null_mut()) }; _];

/// The gauges that this process, or one that it is a fork of, has asked for.
static IS_OWN: [AtomicBool; MAX_GAUGES] = [const { AtomicBool::new(false) }; _];

/// The recorder's space at this process's last change of each shared gauge. A fork with a session of
/// its own replaces the one that they share.
pub(super) static OWN_SPACES: [AtomicU32; MAX_GAUGES] = [const { AtomicU32::new(0) }; _];

/// Each gauge, with its position.
pub(super) fn all() -> impl Iterator<Item = (usize, &'static Definition)> {
    let entries = GAUGES.existing().into_iter().flat_map(|it| &it.definitions);
    entries
        .take_while(|it| it.key.load(Acquire) != 0)
        .enumerate()
}

impl Definition {
    pub fn is_shared(&self) -> bool {
        self.key.load(Relaxed) & SHARED != 0
    }

    /// `None` while it is being defined, and so has no value.
    pub fn name(&self, position: usize) -> Option<Name<'static>> {
        if NAMES[position].load(Acquire).is_null() {
            let length = self.named.load(Acquire).checked_sub(1)?;
            let bytes = Vec::from_iter(self.name.iter().take(length).map(|it| it.load(Relaxed)));
            let name = Box::new(OwnedName::new(&String::from_utf8_lossy(&bytes)));
            NAMES[position].store(Box::into_raw(name), Release);
        }
        // SAFETY: it is a leaked box.
        unsafe { NAMES[position].load(Acquire).as_ref() }.map(OwnedName::name)
    }
}

handle! {
    /// A quantity such as an arena's bytes or a queue's depth. It starts at 0, and shows in a
    /// session's scopes from its first change in that session.
    ///
    /// A change takes no lock and never calls the global allocator.
    Gauge
}

impl Gauge {
    /// One value for the process and its forks: a scope on any of their threads sees every change.
    /// The same name gives the same gauge again, with the new capacity.
    ///
    /// # Errors
    ///
    /// There are 256 other gauges.
    pub fn shared<'a>(
        name: impl Into<Name<'a>>,
        capacity: Option<u64>,
    ) -> Result<Self, CollectorError> {
        Self::define(name.into(), true, capacity)
    }

    /// As [`Self::shared`], but each thread has a value of its own, which only its scopes see.
    /// A thread that calls this also has a capacity of its own. A forked child is a new thread.
    ///
    /// # Errors
    ///
    /// There are 256 other gauges.
    pub fn per_thread<'a>(
        name: impl Into<Name<'a>>,
        capacity: Option<u64>,
    ) -> Result<Self, CollectorError> {
        Self::define(name.into(), false, capacity)
    }

    fn define(
        name: Name<'_>,
        is_shared: bool,
        capacity: Option<u64>,
    ) -> Result<Self, CollectorError> {
        // The library sets itself up here, which allocates, so that no change has to.
        transport::is_recording();
        let key = (name.raw().key() | 2) & !SHARED | u64::from(is_shared);
        let entries = GAUGES.get().into_iter().flat_map(|it| &it.definitions);
        for (position, entry) in entries.enumerate() {
            let claimed = entry.key.compare_exchange(0, key, AcqRel, Acquire);
            if claimed.is_err_and(|other| other != key) {
                continue;
            }
            // Whoever claimed it may not get as far, so everyone writes the name.
            let bytes = name.as_str().bytes();
            (entry.name.iter().zip(bytes)).for_each(|(place, byte)| place.store(byte, Relaxed));
            entry.named.store(name.as_str().len() + 1, Release);
            let stored = capacity.map_or(0, |capacity| capacity.saturating_add(1));
            entry.level.capacity.store(stored, Relaxed);
            if !is_shared && let Some(watch) = watch::own() {
                watch.levels[position].capacity.store(stored, Relaxed);
            }
            IS_OWN[position].store(true, Relaxed);
            return Ok(Self(position as u64 + 1));
        }
        // What other forks have done must not fail this one. Its changes are counted as dropped.
        if !IS_OWN.iter().all(|it| it.load(Relaxed)) {
            return Ok(Self(MAX_GAUGES as u64 + 1));
        }
        Err(refuse(Kind::Scope, CollectorError::TooManyGauges))
    }

    /// Gives it a value.
    pub fn set(self, value: u64) {
        self.change(|level| {
            level.value.store(value, Relaxed);
            value
        });
    }

    /// Raises it, to at most `u64::MAX`.
    pub fn add(self, amount: u64) {
        let sum = |old: u64| old.saturating_add(amount);
        self.change(|level| {
            sum(level
                .value
                .fetch_update(Relaxed, Relaxed, |old| Some(sum(old)))
                .unwrap_or_else(|old| old))
        });
    }

    /// Lowers it, to at least 0.
    pub fn sub(self, amount: u64) {
        // The old value is announced, because whoever wrote it may not have done so yet.
        self.change(|level| {
            level
                .value
                .fetch_update(Relaxed, Relaxed, |old| Some(old.saturating_sub(amount)))
                .unwrap_or_else(|old| old)
        });
    }

    /// `write` returns the highest value that the gauge had during the change.
    fn change(self, write: impl FnOnce(&Level) -> u64) {
        let Some(position) = (self.0 as usize).checked_sub(1) else {
            return;
        };
        let found = GAUGES.existing().and_then(|all| {
            let gauge = all.definitions.get(position)?;
            (gauge.key.load(Relaxed) != 0).then_some((all, gauge))
        });
        let Some((all, gauge)) = found else {
            return transport::count_drop(Kind::Scope, DropCause::Invalid);
        };
        let (level, own) = match gauge.is_shared() {
            true => (&gauge.level, None),
            false => match watch::own() {
                Some(watch) => (&watch.levels[position], Some(watch)),
                None => return transport::count_drop(Kind::Scope, DropCause::Teardown),
            },
        };
        let (highest, space) = (write(level), transport::space());
        // A fork that does not record must not hide the gauge from those that do.
        if space != 0 {
            level.space.store(space, Relaxed);
        }
        if own.is_none() {
            OWN_SPACES[position].store(space, Relaxed);
        }
        match own {
            Some(watch) => mark::announce(highest, [&watch.marks[position]].into_iter()),
            None => mark::announce(highest, all.marks_of(position)),
        }
    }
}
