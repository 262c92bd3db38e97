//! An opened input, whatever its format.

use std::fs::File;
use std::io::{IsTerminal, Read};
use std::path::{Path, PathBuf};

use wakeline_model::{Gap, OwnerRule, Source};
use wakeline_wake::{Reader, SectionTotal};

use crate::darshan::Darshan;
use crate::error::{Error, ErrorKind};
use crate::folder::Unreadable;
use crate::format::Opened;
use crate::ownership;
use crate::parts::Job;
use crate::recognise::{Format, PREFIX_BYTES, recognise};
use crate::stream;
use crate::text::{self, TextOptions};

/// An opened input.
#[derive(Debug)]
pub struct Input {
    reader: Box<dyn Opened>,
    size_bytes: u64,
    parts_folder: Option<PathBuf>,
    notice: Option<String>,
}

/// A running job renames each of its parts once, and removes them all when it has joined them.
const ATTEMPTS: usize = 5;
/// Enough to see into the compression of an old Darshan log.
const LOOK_AHEAD_BYTES: u64 = 1 << 20;

/// Opens a file, a pipe, or the parts of a parallel job. A damaged input opens, with gaps in its
/// catalog.
///
/// Parts are named by `LOG.parts/JOB`, by `LOG.parts`, or by a `LOG` that does not exist. The last
/// two give the job that changed last; see [`Input::notice`].
///
/// # Errors
///
/// The input is missing, unreadable, empty, some other directory, or in no format that this
/// release reads.
pub fn open(path: &Path) -> Result<Input, Error> {
    open_with(path, TextOptions::default())
}

/// As [`open`], with options for a text log.
///
/// # Errors
///
/// As for [`open`].
pub fn open_with(path: &Path, mut text: TextOptions<'_>) -> Result<Input, Error> {
    let mut input = open_unnamed(path, &mut text).map_err(|cause| Error {
        path: path.to_owned(),
        cause,
    })?;
    let blocks = input.source().blocks().to_vec();
    if let Some(catalog) = input.reader.catalog_mut() {
        ownership::settle(catalog, &blocks);
    }
    Ok(input)
}

fn open_unnamed(path: &Path, text: &mut TextOptions<'_>) -> Result<Input, ErrorKind> {
    let mut attempts = 1;
    loop {
        let result = Job::find(path).and_then(|job| match job {
            Some(job) => open_job(job),
            None => open_file(path, text),
        });
        match &result {
            Err(cause) if cause.is_missing() && attempts < ATTEMPTS => attempts += 1,
            _ => return result,
        }
    }
}

fn open_job(job: Job) -> Result<Input, ErrorKind> {
    let file = job.join()?;
    Ok(Input {
        size_bytes: file.metadata()?.len(),
        reader: Box::new(Reader::open(file)?),
        notice: job.notice(),
        parts_folder: Some(job.folder),
    })
}

/// Opens a file or a pipe that has to be a Darshan log, for what the records leave out.
///
/// # Errors
///
/// It is missing, unreadable, in another format, or damaged in its header or job region.
pub fn open_darshan(path: &Path) -> Result<wakeline_darshan::Log, Error> {
    const AS_WRITTEN: &str = "name a log as Darshan wrote it, which usually ends in .darshan";
    let log = match recognised_file(path) {
        Ok((Format::Darshan, file)) => wakeline_darshan::Log::open(file).map_err(ErrorKind::from),
        Ok((Format::Wakeline, _)) => Err(ErrorKind::NotDarshan(
            "a Wakeline log",
            "convert it with `wakeline export --to darshan`",
        )),
        Ok((Format::Text { start }, _)) => {
            Err(ErrorKind::NotDarshan(text::kind(&start), AS_WRITTEN))
        }
        Err(ErrorKind::Unrecognised { what, .. }) => Err(ErrorKind::NotDarshan(what, AS_WRITTEN)),
        Err(cause) => Err(cause),
    };
    log.map_err(|cause| Error {
        path: path.to_owned(),
        cause,
    })
}

