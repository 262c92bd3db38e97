//! A trace on disk, and the streams in it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use crate::error::{Error, ErrorKind};
use crate::folder;
use crate::header::{Format, Header};
use crate::modules::{self, Mapping};
use crate::recognise;
use crate::stream::{Cores, Stream};

/// From this version on, the tracer gives each thread a file.
const FIRST_VERSION_WITH_THREAD_FILES: u32 = 2;

/// Whether a file or folder holds a memory trace, even a raw or damaged one.
pub fn is_trace(path: &Path) -> bool {
    let is_trace_file = |path: &Path| match recognise::open(path) {
        Ok(_) | Err(ErrorKind::Raw) => true,
        Err(ErrorKind::Cut | ErrorKind::Corrupt(_)) => folder::is_named_as_trace(path),
        Err(_) => false,
    };
    if !path.is_dir() {
        return is_trace_file(path);
    }
    match folder::candidates(path) {
        Ok(files) => files.iter().any(|file| is_trace_file(file)),
        Err(cause) => matches!(cause, ErrorKind::Raw | ErrorKind::SeveralTraces(_)),
    }
}

/// One run of a program: a file, or a folder of files.
pub struct Trace {
    path: PathBuf,
    header: Header,
    streams: Vec<Stream>,
    unreadable: Vec<Error>,
}

impl Trace {
    /// Opens a file, a folder of a trace's files, or the tracer's `drmemtrace.*.dir`.
    ///
    /// Only headers are read, except in a lone version 1 file, which is searched for its threads.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let (found, mut unreadable) = match path.is_dir() {
            true => probe_folder(path)?,
            false => (vec![probe(path)?], Vec::new()),
        };
        let Some((header, first)) = found.first().cloned() else {
            let nothing = || Error::new(path, ErrorKind::NoTraces);
            return Err(unreadable.drain(..).next().unwrap_or_else(nothing));
        };
        let kind = |header: &Header| (header.format, header.architecture, header.encodings);
        // ChampSim's files are whole programs, which say nothing of belonging together.
        let belongs = |other| header.format == Format::Drmemtrace && kind(other) == kind(&header);
        if let Some((_, other)) = found[1..].iter().find(|(other, _)| !belongs(other)) {
            return Err(Error::new(other.path(), ErrorKind::Mixed(first.path)));
        }
        let mut streams: Vec<_> = found.into_iter().map(|(_, stream)| stream).collect();
        if header.core_sharded {
            join_cores(path, &mut streams);
        } else if streams.len() == 1
            && header
                .version
                .is_some_and(|it| it < FIRST_VERSION_WITH_THREAD_FILES)
        {
            streams = split_by_thread(first)?;
        }
        Ok(Self {
            path: path.to_owned(),
            header,
            streams,
            unreadable,
        })
    }

    /// The file or folder, as it was given.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The first file's header.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// Its streams, by file name and then by thread. There is at least one.
    pub fn streams(&self) -> &[Stream] {
        &self.streams
    }

    /// Forgets every stream but the first.
    pub fn keep_first_stream(&mut self) {
        self.streams.truncate(1);
    }

    /// The files of a folder that are damaged before their first instruction, and so have no stream.
    pub fn unreadable(&self) -> &[Error] {
        &self.unreadable
    }

    /// Where the program's files were mapped, if the tracer's `modules.log` is still with the trace.
    pub fn mappings(&self) -> Vec<Mapping> {
        modules::beside(self.streams[0].path())
    }
}

fn probe(path: &Path) -> Result<(Header, Stream), Error> {
    let mut stream = Stream::whole_file(path);
    let reader = stream.read()?;
    if let Some(entries) = reader.entries().filter(|_| !reader.header().core_sharded) {
        (stream.thread, stream.process) = (entries.thread, entries.process);
    }
    Ok((*reader.header(), stream))
}

type Probed = (Vec<(Header, Stream)>, Vec<Error>);

fn probe_folder(path: &Path) -> Result<Probed, Error> {
    let (mut found, mut unreadable) = (Vec::new(), Vec::new());
    for file in folder::candidates(path).map_err(|cause| Error::new(path, cause))? {
        match probe(&file) {
            Ok(probed) => found.push(probed),
            Err(error) => match error.cause() {
                ErrorKind::Unrecognised
                | ErrorKind::Empty
                | ErrorKind::NotAFile
                | ErrorKind::ZipMethod(_)
                    if !folder::is_named_as_trace(&file) => {}
                ErrorKind::Raw | ErrorKind::Version(_) | ErrorKind::Io(_) => return Err(error),
                _ => unreadable.push(error),
            },
        }
    }
    Ok((found, unreadable))
}

/// One core's file, named alone, still needs the others beside it.
fn join_cores(path: &Path, streams: &mut [Stream]) {
    let folder = streams[0]
        .path
        .parent()
        .filter(|it| !it.as_os_str().is_empty());
    let files = match path.is_dir() {
        true => streams.iter().map(|stream| stream.path.clone()).collect(),
        false => folder::candidates(folder.unwrap_or(".".as_ref())).unwrap_or_default(),
    };
    let is_core = |file: &PathBuf| probe(file).is_ok_and(|(header, _)| header.core_sharded);
    let files = files.into_iter().filter(is_core).collect();
    let code = OnceLock::new();
    let cores = Arc::new(Cores { files, code });
    for stream in streams {
        stream.cores = Some(Arc::clone(&cores));
    }
}

fn split_by_thread(file: Stream) -> Result<Vec<Stream>, Error> {
    let threads = file.read()?.drain().0.threads;
    if threads.len() < 2 {
        return Ok(vec![file]);
    }
    let streams = threads.into_iter().map(|thread| {
        let mut stream = file.clone();
        (stream.thread, stream.shares_file) = (Some(thread), true);
        let process = stream.read().ok().and_then(|it| it.entries()?.process);
        Stream { process, ..stream }
    });
    Ok(streams.collect())
}
