//! IOR and mdtest under a real MPI, against the totals that they print themselves.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;
use wakeline_testing::named_by;

use crate::support::{Log, Scratch, WAKELINE};

/// The folder that holds `ior` and `mdtest`.
const FOLDER_VARIABLE: &str = "WAKELINE_IOR_DIR";
/// The launcher of the MPI that they were built with.
const LAUNCHER_VARIABLE: &str = "WAKELINE_IOR_MPIEXEC";

const RANKS: u64 = 4;

/// Either MPI stays on this machine, and ends a job that hangs.
const MPI_SETTINGS: [(&str, &str); 8] = [
    ("MPIEXEC_TIMEOUT", "120"),
    ("HYDRA_IFACE", "lo"),
    ("OMPI_MCA_oob_tcp_if_include", "lo"),
    ("OMPI_MCA_btl", "self,vader"),
    ("OMPI_MCA_pml", "ob1"),
    ("OMPI_MCA_rmaps_base_oversubscribe", "1"),
    ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
    ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
];

struct Programs {
    folder: PathBuf,
    launcher: PathBuf,
}

impl Programs {
    fn find() -> Option<Self> {
        Some(Self {
            folder: named_by(FOLDER_VARIABLE, "ior")?,
            launcher: named_by(LAUNCHER_VARIABLE, "ior")?,
        })
    }

    /// Traces each rank, and gives the job's standard output and its events.
    fn trace(&self, scratch: &Scratch, program: &str, arguments: &str) -> (String, Vec<Event>) {
        let log = Log::at(&scratch.path("job.wake"));
        let launcher = (MPI_SETTINGS.iter()).fold(scratch.job(&self.launcher), |job, setting| {
            job.env(setting.0, setting.1)
        });
        let output = launcher
            .args(["-n", &RANKS.to_string(), WAKELINE, "run", "-q", "-o"])
            .arg(&log.path)
            .arg("--")
            .arg(self.folder.join(program))
            .args(arguments.split_whitespace())
            .succeed();
        log.assert_complete();
        let events = log.read(&["events", "--format", "jsonl"]);
        let events = events.lines().map(serde_json::from_str);
        (output, events.map(Result::unwrap).collect())
    }
}

#[derive(Debug, Deserialize)]
struct Event {
    rank: u64,
    layer: String,
    op: String,
    call: String,
    path: String,
    offset: Option<u64>,
    bytes: Option<u64>,
    flags: Option<i32>,
    mpi_call: Option<String>,
}

fn bytes_of(events: &[&Event]) -> u64 {
    events.iter().map(|event| event.bytes.unwrap()).sum()
}

/// One line of IOR's summary.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Phase {
    operation: String,
    num_tasks: u64,
    transfer_size: u64,
    /// What the ranks counted as they transferred it.
    #[serde(rename = "xsizeMiB")]
    total_mib: f64,
}

/// `call` is the function that IOR transfers with, where `*` stands for `read` or `write`.
fn check_ior(flags: &str, layer: &str, call: &str) {
    let Some(programs) = Programs::find() else {
        return;
    };
    let scratch = Scratch::new();
    let arguments = format!("{flags} -w -r -t 64k -b 256k -s 5 -o data -O summaryFormat=JSON");
    let (output, mut events) = programs.trace(&scratch, "ior", &arguments);
    let summary = serde_json::from_str::<Value>(&output).unwrap()["summary"].take();
    let phases: [Phase; 2] = serde_json::from_value(summary).unwrap();

    // With a file a rank, they are `data.00000000` and so on. MPI's lock files have other endings.
    let data = scratch.logged("data");
    let is_data = |path: &str| path.trim_end_matches(|c| "0123456789.".contains(c)) == data;
    events.retain(|event| is_data(&event.path));
    let report = Log::at(&scratch.path("job.wake")).report();
    let files = Vec::from_iter(report.files.iter().filter(|file| is_data(&file.path)));

    let imports = scratch
        .job("nm")
        .arg("-D")
        .arg(programs.folder.join("ior"))
        .succeed();
    for phase in phases {
        let op = phase.operation.as_str();
        let total = (phase.total_mib * f64::from(1 << 20)) as u64;
        assert!(total > 0 && phase.num_tasks == RANKS, "{output}");
        let in_layer = |layer| {
            let is_meant = |event: &&Event| event.layer == layer && event.op == op;
            Vec::from_iter(events.iter().filter(is_meant))
        };

        // Built for MPI 4, IOR calls the forms with large counts.
        let mut call = call.replace('*', op);
        if imports.contains(&format!(" {call}_c\n")) {
            call += "_c";
        }
        let transfers = in_layer(layer);
        assert_eq!(transfers.len() as u64, total / phase.transfer_size, "{op}");
        for rank in 0..RANKS {
            let own = Vec::from_iter(transfers.iter().copied().filter(|it| it.rank == rank));
            assert_eq!(bytes_of(&own), total / RANKS, "{op} by rank {rank}");
        }
        for event in &transfers {
            assert_eq!(event.call, call);
        }
        assert_each_byte_moves_once(&transfers, total);

        let beneath = in_layer("posix");
        let moved = bytes_of(&beneath);
        // Under a view MPICH reads some blocks twice, as strace shows too.
        match op == "read" && flags.contains("useFileView") {
            true => assert!(moved >= total, "{moved} of {total} bytes"),
            false => assert_each_byte_moves_once(&beneath, total),
        }
        let cause = (layer == "mpiio").then_some(call);
        for event in beneath {
            assert_eq!(event.mpi_call, cause, "{event:?}");
        }

        let reported = files.iter().map(|file| match op {
            "write" => file.totals.bytes_written,
            _ => file.totals.bytes_read,
        });
        assert_eq!(reported.sum::<u64>(), moved, "{op} in the report");
    }
}

