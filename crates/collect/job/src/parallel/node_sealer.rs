//! The one sealer of a parallel job's node, which its first rank starts.
//!
//! It has no terminal, so whatever it has to say goes through a rank.

use std::collections::BTreeSet;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Instant;

use wakeline_launch::Supervisor;
use wakeline_seal::Expected;

use super::meeting::{Channel, Listener};
use super::node_part::{GRACE, Part};
use super::protocol::{Hello, NodeOutcome, RankEvent, Welcome};
use crate::Error;
use crate::settings::exit_of;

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

/// Serves the node's ranks until all have ended. Fails unless a [`Rank`](super::Rank) started this process.
pub fn seal_node() -> Result<(), Error> {
    // A batch system's request to end is for the ranks; their log is still wanted.
    let supervisor = Supervisor::take_over();
    let listener = Listener::inherited()
        .map_err(|_| Error::new("this command is only for `wakeline run` to start"))?;
    let mut node = Node::default();
    node.serve(&listener);
    drop(listener);
    let outcome = match node.part.flatten() {
        Some(part) => part.finish(&supervisor, &node.seen, !node.has_failure),
        None => NodeOutcome::default(),
    };
    if let Some(mut last) = node.last {
        // If it has been killed, there is nobody left to tell.
        let _ = last.send(&outcome);
    }
    Ok(())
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
                let staying = self.receive(rank);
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
            let _ = last.send(&NodeOutcome::default());
        }
    }

    /// Takes a rank's next message, and gives the rank back unless it has left.
    fn receive(&mut self, Rank { mut channel, stage }: Rank) -> Option<Rank> {
        if let Stage::Connected = stage {
            let stage = self.admit(channel.receive().ok()?, &mut channel)?;
            return Some(Rank { channel, stage });
        }
        let part = self.part.as_ref()?.as_ref()?;
        match (stage, channel.receive()) {
            (Stage::Welcomed { rank, command }, Ok(RankEvent::Started { pid })) => {
                part.sealer.command_started(command, pid, Some(rank));
                return Some(Rank {
                    channel,
                    stage: Stage::Running { pid },
                });
            }
            (Stage::Running { pid }, Ok(RankEvent::Ended { status })) => {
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
