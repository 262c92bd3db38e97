//! Turns tables and events into sections.

use std::borrow::Borrow;
use std::io::{self, Write};

use wakeline_model::{
    Accounting, Arguments, Call, Catalog, Event, File, Frame, Gap, LeftOut, Location, LocationId,
    Module, Mount, Object, ObjectId, Process, ProcessId, Run, Span, Stack, Striping,
};

use super::Packer;
use super::refusal::require;
use super::sink::Sink;
use crate::Retractions;
use crate::container::index::Index;
use crate::container::{file_header, section::Kind};
use crate::events::{BLOCK_EVENTS, EventBlock};
use crate::tables::{Lengths, entries, files, objects, run, symbols};
use crate::wire::Put;

/// A table section ends at this many entries, which limits what one damaged byte costs.
const SECTION_ENTRIES: usize = 8192;

/// It also ends with the entry that takes it past this size.
const SECTION_BYTES: usize = 1 << 20;

/// Appends sections to a log, each with one write.
///
/// The entries of a table are numbered from 0 in order of adding, and an empty slice writes
/// nothing. An entry must be added before anything that points at it; otherwise the call fails
/// with [`io::ErrorKind::InvalidInput`] and writes nothing. After a failed write every call fails,
/// and [`resume`](crate::resume) can continue from the last checkpoint.
pub struct Writer<W> {
    sink: Sink<W>,
    lengths: Lengths,
}

impl<W: Write> Writer<W> {
    /// Starts a log.
    pub fn create(mut out: W) -> io::Result<Self> {
        out.write_all(&file_header::encode(crate::FORMAT_VERSION))?;
        Self::continuing(out, Index::new(), Lengths::default())
    }

    pub(super) fn continuing(out: W, index: Index, lengths: Lengths) -> io::Result<Self> {
        Ok(Self {
            sink: Sink::new(out, index)?,
            lengths,
        })
    }

    /// Adds from now on to another part, whose tables have these lengths.
    pub(super) fn enter_part(&mut self, part: u32, lengths: Lengths) {
        (self.sink.part, self.lengths) = (part, lengths);
    }

    /// Describes the run, replacing any earlier description.
    pub fn write_run(&mut self, run: &Run) -> io::Result<()> {
        self.append(Kind::RUN, &run::encode_run(run))
    }

    /// States what was recorded and what is missing, replacing any earlier statement.
    pub fn write_status(
        &mut self,
        accounting: &[Accounting],
        gaps: &[Gap],
        left_out: Option<&[LeftOut]>,
    ) -> io::Result<()> {
        self.append(
            Kind::STATUS,
            &run::encode_status(accounting, gaps, left_out),
        )
    }

    /// Takes back the offsets of some events, wherever in the log they are.
    pub fn retract_offsets(&mut self, retractions: &Retractions) -> io::Result<()> {
        match retractions.is_empty() {
            true => Ok(()),
            false => self.append(Kind::RETRACTIONS, &retractions.encode()),
        }
    }

    /// Extends the table of calls.
    pub fn add_calls(&mut self, calls: &[Call]) -> io::Result<()> {
        let (sink, length) = (&mut self.sink, &mut self.lengths.calls);
        let encode = (entries::encode_call, entries::encode_properties);
        extend_with_trailer(sink, Kind::CALLS, length, calls, encode)
    }

    /// Extends the table of paths.
    pub fn add_paths(&mut self, paths: &[impl AsRef<[u8]>]) -> io::Result<()> {
        let length = &mut self.lengths.paths;
        extend(&mut self.sink, Kind::PATHS, length, paths, |out, path| {
            out.bytes(path)
        })
    }

