use std::fs;

use serde_json::{Value, json};
use wakeline_sdk::CollectorError::{ImpossibleShape, NullPointer, Unreadable};
use wakeline_sdk::tasks;
use wakeline_sdk::tensors::{self, Builder, ElementType, View};
use wakeline_testing::in_repository;

use crate::support::{Program, column, stderr, succeeded};

#[test]
fn numpy_loads_every_type_and_layout_and_finds_the_same_statistics() {
    let program = Program::new(|_| {
        let memory = Vec::from_iter(0..=u16::MAX);
        for &element in ElementType::ALL {
            let size = element.bytes() as i64;
            let layouts: [(usize, &[u64], &[i64]); 6] = [
                (0, &[(128 << 10) / size as u64], &[size]),
                (0xf800, &[5, 700], &[size, 5 * size]),
                (0x1ff00, &[3, 2, 7], &[-1000, 0, -size]),
                (0xff01, &[40, 1, 30], &[777, 5, size]),
                (0xf802, &[], &[]),
                (0, &[3, 0], &[size, size]),
            ];
            for (first_byte, shape, strides) in layouts {
                let view = View::new(&memory, shape)
                    .with_type(element)
                    .strided(first_byte, strides);
                tensors::dump(&format!("../\x1b[2J@{first_byte}"), &view).unwrap();
            }
        }
    });
    let mut python = std::process::Command::new(in_repository("target/python/data/bin/python"));
    let (log, folder) = (program.trace(""), program.folder.path());
    fs::write(
        folder.join("list.json"),
        log.text("tensors --json --npy arrays"),
    )
    .unwrap();
    let checked = python
        .args(["-c", include_str!("check_arrays.py")])
        .arg(folder)
        .output();
    assert_eq!(succeeded(checked.unwrap()), "90\n");
    assert_eq!(fs::read_dir(folder.join("arrays")).unwrap().count(), 90);
    assert!(!log.text("tensors").contains('\x1b'));
}

#[test]
fn past_the_budget_only_statistics_are_kept() {
    let program = Program::new(|_| {
        let dump = |builder: Builder<'_>, bytes| {
            builder.dump(&View::new(&vec![3u8; bytes], &[bytes as u64]))
        };
        dump(Builder::new("brief").statistics_only(), 50_000).unwrap();
        for bytes in [6000, 5000, 4240, 1] {
            dump(Builder::new("x"), bytes).unwrap();
        }
    });
    let program = program.env("WAKELINE_TENSOR_BUDGET", "10K");
    let log = program.trace("");
    let json = log.json("tensors");
    let contents = json!(["statistics", "whole", "over_budget", "whole", "over_budget"]);
    assert_eq!(column(&json["tensors"], "content"), contents);
    assert_eq!(column(&json["tensors"], "mean"), json!(vec![3.0; 5]));
    assert_eq!(
        [&json["budget_bytes"], &json["kept_bytes"]],
        [10_240, 10_240]
    );
    assert_eq!(json["accounting"][1]["dropped_by_cause"]["budget"], 3);
    assert!(stderr(&log.inspect("tensors --name x --npy arrays")).contains("wrote 2 of 4"));
    assert_eq!(log.inspect("tensors --strict").status.code(), Some(1));
}

/// Three steps, with an error in the second and a NaN in the third unless the run is `good`.
fn steps(run: &str) {
    if run.starts_with("brief") {
        tensors::set_budget(0);
    }
    let mut state = vec![1.0f32; 6000];
    for step in 0..if run == "short" { 2 } else { 3 } {
        let task = tasks::Builder::new("step").submit().unwrap();
        Builder::new("state")
            .before(task)
            .dump(&View::new(&state, &[2, 3000]))
            .unwrap();
        match (run.ends_with("bad"), step) {
            (true, 1) => state[5000] += 0.25,
            (true, 2) => state[3001] = f32::NAN,
            _ => {}
        }
        Builder::new("state")
            .after(task)
            .dump(&View::new(&state, &[2, 3000]))
            .unwrap();
    }
}

