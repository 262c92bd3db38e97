//! The real programs, their generated inputs, and the I/O that each must do.

use std::ffi::OsString;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use fastrand::Rng;

use super::job::{Job, Kind, Workload, lacks_programs};
use crate::harness::{Harness, PROGRAMS};
use crate::peers::MPI_SETTINGS;

const IOR_FOLDER_VARIABLE: &str = "WAKELINE_IOR_DIR";
const IOR_LAUNCHER_VARIABLE: &str = "WAKELINE_IOR_MPIEXEC";

/// Not a version manager's shell script, which would be traced too.
const PYTHON: &str = "/usr/bin/python3";

/// Workers, compilers or ranks at a time.
const PARALLEL: u64 = 2;

const FILES_A_FOLDER: u64 = 100;
const LEAST_DXT_EVENTS_A_FILE: u64 = 64;

pub static ALL: [Workload; 5] = [
    Workload {
        name: "tar",
        kind: Kind::Program,
        sizes: (50_000, 500),
        lacks: || lacks_programs(&["tar"]),
        prepare: tar,
    },
    Workload {
        name: "Python loader",
        kind: Kind::Program,
        sizes: (50_000, 1_500),
        lacks: || lacks_programs(&[PYTHON]),
        prepare: loader,
    },
    Workload {
        name: "sqlite3",
        kind: Kind::Program,
        sizes: (6_000, 100),
        lacks: || lacks_programs(&["sqlite3"]),
        prepare: sqlite,
    },
    Workload {
        name: "make",
        kind: Kind::Program,
        sizes: (16, 2),
        lacks: || lacks_programs(&["make", "gcc"]),
        prepare: make,
    },
    Workload {
        name: "IOR",
        kind: Kind::Program,
        sizes: (4_096, 64),
        lacks: || {
            let remedy = format!("set {IOR_FOLDER_VARIABLE} and {IOR_LAUNCHER_VARIABLE}");
            ior_and_launcher().is_none().then_some(remedy)
        },
        prepare: ior,
    },
];

/// Writes a tree's file. Names sort as their numbers do.
fn write_numbered(tree: &Path, number: u64, content: &[u8]) -> Result<()> {
    let folder = tree.join(format!("{:04}", number / FILES_A_FOLDER));
    if number.is_multiple_of(FILES_A_FOLDER) {
        fs::create_dir(&folder)?;
    }
    Ok(fs::write(folder.join(format!("{number:06}")), content)?)
}

/// Archives files of 256 bytes to 64 KiB, with as many in each doubling of size.
fn tar(harness: &Harness, files: u64) -> Result<Job> {
    const BLOCK: u64 = 512;
    const RECORD: u64 = 20 * BLOCK;

    let mut job = Job::new(harness, files, "files")?;
    let (input, archive) = (job.input(), job.output().join("tree.tar"));
    let mut random = Rng::with_seed(1);
    let mut content = vec![0; 64 << 10];
    random.fill(&mut content);
    // Every file and folder has a header of one block, and the top folder's is first.
    let mut position = BLOCK;
    for number in 0..files {
        let size = (8.0 + 8.0 * random.f64()).exp2() as u64;
        write_numbered(&input, number, &content[..size as usize])?;
        position += BLOCK * (1 + u64::from(number.is_multiple_of(FILES_A_FOLDER)));
        // GNU tar reads straight into the record that it will write next.
        let reads = (position % RECORD + size).div_ceil(RECORD);
        job.expected.reads.add(reads, size);
        position += size.next_multiple_of(BLOCK);
    }
    let records = (position + 2 * BLOCK).div_ceil(RECORD);
    job.expected.writes.add(records, records * RECORD);

    job.args(["tar", "--create", "--format=gnu", "--sort=name", "--file"])
        .args([&archive])
        .args(["--directory".as_ref(), input.as_os_str(), ".".as_ref()]);
    job.files = files + files / FILES_A_FOLDER;
    job.dxt_events = files * LEAST_DXT_EVENTS_A_FILE + records.next_power_of_two();
    Ok(job)
}