    /// Adds `mounts`, but for those that the log has, and files whose mounts are positions in them.
    pub fn add_files(&mut self, mounts: &[Mount], files: &[File]) -> io::Result<()> {
        let is_known = |file: &File| {
            file.path.index() < self.lengths.paths
                && file.mount.is_none_or(|id| id.index() < mounts.len())
        };
        require(
            files.iter().all(is_known),
            "a file's path or mount is not in the log yet",
        )?;
        let only_mounts = (files.is_empty() && !mounts.is_empty()).then_some(files);
        (files.chunks(SECTION_ENTRIES).chain(only_mounts))
            .try_for_each(|files| self.append(Kind::FILES, &files::encode(mounts, files)))
    }

    /// Says how files were spread.
    pub fn add_stripes(&mut self, stripes: &[Striping]) -> io::Result<()> {
        let known = stripes
            .iter()
            .all(|it| it.path.index() < self.lengths.paths);
        require(known, "a striped file's path is not in the log yet")?;
        self.append_counted(Kind::STRIPES, stripes, objects::encode_striping)
    }

    /// Replaces objects or adds the next ones, given in order of id.
    pub fn put_objects(&mut self, objects: &[(ObjectId, Object)]) -> io::Result<()> {
        let mut length = self.lengths.objects;
        for (id, object) in objects {
            let fits = id.index() <= length && object.path.index() < self.lengths.paths;
            require(
                fits,
                "an object's id was skipped, or its path is not in the log yet",
            )?;
            length = length.max(id.index() + 1);
        }
        self.lengths.objects = length;
        let encode = (objects::encode_object, objects::encode_unlimited);
        self.append_counted_with_trailer(Kind::OBJECTS, objects, encode)
    }

    /// Extends the table of arguments.
    pub fn add_arguments(&mut self, arguments: &[Arguments]) -> io::Result<()> {
        let (length, encode) = (&mut self.lengths.arguments, objects::encode_arguments);
        extend(&mut self.sink, Kind::ARGUMENTS, length, arguments, encode)
    }

    /// Extends the table of names.
    pub fn add_names(&mut self, names: &[impl AsRef<str>]) -> io::Result<()> {
        let length = &mut self.lengths.names;
        extend(&mut self.sink, Kind::NAMES, length, names, |out, name| {
            out.bytes(name.as_ref())
        })
    }

    /// Extends the table of modules.
    pub fn add_modules(&mut self, modules: &[Module]) -> io::Result<()> {
        let (length, encode) = (&mut self.lengths.modules, entries::encode_module);
        extend(&mut self.sink, Kind::MODULES, length, modules, encode)
    }

    /// Extends the table of locations. Their frames are left to [`Self::add_symbols`].
    pub fn add_locations(&mut self, locations: &[Location]) -> io::Result<()> {
        let mut modules = locations.iter().filter_map(|location| location.module);
        let known = modules.all(|id| id.index() < self.lengths.modules);
        require(known, "a location's module is not in the log yet")?;
        let (length, encode) = (&mut self.lengths.locations, entries::encode_location);
        extend(&mut self.sink, Kind::LOCATIONS, length, locations, encode)
    }

    /// Sets the frames of locations added at any earlier time.
    pub fn add_symbols(&mut self, symbols: &[(LocationId, Vec<Frame>)]) -> io::Result<()> {
        let mut locations = symbols.iter().map(|(id, _)| id);
        let known = locations.all(|id| id.index() < self.lengths.locations);
        require(known, "a symbol's location is not in the log yet")?;
        symbols
            .chunks(SECTION_ENTRIES)
            .try_for_each(|symbols| self.append(Kind::SYMBOLS, &symbols::encode(symbols)))
    }

    /// Extends the table of stacks.
    pub fn add_stacks(&mut self, stacks: &[impl Borrow<Stack>]) -> io::Result<()> {
        let mut locations = stacks.iter().flat_map(|stack| &stack.borrow().locations);
        let known = locations.all(|id| id.index() < self.lengths.locations);
        require(known, "a stack's location is not in the log yet")?;
        let length = &mut self.lengths.stacks;
        extend(&mut self.sink, Kind::STACKS, length, stacks, |out, it| {
            entries::encode_stack(out, it.borrow())
        })
    }

