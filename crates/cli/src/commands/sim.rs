//! `wakeline sim`.

mod args;

use std::fmt::Display;
use std::io::Write;
use std::process::ExitCode;

use wakeline_sim_driver::report::{write_csv, write_json, write_text};
use wakeline_sim_driver::{Console, Error, Options, Settings};

pub use args::{Args, respell};

use crate::messages::{self, Failure, Outcome};
use crate::progress::Progress;
use crate::{memory_traces, output};

const DEFAULT_TEXT_ROWS: usize = 10;

struct Terminal;

impl Console for Terminal {
    fn warn(&self, message: impl Display) {
        messages::warn(message);
    }

    fn inform(&self, message: impl Display) {
        messages::inform(message);
    }

    fn progress(&self, total: u64) -> impl Fn(u64) {
        let progress = Progress::new("Simulating instructions", total);
        move |instructions| progress.advance(instructions)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Usage(_) => Self::usage(error),
            Error::Failed(_) => Self::new(error),
        }
    }
}

pub fn run(args: Args) -> Outcome {
    let options = Options {
        owner_rules: args.ownership.rules()?,
        traces: args.traces,
        command: args.command,
        cores: args.cores,
        inst_limit: args.inst_limit,
        warm_up: args.warm_up,
        region: args.region,
        looped: args.looped,
        separate: args.separate,
        when_finished: args.when_finished.map(Into::into),
        preset: args.preset,
        config: args.config,
        set: args.set,
        lookahead: args.lookahead,
        cache_only: args.cache_only,
        tracer: args.tracer.map(Into::into),
        save_trace: args.save_trace,
        end_after: args.end_after,
        json: args.json,
        csv: args.csv,
        top: args.top,
        scarab: args.scarab,
    };
    let settings = Settings::read(&options, &Terminal)?;
    if args.print_config {
        let text = settings
            .config(args.cache_only)?
            .to_toml()
            .map_err(Failure::new)?;
        output::print(|out| out.write_all(text.as_bytes())).map_err(Failure::writing)?;
        return Ok(ExitCode::SUCCESS);
    }
    if !options.command.is_empty() {
        wakeline_launch::Command::find(options.command.clone()).map_err(Failure::new)?;
    }
    let facts = wakeline_sim_driver::run(&settings, &Terminal)?;
    let style = output::text_style(args.top.unwrap_or(DEFAULT_TEXT_ROWS));
    let written = output::print(|out| match (args.json, args.csv) {
        (true, _) => write_json(out, &facts),
        (_, true) => write_csv(out, &facts),
        _ => write_text(out, &facts, style),
    });
    let outcome = memory_traces::conclude(written, facts.gaps, &args.strictness);
    facts
        .failure
        .map_or(outcome, |message| Err(Failure::new(message)))
}
