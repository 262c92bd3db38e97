use std::fs::{self, File};
use std::io::{Read, Seek, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::process::Command;
use std::thread;

use serde_json::{Value, json};
use wakeline_sdk::{CollectorError, counters};

use crate::support::{Program, column, in_fork, list, named, stderr, succeeded};

/// Takes one fault for each page.
fn fault(pages: usize) {
    let (bytes, flags) = (pages * 4096, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: only the new mapping is touched.
    unsafe {
        let memory = libc::mmap(std::ptr::null_mut(), bytes, libc::PROT_WRITE, flags, -1, 0);
        libc::madvise(memory, bytes, libc::MADV_NOHUGEPAGE);
        (0..pages).for_each(|page| memory.cast::<u8>().add(page * 4096).write_volatile(1));
        libc::munmap(memory, bytes);
    }
}

fn measure_faults(name: &str, pages: usize) {
    let _span = counters::measure(name);
    fault(pages);
}

/// A few more come from the first use of code and of the stack.
#[track_caller]
fn assert_faults(table: &Value, name: &str, pages: u64) {
    let faults = named(&table["spans"], name)["counts"]["page-faults"]
        .as_u64()
        .unwrap();
    assert!((pages..pages + 200).contains(&faults), "{name}: {faults}");
}

fn event_descriptors() -> Vec<RawFd> {
    let entries = fs::read_dir("/proc/self/fd")
        .unwrap()
        .map(|it| it.unwrap().path());
    let is_event =
        |path: &_| fs::read_link(path).is_ok_and(|it| it.to_string_lossy().contains("perf_event"));
    let numbers = entries
        .filter(is_event)
        .map(|it| it.file_name().unwrap().to_str().unwrap().parse());
    numbers.map(Result::unwrap).collect()
}

#[test]
fn each_thread_counts_its_own_events_and_every_event_is_counted_or_explained() {
    let log = Program::new(|_| {
        let _outer = counters::measure("outer");
        measure_faults("inner", 1000);
        fault(500);
        thread::spawn(|| measure_faults("other thread", 3000))
            .join()
            .unwrap();
        in_fork(|| measure_faults("child", 2000));
        let _sleeping = counters::measure("sleep");
        (0..20).for_each(|_| thread::sleep(std::time::Duration::from_millis(1)));
    })
    .trace("");
    let table = log.json("counters");
    for (name, pages) in [
        ("inner", 1000),
        ("outer", 1500),
        ("other thread", 3000),
        ("child", 2000),
    ] {
        assert_faults(&table, name, pages);
    }
    assert!(
        named(&table["spans"], "sleep")["counts"]["context-switches"]
            .as_u64()
            .unwrap()
            >= 10
    );

    let (absent, text) = (column(&table["absent"], "event"), log.text("counters"));
    for event in [
        "cycles",
        "instructions",
        "cache-misses",
        "branch-misses",
        "task-clock",
    ] {
        let is_counted = list(&table["events"]).contains(&json!(event));
        assert!(
            is_counted || list(&absent).contains(&json!(event)),
            "{table}"
        );
        assert!(text.contains(event), "{text}");
    }
    let inner = named(&table["spans"], "inner");
    let lacks = |event: &str| inner["counts"][event].is_null();
    assert_eq!(
        inner["ipc"].is_null(),
        lacks("cycles") || lacks("instructions")
    );

    let csv = log.text("counters --csv --by-thread");
    let rows = csv::Reader::from_reader(csv.as_bytes()).into_deserialize();
    let mut rows = rows.map(Result::<std::collections::HashMap<String, String>, _>::unwrap);
    let row = rows.find(|row| row["name"] == "inner").unwrap();
    assert_eq!(
        row["page-faults"],
        inner["counts"]["page-faults"].to_string()
    );
}

#[test]
fn spans_and_events_are_chosen_by_the_environment_or_the_program() {
    let program = Program::new(|_| {
        let work = |name| {
            let _span = wakeline_sdk::Builder::new(name).enter();
            fault(300);
        };
        ["load a", "save"].into_iter().for_each(work);
        measure_faults("load b", 300);
        assert_eq!(
            counters::choose_events("cycles,nonsense"),
            Err(CollectorError::UnknownEvent)
        );
        counters::choose_events("minor-faults").unwrap();
        counters::choose_spans("sa*");
        ["load a", "save"].into_iter().for_each(work);
    });
    let program = program
        .env("WAKELINE_COUNTER_SPANS", "load*")
        .env("WAKELINE_COUNTERS", "page-faults, bogus");
    let table = program.trace("").json("counters");
    assert_eq!(column(&table["spans"], "readings"), json!([1, 1, 1]));
    assert_faults(&table, "load a", 300);
    assert_faults(&table, "load b", 300);
    assert_eq!(
        named(&table["spans"], "save")["counts"]["page-faults"],
        Value::Null
    );
    assert_eq!(table["events"], json!(["minor-faults", "page-faults"]));
    assert_eq!(column(&table["absent"], "event"), json!(["bogus"]));
}

#[test]
fn the_programs_descriptors_and_errno_are_left_alone() {
    let log = Program::new(|_| {
        let lowest = || File::open("/dev/null").unwrap().as_raw_fd();
        let before = lowest();
        File::open("/missing").unwrap_err();
        let interrupted = counters::measure("interrupted");
        assert_eq!(
            std::io::Error::last_os_error().raw_os_error(),
            Some(libc::ENOENT)
        );
        assert_eq!(lowest(), before);

        let ours = event_descriptors();
        thread::spawn(|| measure_faults("ended thread", 1))
            .join()
            .unwrap();
        assert_eq!(event_descriptors(), ours);
        in_fork(|| assert_eq!(event_descriptors(), [0; 0]));
        let listing = succeeded(
            Command::new("ls")
                .args(["-l", "/proc/self/fd"])
                .output()
                .unwrap(),
        );
        assert!(!listing.contains("perf_event"), "{listing}");

        let mut file = tempfile::tempfile().unwrap();
        file.write_all(&[7; 100])
            .and_then(|()| file.rewind())
            .unwrap();
        for &number in &ours {
            // SAFETY: this is the abuse under test; nothing else uses the number.
            unsafe { libc::dup2(file.as_raw_fd(), number) };
        }
        drop(interrupted);
        measure_faults("afterwards", 700);
        assert_eq!(file.read_to_end(&mut Vec::new()).unwrap(), 100);
        assert!(
            ours.iter()
                .all(|number| fs::exists(format!("/proc/self/fd/{number}")).unwrap())
        );
    })
    .trace("");
    assert_faults(&log.json("counters"), "afterwards", 700);
}

#[test]
fn many_threads_take_a_bounded_share_of_the_descriptors() {
    const THREADS: usize = 40;
    let log = Program::new(|_| {
        let limit = libc::rlimit {
            rlim_cur: 64,
            rlim_max: 64,
        };
        // SAFETY: the pointer is valid.
        assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_NOFILE, &limit) }, 0);
        let barrier = std::sync::Barrier::new(THREADS + 1);
        let files = thread::scope(|scope| {
            for _ in 0..THREADS {
                scope.spawn(|| (measure_faults("work", 100), barrier.wait(), barrier.wait()));
            }
            barrier.wait();
            let files: Vec<_> = (0..40).map(|_| File::open("/dev/null")).collect();
            barrier.wait();
            files
        });
        assert!(files.iter().all(Result::is_ok));
    })
    .trace("");
    let table = log.json("counters");
    let work = named(&table["spans"], "work");
    assert_eq!(work["readings"], THREADS);
    assert!(work["counts"]["page-faults"].as_u64().unwrap() >= 100 * THREADS as u64);
}