    /// Inserts or replaces processes, given in any order. Afterwards no id below the highest may
    /// be unused, and every parent must be present. An end before the start is stored as the start.
    pub fn put_processes(&mut self, processes: &[(ProcessId, Process)]) -> io::Result<()> {
        let mut sorted: Vec<_> = processes.iter().collect();
        sorted.sort_by_key(|(id, _)| *id);
        let mut length = self.lengths.processes;
        for (id, _) in &sorted {
            require(id.index() <= length, "a process id was skipped")?;
            length = length.max(id.index() + 1);
        }
        let mut parents = processes.iter().filter_map(|(_, process)| process.parent);
        let known = parents.all(|id| id.index() < length);
        require(known, "a process's parent is not in the log yet")?;

        self.lengths.processes = length;
        self.append_counted(Kind::PROCESSES, &sorted, |out, (id, process)| {
            entries::encode_process(out, *id, process)
        })
    }

    /// Writes events of one process, in blocks of at most [`BLOCK_EVENTS`].
    ///
    /// Any order is kept; they are smallest when each thread's events are in time order. A
    /// duration that would end after `u64::MAX` is stored as ending there.
    pub fn write_events(&mut self, events: &[Event]) -> io::Result<()> {
        let of_one_process = events.iter().all(|it| it.process == events[0].process);
        require(
            of_one_process,
            "events written together must be of one process",
        )?;
        let mut packer = Packer::new()?;
        for events in events.chunks(BLOCK_EVENTS) {
            let mut block = EventBlock::new(events[0].process);
            events.iter().for_each(|event| block.push(event));
            packer.add_events(block)?;
        }
        self.write_packed(&mut packer)
    }

    /// Writes spans of one process. See [`Packer::add_spans`].
    pub fn write_spans(&mut self, spans: &[Span]) -> io::Result<()> {
        let mut packer = Packer::new()?;
        packer.add_spans(spans)?;
        self.write_packed(&mut packer)
    }

    /// Writes the blocks that `packer` holds, and empties it.
    pub fn write_packed(&mut self, packer: &mut Packer) -> io::Result<()> {
        packer.close_packets()?;
        require(
            (packer.packed.iter()).all(|block| self.lengths.covers(&block.needs)),
            "a block's process, call, path, stack or name is not in the log yet",
        )?;
        (packer.packed.drain(..)).try_for_each(|block| self.sink.copy(block.header, &block.stored))
    }

    /// Writes a whole catalog, symbols included, to a log that has no tables yet.
    pub fn write_catalog(&mut self, catalog: &Catalog) -> io::Result<()> {
        let is_first = self.lengths == Lengths::default();
        require(is_first, "a whole catalog must be the log's first tables")?;
        let symbols: Vec<_> = (0..)
            .zip(&catalog.locations)
            .filter(|(_, location)| !location.frames.is_empty())
            .map(|(id, location)| (LocationId(id), location.frames.clone()))
            .collect();
        let processes: Vec<_> = (0..)
            .map(ProcessId)
            .zip(catalog.processes.clone())
            .collect();
        self.write_run(&catalog.run)?;
        self.add_calls(&catalog.calls)?;
        self.add_paths(&Vec::from_iter(catalog.paths.iter()))?;
        self.add_files(&catalog.mounts, &Vec::from_iter(catalog.files.iter()))?;
        self.add_stripes(&catalog.stripes)?;
        self.put_objects(&Vec::from_iter(
            (0..).map(ObjectId).zip(catalog.objects.clone()),
        ))?;
        self.add_arguments(&catalog.arguments)?;
        self.add_names(&catalog.names)?;
        self.add_modules(&catalog.modules)?;
        self.add_locations(&catalog.locations)?;
        self.add_symbols(&symbols)?;
        self.add_stacks(&catalog.stacks)?;
        self.put_processes(&processes)?;
        self.write_status(
            &catalog.accounting,
            &catalog.gaps,
            catalog.left_out.as_deref(),
        )
    }

