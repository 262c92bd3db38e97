//! When space runs out or folders vanish, the program goes on, and every call is accounted for.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::Duration;

use super::{
    can_mount, can_mount_image, entries, eventually, gap_detail, number_in, own_spool, recover,
};
use super::{report_json, with_own_mounts};
use crate::support::{Job, Log, Outcome, Scratch, WAKELINE};

const ROUNDS: &str = "3000";

/// `$RUN` takes more flags and then `--`. `$STEADY` takes the commands to run between its calls.
fn prepare<'a>(scratch: &'a Scratch, job: Job<'a>) -> Job<'a> {
    let run = format!(
        "{WAKELINE} run -q --include */calls/* --spool {}",
        scratch.path("spools").display()
    );
    let program = scratch.compile("whole/steady.c", &[]);
    job.env("RUN", run)
        .env("STEADY", format!("{} {ROUNDS}", program.display()))
}

fn shell(scratch: &Scratch, script: &str) -> Outcome {
    prepare(scratch, scratch.job("sh").args(["-efc", script])).untraced()
}

fn log(scratch: &Scratch) -> Log {
    Log::at(&scratch.path("run.wake"))
}

/// Requires that the program ran to its end, and that the log has or counts each of its events.
/// Gives the causes of drops.
#[track_caller]
fn account(outcome: &Outcome, log: &Log) -> Vec<String> {
    assert_eq!(outcome.status.code(), Some(3), "{outcome:#?}");
    let made: u64 = outcome.stdout.parse().unwrap();
    let report = report_json(log);
    let calls = &report["accounting"][0];
    let count = |key: &str| calls[key].as_u64().unwrap();
    assert_eq!(calls["kind"], "io");
    assert_eq!(count("recorded"), report["totals"]["calls"]);
    assert_eq!(
        [count("attempted"), count("recorded") + count("dropped")],
        [made; 2],
        "{calls}"
    );
    let causes = calls["dropped_by_cause"].as_object().unwrap();
    causes.keys().cloned().collect()
}

const NO_DROPS: [&str; 0] = [];

#[test]
fn a_program_waits_for_a_slow_sealer_and_no_call_is_charged() {
    let scratch = Scratch::in_memory();
    let script = "$RUN -o ../run.wake --spool-limit 100K -- sh -c \
        'kill -STOP $PPID; echo $$ > ../started; ln ../started ../pid; exec $STEADY'";
    let mut running = prepare(&scratch, scratch.job("sh").args(["-efc", script])).start();
    running.wait_for(&scratch.path("pid"));
    let state = format!("/proc/{}/syscall", number_in(&scratch.path("pid")));
    let futex = format!("{} ", libc::SYS_futex);
    eventually(|| {
        fs::read_to_string(&state)
            .ok()
            .filter(|it| it.starts_with(&futex))
    });
    // Long enough that the wait, were it counted twice, could not fit in the run.
    std::thread::sleep(Duration::from_secs(1));
    running.resume();
    let (outcome, log) = (running.wait(), log(&scratch));
    assert_eq!(account(&outcome, &log), NO_DROPS);

    let run = report_json(&log)["runs"][0].take();
    let [waited, elapsed] = ["waited_ns", "duration_ns"].map(|key| run[key].as_u64().unwrap());
    let in_calls: u64 = (log.events_with(&[]).iter().filter_map(|it| it.duration_ns)).sum();
    assert!(
        waited > 0 && waited + in_calls < elapsed,
        "{run} {in_calls}"
    );
    assert!(log.read(&["info"]).contains("for room in the spool"));
}

#[test]
fn many_busy_processes_lose_nothing_in_a_small_spool() {
    let scratch = Scratch::in_memory();
    let script = "$RUN -o ../run.wake --spool-limit 400K -- sh -c \
        'for n in $(seq 24); do mkdir $n; (cd $n; exec $STEADY > made) & done; wait'";
    shell(&scratch, script).success();
    let made: u64 = fs::read_to_string(scratch.logged("1/made"))
        .unwrap()
        .parse()
        .unwrap();
    log(&scratch).assert_complete();
    assert_eq!(log(&scratch).info().events, 24 * made);
}

