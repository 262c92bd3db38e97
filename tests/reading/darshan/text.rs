//! `darshan counters` and `darshan dxt`.

use super::job::{self, Traced};
use super::{STORED, rows, run};

#[test]
fn flags_choose_the_parts() {
    let parts = [
        (
            "--base",
            "\nPOSIX\t-1\t1\tPOSIX_WRITES\t4\t/data/shared\t/data\txfs\n",
        ),
        ("--total", "\ntotal_POSIX_OPENS: 4\n"),
        ("--file", "\n# read_only: 1 400 0\n# write_only: 1 4000 0\n"),
        (
            "--perf",
            "\n# unique files: slowest_rank_io_time: 0.750000\n",
        ),
    ];
    let all = run(STORED, "darshan counters --all").out;
    for (flag, _) in parts {
        let text = run(STORED, &format!("darshan counters {flag}")).out;
        assert!(text.contains("\n# start_time_asci: Tue Nov 14 22:13:20 2023\n"));
        for (other, line) in parts {
            assert_eq!(
                (text.contains(line), all.contains(line)),
                (flag == other, true),
                "{line}"
            );
        }
    }
    assert_eq!(
        run(STORED, "darshan counters").out,
        run(STORED, "darshan counters --base").out
    );
}

#[test]
fn segments_are_rows_of_fixed_columns() {
    let text = run(STORED, "darshan dxt").out;
    let last = " X_MPIIO       1  write        1            3000            1000      2.0000      2.5000   N/A";
    assert_eq!((rows(&text).len(), rows(&text)[11]), (12, last));
    assert!(text.contains("\n# DXT, rank: 1, hostname: node1\n"));
}

#[test]
fn an_incomplete_module_is_printed_only_on_request() {
    let mut log = job::begin(b"/data/shared");
    log.mark_partial(wakeline_darshan::Module::Stdio);
    let log = job::finish(log, &job::records(), Traced::Half);
    for (command, before, all) in [("counters", 2 * 86 + 68, 2 * 86 + 68 + 29), ("dxt", 0, 6)] {
        let ran = run(&log, &format!("darshan {command}"));
        assert_eq!((ran.code, rows(&ran.out).len()), (1, before));
        assert!(ran.err.contains("is incomplete") && ran.err.contains("--show-incomplete"));
        let ran = run(&log, &format!("darshan {command} --show-incomplete"));
        assert_eq!((ran.code, rows(&ran.out).len()), (0, all));
        assert!(ran.out.contains("# *WARNING*"));
        assert_eq!(
            run(
                &log,
                &format!("darshan {command} --show-incomplete --strict")
            )
            .code,
            1
        );
    }
}

#[test]
fn a_name_stays_one_harmless_column() {
    let log = job::finish(
        job::begin(b"/a\tb\n\x1b[2J\xff"),
        &job::records(),
        Traced::All,
    );
    for command in ["darshan counters", "darshan dxt", "report", "events"] {
        let text = run(&log, command).out;
        assert!(
            text.contains(r"/a\tb\n\x1b[2J\xff") && !text.contains('\x1b'),
            "{text}"
        );
    }
}