    /// Marks a point that [`resume`](crate::resume) can continue from, stores `state` for it to
    /// return, and flushes the output.
    pub fn checkpoint(&mut self, state: &[u8]) -> io::Result<()> {
        self.sink
            .append(Kind::CHECKPOINT, self.lengths.encode(), state, &[])?;
        self.sink.flush()
    }

    /// The output, so that the caller can sync it after a checkpoint.
    pub fn get_mut(&mut self) -> &mut W {
        self.sink.output()
    }

    /// The size of the log so far.
    pub fn bytes_written(&self) -> u64 {
        self.sink.bytes_written()
    }

    /// Seals the log with its index and footer, and flushes the output.
    pub fn finish(self) -> io::Result<W> {
        self.sink.finish()
    }

    /// Appends entries in sections whose summary is their count.
    fn append_counted<T>(
        &mut self,
        kind: Kind,
        entries: &[T],
        encode: impl Fn(&mut Vec<u8>, &T),
    ) -> io::Result<()> {
        self.append_counted_with_trailer(kind, entries, (encode, |_: &mut _, _: &_| ()))
    }

    fn append_counted_with_trailer<T>(
        &mut self,
        kind: Kind,
        mut entries: &[T],
        (encode, trailer): (impl Fn(&mut Vec<u8>, &T), impl Fn(&mut Vec<u8>, &[T])),
    ) -> io::Result<()> {
        while !entries.is_empty() {
            let all = entries;
            let (count, mut payload) = fill_section(&mut entries, &encode);
            trailer(&mut payload, &all[..count]);
            let mut summary = Vec::new();
            summary.count(count);
            self.sink.append(kind, summary, &payload, &[])?;
        }
        Ok(())
    }

    fn append(&mut self, kind: Kind, payload: &[u8]) -> io::Result<()> {
        self.sink.append(kind, Vec::new(), payload, &[])
    }
}

/// Appends `entries` to a table of `length` entries.
fn extend<T>(
    sink: &mut Sink<impl Write>,
    kind: Kind,
    length: &mut usize,
    entries: &[T],
    encode: impl Fn(&mut Vec<u8>, &T),
) -> io::Result<()> {
    extend_with_trailer(sink, kind, length, entries, (encode, |_: &mut _, _: &_| ()))
}

/// The same, where `trailer` has more to say after all the entries of a section.
fn extend_with_trailer<T>(
    sink: &mut Sink<impl Write>,
    kind: Kind,
    length: &mut usize,
    mut entries: &[T],
    (encode, trailer): (impl Fn(&mut Vec<u8>, &T), impl Fn(&mut Vec<u8>, &[T])),
) -> io::Result<()> {
    let fits = u32::try_from(*length + entries.len()).is_ok();
    require(
        fits,
        "a table of the log would exceed 4,294,967,295 entries",
    )?;
    while !entries.is_empty() {
        let all = entries;
        let (count, mut payload) = fill_section(&mut entries, &encode);
        trailer(&mut payload, &all[..count]);
        let mut summary = Vec::new();
        summary.count(*length);
        summary.count(count);
        sink.append(kind, summary, &payload, &[])?;
        *length += count;
    }
    Ok(())
}

/// Takes one section's worth off the front of `entries`, and returns their count and encoding.
fn fill_section<T>(entries: &mut &[T], encode: impl Fn(&mut Vec<u8>, &T)) -> (usize, Vec<u8>) {
    let (mut count, mut payload) = (0, Vec::new());
    while count < SECTION_ENTRIES
        && payload.len() < SECTION_BYTES
        && let Some(entry) = entries.split_off_first()
    {
        encode(&mut payload, entry);
        count += 1;
    }
    (count, payload)
}