/// There are more of them than large slots, and each holds one as long as it can.
#[test]
fn idle_processes_leave_room_for_large_records() {
    let script = r#"mkfifo gate; exec 3<> gate; long=$(printf %20000s)
        for n in $(seq 40); do
            sh -c 'for n in $(seq 300); do : > file$n; done; echo; read x <&3' "$long" &
        done | { for n in $(seq 40); do read x; done; /bin/true "$long"; seq 40 >&3; }"#;
    let scratch = Scratch::in_memory();
    let job = scratch.job("sh").args(["-c", script]);
    let trace = job.run_flags(["--spool-limit", "4M"]).trace();
    trace.assert_complete();
}

#[test]
fn sealing_resumes_when_the_log_can_grow_again() {
    let scratch = Scratch::in_memory();
    let script = "$RUN -o ../run.wake --spool-limit 1M -- sh -c '$STEADY \
        \"prlimit --pid $PPID --fsize=3000:\" \"sleep 0.3; prlimit --pid $PPID --fsize=unlimited:\" \
        true true true true'";
    assert_eq!(account(&shell(&scratch, script), &log(&scratch)), NO_DROPS);
}

#[test]
fn a_full_spool_counts_its_drops() {
    let scratch = Scratch::in_memory();
    // While `run` is stopped, nothing empties the spool.
    let script = "$RUN -o ../run.wake --spool-limit $LIMIT -- sh -c \
        'kill -STOP $PPID; $STEADY; code=$?; kill -CONT $PPID; exit $code'";
    for limit in ["16K", "100K"] {
        let outcome = shell(&scratch, &script.replace("$LIMIT", limit));
        assert_eq!(account(&outcome, &log(&scratch)), ["spool_limit"]);
        assert!(outcome.stderr.contains("dropped"), "{outcome:?}");
        assert!(gap_detail(&log(&scratch), "dropped").contains("--spool-limit"));
    }
}

#[test]
fn a_full_spool_disk_counts_its_drops_and_recording_resumes() {
    let scratch = Scratch::in_memory();
    if !can_mount(&scratch) {
        return;
    }
    let script = "set -f; mkdir ../spools; mount -t tmpfs -o size=8m none ../spools
        $RUN -o ../run.wake -- sh -c 'kill -STOP $PPID; cat /dev/zero > ../spools/filler 2>&-
            $STEADY \"rm ../spools/filler; kill -CONT $PPID\" true'";
    let outcome = prepare(&scratch, with_own_mounts(&scratch, script)).untraced();
    assert_eq!(account(&outcome, &log(&scratch)), ["disk_full"]);
    assert!(log(&scratch).info().events > 15_000);
}

/// `sync` makes the spool's pages clean, so that the next store to each faults again. On Btrfs that
/// store needs a new block, so the spool must have gone elsewhere.
#[test]
fn a_temporary_folder_that_fills_up_raises_no_signal() {
    let script = r#"mkdir ../disk; mount ../image ../disk
        fill='sync -f ../disk; cat /dev/zero >> ../disk/filler 2>&-; sync -f ../disk'
        unset WAKELINE_SPOOL
        TMPDIR=../disk "$WAKELINE" run -q --include '*/calls/*' -o ../run.wake -- \
            $STEADY "ls ../disk > ../listing" "$fill" "$fill" "$fill""#;
    for (format, size, holds_spool) in [("ext4", "20M", true), ("btrfs", "120M", false)] {
        let scratch = Scratch::in_memory();
        let make =
            format!("truncate -s {size} ../image; PATH=$PATH:/sbin mkfs.{format} -q ../image");
        scratch.job("sh").args(["-ec", &make]).succeed();
        if can_mount_image(&scratch) {
            let outcome = prepare(&scratch, with_own_mounts(&scratch, script)).untraced();
            let causes = account(&outcome, &log(&scratch));
            assert!(causes.iter().all(|cause| cause == "disk_full"));
            let listing = fs::read_to_string(scratch.path("listing")).unwrap();
            assert_eq!(listing.contains("wakeline-spool"), holds_spool, "{format}");
        }
    }
}

#[test]
fn a_vanished_spool_costs_nothing() {
    let scratch = Scratch::in_memory();
    let script = "$RUN -o ../run.wake -- sh -c 'rm -r ../spools; $STEADY true'";
    assert_eq!(account(&shell(&scratch, script), &log(&scratch)), NO_DROPS);
}

#[test]
fn a_file_size_limit_on_the_program_costs_nothing() {
    let scratch = Scratch::in_memory();
    let script = "$RUN -o ../run.wake -- prlimit --fsize=1 $STEADY true";
    assert_eq!(account(&shell(&scratch, script), &log(&scratch)), NO_DROPS);
}

