//! Writing a log of version 3.41 that every release of Darshan from 3.4.1 on can read, but for its
//! stripes, which need one that knows composite layouts.

mod id;
mod job;
mod region;

use std::io::{self, Seek, SeekFrom, Write};

use rustc_hash::FxHashSet;

use crate::trailer::Trailer;
use crate::{
    ALL_RANKS, CounterRecord, DxtHead, Extent, Extra, Heatmap, Job, Module, Segment, Striping,
};
pub use id::record_id;
use region::Regions;

const HEADER_BYTES: usize = 1328;
const SLOTS: usize = 64;
const MAGIC: u64 = 6_567_223;
const ZLIB: u64 = 0;
const HOST_BYTES: usize = 64;
const POOL_BYTES: usize = 16;

/// The version written of a module's records. DXT's newer ones are refused by Darshan 3.5.0.
fn version_of(module: Module) -> Option<u32> {
    match module {
        Module::Posix => Some(4),
        Module::MpiIo | Module::H5f | Module::PnetcdfFile => Some(3),
        Module::H5d | Module::Lustre | Module::Stdio | Module::DxtMpiIo => Some(2),
        Module::PnetcdfVar | Module::DxtPosix | Module::Heatmap => Some(1),
        _ => None,
    }
}

fn require(holds: bool, rule: &'static str) -> io::Result<()> {
    match holds {
        true => Ok(()),
        false => Err(io::Error::new(io::ErrorKind::InvalidInput, rule)),
    }
}

/// Streams a log with the modules POSIX, MPI-IO, H5F, H5D, PNETCDF_FILE, PNETCDF_VAR, LUSTRE, STDIO,
/// DXT_POSIX, DXT_MPIIO and HEATMAP, whose records must be given in that order.
///
/// Whatever would make a log that Darshan misreads is refused with [`io::ErrorKind::InvalidInput`].
/// The header is written last, so an output that was not finished is not taken for a log.
pub struct Writer<W> {
    regions: Regions<W>,
    names: Extent,
    modules: [(Extent, u32); SLOTS],
    partial: u64,
    current: Option<Module>,
    ids: FxHashSet<u64>,
    nprocs: i64,
    /// How many segments the latest DXT head still promises.
    owed_segments: u64,
    /// The width and count of the first heat map's bins.
    bins: Option<(f64, usize)>,
}

impl<W: Write + Seek> Writer<W> {
    /// Starts a log in `out`, which must be empty. Every record's id needs an entry in `names`.
    ///
    /// The job's text is fitted to the format: line breaks become spaces, a long command is cut and
    /// marked, and metadata and mounts that cannot be stored are left out.
    ///
    /// # Errors
    ///
    /// Writing fails, the job has no rank, or a name holds a NUL.
    pub fn new<N: AsRef<[u8]>>(
        mut out: W,
        job: &Job,
        names: impl IntoIterator<Item = (u64, N)>,
    ) -> io::Result<Self> {
        require(job.nprocs > 0, "a job needs at least one rank")?;
        out.write_all(&[0; HEADER_BYTES])?;
        let mut regions = Regions::new(out, HEADER_BYTES as u64);
        regions.raw.extend(job::encode(job));
        regions.end()?;

        let mut ids = FxHashSet::default();
        for (id, name) in names.into_iter().filter(|(id, _)| ids.insert(*id)) {
            require(!name.as_ref().contains(&0), "a name cannot hold a NUL")?;
            regions.raw.extend(id.to_le_bytes());
            regions.raw.extend(name.as_ref());
            regions.raw.push(0);
            regions.make_room()?;
        }
        Ok(Self {
            names: regions.end()?,
            regions,
            modules: [Default::default(); SLOTS],
            partial: 0,
            current: None,
            ids,
            nprocs: job.nprocs,
            owed_segments: 0,
            bins: None,
        })
    }

    /// Says that some of a module's data was lost.
    pub fn mark_partial(&mut self, module: Module) {
        self.partial |= 1 << module.slot();
    }

    /// Adds a record of a module that has only counters.
    ///
    /// # Errors
    ///
    /// Writing fails, or the record is out of order, unnamed, of no rank or of the wrong size.
    pub fn counters(&mut self, record: &CounterRecord) -> io::Result<()> {
        let sizes = (record.module.counter_names()).map(|it| (it.integers.len(), it.floats.len()));
        let is_whole = sizes == Some((record.integers.len(), record.floats.len()));
        require(is_whole, "a record needs exactly its module's counters")?;
        self.begin_record(record.module, record.id, record.rank)?;
        if matches!(record.module, Module::H5d | Module::PnetcdfVar) {
            self.put_integers(&[match record.extra {
                Extra::File(id) => id as i64,
                _ => 0,
            }]);
        }
        self.put_integers(&record.integers);
        let floats = record.floats.iter().flat_map(|value| value.to_le_bytes());
        self.regions.raw.extend(floats);
        self.regions.make_room()
    }

    /// Adds a file's stripes. A pool's name is cut to 15 bytes.
    ///
    /// # Errors
    ///
    /// As for [`Self::counters`], or it has no component.
    pub fn striping(&mut self, striping: &Striping) -> io::Result<()> {
        let parts = &striping.components;
        require(!parts.is_empty(), "a striped file needs a component")?;
        self.begin_record(Module::Lustre, striping.id, striping.rank)?;
        let stripes: usize = parts.iter().map(|it| it.targets.len()).sum();
        self.put_integers(&[parts.len() as i64, stripes as i64]);
        for it in parts {
            let count = it.targets.len() as i64;
            self.put_integers(&[it.stripe_size, count, it.pattern, it.flags]);
            self.put_integers(&[it.start, it.end, it.mirror]);
            self.put_text::<POOL_BYTES>(&it.pool);
        }
        parts.iter().for_each(|it| self.put_integers(&it.targets));
        self.regions.make_room()
    }

