//! Named quantities whose peaks the scopes keep.

use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use super::mark;
use super::watch::{self, Level, MAX_GAUGES, Watch};
use crate::collectors::{handle, refuse};
use crate::transport::{self, DropCause, Kind};
use crate::{CollectorError, Name, OwnedName};

pub(super) struct Definition {
    pub name: OwnedName,
    is_shared: bool,
    /// Of a gauge for each thread, only the capacity, for threads that did not give their own.
    level: Level,
}

/// Filled from the start, and never emptied.
static TABLE: [AtomicPtr<Definition>; MAX_GAUGES] = [const { AtomicPtr::new(null_mut()) }; _];

fn definition(position: usize) -> Option<&'static Definition> {
    // SAFETY: an entry is null or a leaked box.
    unsafe { TABLE.get(position)?.load(Acquire).as_ref() }
}

/// Each gauge, with its position.
pub(super) fn all() -> impl Iterator<Item = (usize, &'static Definition)> {
    (0..).map_while(definition).enumerate()
}

impl Definition {
    fn level<'a>(&'a self, watch: &'a Watch, position: usize) -> &'a Level {
        if self.is_shared {
            &self.level
        } else {
            &watch.levels[position]
        }
    }

    /// The peak that a thread has seen since it last asked.
    pub fn take_peak(&self, watch: &Watch, position: usize) -> Option<u64> {
        let level = self.level(watch, position);
        mark::restart(&watch.marks[position], || {
            let is_shown = level.generation.load(Relaxed) == transport::generation();
            is_shown.then(|| level.value.load(Relaxed))
        })
    }

    pub fn capacity(&self, watch: &Watch, position: usize) -> Option<u64> {
        let levels = [self.level(watch, position), &self.level];
        levels
            .iter()
            .find_map(|level| level.capacity.load(Relaxed).checked_sub(1))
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
    /// One value for the whole process: a scope on any thread sees every thread's changes. The
    /// same name gives the same gauge again, with the new capacity.
    ///
    /// # Errors
    ///
    /// The process has 256 other gauges.
    pub fn shared<'a>(
        name: impl Into<Name<'a>>,
        capacity: Option<u64>,
    ) -> Result<Self, CollectorError> {
        Self::define(name.into(), true, capacity)
    }

    /// As [`Self::shared`], but each thread has a value of its own, which only its scopes see.
    /// A thread that calls this also has a capacity of its own.
    ///
    /// # Errors
    ///
    /// The process has 256 other gauges.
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
        let name = OwnedName::from(name);
        for (position, entry) in TABLE.iter().enumerate() {
            if entry.load(Acquire).is_null() {
                let new = Box::into_raw(Box::new(Definition {
                    name: name.clone(),
                    is_shared,
                    level: Level::default(),
                }));
                if entry
                    .compare_exchange(null_mut(), new, AcqRel, Acquire)
                    .is_err()
                {
                    // SAFETY: the box was made above, and no other thread has seen it.
                    drop(unsafe { Box::from_raw(new) });
                }
            }
            let is_same = |it: &&Definition| it.is_shared == is_shared && it.name == name;
            if let Some(found) = definition(position).filter(is_same) {
                let stored = capacity.map_or(0, |capacity| capacity.saturating_add(1));
                found.level.capacity.store(stored, Relaxed);
                if !is_shared && let Some(watch) = watch::own() {
                    watch.levels[position].capacity.store(stored, Relaxed);
                }
                return Ok(Self(position as u64 + 1));
            }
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
        self.change(|level| sum(level.value.update(Relaxed, Relaxed, sum)));
    }

    /// Lowers it, to at least 0.
    pub fn sub(self, amount: u64) {
        // The old value is announced, because whoever wrote it may not have done so yet.
        self.change(|level| {
            level
                .value
                .update(Relaxed, Relaxed, |old| old.saturating_sub(amount))
        });
    }

    /// `write` returns the highest value that the gauge had during the change.
    fn change(self, write: impl FnOnce(&Level) -> u64) {
        let Some(position) = (self.0 as usize).checked_sub(1) else {
            return;
        };
        let Some(gauge) = definition(position) else {
            return transport::count_drop(Kind::Scope, DropCause::Invalid);
        };
        let (level, own) = match gauge.is_shared {
            true => (&gauge.level, None),
            false => match watch::own() {
                Some(watch) => (&watch.levels[position], Some(watch)),
                None => return transport::count_drop(Kind::Scope, DropCause::Teardown),
            },
        };
        let (highest, generation) = (write(level), transport::generation());
        level.generation.store(generation, Relaxed);
        match own {
            _ if generation == 0 => {}
            Some(watch) => mark::announce(highest, [&watch.marks[position]].into_iter()),
            None => mark::announce(highest, watch::all().map(|watch| &watch.marks[position])),
        }
    }
}
