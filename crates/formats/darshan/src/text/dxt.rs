//! The text of `darshan-dxt-parser`.

use std::collections::{HashMap, HashSet};
use std::io::{self, Write};

use super::number::{Fixed, eight_wide, seconds, sixteen_wide};
use super::stacks::StackLines;
use super::{PrintError, Printer};
use crate::trailer::Trailer;
use crate::{Damage, Direction, Dxt, DxtHead, Module, Record, Segment, Striping};

const TITLES: &str =
    "# Module    Rank  Wt/Rd  Segment          Offset          Length    Start(s)      End(s)";
/// Segments formatted between two writes, so that the text stays in the processor's cache.
const ROWS_AT_ONCE: usize = 1024;

enum Stop {
    Damage(Damage),
    Output(io::Error),
}

impl Printer<'_> {
    /// Prints every traced read and write.
    ///
    /// # Errors
    ///
    /// The output failed, or a DXT module is incomplete. What comes before it has been printed.
    pub fn dxt(&mut self) -> Result<(), PrintError> {
        self.dxt_with_stacks(None)
    }

    /// The same, with each row's stack below it as comments. `trailer` is the log's own.
    ///
    /// # Errors
    ///
    /// As for [`Self::dxt`].
    pub fn dxt_with_stacks(&mut self, trailer: Option<&Trailer>) -> Result<(), PrintError> {
        self.preamble()?;
        for module in [Module::DxtPosix, Module::DxtMpiIo] {
            let Some(slot) = self.log.header().slot(module) else {
                continue;
            };
            self.start_module(module, slot, 51)?;
            let stacks = trailer.and_then(|it| StackLines::new(it, module, self.escape));
            match self.traces(module, stacks) {
                Ok(()) => {}
                Err(Stop::Damage(damage)) => self.damage.push(damage),
                Err(Stop::Output(error)) => return Err(error.into()),
            }
        }
        Ok(())
    }

    fn stripings(&mut self) -> HashMap<u64, Striping> {
        let mut files = HashMap::new();
        for record in self.log.records(Module::Lustre) {
            match record {
                Ok(Record::Striping(file)) => _ = files.insert(file.id, file),
                Ok(_) => {}
                Err(damage) => self.damage.push(damage),
            }
        }
        files
    }

    fn traces(&mut self, module: Module, mut stacks: Option<StackLines<'_>>) -> Result<(), Stop> {
        let is_posix = module == Module::DxtPosix;
        let stripings = if is_posix {
            self.stripings()
        } else {
            HashMap::new()
        };
        // A trace's threads are printed before its rows. The pass that counts them also shows
        // whether the region is sound.
        let mut threads = Vec::new();
        let mut dxt = match count_threads(self.log.dxt_unchecked(module), &mut threads) {
            Ok(()) => self.log.dxt_unchecked(module),
            Err(_) => self.log.dxt(module),
        };
        let mut threads = threads.into_iter();
        let (mut segments, mut text) = (Vec::new(), Vec::new());
        while let Some(head) = dxt.next_head().map_err(Stop::Damage)? {
            let striping = stripings.get(&head.id);
            let threads = threads.next().unwrap_or(1);
            self.head(module, &head, threads, striping)
                .map_err(Stop::Output)?;
            let layer = if is_posix { "X_POSIX" } else { "X_MPIIO" };
            let mut rows = ["write", "read"].map(|way| Rows {
                lead: format!("{layer:>8}{:8}{way:>7}", head.rank).into_bytes(),
                number: 0,
                striping,
                ending: (None, b"   N/A\n".to_vec()),
            });
            while let Some(direction) = dxt.next_segments(&mut segments).map_err(Stop::Damage)? {
                let rows = &mut rows[usize::from(direction == Direction::Read)];
                for chunk in segments.chunks(ROWS_AT_ONCE) {
                    text.clear();
                    let made = chunk.iter().try_for_each(|segment| {
                        rows.push(&mut text, segment)?;
                        if let Some(stacks) = &mut stacks {
                            stacks.push_next(&mut text);
                        }
                        Ok(())
                    });
                    made.and_then(|()| self.out.write_all(&text))
                        .map_err(Stop::Output)?;
                }
            }
        }
        Ok(())
    }

    fn head(
        &mut self,
        module: Module,
        head: &DxtHead,
        threads: usize,
        striping: Option<&Striping>,
    ) -> io::Result<()> {
        let [name, mount, kind] = self.place(module, head.id);
        let (out, host) = (&mut self.out, (self.escape)(&head.host));
        writeln!(out, "\n# DXT, file_id: {}, file_name: {name}", head.id)?;
        writeln!(out, "# DXT, rank: {}, hostname: {host}", head.rank)?;
        writeln!(out, "# DXT, number of threads: {threads}")?;
        writeln!(
            out,
            "# DXT, write_count: {}, read_count: {}",
            head.writes, head.reads
        )?;
        writeln!(out, "# DXT, mnt_pt: {mount}, fs_type: {kind}")?;
        let Some(striping) = striping else {
            return writeln!(out, "{TITLES}   Pthread-ID");
        };
        writeln!(out, "# DXT, Lustre stripe components:")?;
        for (number, part) in (1..).zip(&striping.components) {
            let end = if part.end == -1 {
                "EOF".to_owned()
            } else {
                part.end.to_string()
            };
            let (size, count) = (part.stripe_size, part.targets.len());
            write!(
                out,
                "#\t[Component {number}] stripe_ext: {} - {end}, ",
                part.start
            )?;
            write!(out, "stripe_size: {size}, stripe_count: {count}, OSTs:")?;
            part.targets
                .iter()
                .try_for_each(|target| write!(out, " {target}"))?;
            writeln!(out)?;
        }
        writeln!(out, "{TITLES}   [OST]   Pthread-ID")
    }
}

