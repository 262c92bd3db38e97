//! Turning a segment's notes into facts about processes and the job.

use wakeline_spool_format::{Corrupt, Note, RecordKind};

use super::background::Completion;
use super::segment::{Scope, Stop};
use super::worker::Worker;
use crate::programs::locate;
use crate::tree::{Change, Fact, Image, Rank};

fn split_arguments(arguments: &[u8]) -> Vec<Vec<u8>> {
    let arguments = arguments.split_inclusive(|byte| *byte == 0);
    (arguments.map(|one| one.strip_suffix(b"\0").unwrap_or(one).to_vec())).collect()
}

impl Worker<'_> {
    #[inline(never)]
    pub(super) fn note(&mut self, scope: &mut Scope, ticks: u64, note: Note) -> Result<(), Stop> {
        let ns = self.timeline.ns(ticks);
        let (process, tid) = self.author(scope, ns)?;
        let pid = scope.context.ok_or(Corrupt)?.process.pid;
        self.tally.count(RecordKind::Note, 1);
        let mut shared = self.shared();
        let mut image = |program, search_path, arguments| {
            let program = locate(program, search_path);
            Image {
                obstacle: shared.programs.obstacle(&program),
                program: program.into_os_string().into_encoded_bytes(),
                arguments: split_arguments(arguments),
            }
        };
        let change = match note {
            Note::Started {
                parent,
                program,
                arguments,
            } => Change::Started {
                parent,
                image: image(program, &[], arguments),
            },
            Note::Forked { parent } => Change::Forked { parent },
            Note::Spawned { pid } => Change::Spawned {
                pid,
                attempt: ticks,
            },
            Note::Crossed {
                outer_pid,
                parent,
                parent_namespace,
            } => Change::Crossed {
                outer_pid,
                parent,
                parent_namespace,
            },
            Note::Launched(launch) => Change::Launched {
                pid: launch.pid,
                attempt: ticks,
                image: image(launch.program, launch.search_path, launch.arguments),
            },
            Note::LaunchFailed => Change::LaunchFailed { attempt: ticks },
            Note::Exiting(code) => Change::Exiting(code),
            Note::Reaped { pid, status } => Change::Reaped { pid, status },
            Note::Unseen(what) => Change::Unseen(what as u8),
            Note::Ranked { launch, rank, size } => Change::Ranked {
                pid,
                rank: Rank { launch, rank, size },
            },
            Note::Loaded(_)
            | Note::Counted(_)
            | Note::DiscountedWrites(_)
            | Note::Bypassed { .. } => {
                shared.ledger.note((process, tid), ns, &note);
                return Ok(());
            }
            Note::Addresses { owned, keys } => {
                shared.shares.learn(owned, keys);
                return Ok(());
            }
            Note::RootClock {
                unix_ns,
                since_ticks,
            } => {
                shared
                    .origin
                    .narrow(unix_ns, self.timeline.ns(since_ticks), ns);
                return Ok(());
            }
            Note::Completed { ticket, result } => {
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
