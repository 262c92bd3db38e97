//! One file a suite. To add one, name its module here and give it a row in [`ALL`].

mod billion;
mod calls;
mod commands;
mod crowd;
mod darshan;
mod finalize;
mod findings;
mod hdf5;
mod jobs;
mod page;
mod python;
mod python_spans;
mod race;
mod ranks;
mod reading;
mod samples;
mod scale;
mod sim;
mod span_costs;
mod standalone;
mod start;
mod stdio;
mod text;

use crate::figure::Figures;
use crate::harness::Harness;

pub struct Suite {
    /// What selects it on the command line.
    pub name: &'static str,
    pub about: &'static str,
    /// Adds a sample to each of its figures in every round. A wrong count is an error.
    pub run: fn(&Harness, &mut Figures) -> anyhow::Result<()>,
}

/// Every suite, by name.
#[rustfmt::skip]
pub const ALL: &[Suite] = &[
    Suite { name: "billion", run: billion::run, about: "a billion events, recorded and reported" },
    Suite { name: "calls", run: calls::run, about: "1-byte calls from 16 frames deep, recorded with their stacks" },
    Suite { name: "commands", run: commands::run, about: "tar, cp, dd and find on small files in memory" },
    Suite { name: "crowd", run: crowd::run, about: "many processes at once, busy and idle" },
    Suite { name: "darshan", run: darshan::run, about: "darshan dxt and report on two million DXT segments, beside Darshan's tools" },
    Suite { name: "finalize", run: finalize::run, about: "from the start of MPI_Finalize to a finished log" },
    Suite { name: "findings", run: findings::run, about: "estimated savings against those of the examples' twins" },
    Suite { name: "hdf5", run: hdf5::run, about: "small writes to a dataset" },
    Suite { name: "jobs", run: jobs::run, about: "jobs on 10,000 Darshan logs, beside PyDarshan's job_stats" },
    Suite { name: "loops", run: race::loops, about: "the race's loops of 1-byte calls, beside Darshan alone" },
    Suite { name: "page", run: page::run, about: "report --html, on synthetic logs of 100,000 files" },
    Suite { name: "programs", run: race::programs, about: "the race's programs on files in memory, with no other tool" },
    Suite { name: "programs-disk", run: race::programs_on_disk, about: "the same on files in /var/tmp" },
    Suite { name: "python", run: python::run, about: "1-byte writes from 20 Python frames deep, recorded with their stacks" },
    Suite { name: "python-sdk", run: python_spans::run, about: "a span from Python, with and without an attribute" },
    Suite { name: "race", run: race::run, about: "the cost of tracing, beside Darshan, DFTracer and strace" },
    Suite { name: "ranks", run: ranks::run, about: "sealing, joining and reporting synthetic jobs of many ranks" },
    Suite { name: "reading", run: reading::run, about: "report, on synthetic logs of 100,000 files" },
    Suite { name: "reading-billion", run: reading::billion, about: "report's memory on a billion events" },
    Suite { name: "reading-commands", run: reading::commands, about: "every command and Python's tables, on a small and a large log of cp, tar and grep" },
    Suite { name: "reading-exports", run: reading::exports, about: "the speed of events and of every export" },
    Suite { name: "reading-files", run: reading::many_files, about: "the memory of report and diff on a million files" },
    Suite { name: "reading-stacks", run: reading::many_stacks, about: "the memory of the page and of every export on half a million stacks" },
    Suite { name: "samples", run: samples::run, about: "the CPU time that samples add, sealing and symbols included" },
    Suite { name: "scale", run: scale::run, about: "recording many events on many files" },
    Suite { name: "sdk", run: span_costs::run, about: "a span from Rust, recorded and not, beside fastrace" },
    Suite { name: "sim", run: sim::run, about: "simulating memory traces" },
    Suite { name: "sim-long", run: sim::long_run, about: "the simulator's memory on a long run" },
    Suite { name: "sim-sample", run: sim::sample::run, about: "sim --sample on 200 million instructions, against the whole run" },
    Suite { name: "standalone", run: standalone::run, about: "1-byte writes and starts of static and Go programs, beside interposed writes" },
    Suite { name: "start", run: start::run, about: "starting a process, and starting a run" },
    Suite { name: "stdio", run: stdio::run, about: "calls that the stream's buffer serves" },
    Suite { name: "text", run: text::run, about: "the logger against a bare write, and spans on a 1 GB text log" },
];
