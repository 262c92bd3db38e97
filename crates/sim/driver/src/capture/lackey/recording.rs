//! Sends the log's lines to their threads.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::io;
use std::path::{Path, PathBuf};

use super::code::Images;
use super::line::Line;
use super::thread::Thread;

#[derive(Default)]
pub(super) struct Recording {
    folder: PathBuf,
    process: u64,
    images: Images,
    /// The file whose bias is yet to come.
    announced: Option<PathBuf>,
    /// The threads that have not ended, by Valgrind's slot.
    threads: BTreeMap<u32, Thread>,
    running: u32,
    started_threads: u64,
    instructions: u64,
    unknown_instructions: u64,
}

impl Recording {
    pub fn new(folder: &Path, process: u64) -> Self {
        Self {
            folder: folder.to_owned(),
            process,
            ..Self::default()
        }
    }

    pub fn instructions(&self) -> u64 {
        self.instructions
    }

    pub fn add(&mut self, line: Line) -> io::Result<()> {
        match line {
            Line::Instruction { pc, length } => {
                let code = self.images.code(pc, length);
                self.instructions += 1;
                self.unknown_instructions += u64::from(code.kind.is_none());
                self.running_thread()?.instruction(pc, code)?;
            }
            Line::Data {
                address,
                size,
                loads,
                stores,
            } => self.running_thread()?.data(address, size, loads, stores),
            Line::Runs { slot } => self.running = slot,
            Line::Ends { slot } => self.threads.remove(&slot).map_or(Ok(()), Thread::finish)?,
            Line::File(path) => self.announced = Some(path.to_owned()),
            Line::Bias(bias) => {
                if let Some(path) = self.announced.take() {
                    self.images.add(&path, bias);
                }
            }
        }
        Ok(())
    }

    fn running_thread(&mut self) -> io::Result<&mut Thread> {
        Ok(match self.threads.entry(self.running) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                self.started_threads += 1;
                entry.insert(Thread::create(
                    &self.folder,
                    self.process,
                    self.started_threads - 1,
                )?)
            }
        })
    }

    /// Closes the files, and says what they lack. `has_exited` is whether the process ended by itself.
    pub fn finish(self, has_exited: bool) -> io::Result<Vec<String>> {
        let mut omissions = Vec::new();
        // Valgrind sees every thread end, unless an `exec` took the process from it.
        if has_exited && !self.threads.is_empty() {
            let text = "the command replaced itself with another program, which lackey does not follow; \
                        name that program itself, or install DynamoRIO";
            omissions.push(text.to_owned());
        }
        if self.unknown_instructions > 0 {
            omissions.push(format!(
                "{} of {} instructions were in no 64-bit executable or library, as generated code is, \
                 so their registers are unknown; DynamoRIO records them",
                self.unknown_instructions, self.instructions
            ));
        }
        self.threads.into_values().try_for_each(Thread::finish)?;
        wakeline_sim_trace::write_mappings(&self.folder, &self.images.mappings)?;
        Ok(omissions)
    }
}