#[test]
fn the_first_nan_and_the_first_difference_are_found() {
    let program = Program::new(steps);
    let [good, bad, short, brief] =
        ["good", "bad", "short", "brief-bad"].map(|it| program.trace(it));
    let place = |tensor: &Value| json!([tensor["task"], tensor["stage"]]);
    for log in [&bad, &brief] {
        let tensor = &log.json("tensors --first-nan")["tensor"];
        assert_eq!(
            (place(tensor), &tensor["first_nan"]),
            (json!([3, "after"]), &json!([1, 1]))
        );
    }
    assert!(
        good.text("tensors --first-nan --fail")
            .contains("No NaN in 6 tensors")
    );
    assert_eq!(
        bad.inspect("tensors --first-nan --fail").status.code(),
        Some(1)
    );

    let diff = "tensors --diff run-good.wake";
    let found = &bad.json(diff)["difference"];
    assert_eq!(place(&found["first"]), json!([2, "after"]));
    assert_eq!(
        [&found["position"], &found["values"]],
        [&json!([1, 2000]), &json!([1.25, 1.0])]
    );
    let found = &bad.json(&format!("{diff} --atol 0.1 --rtol 0.2"))["difference"];
    assert_eq!(
        (place(&found["first"]), &found["values"]),
        (json!([3, "after"]), &json!(["NaN", 1.0]))
    );
    assert_eq!(brief.json(diff)["difference"]["statistic"], "max");
    assert_eq!(
        brief.json(&format!("{diff} --atol 0.3"))["by_statistics"],
        2
    );
    let found = &short.json(diff)["difference"];
    assert_eq!(
        (&found["kind"], place(&found["second"])),
        (&json!("missing"), json!([3, "before"]))
    );
    assert!(
        good.text(&format!("{diff} --fail"))
            .contains("No difference")
    );
    assert_eq!(
        bad.inspect(&format!("{diff} --fail")).status.code(),
        Some(1)
    );
}

#[test]
fn impossible_arrays_are_errors_and_counted_drops() {
    let program = Program::new(|run| {
        let data = [0u32; 6];
        let raw = |first, shape: &[u64], strides: Option<&[i64]>| {
            // SAFETY: memory that cannot be read is an error, and all else here is initialised.
            tensors::dump("raw", &unsafe {
                View::from_raw(first, ElementType::U32, shape, strides)
            })
        };
        let first = data.as_ptr().cast();
        let shapes = [
            tensors::dump("x", &View::new(&data, &[7])),
            tensors::dump("x", &View::new(&data, &[2, 3]).strided(4, &[12, 4])),
            tensors::dump("x", &View::new(&data, &[2]).strided(0, &[-4])),
            tensors::dump("x", &View::new(&data, &[2, 3]).strided(0, &[4])),
            raw(first, &[1 << 40, 1 << 40], None),
            raw(first, &[u64::MAX], None),
            raw(first, &[1; 65], None),
            raw(first, &[3], Some(&[i64::MIN])),
            raw(first, &[2], Some(&[-1 << 60])),
            raw(first, &[1 << 50], Some(&[0])),
        ];
        assert!(
            shapes
                .iter()
                .all(|it| matches!(it, Err(ImpossibleShape(_)))),
            "{shapes:?}"
        );
        assert_eq!(raw(std::ptr::null(), &[1], None), Err(NullPointer));
        assert_eq!(raw(std::ptr::null(), &[0], None), Ok(()));
        assert_eq!(raw(first, &[3], Some(&[8])), Ok(()));
        if run == "traced" {
            let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
            // SAFETY: only the new mapping is changed.
            let page = unsafe {
                let pages = libc::mmap(std::ptr::null_mut(), 8192, libc::PROT_NONE, flags, -1, 0);
                libc::mprotect(pages, 4096, libc::PROT_READ);
                pages.cast::<u8>().cast_const()
            };
            assert_eq!(raw(page, &[1024], None), Ok(()));
            assert_eq!(raw(page, &[1025], None), Err(Unreadable));
            assert_eq!(raw(page, &[2], Some(&[1 << 50])), Err(Unreadable));

            const STEP: usize = 1 << 20;
            for hole in 0..3 {
                // SAFETY: only the new mapping is changed.
                let rows = unsafe {
                    let anywhere = std::ptr::null_mut();
                    let rows = libc::mmap(anywhere, 3 * STEP, libc::PROT_READ, flags, -1, 0);
                    libc::mprotect(rows.byte_add(hole * STEP), 4096, libc::PROT_NONE);
                    rows.cast::<u8>().cast_const()
                };
                assert_eq!(raw(rows, &[3], Some(&[STEP as i64])), Err(Unreadable));
            }
        }
    });
    program.alone("");
    let account = &program.trace("traced").json("tensors")["accounting"][0];
    assert_eq!(
        [
            &account["attempted"],
            &account["recorded"],
            &account["dropped"]
        ],
        [19, 3, 16]
    );
}
