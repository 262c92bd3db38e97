//! Fuzz targets for the parsers, which `scripts/fuzz` runs under libFuzzer.
//!
//! A random change to a file seldom gets past its lengths, checksums and compression. So most
//! inputs here are [`pieces`] of plain content, which a target frames properly before it parses them.
//!
//! Built without libFuzzer, this replays inputs: `wakeline-fuzz TARGET FILE...`.

#![cfg_attr(feature = "engine", no_main)]

mod darshan;
mod log;
mod markers;
mod memory_trace;
mod params;
mod pieces;
mod reading;
mod spool;

use std::path::Path;
use std::sync::LazyLock;
use std::{env, fs};

struct Target {
    name: &'static str,
    /// Makes valid inputs, given the `wakeline` executable.
    seeds: fn(&Path) -> Vec<Vec<u8>>,
    /// Parses an input with the help of an empty folder, and counts the records that came out.
    parse: fn(&[u8], &Path) -> usize,
}

macro_rules! targets {
    ($($name:ident),*) => {
        [$(Target { name: stringify!($name), seeds: $name::seeds, parse: $name::parse }),*]
    };
}

static TARGETS: [Target; 6] = targets![log, spool, darshan, memory_trace, markers, params];

impl Target {
    fn named(name: &str) -> &'static Self {
        let target = TARGETS.iter().find(|it| it.name == name);
        target.unwrap_or_else(|| panic!("choose from {:?}", TARGETS.each_ref().map(|it| it.name)))
    }

    fn run(&self, input: &[u8]) -> usize {
        (self.parse)(input, tempfile::tempdir().unwrap().path())
    }
}

/// libFuzzer takes the arguments, so the target is named by a variable.
static CHOSEN: LazyLock<&Target> =
    LazyLock::new(|| Target::named(&env::var("FUZZ_TARGET").unwrap_or_default()));

/// Adds the seeds to the folder `corpus`, if there is an executable to make them with.
fn write_seeds() {
    if let Some(wakeline) = env::var_os("WAKELINE") {
        for (number, seed) in (CHOSEN.seeds)(wakeline.as_ref()).iter().enumerate() {
            fs::write(format!("corpus/seed-{number}"), seed).unwrap();
        }
    }
}

libfuzzer_sys::fuzz_target!(init: write_seeds(), |input: &[u8]| {
    CHOSEN.run(input);
});

#[cfg(not(feature = "engine"))]
fn main() {
    let target = Target::named(&env::args().nth(1).unwrap_or_default());
    for path in env::args().skip(2) {
        println!("{path}: {} records", target.run(&fs::read(&path).unwrap()));
    }
}

#[cfg(test)]
mod tests {
    use super::TARGETS;

    /// A seed that stopped at a checksum would leave the fuzzer outside the decoders.
    #[test]
    fn every_seed_is_decoded_into_records() {
        for target in &TARGETS {
            let seeds = (target.seeds)(&wakeline_testing::wakeline());
            let records: Vec<_> = seeds.iter().map(|seed| target.run(seed)).collect();
            assert!(
                records.iter().min() > Some(&0),
                "{}: {records:?}",
                target.name
            );
        }
    }
}
