//! What a killed `run` leaves, and what `recover` and the next `run` do with it.

use std::fs;
use std::path::PathBuf;

use super::{entries, eventually, gap_reasons, own_spool, recover};
use crate::support::{Log, Scratch, WAKELINE};

/// Leaves a spool and a partial log, which is returned. One write is in each.
fn kill_a_run(scratch: &Scratch, afterwards: &str) -> PathBuf {
    // Read from a pipe, the partial log gives only what it holds itself.
    let script = format!(
        "sh -c 'printf abc > data'
        until cat ../spools/*/*.partial | {WAKELINE} events - 2>&1 | grep -q 'write.*work/data'; do
            sleep 0.05
        done
        # A later pass shows that the first segment's slot was freed.
        sh -c 'test -e data'
        until cat ../spools/*/*.partial | {WAKELINE} events - 2>&1 | grep -q 'stat.*work/data'; do
            sleep 0.05
        done
        printf de >> data; kill -9 $PPID; {afterwards}"
    );
    let job = scratch.job("sh").args(["-c", &script]);
    let job = job.run_flags(["--include", "data"]);
    let trace = job.run_flags(own_spool(scratch)).trace_any_ending();
    assert!(!trace.log.path.exists());
    let mut partials = entries(&entries(&scratch.path("spools"))[0]).into_iter();
    (partials.find(|path| path.extension().is_some_and(|it| it == "partial"))).unwrap()
}

fn bytes_written(scratch: &Scratch, log: &Log) -> u64 {
    log.report().file(&scratch.logged("data")).bytes_written
}

#[test]
fn the_next_run_mentions_a_leftover_until_it_is_removed() {
    let scratch = Scratch::new();
    let partial = kill_a_run(&scratch, "");
    let spool = entries(&scratch.path("spools")).remove(0);
    let next_run = |flags: &[&str]| {
        let job = scratch.job(WAKELINE).arg("run").args(flags);
        job.args(own_spool(&scratch))
            .args(["--", "true"])
            .untraced()
            .stderr
    };
    let advice = format!("wakeline recover {} -o LOG --remove", spool.display());
    assert!(next_run(&["-q"]).contains(&advice));
    assert_eq!(next_run(&["-q"]), "");
    assert!(next_run(&[]).contains(&advice));

    let job = scratch.job(WAKELINE).arg("recover").arg(&spool);
    job.args(["-o", "../found.wake", "--remove"]).succeed();
    let log = Log::at(&scratch.path("found.wake"));
    assert_eq!(bytes_written(&scratch, &log), 5);
    assert_eq!(gap_reasons(&log), ["recovered"]);
    assert!(!spool.exists() && !partial.exists());
    assert!(!next_run(&[]).contains("recover"));
}

#[test]
fn a_leftover_goes_by_any_of_its_names_and_can_be_recovered_again() {
    let scratch = Scratch::new();
    let partial = kill_a_run(&scratch, "");
    let (spools, log) = (
        scratch.path("spools"),
        scratch.path(
            partial
                .with_extension("")
                .file_stem()
                .unwrap()
                .to_str()
                .unwrap(),
        ),
    );
    for name in [entries(&spools).remove(0), spools, partial, log] {
        assert_eq!(bytes_written(&scratch, &Log::at(&name)), 5, "{name:?}");
        let job = scratch.job(WAKELINE).arg("recover").arg(&name);
        job.args(["-o", "again.wake"]).succeed();
        let again = Log::at(&scratch.work().join("again.wake"));
        again.assert_complete();
        assert_eq!(bytes_written(&scratch, &again), 5, "{name:?}");
    }
    assert_eq!(
        entries(&scratch.work()).len(),
        2,
        "a repeat makes no backup"
    );
}

#[test]
fn a_lost_partial_log_is_a_gap() {
    let scratch = Scratch::new();
    let partial = kill_a_run(&scratch, "");
    let early = wakeline_wake::PREFIX_BYTES as u64 + 100;
    for cut in [early, 0] {
        match cut {
            0 => fs::remove_file(&partial).unwrap(),
            _ => (fs::File::options()
                .write(true)
                .open(&partial)
                .unwrap()
                .set_len(cut))
            .unwrap(),
        }
        let log = recover(&scratch, "rest.wake");
        assert_eq!(bytes_written(&scratch, &log), 2, "cut to {cut}");
        assert!(
            gap_reasons(&log).contains(&"damaged".into()),
            "cut to {cut}"
        );
    }
}