/// The format of a file, and its content as a regular file. Text is left a stream.
fn recognised_file(path: &Path) -> Result<(Format, File), ErrorKind> {
    let mut file = File::open(path)?;
    if file.is_terminal() {
        return Err(ErrorKind::Terminal);
    }
    let mut prefix = Vec::new();
    (&file).take(PREFIX_BYTES as u64).read_to_end(&mut prefix)?;
    // Before any copying, so that an endless stream of something else cannot fill the disk.
    let format = match recognise(&prefix) {
        Ok(format) => format,
        Err(cause) => {
            let may_be_text = text::may_be_log(&prefix, file.metadata()?.file_type());
            (&file).take(LOOK_AHEAD_BYTES).read_to_end(&mut prefix)?;
            return match wakeline_darshan::old_version(&prefix[..]) {
                Some(version) => Err(wakeline_darshan::Error::Old(version).into()),
                None if may_be_text => Ok((Format::Text { start: prefix }, file)),
                None => Err(cause),
            };
        }
    };
    if !file.metadata()?.is_file() {
        file = stream::to_temporary_file(&prefix, file)?;
    }
    Ok((format, file))
}

fn open_file(path: &Path, text: &mut TextOptions<'_>) -> Result<Input, ErrorKind> {
    let (format, file) = recognised_file(path)?;
    let mut size_bytes = file.metadata()?.len();
    let reader: Box<dyn Opened> = match format {
        Format::Text { start } => {
            let log = text::open(&start, file, text)?;
            size_bytes = log.size_bytes;
            Box::new(log)
        }
        Format::Wakeline => Box::new(Reader::open(file)?),
        Format::Darshan => Box::new(Darshan::open(&wakeline_darshan::Log::open(file)?)?),
    };
    Ok(Input {
        reader,
        size_bytes,
        parts_folder: None,
        notice: None,
    })
}

impl Input {
    /// Stands for an input that cannot be opened, among others that can. It has one gap.
    pub fn unreadable(error: &Error) -> Self {
        Self {
            reader: Box::new(Unreadable::new(error)),
            size_bytes: 0,
            parts_folder: None,
            notice: None,
        }
    }

    /// Calls [`assign_owners`](crate::assign_owners) on its catalog, which overrides its run's rules.
    pub fn assign_owners(&mut self, rules: &[OwnerRule]) -> Vec<String> {
        let catalog = self.reader.catalog_mut();
        catalog.map_or_else(Vec::new, |it| ownership::assign_owners(it, rules))
    }

    /// Its records.
    pub fn source(&self) -> &dyn Source {
        self.reader.source()
    }

    /// The name of its format, such as `wakeline`.
    pub fn format(&self) -> &str {
        self.reader.format()
    }

    /// The version of that format.
    pub fn format_version(&self) -> u32 {
        self.reader.format_version()
    }

    /// That version as people write it, such as `3.41` for Darshan's 341.
    pub fn version_name(&self) -> String {
        self.reader.version_name()
    }

    /// The `LOG.parts/JOB` that it was read from, if it is a job's parts.
    pub fn parts_folder(&self) -> Option<&Path> {
        self.parts_folder.as_deref()
    }

    /// A line for the user, if the name fitted several jobs: which was read, and how to choose.
    pub fn notice(&self) -> Option<&str> {
        self.notice.as_deref()
    }

    /// Its size when it was opened; for parts, their size when joined.
    pub fn size_bytes(&self) -> u64 {
        self.size_bytes
    }

    /// Whether it was finished, and opening it met no damage.
    pub fn is_whole(&self) -> bool {
        self.reader.is_whole()
    }

    /// The count and size of its sections, by kind.
    pub fn sections(&self) -> Vec<SectionTotal> {
        self.reader.sections()
    }

    /// Checks every checksum, and returns the damage that the catalog's gaps do not yet name.
    pub fn verify(&self) -> Vec<Gap> {
        self.reader.verify()
    }
}
