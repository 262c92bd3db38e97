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

    fn progress(&self, total: u64) -> impl Fn(u64) + Sync {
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

pub fn run(mut args: Args) -> Outcome {
    args.follow_champsim();
    let options = Options {
        owner_rules: args.ownership.rules()?,
        traces: args.traces,
        command: args.command,
        cores: args.cores,
        inst_limit: args.inst_limit,
        warm_up: args.warm_up,
        regions: args.region,
        looped: args.looped,
        separate: args.separate,
        when_finished: args.when_finished.map(Into::into),
        preset: args.preset,
        config: args.config,
        set: args.set,
        lookahead: args.lookahead,
        seed: args.seed,
        sweep: args.sweep,
        interval: args.interval,
        sample: args.sample,
        no_speed_up: args.no_speed_up,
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
        let (_, config) = settings.configs(args.cache_only)?.remove(0);
        let text = config.to_toml().map_err(Failure::new)?;
        output::print(|out| out.write_all(text.as_bytes())).map_err(Failure::writing)?;
        return Ok(ExitCode::SUCCESS);
    }
    if !options.command.is_empty() {
        wakeline_launch::Command::find(options.command.clone()).map_err(Failure::new)?;
    }
    let mut runs = wakeline_sim_driver::run(&settings, &Terminal)?;
    let style = output::text_style(args.top.unwrap_or(DEFAULT_TEXT_ROWS));
    let written = output::print(|out| match (args.json, args.csv) {
        (true, _) => write_json(out, &runs),
        (_, true) => write_csv(out, &runs),
        _ => write_text(out, &runs, style),
    });
    let gaps = std::mem::take(&mut runs[0].gaps);
    let outcome = memory_traces::conclude(written, gaps, &args.strictness);
    (runs.into_iter().find_map(|facts| facts.failure))
        .map_or(outcome, |message| Err(Failure::new(message)))
}
