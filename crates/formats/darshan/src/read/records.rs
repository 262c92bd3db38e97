//! The records of every module but DXT's.

use super::autoperf::{MpiRank, MpiSummary, Router, RouterSummary};
use super::counter_records::Layout;
use super::lustre::Striping;
use super::stream::Stream;
use crate::{CounterRecord, Damage, Fault, Heatmap, Module, Region, limits};

/// One record of a module.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Record {
    /// Of a module that has [`Module::counter_names`].
    Counters(CounterRecord),
    /// Of [`Module::Heatmap`].
    Heatmap(Heatmap),
    /// Of [`Module::Lustre`].
    Striping(Striping),
    /// The first of [`Module::Apmpi`].
    MpiSummary(MpiSummary),
    /// The others.
    MpiRank(MpiRank),
    /// The first of [`Module::Apxc`].
    RouterSummary(RouterSummary),
    /// The others.
    Router(Router),
}

impl Record {
    /// The id of its name, and its rank or [`ALL_RANKS`](crate::ALL_RANKS).
    pub fn id_and_rank(&self) -> (u64, i64) {
        match self {
            Self::Counters(it) => (it.id, it.rank),
            Self::Heatmap(it) => (it.id, it.rank),
            Self::Striping(it) => (it.id, it.rank),
            Self::MpiSummary(it) => (it.id, it.rank),
            Self::MpiRank(it) => (it.id, it.rank),
            Self::RouterSummary(it) => (it.id, it.rank),
            Self::Router(it) => (it.id, it.rank),
        }
    }
}

/// A module's records in stored order. An error is the last item.
pub struct Records<'a> {
    stream: Stream<'a>,
    module: Module,
    version: u32,
    layout: Option<Layout>,
    is_first: bool,
    has_failed: bool,
    /// The bin width and count of the first heat map.
    first_bins: Option<(f64, usize)>,
    passed_over: u64,
}

impl<'a> Records<'a> {
    pub(super) fn new(stream: Stream<'a>, module: Module, version: u32) -> Self {
        Self {
            stream,
            module,
            version,
            layout: Layout::of(module, version),
            is_first: true,
            has_failed: false,
            first_bins: None,
            passed_over: 0,
        }
    }

    /// How many records so far were left out, as Darshan's tools leave them out: releases 3.0.x
    /// mixed the calls on streams into POSIX records.
    pub fn passed_over(&self) -> u64 {
        self.passed_over
    }

    fn read(&mut self) -> Result<Option<Record>, Fault> {
        while self.stream.has_record()? {
            let base = self.stream.take_base()?;
            let is_first = std::mem::take(&mut self.is_first);
            let stream = &mut self.stream;
            return Ok(Some(match (&self.layout, self.module) {
                (Some(layout), _) => match layout.read(stream, base)? {
                    Some(record) => Record::Counters(record),
                    None => {
                        self.passed_over += 1;
                        continue;
                    }
                },
                (_, Module::Lustre) => {
                    Record::Striping(Striping::read(stream, base, self.version)?)
                }
                (_, Module::Apmpi) if is_first => {
                    Record::MpiSummary(MpiSummary::read(stream, base)?)
                }
                (_, Module::Apmpi) => Record::MpiRank(MpiRank::read(stream, base)?),
                (_, Module::Apxc) if is_first => {
                    Record::RouterSummary(RouterSummary::read(stream, base)?)
                }
                (_, Module::Apxc) => Record::Router(Router::read(stream, base)?),
                _ => Record::Heatmap(self.read_heatmap(base)?),
            }));
        }
        Ok(None)
    }

    fn read_heatmap(&mut self, (id, rank): (u64, i64)) -> Result<Heatmap, Fault> {
        // The last 16 bytes were pointers.
        let mut fields = self.stream.take(32)?;
        let bin_width = fields.f64();
        let bins = Fault::check("bins", fields.i64(), limits::ENTRIES)?;
        let mut written = self.stream.take_integers(bins)?;
        let mut read = self.stream.take_integers(bins)?;
        // Releases 3.4.0 to 3.4.3 could leave one rank's count off by one.
        let (first_width, first_bins) = *self.first_bins.get_or_insert((bin_width, read.len()));
        if first_width == bin_width && first_bins.abs_diff(read.len()) == 1 {
            written.resize(first_bins, 0);
            read.resize(first_bins, 0);
        }
        Ok(Heatmap {
            id,
            rank,
            bin_width,
            written,
            read,
        })
    }
}

impl Iterator for Records<'_> {
    type Item = Result<Record, Damage>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.has_failed {
            return None;
        }
        let region = Region::Module(self.module);
        let result = self.read().map_err(|fault| Damage { region, fault });
        self.has_failed = result.is_err();
        result.transpose()
    }
}
