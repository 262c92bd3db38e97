//! `wakeline seal-node`: the one sealer of a parallel job's node, which its first rank starts.
//!
//! It has no terminal, so whatever it has to say goes through a rank.

mod part;

use std::collections::BTreeSet;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitCode, ExitStatus};
use std::time::{Duration, Instant};

use wakeline_launch::{Channel, Listener, Supervisor};
use wakeline_seal::Expected;

use super::run::exit_of;
use crate::messages::{Failure, Outcome};
use crate::node::{Farewell, Hello, News, Welcome};
use part::Part;

/// How long to wait for ranks that the launcher announced but that have not come. They may not be
/// traced at all; one that comes later starts another sealer.
const GRACE: Duration = Duration::from_secs(1);

enum Stage {
    Connected,
    Welcomed {
        rank: wakeline_seal::Rank,
        command: Expected,
    },
    Running {
        pid: u32,
    },
}

struct Rank {
    channel: Channel,
    stage: Stage,
}

#[derive(Default)]
struct Node {
    /// Made for the first rank; the inner `None` if that failed.
    part: Option<Option<Part>>,
    ranks: Vec<Rank>,
    seen: BTreeSet<u32>,
    announced: u32,
    has_failure: bool,
    /// The rank that ended last, kept waiting while no other is there to wait instead.
    last: Option<Channel>,
}

pub fn run() -> Outcome {
    // A batch system's request to end is for the ranks; their log is still wanted.
    let supervisor = Supervisor::take_over();
    let listener = Listener::inherited()
        .map_err(|_| Failure::usage("this command is only for `wakeline run` to start"))?;
    let mut node = Node::default();
    node.serve(&listener);
    drop(listener);
    let farewell = match node.part.flatten() {
        Some(part) => part.finish(&supervisor, &node.seen, !node.has_failure),
        None => Farewell::default(),
    };
    if let Some(mut last) = node.last {
        // If it has been killed, there is nobody left to tell.
        let _ = last.send(&farewell);
    }
    Ok(ExitCode::SUCCESS)
}

impl Node {
    /// Returns once every rank has come and gone.
    fn serve(&mut self, listener: &Listener) {
        let mut last_activity = Instant::now();
        loop {
            while let Some(channel) = listener.accept() {
                self.ranks.push(Rank {
                    channel,
                    stage: Stage::Connected,
                });
            }
            let all_came = self.announced > 0 && self.seen.len() as u32 >= self.announced;
            let timeout = match (
                self.ranks.is_empty(),
                GRACE.checked_sub(last_activity.elapsed()),
            ) {
                (false, _) => None,
                (true, Some(left)) if !all_came => Some(left),
                (true, _) => return,
            };
            let ready = listener.wait(self.ranks.iter().map(|rank| &rank.channel), timeout);
            for index in ready.into_iter().rev() {
                let rank = self.ranks.swap_remove(index);
                let staying = self.hear(rank);
                self.ranks.extend(staying);
                last_activity = Instant::now();
            }
            let is_admitted = |rank: &Rank| !matches!(rank.stage, Stage::Connected);
            if self.ranks.iter().any(is_admitted) {
                self.dismiss_last();
            }
        }
    }

    fn dismiss_last(&mut self) {
        if let Some(mut last) = self.last.take() {
            let _ = last.send(&Farewell::default());
        }
    }

    /// Takes a rank's next message, and gives the rank back unless it has left.
    fn hear(&mut self, Rank { mut channel, stage }: Rank) -> Option<Rank> {
        if let Stage::Connected = stage {
            let stage = self.admit(channel.receive().ok()?, &mut channel)?;
            return Some(Rank { channel, stage });
        }
        let part = self.part.as_ref()?.as_ref()?;
        match (stage, channel.receive()) {
            (Stage::Welcomed { rank, command }, Ok(News::Started { pid })) => {
                part.sealer.command_started(command, pid, Some(rank));
                return Some(Rank {
                    channel,
                    stage: Stage::Running { pid },
                });
            }
            (Stage::Running { pid }, Ok(News::Ended { status })) => {
                let status = ExitStatus::from_raw(status);
                part.sealer.command_ended(pid, exit_of(&status));
                if !status.success() {
                    self.has_failure = true;
                    // The launcher may answer this rank's end by killing everything.
                    part.sealer.flush();
                }
                self.dismiss_last();
                self.last = Some(channel);
            }
            _ => self.has_failure = true,
        }
        None
    }

    fn admit(&mut self, hello: Hello, channel: &mut Channel) -> Option<Stage> {
        let mut welcome = Welcome::default();
        let part = self
            .part
            .get_or_insert_with(|| Part::start(&hello, &mut welcome.warnings));
        self.seen.insert(hello.rank.rank);
        self.announced = hello.ranks_on_node.or(hello.settings.size).unwrap_or(0);
        let command = part
            .as_ref()
            .map(|part| part.sealer.expect(hello.program.as_ref(), &hello.arguments));
        welcome.session = part.as_ref().map(|part| part.sealer.environment());
        channel.send(&welcome).ok()?;
        Some(Stage::Welcomed {
            rank: hello.rank,
            command: command?,
        })
    }
}