/// Gives `perf_event_open` this action, and allows all else.
fn filter_perf(action: u32) {
    let step = |code: u32, jf, k| libc::sock_filter {
        code: code as u16,
        jt: 0,
        jf,
        k,
    };
    let mut steps = [
        step(libc::BPF_LD | libc::BPF_ABS, 0, 0),
        step(
            libc::BPF_JMP | libc::BPF_JEQ,
            1,
            libc::SYS_perf_event_open as u32,
        ),
        step(libc::BPF_RET, 0, action),
        step(libc::BPF_RET, 0, libc::SECCOMP_RET_ALLOW),
    ];
    let filter = libc::sock_fprog {
        len: 4,
        filter: steps.as_mut_ptr(),
    };
    // SAFETY: the filter is whole, and outlives the call.
    unsafe {
        assert_eq!(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
        assert_eq!(
            libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &filter),
            0
        );
    }
}

#[test]
fn where_perf_is_forbidden_or_fatal_software_events_are_still_counted() {
    let program = Program::new(|action| {
        filter_perf(match action {
            "kill" => libc::SECCOMP_RET_KILL_PROCESS,
            _ => libc::SECCOMP_RET_ERRNO | libc::EACCES as u32,
        });
        measure_faults("work", 1000);
    });
    let killing = program.trace("kill");
    let program = program.env("WAKELINE_COUNTERS_UNDER_SECCOMP", "1");
    for (log, reason) in [
        (killing, "seccomp filter"),
        (program.trace("fail"), "Forbidden"),
    ] {
        let table = log.json("counters");
        assert_faults(&table, "work", 1000);
        assert!(
            table["notes"][0]["reason"]
                .as_str()
                .unwrap()
                .contains("getrusage")
        );
        let warnings = stderr(&log.inspect("counters --csv"));
        assert!(
            warnings.contains("cycles") && warnings.contains(reason),
            "{warnings}"
        );
    }
}
