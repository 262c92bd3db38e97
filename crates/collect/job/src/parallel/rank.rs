//! `run` as one rank of a parallel job.
//!
//! Once the arguments are known to be good, nothing here may fail or hold up the job: the other
//! ranks would wait for this one.

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;

use wakeline_launch::{Command, Environment};
use wakeline_mpi_abi::REDUCE_VARIABLE;
use wakeline_seal::Spool;

use super::Job;
use super::meeting::{Channel, meet};
use super::protocol::{Hello, NODE_SEALER_COMMAND, NodeOutcome, NodeSettings, RankEvent, Welcome};
use crate::settings::program_of;
use crate::{Error, Settings, Warn, set_aside};

/// A rank that has met its node's sealer, or failed to.
pub struct Rank {
    /// What its command is to start with.
    pub environment: Environment,
    number: u32,
    /// `None` if it runs untraced.
    channel: Option<Channel>,
}

impl Rank {
    /// Enters `job`. It fails only if a path in the settings cannot be made absolute.
    pub fn join(
        job: &Job,
        mut recording: Settings,
        command: &Command,
        mpi_reduce: bool,
        warn: Warn,
    ) -> Result<Self, Error> {
        let absolute = |path: &Path| {
            std::path::absolute(path)
                .map(OsString::from)
                .map_err(|error| {
                    Error::new(format_args!(
                        "cannot use the path {path:?}: {error}; give an absolute one"
                    ))
                })
        };
        let log = absolute(recording.log.as_ref())?;
        let spool = Spool::chosen_place(recording.spool.as_ref().map(Path::new));
        (recording.log, recording.spool) =
            (log.clone(), spool.as_deref().map(absolute).transpose()?);
        let placement = &job.placement;
        let hello = Hello {
            settings: NodeSettings {
                job: job.enter(log.as_ref()),
                size: placement.size,
                may_be_restart: job.may_be_restart,
                recording,
            },
            rank: wakeline_seal::Rank {
                launch: placement.launch,
                rank: placement.rank,
                size: placement.least_size(),
            },
            ranks_on_node: placement.on_node,
            program: program_of(command).into(),
            arguments: command.arguments().to_vec(),
        };
        let mut rank = Self {
            environment: Environment::inherited(),
            number: placement.rank,
            channel: None,
        };
        if let Err(error) = rank.connect(&hello, mpi_reduce, warn) {
            let earlier = set_aside(log.as_ref());
            warn(format!(
                "rank {} runs untraced: {error}{earlier}",
                rank.number
            ));
        }
        Ok(rank)
    }

    fn connect(
        &mut self,
        hello: &Hello,
        mpi_reduce: bool,
        warn: Warn,
    ) -> Result<(), Box<dyn std::error::Error>> {
        // First, so that a rank that cannot be recorded still takes part in the collectives.
        self.environment
            .preload(&wakeline_launch::install_library()?);
        if mpi_reduce {
            self.environment.set(REDUCE_VARIABLE.as_ref(), "1".as_ref());
        }
        let (channel, welcome): (_, Welcome) = meet(&hello.settings, NODE_SEALER_COMMAND, hello)?;
        welcome.warnings.into_iter().for_each(warn);
        if let Some((name, value)) = welcome.session {
            self.environment.set(&name, &value);
            self.channel = Some(channel);
        }
        Ok(())
    }

    fn tell(&mut self, event: &RankEvent) {
        // If the sealer has died, the spool is still there to be recovered.
        let _ = self.channel.as_mut().map(|channel| channel.send(event));
    }

    /// Tells the sealer that the command has started.
    pub fn started(&mut self, pid: u32) {
        self.tell(&RankEvent::Started { pid });
    }

    /// Tells the sealer how the command ended, and waits for its answer.
    pub fn ended(mut self, status: ExitStatus) -> NodeOutcome {
        self.tell(&RankEvent::Ended {
            status: status.into_raw(),
        });
        let answer = self.channel.as_mut().map(Channel::receive);
        answer.unwrap_or(Ok(NodeOutcome::default())).unwrap_or_else(|_| NodeOutcome {
            warnings: vec![format!(
                "the sealer on rank {}'s node stopped early; `wakeline recover` makes a log of its spool",
                self.number
            )],
            ..NodeOutcome::default()
        })
    }
}
