//! Turning a segment's process events into facts about processes and the job.

use wakeline_spool_format::{Corrupt, ProcessEvent, RecordKind, STRETCH_CALLS};

use super::background::Completion;
use super::segment_state::{SegmentState, Stop};
use super::stretches::{Beginning, End};
use super::worker::Worker;
use crate::programs::locate;
use crate::tree::{Change, Fact, Image, Rank};

fn split_arguments(arguments: &[u8]) -> Vec<Vec<u8>> {
    let arguments = arguments.split_inclusive(|byte| *byte == 0);
    (arguments.map(|one| one.strip_suffix(b"\0").unwrap_or(one).to_vec())).collect()
}

impl Worker<'_> {
    #[inline(never)]
    pub(super) fn process_event(
        &mut self,
        state: &mut SegmentState,
        ticks: u64,
        event: ProcessEvent,
    ) -> Result<(), Stop> {
        let ns = self.timeline.ns(ticks);
        let (process, tid) = self.author(state, ns)?;
        let pid = state.context.ok_or(Corrupt)?.process.pid;
        self.counts.count(RecordKind::ProcessEvent, 1);
        let mut shared = self.shared();
        let mut image = |program, search_path, arguments| {
            let program = locate(program, search_path);
            Image {
                obstacle: shared.programs.obstacle(&program),
                program: program.into_os_string().into_encoded_bytes(),
                arguments: split_arguments(arguments),
            }
        };
        let change = match event {
            ProcessEvent::Started {
                parent,
                program,
                arguments,
            } => Change::Started {
                parent,
                image: image(program, &[], arguments),
            },
            ProcessEvent::Forked { parent } => Change::Forked { parent },
            ProcessEvent::Spawned { pid } => Change::Spawned {
                pid,
                attempt: ticks,
            },
            ProcessEvent::Crossed {
                outer_pid,
                parent,
                parent_namespace,
            } => Change::Crossed {
                outer_pid,
                parent,
                parent_namespace,
            },
            ProcessEvent::Launched(launch) => Change::Launched {
                pid: launch.pid,
                attempt: ticks,
                image: image(launch.program, launch.search_path, launch.arguments),
            },
            ProcessEvent::LaunchFailed => Change::LaunchFailed { attempt: ticks },
            ProcessEvent::Exiting(code) => Change::Exiting(code),
            ProcessEvent::Reaped { pid, status } => Change::Reaped { pid, status },
            ProcessEvent::Unseen(what) => Change::Unseen(what as u8),
            ProcessEvent::Ranked { launch, rank, size } => Change::Ranked {
                pid,
                rank: Rank { launch, rank, size },
            },
            ProcessEvent::Loaded(_)
            | ProcessEvent::Counted(_)
            | ProcessEvent::DiscountedWrites(_)
            | ProcessEvent::Bypassed { .. } => {
                shared.byte_audit.process_event((process, tid), ns, &event);
                return Ok(());
            }
            ProcessEvent::StretchBegan { stretch, path } => {
                let beginning = Beginning {
                    process: process.0,
                    tid,
                    path: shared.tables.path(path).0,
                    ns,
                };
                (shared.byte_audit.stretches).learn(stretch, Some(beginning), None);
                return Ok(());
            }
            ProcessEvent::StretchEnded {
                stretch,
                doubted_calls,
            } => {
                self.counts.uncertain_offsets += doubted_calls.min(STRETCH_CALLS);
                let is_confirmed = doubted_calls == 0;
                let end = End { ns, is_confirmed };
                shared.byte_audit.stretches.learn(stretch, None, Some(end));
                return Ok(());
            }
            ProcessEvent::SourceLine { file, line, text } => {
                shared.tables.cell_lines.learn(file, line, text);
                return Ok(());
            }
            ProcessEvent::Addresses { owned, keys } => {
                shared.shares.learn(owned, keys);
                return Ok(());
            }
            ProcessEvent::RootClock {
                unix_ns,
                since_ticks,
            } => {
                shared
                    .origin
                    .narrow(unix_ns, self.timeline.ns(since_ticks), ns);
                return Ok(());
            }
            ProcessEvent::Linked { path, before, name } => {
                let path = shared.tables.path(path);
                let [before, name] = [before, name].map(|it| String::from_utf8_lossy(it).into());
                shared.tables.link(path, before, name);
                return Ok(());
            }
            ProcessEvent::Striped { path, components } => {
                let (path, components) = (
                    shared.tables.path(path),
                    super::objects::stripe_components(components),
                );
                shared
                    .tables
                    .striping(wakeline_model::Striping { path, components });
                return Ok(());
            }
            ProcessEvent::Sampled(sample) => {
                drop(shared);
                return Ok(self.sample(state, ns, &sample)?);
            }
            ProcessEvent::Completed { ticket, result } => {
                let whole = shared
                    .background
                    .complete(process, ticket, Completion { ns, result });
                drop(shared);
                return Ok(whole.map_or(Ok(()), |event| self.push(event))?);
            }
        };
        shared.tree.learn(Fact {
            by: Some(process.0),
            ns,
            change,
        });
        Ok(())
    }
}
