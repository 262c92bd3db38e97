//! Sends the log's lines to their threads.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use super::code::Images;
use super::line::Line;
use super::thread::Thread;
use super::values::Memory;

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
    /// The latest timestamp. No two are equal, so they give the threads' exact order.
    now: u64,
    memory: Memory,
    started_threads: u64,
    instructions: u64,
    unknown_instructions: u64,
}

impl Recording {
    pub fn new(folder: &Path, process: u64) -> Self {
        Self {
            folder: folder.to_owned(),
            process,
            memory: Memory::of(process),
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
                let (thread, memory) = self.running_thread()?;
                thread.instruction(pc, code, memory)?;
            }
            Line::Data {
                address,
                size,
                loads,
                stores,
            } => self.running_thread()?.0.data(address, size, loads, stores),
            Line::Runs { slot } if slot != self.running => {
                self.stamp();
                self.running = slot;
                self.stamp();
            }
            Line::Runs { .. } => {}
            Line::Call(call) => {
                self.stamp();
                self.running_thread()?.0.call(call);
                self.stamp();
            }
            Line::Ends { slot } => {
                self.stamp();
                self.threads.remove(&slot).map_or(Ok(()), Thread::finish)?;
            }
            Line::File(path) => self.announced = Some(path.to_owned()),
            Line::Bias(bias) => {
                if let Some(path) = self.announced.take() {
                    self.images.add(&path, bias);
                }
            }
        }
        Ok(())
    }

    /// Gives the running thread a timestamp.
    fn stamp(&mut self) {
        self.now = wakeline_sim_trace::timestamp().max(self.now + 1);
        if let Some(thread) = self.threads.get_mut(&self.running) {
            thread.stamp(self.now);
        }
    }

    fn running_thread(&mut self) -> io::Result<(&mut Thread, &mut Memory)> {
        if !self.threads.contains_key(&self.running) {
            let thread = Thread::create(&self.folder, self.process, self.started_threads)?;
            self.threads.insert(self.running, thread);
            self.started_threads += 1;
            self.stamp();
        }
        let thread = self
            .threads
            .get_mut(&self.running)
            .expect("it was just made");
        Ok((thread, &mut self.memory))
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
        if self.memory.unknown_prefetches > 0 {
            omissions.push(format!(
                "the addresses of {} of {} software prefetches could not be worked out, so those do \
                 nothing; DynamoRIO records them",
                self.memory.unknown_prefetches, self.memory.prefetches
            ));
        }
        self.threads.into_values().try_for_each(Thread::finish)?;
        wakeline_sim_trace::write_mappings(&self.folder, &self.images.mappings)?;
        Ok(omissions)
    }
}