/// Requires that the transfers cover each file from its start, with no hole and no overlap.
#[track_caller]
fn assert_each_byte_moves_once(transfers: &[&Event], total: u64) {
    let mut transfers = transfers.to_vec();
    transfers.sort_by_key(|event| event.offset);
    let mut ends = BTreeMap::new();
    for event in transfers {
        let end = ends.entry(&event.path).or_insert(0);
        assert_eq!(event.offset, Some(*end), "{event:?}");
        *end += event.bytes.unwrap();
    }
    assert_eq!(ends.values().sum::<u64>(), total);
}

#[test]
fn posix_on_a_shared_file() {
    check_ior("-a POSIX", "posix", "*");
}

#[test]
fn posix_on_a_file_a_rank() {
    check_ior("-a POSIX -F", "posix", "*");
}

#[test]
fn independent_mpi_io() {
    check_ior("-a MPIIO", "mpiio", "MPI_File_*_at");
}

#[test]
fn collective_mpi_io() {
    check_ior("-a MPIIO -c", "mpiio", "MPI_File_*_at_all");
}

#[test]
fn collective_mpi_io_under_a_view() {
    check_ior("-a MPIIO -c --mpiio.useFileView", "mpiio", "MPI_File_*_all");
}

#[test]
fn mdtest() {
    const FILE_BYTES: u64 = 100;
    let Some(programs) = Programs::find() else {
        return;
    };
    let scratch = Scratch::new();
    let arguments = format!(
        "-n 250 -w {FILE_BYTES} -e {FILE_BYTES} -d tree --saveRankPerformanceDetails=ranks.csv"
    );
    let (_, events) = programs.trace(&scratch, "mdtest", &arguments);

    // It has a row for all ranks and one for each, with every phase's rate and then its time.
    let table = fs::read_to_string(scratch.work().join("ranks.csv")).unwrap();
    let rows = Vec::from_iter(table.lines().map(|row| Vec::from_iter(row.split(','))));
    let (heading, rows) = rows.split_first().unwrap();
    assert_eq!(rows.len() as u64, 1 + RANKS);

    for (phase, name, op) in [
        ("Directory creation", "/dir.mdtest.", "mkdir"),
        ("Directory stat", "/dir.mdtest.", "stat"),
        ("Directory rename", "/dir.mdtest.", "rename"),
        ("Directory removal", "/dir.mdtest.", "rmdir"),
        ("File creation", "/file.mdtest.", "open"),
        ("File creation", "/file.mdtest.", "write"),
        ("File stat", "/file.mdtest.", "stat"),
        ("File read", "/file.mdtest.", "read"),
        ("File removal", "/file.mdtest.", "unlink"),
    ] {
        let rate = format!("rate-{phase}");
        let column = heading.iter().position(|name| *name == rate).unwrap();
        for row in rows {
            let [rate, seconds] = [column, column + 1].map(|n| row[n].parse::<f64>().unwrap());
            let items = (rate * seconds).round() as u64;
            let found = Vec::from_iter(events.iter().filter(|event| {
                let only_opens = op == "open" && event.flags.unwrap_or(0) & libc::O_CREAT == 0;
                let is_of_row = row[0] == "all" || row[0] == event.rank.to_string();
                event.op == op && event.path.contains(name) && is_of_row && !only_opens
            }));
            assert!(items > 0, "{phase} in {table}");
            assert_eq!(found.len() as u64, items, "{op} by rank {}", row[0]);
            if let "read" | "write" = op {
                assert_eq!(bytes_of(&found), items * FILE_BYTES, "{phase}");
            }
        }
    }
}