#[test]
fn a_job_that_outlives_run_keeps_its_spool_and_goes_on_recording() {
    let scratch = Scratch::new();
    let rest = "exec >&- 2>&-; while [ -d ../work -a ! -e ../go ]; do sleep 0.01; done
        sh -c 'printf f >> data'";
    kill_a_run(&scratch, rest);
    let job = scratch
        .job(WAKELINE)
        .args(["recover", "../spools", "-o", "../early.wake"]);
    assert!(
        job.arg("--remove")
            .untraced()
            .stderr
            .contains("its spool is kept")
    );
    assert_eq!(
        bytes_written(&scratch, &Log::at(&scratch.path("early.wake"))),
        5
    );

    fs::write(scratch.path("go"), "").unwrap();
    let has_ended = |log: &Log| gap_reasons(log).contains(&"recovered".into());
    let log = eventually(|| Some(recover(&scratch, "late.wake")).filter(has_ended));
    assert_eq!(bytes_written(&scratch, &log), 6);
}

#[test]
fn a_job_can_be_read_at_any_moment_until_its_log_is_there() {
    let scratch = Scratch::in_memory();
    let script = "printf abc > data; : > ../started; sleep 0.0$0";
    for hundredths in 0..10 {
        let job = scratch
            .job("sh")
            .args(["-c", script, &hundredths.to_string()]);
        let (running, log) = job.run_flags(own_spool(&scratch)).start_traced();
        eventually(|| fs::remove_file(scratch.path("started")).ok());
        while !log.path.exists() {
            assert_eq!(bytes_written(&scratch, &log), 3);
        }
        running.wait().success();
    }
}

/// The job ends while the reader is stopped after each of its looks at the file system in turn.
#[test]
fn a_job_may_end_between_any_two_steps_of_its_reader() {
    let scratch = Scratch::in_memory();
    let script = "printf abc > data; : > ../started; until rm ../go; do sleep 0.01; done 2>&-";
    let plain = scratch.job("sh").args(["-c", script]);
    let plain = plain.run_flags(own_spool(&scratch));
    let rank = plain.clone().env("PMI_RANK", "0").env("PMI_SIZE", "1");
    let notes = scratch.path("strace");
    for (job, call) in [&plain, &rank]
        .into_iter()
        .flat_map(|job| ["openat", "statx", "readlink"].map(|call| (job, call)))
    {
        for step in 1.. {
            let (running, log) = job.start_traced();
            eventually(|| fs::remove_file(scratch.path("started")).ok());
            fs::write(&notes, "").unwrap();
            let stop = format!("inject={call}:signal=STOP:when={step}");
            let reader = scratch.job("strace").args(["-e", call, "-e", &stop, "-o"]);
            let reader = reader.arg(&notes).args([WAKELINE, "events"]).arg(&log.path);
            // The loader's searches are steps too.
            let reader = reader.env("LD_LIBRARY_PATH", "").start();
            let stopped = eventually(|| {
                let notes = fs::read_to_string(&notes).unwrap();
                let stopped = notes.contains("stopped by SIGSTOP");
                (stopped || notes.contains("+++")).then_some(stopped)
            });
            fs::write(scratch.path("go"), "").unwrap();
            running.wait().success();
            reader.resume();
            let read = reader.wait();
            assert!(
                read.status.success() && !read.stderr.contains("damaged"),
                "{call} {step}: {read:?}"
            );
            let is_the_write = |line: &&str| line.contains("write") && line.contains("work/data");
            assert_eq!(read.stdout.lines().filter(is_the_write).count(), 1);
            fs::remove_file(log.path).unwrap();
            if !stopped {
                assert!(step > 1, "the reader made no {call}");
                break;
            }
        }
    }
}

#[test]
fn what_is_no_spool_is_refused() {
    let scratch = Scratch::new();
    let job = scratch
        .job(WAKELINE)
        .args(["recover", ".", "-o", "out.wake"]);
    let outcome = job.untraced();
    assert_eq!(outcome.status.code(), Some(1));
    assert!(outcome.stderr.contains("holds no spool"), "{outcome:?}");
    assert_eq!(entries(&scratch.work()).len(), 0);
}