#[test]
fn a_file_size_limit_on_run_leaves_a_spool_to_recover() {
    // From the start it also bounds the spool; later, only the log.
    for script in [
        "prlimit --fsize=20000 $RUN -o ../run.wake -- $STEADY true true true",
        "$RUN -o ../run.wake -- sh -c '$STEADY \"prlimit --pid $PPID --fsize=3000\"'",
    ] {
        let scratch = Scratch::in_memory();
        // The library is larger than the limit, so it has to be in place already.
        scratch.job("true").trace();
        let outcome = shell(&scratch, script);
        let log = match log(&scratch) {
            finished if finished.path.exists() => finished,
            _ => recover(&scratch, "recovered.wake"),
        };
        let causes = account(&outcome, &log);
        assert!(
            causes.iter().all(|cause| cause == "spool_limit"),
            "{causes:?}"
        );
        assert!(script.starts_with("prlimit") || causes.is_empty());
    }
}

#[track_caller]
fn costs_one_warning_and_no_records(scratch: &Scratch, outcome: &Outcome, recovered: &Log) {
    let advice = format!("wakeline recover {}", scratch.path("spools").display());
    assert!(outcome.stderr.contains(&advice), "{outcome:#?}");
    assert_eq!(outcome.stderr.lines().count(), 1, "{outcome:#?}");
    assert_eq!(account(outcome, recovered), NO_DROPS);
}

#[test]
fn a_deleted_log_folder() {
    let scratch = Scratch::in_memory();
    let script = "mkdir logs; $RUN -o logs/run.wake -- $STEADY 'sleep 0.2; rm -r logs'";
    let outcome = shell(&scratch, script);
    costs_one_warning_and_no_records(&scratch, &outcome, &recover(&scratch, "run.wake"));
}

#[test]
fn an_unwritable_log_folder() {
    let scratch = Scratch::in_memory();
    let script = "[ $(id -u) != 0 ] || RUN=\"setpriv --inh-caps=-all --bounding-set=-all $RUN\"
        mkdir logs; $RUN -o logs/run.wake -- $STEADY 'chmod 500 logs' || code=$?
        chmod 700 logs; exit $code";
    let outcome = shell(&scratch, script);
    costs_one_warning_and_no_records(&scratch, &outcome, &recover(&scratch, "run.wake"));
}

#[test]
fn a_full_log_folder() {
    let scratch = Scratch::in_memory();
    if !can_mount(&scratch) {
        return;
    }
    let script = r#"set -f; mkdir logs; mount -t tmpfs -o size=1m none logs
        $RUN -o logs/run.wake -- $STEADY '! cat /dev/zero > logs/filler 2>&-' || code=$?
        "$WAKELINE" recover ../spools -o ../run.wake 2> ../errors; exit $code"#;
    let outcome = prepare(&scratch, with_own_mounts(&scratch, script)).untraced();
    costs_one_warning_and_no_records(&scratch, &outcome, &log(&scratch));
}

#[test]
fn the_spool_stays_under_its_limit_on_a_long_job() {
    const LIMIT: u64 = 1 << 20;
    let scratch = Scratch::in_memory();
    // Between its rounds, the job waits for the test to measure the spool.
    let pause = "touch ../paused; while [ -e ../paused ]; do sleep 0.01; done";
    let job = scratch.job(scratch.compile("whole/steady.c", &[]));
    let job = job
        .arg("1500")
        .args([pause; 30])
        .run_flags(own_spool(&scratch));
    let flags = [
        "--spool-limit",
        &LIMIT.to_string(),
        "--include",
        "*/calls/*",
    ];
    let (mut running, log) = job.run_flags(flags).start_traced();
    let bytes = |files: Vec<PathBuf>| -> u64 {
        (files.iter().map(|file| fs::metadata(file).unwrap()))
            .map(|it| it.len().max(512 * it.blocks()))
            .sum()
    };
    for _ in 0..30 {
        running.wait_for(&scratch.path("paused"));
        let spool = entries(&scratch.path("spools")).remove(0);
        assert!(bytes(vec![spool.join("manifest"), spool.join("records")]) <= LIMIT);
        fs::remove_file(scratch.path("paused")).unwrap();
    }
    account(&running.wait(), &log);
    // A record takes at least 10 bytes, so the spool was reused.
    assert!(log.info().events > LIMIT / 10);
}
