//! `run` as one rank of a parallel job.
//!
//! Once the arguments are known to be good, nothing here may fail or hold up the job: the other
//! ranks would wait for this one.

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;

use wakeline_launch::{
    Channel, Command, Environment, Job, REDUCE_VARIABLE, Spool, StartError, Supervisor,
};

use super::{Args, lost, not_started, program_of, run_untraced, set_aside, summary};
use crate::messages::{self, Failure};
use crate::node::{Farewell, Hello, News, SUBCOMMAND, Settings, Welcome};

/// The summary reads the whole log in one process, while the job's nodes wait.
const MOST_EVENTS_SUMMARISED: u64 = 50_000_000;

/// A rank's place, and how its node is to record.
pub struct Plan {
    job: Job,
    settings: Settings,
}

pub fn plan(
    args: &Args,
    job: &Job,
    log: &Path,
    include: Vec<OsString>,
    exclude: Vec<OsString>,
) -> Result<Plan, Failure> {
    let absolute = |path: &Path| {
        std::path::absolute(path)
            .map(OsString::from)
            .map_err(|error| {
                Failure::usage(format_args!(
                    "cannot use the path {path:?}: {error}; give an absolute one"
                ))
            })
    };
    let log = absolute(log)?;
    let settings = Settings {
        job: job.enter(log.as_ref()),
        size: job.placement.size,
        may_be_restart: job.may_be_restart,
        log,
        keeps_old: args.output.is_none(),
        spool: Spool::chosen_place(args.spool.as_deref())
            .as_deref()
            .map(absolute)
            .transpose()?,
        spool_limit: args.spool_limit,
        keeps_arguments: args.keep_arguments,
        stacks: args.stacks(),
        include,
        exclude,
        linger: args.linger,
    };
    Ok(Plan {
        job: job.clone(),
        settings,
    })
}

pub fn run(
    args: &Args,
    supervisor: &Supervisor,
    command: &Command,
    plan: Plan,
) -> Result<ExitStatus, Failure> {
    let mut environment = Environment::inherited();
    let (rank, log) = (plan.job.placement.rank, plan.settings.log.clone());
    let mut channel = prepare(args, command, plan, &mut environment).unwrap_or_else(|error| {
        let earlier = set_aside(log.as_ref());
        messages::warn(format_args!("rank {rank} runs untraced: {error}{earlier}"));
        None
    });
    let child = match supervisor.spawn(command, &environment) {
        // Without the library, it would leave the other ranks waiting in the reduction.
        Err(error @ StartError::NoProcess(_)) if !args.mpi_reduce => {
            drop(channel);
            return Err(run_untraced(command, log.as_ref(), &error));
        }
        started => started.map_err(not_started)?,
    };
    // If the sealer has died, the spool is still there to be recovered.
    let mut tell = |news| channel.as_mut().map(|channel| channel.send(&news));
    tell(News::Started { pid: child.pid() });
    let status = supervisor.wait(child).map_err(lost)?;
    tell(News::Ended {
        status: status.into_raw(),
    });
    match channel.as_mut().map(Channel::receive) {
        Some(Ok(farewell)) => show(args, farewell),
        Some(Err(_)) => messages::warn(format_args!(
            "the sealer on rank {rank}'s node stopped early; `wakeline recover` makes a log of its spool"
        )),
        None => {}
    }
    Ok(status)
}

/// Sets up the environment, and gives the connection to the sealer if the rank is being recorded.
fn prepare(
    args: &Args,
    command: &Command,
    Plan { job, settings }: Plan,
    environment: &mut Environment,
) -> Result<Option<Channel>, Box<dyn std::error::Error>> {
    // First, so that a rank that cannot be recorded still takes part in the collectives.
    environment.preload(&wakeline_launch::install_library()?);
    if args.mpi_reduce {
        environment.set(REDUCE_VARIABLE.as_ref(), "1".as_ref());
    }
    let hello = Hello {
        settings,
        rank: wakeline_seal::Rank {
            launch: job.placement.launch,
            rank: job.placement.rank,
            size: job.placement.least_size(),
        },
        ranks_on_node: job.placement.on_node,
        program: program_of(command).into(),
        arguments: command.arguments().to_vec(),
    };
    let (channel, welcome): (_, Welcome) =
        wakeline_launch::meet(&hello.settings, SUBCOMMAND, &hello)?;
    welcome.warnings.iter().for_each(messages::warn);
    Ok(welcome.session.map(|(name, value)| {
        environment.set(&name, &value);
        channel
    }))
}

fn show(args: &Args, farewell: Farewell) {
    farewell.warnings.iter().for_each(messages::warn);
    if !args.quiet {
        farewell.remarks.iter().for_each(messages::inform);
    }
    let (true, Ok(log)) = (farewell.wrote_log, args.log_path()) else {
        return;
    };
    let most_events = (!args.quiet).then_some(MOST_EVENTS_SUMMARISED);
    summary::show(&log, std::fs::File::open(&log), most_events);
}