/// Loads samples of 256 numbers each, in JSON.
fn loader(harness: &Harness, files: u64) -> Result<Job> {
    let mut job = Job::new(harness, files, "files")?;
    let input = job.input();
    let mut random = Rng::with_seed(2);
    for number in 0..files {
        let features = Vec::from_iter((0..256).map(|_| random.u16(..)));
        let sample = format!(r#"{{"label": {}, "features": {features:?}}}"#, number % 10);
        write_numbered(&input, number, sample.as_bytes())?;
        // The second read finds the end.
        job.expected.reads.add(2, sample.len() as u64);
    }
    job.args([PYTHON, "-I", &format!("{PROGRAMS}/loader.py")])
        .args([input])
        .args([PARALLEL.to_string()]);
    job.files = files;
    job.dxt_events = files * LEAST_DXT_EVENTS_A_FILE;
    Ok(job)
}

/// Inserts ten rows a transaction into an indexed table, with the default journal.
fn sqlite(harness: &Harness, transactions: u64) -> Result<Job> {
    let mut job = Job::new(harness, 10 * transactions, "rows")?;
    let mut random = Rng::with_seed(3);
    let mut script = String::from(
        "CREATE TABLE readings (id INTEGER PRIMARY KEY, sensor INTEGER, value REAL, note TEXT);\n\
         CREATE INDEX by_sensor ON readings (sensor);\n",
    );
    for _ in 0..transactions {
        script += "BEGIN;\n";
        for _ in 0..10 {
            let note = String::from_iter((0..60).map(|_| random.alphanumeric()));
            let (sensor, value) = (random.u8(..4), random.f32());
            writeln!(
                script,
                "INSERT INTO readings VALUES (NULL, {sensor}, {value}, '{note}');"
            )?;
        }
        script += "COMMIT;\n";
    }
    let (path, database) = (
        job.input().join("inserts.sql"),
        job.output().join("readings.db"),
    );
    fs::write(&path, script)?;
    job.args(["sqlite3", "-batch", "-bail", "-init", "/dev/null"])
        .args([database])
        .args([format!(".read '{}'", path.display())]);

    // `.stats` shows the kernel's counts for the process, which has written to nothing else.
    let mut counting = Command::new("env");
    counting.args(&job.command).arg(".stats");
    let statistics = String::from_utf8(harness.measure(&counting)?.output)?;
    let count = |label: &str| {
        let rest = statistics.lines().find_map(|line| line.strip_prefix(label));
        rest.and_then(|rest| rest.trim().parse::<u64>().ok())
            .with_context(|| {
                format!("sqlite3's .stats has no {label:?}, which needs /proc/self/io")
            })
    };
    let writes = count("Write() system calls:")?;
    job.expected
        .writes
        .add(writes, count("Bytes sent to write():")?);
    job.knows_reads = false;
    job.checked = job.output();
    job.dxt_events = 3 * writes;
    Ok(job)
}

/// Compiles C files with `-O2 -g`, and links them.
fn make(harness: &Harness, units: u64) -> Result<Job> {
    const HEADER: &str = "#include <math.h>\n#include <stdio.h>\n#include <stdlib.h>\n\
        #include <string.h>\nstruct table { size_t count; double *values; char name[32]; };\n";
    // DFTracer picks its files by absolute path.
    const RULES: &str = "\
        output/library.so: $(patsubst input/%.c,output/%.o,$(wildcard input/*.c))\n\
        \tgcc -shared -o $@ $^ -lm\n\
        output/%.o: input/%.c input/table.h\n\
        \tgcc -O2 -g -fPIC -c -o $(abspath $@) $(abspath $<)\n";

    let mut job = Job::new(harness, units, "sources")?;
    fs::write(job.folder().join("Makefile"), RULES)?;
    fs::write(job.input().join("table.h"), HEADER)?;
    for unit in 0..units {
        let mut source = String::from("#include \"table.h\"\n");
        for n in 1..=8 {
            writeln!(
                source,
                "double smooth_{unit}_{n}(struct table *t, FILE *log) {{
                    double sum = 0, *copy = malloc(t->count * sizeof *copy);
                    if (!copy) return NAN;
                    memcpy(copy, t->values, t->count * sizeof *copy);
                    for (size_t i = {n}; i < t->count; i++) {{
                        for (size_t j = i - {n}; j < i; j++) t->values[i] += copy[j] / (i - j);
                        if (t->values[i] > {n}e3) fprintf(log, \"%s: %zu\\n\", t->name, i);
                        sum += sqrt(fabs(t->values[i]));
                    }}
                    free(copy);
                    return sum;
                }}"
            )?;
        }
        fs::write(job.input().join(format!("unit{unit}.c")), &source)?;
        // GCC takes the source and the header in one read each.
        job.expected
            .reads
            .add(2, (source.len() + HEADER.len()) as u64);
    }
    let folder = job.folder().to_owned();
    job.args(["make", "-s", &format!("-j{PARALLEL}"), "-C"])
        .args([folder]);
    job.checked = job.input();
    Ok(job)
}

fn ior_and_launcher() -> Option<(PathBuf, OsString)> {
    let folder = PathBuf::from(std::env::var_os(IOR_FOLDER_VARIABLE)?);
    Some((folder.join("ior"), std::env::var_os(IOR_LAUNCHER_VARIABLE)?))
}

/// Each rank writes its own file through POSIX and reads it back, several times.
fn ior(harness: &Harness, rank_transfers: u64) -> Result<Job> {
    const TRANSFER: u64 = 64 << 10;
    const REPEATS: u64 = 4;

    let (ior, launcher) = ior_and_launcher().context("IOR is absent")?;
    let mut job = Job::new(harness, rank_transfers * TRANSFER / 1024, "file KiB")?;
    job.launcher
        .extend(["env", "HYDRA_IFACE=lo"].map(OsString::from));
    job.launcher.extend(MPI_SETTINGS.map(OsString::from));
    job.launcher
        .extend([launcher, "-n".into(), PARALLEL.to_string().into()]);
    let (block, file) = (rank_transfers * TRANSFER, job.output().join("data"));
    job.args([ior])
        .args(format!("-a POSIX -F -w -r -t {TRANSFER} -b {block} -i {REPEATS} -o").split(' '))
        .args([file]);
    let calls = PARALLEL * REPEATS * rank_transfers;
    job.expected.reads.add(calls, calls * TRANSFER);
    job.expected.writes = job.expected.reads;
    job.dxt_events = 2 * (REPEATS * rank_transfers).next_power_of_two();
    Ok(job)
}