/// Appends the number of distinct threads of each trace that can be read whole.
fn count_threads(mut dxt: Dxt<'_>, counts: &mut Vec<usize>) -> Result<(), Damage> {
    let mut segments = Vec::new();
    while dxt.next_head()?.is_some() {
        let mut threads = HashSet::new();
        while dxt.next_segments(&mut segments)?.is_some() {
            let runs = segments.chunk_by(|a, b| a.thread == b.thread);
            threads.extend(runs.map(|run| run[0].thread));
        }
        counts.push(threads.len().max(1));
    }
    Ok(())
}

/// The rows of one trace that go one way.
struct Rows<'a> {
    lead: Vec<u8>,
    number: u64,
    striping: Option<&'a Striping>,
    /// The latest thread, and the end of a row that names it.
    ending: (Option<u64>, Vec<u8>),
}

impl Rows<'_> {
    #[inline]
    fn push(&mut self, text: &mut Vec<u8>, segment: &Segment) -> io::Result<()> {
        let &Segment {
            offset,
            length,
            start,
            end,
            thread,
        } = segment;
        text.extend_from_slice(&self.lead);
        if push_numbers(text, self.number, segment).is_none() {
            let (number, start, end) = (self.number, Fixed::<4>(start), Fixed::<4>(end));
            write!(text, "{number:9}{offset:16}{length:16}{start:12}{end:12}")?;
        }
        self.number += 1;
        if let Some(striping) = self.striping.filter(|it| !it.components.is_empty()) {
            text.extend_from_slice(b"  ");
            striping.each_target(offset, length, |target| {
                for part in [" [", itoa::Buffer::new().format(target), "]"] {
                    text.extend_from_slice(part.as_bytes());
                }
            });
        }
        if let Some(id) = thread.filter(|_| thread != self.ending.0) {
            self.ending.0 = thread;
            self.ending.1.clear();
            writeln!(self.ending.1, "   {id:4}")?;
        }
        text.extend_from_slice(&self.ending.1);
        Ok(())
    }
}

/// Appends a row's five numbers, unless one of them has no quick form.
#[inline]
fn push_numbers(text: &mut Vec<u8>, number: u64, segment: &Segment) -> Option<()> {
    let number = (number < 100_000_000).then_some(number as u32)?;
    let mut row = [b' '; 65];
    row[1..9].copy_from_slice(&eight_wide(number));
    row[9..25].copy_from_slice(sixteen_wide(segment.offset)?.as_flattened());
    row[25..41].copy_from_slice(sixteen_wide(segment.length)?.as_flattened());
    row[41..53].copy_from_slice(&seconds(segment.start)?);
    row[53..].copy_from_slice(&seconds(segment.end)?);
    text.extend_from_slice(&row);
    Some(())
}
