//! Wakeline's benchmark. It drives a built `wakeline` as a user would; `scripts/bench` builds both.

#![forbid(unsafe_code)]

mod figure;
mod harness;
mod peers;
mod recorded;
mod suites;
mod synthetic;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use clap::builder::{PossibleValue, PossibleValuesParser};

use figure::Figures;
use harness::Harness;

/// Measures Wakeline against its targets.
///
/// Exits with 1 if a count is wrong or, at full size, a target is missed.
#[derive(Parser)]
#[command(bin_name = "scripts/bench")]
struct Arguments {
    /// The suites to run [default: all]
    #[arg(value_name = "SUITE", value_parser = suite_names())]
    suites: Vec<String>,
    /// Use small sizes, at which fixed costs weigh more than the targets assume
    #[arg(long)]
    quick: bool,
    /// The executable to measure [default: the one built with this benchmark]
    #[arg(long, value_name = "FILE")]
    wakeline: Option<PathBuf>,
}

fn suite_names() -> PossibleValuesParser {
    let suites = suites::ALL.iter();
    PossibleValuesParser::new(suites.map(|suite| PossibleValue::new(suite.name).help(suite.about)))
}

fn main() -> ExitCode {
    match run(Arguments::parse()) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

/// Says whether every suite passed. One that fails shows no figures, and the others still run.
fn run(arguments: Arguments) -> Result<bool> {
    let wakeline = match arguments.wakeline {
        Some(path) => path,
        None => std::env::current_exe()?.with_file_name("wakeline"),
    };
    let harness = Harness::new(wakeline, arguments.quick)?;
    let mut suites = Vec::from_iter(suites::ALL);
    if !arguments.suites.is_empty() {
        suites.retain(|suite| arguments.suites.iter().any(|name| name == suite.name));
    }

    let mut passed = true;
    println!("{}", figure::heading());
    for suite in suites {
        println!("\n{}: {}", suite.name, suite.about);
        let mut figures = Figures::default();
        let outcome = (suite.run)(&harness, &mut figures);
        harness.check_interrupt()?;
        match outcome {
            Ok(()) => {
                print!("{figures}");
                passed &= arguments.quick || !figures.any_missed();
            }
            Err(error) => {
                eprintln!("error: suite {} failed: {error:#}", suite.name);
                passed = false;
            }
        }
    }
    Ok(passed)
}