    /// Begins a trace, which [`Self::segment`] continues with its writes and then its reads. The
    /// host is cut to 63 bytes.
    ///
    /// # Errors
    ///
    /// As for [`Self::counters`].
    pub fn dxt_head(&mut self, module: Module, head: &DxtHead) -> io::Result<()> {
        require(module.is_dxt(), "only a DXT module holds traces")?;
        require(head.rank != ALL_RANKS, "a trace belongs to one rank")?;
        self.begin_record(module, head.id, head.rank)?;
        self.put_integers(&[0]);
        self.put_text::<HOST_BYTES>(&head.host);
        self.put_integers(&[head.writes as i64, head.reads as i64]);
        self.owed_segments = head.writes.saturating_add(head.reads);
        self.regions.make_room()
    }

    /// Adds the next segment of the latest trace, without its thread.
    ///
    /// # Errors
    ///
    /// Writing fails, or the trace has all that its head promised.
    #[inline]
    pub fn segment(&mut self, segment: &Segment) -> io::Result<()> {
        require(
            self.owed_segments > 0,
            "a segment needs a head that counts it",
        )?;
        self.owed_segments -= 1;
        let words = [
            segment.offset.to_le_bytes(),
            segment.length.to_le_bytes(),
            segment.start.to_le_bytes(),
            segment.end.to_le_bytes(),
        ];
        self.regions.raw.extend_from_slice(words.as_flattened());
        self.regions.make_room()
    }

    /// Adds a heat map.
    ///
    /// # Errors
    ///
    /// As for [`Self::counters`], or it has no bins, or other bins than the first.
    pub fn heatmap(&mut self, map: &Heatmap) -> io::Result<()> {
        let bins = (map.bin_width, map.written.len());
        let is_sound = bins.0 > 0.0 && bins.1 > 0 && bins.1 == map.read.len();
        let is_alike = self.bins.is_none_or(|first| first == bins);
        require(is_sound && is_alike, "all heat maps need the same bins")?;
        require(map.rank != ALL_RANKS, "a heat map belongs to one rank")?;
        self.begin_record(Module::Heatmap, map.id, map.rank)?;
        self.bins = Some(bins);
        self.regions.raw.extend(map.bin_width.to_le_bytes());
        // Darshan stores two of its own pointers after the count.
        self.put_integers(&[bins.1 as i64, 0, 0]);
        self.put_integers(&map.written);
        self.put_integers(&map.read);
        self.regions.make_room()
    }

    /// Appends the trailer, if there is one, and writes the header.
    ///
    /// # Errors
    ///
    /// Writing fails, a trace lacks segments, or the trailer is inconsistent or too large.
    pub fn finish(mut self, trailer: Option<&Trailer>) -> io::Result<W> {
        self.end_module()?;
        let (header, end_of_regions) = (self.header(), self.regions.offset());
        let mut out = self.regions.out;
        if let Some(trailer) = trailer {
            trailer.write(&mut out, end_of_regions)?;
        }
        out.seek(SeekFrom::Start(0))?;
        out.write_all(&header)?;
        out.flush()?;
        Ok(out)
    }

    fn begin_record(&mut self, module: Module, id: u64, rank: i64) -> io::Result<()> {
        let version = version_of(module);
        require(version.is_some(), "that module cannot be written")?;
        require(self.current <= Some(module), "modules must come by slot")?;
        require(self.ids.contains(&id), "every record needs a name")?;
        let is_rank = (ALL_RANKS..self.nprocs).contains(&rank);
        require(is_rank, "a record's rank must be one of the job's")?;
        if self.current != Some(module) {
            self.end_module()?;
            self.current = Some(module);
            self.modules[module.slot()].1 = version.unwrap_or(0);
        }
        self.require_whole_trace()?;
        self.put_integers(&[id as i64, rank]);
        Ok(())
    }

    fn require_whole_trace(&self) -> io::Result<()> {
        require(self.owed_segments == 0, "a trace lacks segments")
    }

    fn end_module(&mut self) -> io::Result<()> {
        self.require_whole_trace()?;
        if let Some(module) = self.current {
            self.modules[module.slot()].0 = self.regions.end()?;
        }
        Ok(())
    }

    fn put_integers(&mut self, values: &[i64]) {
        let bytes = values.iter().flat_map(|value| value.to_le_bytes());
        self.regions.raw.extend(bytes);
    }

    /// A C string in an array of `N` bytes.
    fn put_text<const N: usize>(&mut self, text: &[u8]) {
        let (mut array, length) = ([0; N], text.len().min(N - 1));
        array[..length].copy_from_slice(&text[..length]);
        self.regions.raw.extend(array);
    }

    fn header(&self) -> Vec<u8> {
        let extents = self.modules.iter().map(|(extent, _)| extent);
        let extents = [&self.names].into_iter().chain(extents);
        let words = [MAGIC, ZLIB, self.partial].into_iter();
        let words = words.chain(extents.flat_map(|it| [it.offset, it.length]));
        let mut header = b"3.41\0\0\0\0".to_vec();
        header.extend(words.flat_map(u64::to_le_bytes));
        header.extend((self.modules.iter()).flat_map(|(_, version)| version.to_le_bytes()));
        header
    }
}
