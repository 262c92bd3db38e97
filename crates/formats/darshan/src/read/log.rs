//! An open log.

use std::fs::File;
use std::io;

use super::header::{Extent, Header, Version};
use super::storage::Storage;
use super::stream::Stream;
use super::{Dxt, Names, Records, job};
use crate::{Damage, Error, Fault, Job, Module, Region};

/// An open log. Several threads can read its modules at once.
pub struct Log {
    storage: Storage,
    header: Header,
    job: Job,
    names: Names,
    names_damage: Option<Damage>,
}

type MakeStream<'a> = fn(&'a Storage, &Header, Extent) -> Stream<'a>;

impl Log {
    /// Reads the header, the job and the names of a regular file.
    ///
    /// # Errors
    ///
    /// It is no log of a known version, or its header or job region is damaged.
    pub fn open(file: File) -> Result<Self, Error> {
        let size = file.metadata()?.len();
        Self::new(Storage::File { file, size })
    }

    /// As [`Self::open`], for a log in memory.
    ///
    /// # Errors
    ///
    /// The same.
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Self, Error> {
        Self::new(Storage::Memory(bytes))
    }

    fn new(storage: Storage) -> Result<Self, Error> {
        let header = Header::read(&storage)?;
        let within = |region| move |fault| Damage { region, fault };
        let stream = Stream::unchecked(&storage, &header, header.job);
        let job = job::read(stream, header.version).map_err(within(Region::Job))?;
        let mut names = Names::default();
        let stream = Stream::checked(&storage, &header, header.names);
        let names_fault = names.read(stream, header.version).err();
        Ok(Self {
            names_damage: names_fault.map(within(Region::Names)),
            storage,
            header,
            job,
            names,
        })
    }

    /// The version, the compression and the modules.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The job.
    pub fn job(&self) -> &Job {
        &self.job
    }

    /// The names that could be read.
    pub fn names(&self) -> &Names {
        &self.names
    }

    /// Why some names could not.
    pub fn names_damage(&self) -> Option<&Damage> {
        self.names_damage.as_ref()
    }

    /// How long the job ran; `None` if its end was not recorded.
    ///
    /// Logs before 3.41 have whole seconds only, and count both the first and the last.
    pub fn run_seconds(&self) -> Option<f64> {
        let Job { start, end, .. } = self.job;
        let rest = match self.header.version >= Version::V3_41 {
            true => (end.nanoseconds as f64 - start.nanoseconds as f64) / 1e9,
            false => 1.0,
        };
        (end >= start && end.seconds > 0)
            .then_some(end.seconds as f64 - start.seconds as f64 + rest)
    }

    /// The records of a module other than DXT's; none if the log lacks it.
    ///
    /// Of a damaged region they are those that are intact, and then one error.
    pub fn records(&self, module: Module) -> Records<'_> {
        let (stream, version) = self.stream(module, !module.is_dxt(), Stream::checked);
        Records::new(stream, module, version)
    }

    /// The traces of a DXT module; none if the log lacks it.
    ///
    /// Of a damaged region they are those that are intact, and then an error.
    pub fn dxt(&self, module: Module) -> Dxt<'_> {
        let (stream, version) = self.stream(module, module.is_dxt(), Stream::checked);
        Dxt::new(stream, module, version, self.header.line_maps.is_some())
    }

    /// As [`Self::dxt`] in half the time, but what comes before an error may be wrong.
    pub fn dxt_unchecked(&self, module: Module) -> Dxt<'_> {
        let (stream, version) = self.stream(module, module.is_dxt(), Stream::unchecked);
        Dxt::new(stream, module, version, self.header.line_maps.is_some())
    }

    fn stream<'a>(&'a self, module: Module, fits: bool, make: MakeStream<'a>) -> (Stream<'a>, u32) {
        let newest = module.newest_version();
        let slot = self.header.slot(module);
        let slot = slot.filter(|slot| fits && slot.extent.length > 0);
        let (extent, found) =
            slot.map_or((Extent::default(), newest), |it| (it.extent, it.version));
        let mut stream = make(&self.storage, &self.header, extent);
        if !(1..=newest).contains(&found) {
            stream.refuse(Fault::Version { found, newest });
        }
        (stream, found)
    }

    /// The size of the file.
    pub fn size_bytes(&self) -> u64 {
        self.storage.size()
    }

    /// Where the last region ends. Darshan's tools pass over what follows.
    pub fn end_of_regions(&self) -> u64 {
        let modules = self.header.slots.iter().map(|slot| slot.extent);
        let regions = modules
            .chain([self.header.names])
            .filter(|it| it.length > 0);
        regions
            .map(Extent::end)
            .fold(self.header.job.end(), u64::max)
    }

    /// Fills `buffer` with the file's bytes from `offset`.
    ///
    /// # Errors
    ///
    /// The file ends too soon, or cannot be read.
    pub fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.storage.read_at(offset, buffer)
    }
}

impl std::fmt::Debug for Log {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut fields = formatter.debug_struct("Log");
        fields.field("header", &self.header).finish_non_exhaustive()
    }
}
