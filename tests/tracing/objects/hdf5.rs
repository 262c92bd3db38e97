//! HDF5's calls and datasets.

use std::path::Path;

use serde_json::{Value, json};
use wakeline_model::Layer;

use super::{Records, compile, conda};
use crate::support::{Scratch, line, source};

const CALLS: &str = "\
    H5Fcreate other.h5
    H5Dcreate2 other.h5 /far
    H5Dclose other.h5 /far
    H5Fclose other.h5
    H5Fcreate data.h5
    H5Gcreate2 data.h5
    H5Dcreate2 data.h5 /run/grid
    H5Dwrite data.h5 /run/grid 1600 at 0: all
    H5Dwrite data.h5 /run/grid 192 at 176: 3 x (4 of 2 every 5)
    H5Dread data.h5 /run/grid 96 at 8: 2 in [6, 5]
    H5Dread data.h5 /run/grid 24 at 344: 3 in [8, 7]
    H5Dset_extent data.h5 /run/grid
    H5Dwrite data.h5 /run/grid 2400 at 0: all
    H5Fflush data.h5
    H5Dwrite data.h5 /run/grid 0 error 22
    H5Dopen2 data.h5 error 22
    H5Dclose data.h5 /run/grid
    H5Gclose data.h5
    H5Fclose data.h5
    H5Fopen data.h5
    H5Oopen data.h5 /run/grid
    H5Dread data.h5 /run/grid 2400 at 0: all
    H5Dopen2 other.h5 /link
    H5Dread other.h5 /link 10 at 0: all
    H5Idec_ref data.h5 /run/grid
    H5Fopen other.h5
    H5Dread other.h5 /far 10 at 0: all
    H5Dclose other.h5 /far
    H5Dread other.h5 (unnamed) 10 at 0: all";

#[test]
fn a_dataset_has_the_name_that_it_is_given_later_and_a_name_can_have_two() {
    let scratch = Scratch::new();
    let trace = (scratch.job(compile(&scratch, "names.c", None, &["-lhdf5"]))).trace_unchanged();
    let listed: Value =
        serde_json::from_str(&trace.read(&["inspect", "objects", "--json"])).unwrap();
    let rows = listed["objects"].as_array().unwrap().iter();
    let mut rows =
        Vec::from_iter(rows.map(|it| format!("{} {} {}", it["name"], it["shape"], it["bytes"])));
    rows.sort();
    let expected = [
        // HDF5 would have searched the file for this group's name.
        r#""(unnamed)/first" [7] 28"#,
        r#""/run/first" [7] 28"#,
        r#""/second" [3] 12"#,
        r#""/twice" [10] 40"#,
        r#""/twice" [4,5] 80"#,
    ];
    assert_eq!(rows, expected);
}

fn check(prefix: Option<&Path>, default_cache: u64) {
    let scratch = Scratch::new();
    // The program prints its ids, its error stack and how often its handler ran.
    let trace = scratch
        .job(compile(&scratch, "datasets.c", prefix, &["-lhdf5"]))
        .trace_unchanged();
    assert!(trace.outcome.status.success(), "{:#?}", trace.outcome);
    let records = Records::of(&trace);
    assert!(
        records.catalog.gaps.iter().all(|gap| gap.reason == "mmap"),
        "{:?}",
        records.catalog.gaps
    );
    assert_eq!(
        records.calls(Layer::Hdf5),
        Vec::from_iter(CALLS.lines().map(str::trim))
    );
    assert_eq!(
        records.objects(Layer::Hdf5)[..2],
        [
            "data.h5 /run/grid 8 [15, 20] [5, 4] shuffle+deflate",
            "other.h5 (unnamed) 2 [5] []"
        ]
    );
    let caches = records
        .catalog
        .objects
        .iter()
        .map(|it| it.cache_bytes)
        .filter(|it| *it > 0);
    assert_eq!(Vec::from_iter(caches), [default_cache, 12345]);
    assert!(
        records
            .parents_of_writes("data.h5")
            .contains(&"H5Fflush".into())
    );

    let place = Some(line("objects/datasets.c", "read"));
    let reads = Vec::from_iter(trace.events().into_iter().filter(|it| it.place() == place));
    assert!(
        reads.len() > 15
            && reads
                .iter()
                .all(|it| it.object.as_deref() == Some("/run/grid")),
        "{reads:#?}"
    );

    // The library's bytes are in its own rows, and in no other.
    let report: Value =
        serde_json::from_str(&trace.read(&["report", "--json", "--path", "**/data.h5"])).unwrap();
    let [posix, hdf5] = ["posix", "hdf5"].map(|name| {
        report["layers"]
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["layer"] == name)
            .unwrap()
    });
    assert_eq!([&hdf5["bytes_written"], &hdf5["bytes_read"]], [4192, 2520]);
    assert_eq!(posix["bytes_written"], report["totals"]["bytes_written"]);
    let grid = &report["objects"][0];
    assert_eq!(
        json!(
            [
                "name",
                "shape",
                "chunk",
                "filters",
                "bytes_written",
                "failed"
            ]
            .map(|key| &grid[key])
        ),
        json!([
            "/run/grid",
            [15, 20],
            [5, 4],
            ["shuffle", "deflate"],
            4192,
            1
        ])
    );
    assert!(
        trace
            .read(&["report"])
            .contains("15×20, chunks 5×4, shuffle+deflate")
    );
}

#[test]
fn every_kind_of_call_is_recorded_and_changes_nothing() {
    check(None, 1 << 20);
}

fn check_boxes(prefix: Option<&Path>) {
    let scratch = Scratch::new();
    let job = scratch.job(compile(&scratch, "boxes.c", prefix, &["-lhdf5"]));
    let trace = job.trace();
    assert!(
        trace.outcome.status.success() && !trace.outcome.stderr.contains("HDF5"),
        "{:#?}",
        trace.outcome
    );
    let a_box = "48 at 88: 3 x 4";
    let others = [
        "160 at 400: 2 x 20",
        "0",
        "800 at 0: all",
        "40 at 0: (2 of 1 every 2) x 5",
        "56 at 80: 2 in [6, 6]",
        "8 at 0: 2 in [5, 5]",
    ];
    let expected = [a_box]
        .into_iter()
        .chain(others.into_iter().flat_map(|it| [a_box, it]));
    let expected = Vec::from_iter(expected.map(|it| format!("H5Dwrite data.h5 /set {it}")));
    assert_eq!(Records::of(&trace).calls(Layer::Hdf5)[2..], expected);
}

#[test]
fn a_selection_is_not_taken_for_the_one_before() {
    check_boxes(None);
}

fn check_awkward(prefix: Option<&Path>) {
    let scratch = Scratch::new();
    let job = scratch.job(compile(&scratch, "awkward.c", prefix, &["-lhdf5"]));
    for job in [job.clone(), job.clone().arg("old")] {
        scratch.empty_work();
        let trace = job.trace_unchanged();
        assert!(trace.outcome.status.success(), "{:#?}", trace.outcome);
        let records = Records::of(&trace);
        let objects = records.objects(Layer::Hdf5);
        // Opened, a dataset of variable length has only its shape, and a virtual one not that.
        for expected in ["/text 8 [4] []", "/nested 16 [4] []", "/virtual 4 [] []"] {
            assert!(
                objects.contains(&format!("data.h5 {expected}")),
                "{objects:#?}"
            );
        }
        let cached = |name: &str, bytes: u64| {
            let mut objects = records.catalog.objects.iter();
            objects.any(|it| it.name == name && it.cache_bytes == bytes && it.chunk == [2])
        };
        assert!(cached("/table", 12345) && cached("/filtered", 12345));
        assert!(!cached("/named", 12345) && cached("/named", 1 << 20));
    }
    scratch.empty_work();
    job.trace_against_strace(|path| path);
}

#[test]
fn asking_about_a_dataset_reads_nothing_and_leaves_no_error() {
    check_awkward(None);
}

#[test]
#[ignore = "slow: needs conda-forge's HDF5"]
fn later_releases_give_the_same_events() {
    conda(&["1.12", "1.14"])
        .iter()
        .for_each(|prefix| check(Some(prefix), 1 << 20));
    conda(&["2"])
        .iter()
        .for_each(|prefix| check(Some(prefix), 8 << 20));
    // The modules of 2 are of a later gfortran than Debian's.
    check_fortran(Some(&conda(&["1.14"])[0]));
    for prefix in conda(&["1.12", "1.14", "2"]) {
        check_awkward(Some(&prefix));
        check_boxes(Some(&prefix));
    }
    for prefix in conda(&["1.14", "2"]) {
        let scratch = Scratch::new();
        let trace = scratch
            .job(compile(&scratch, "newer.c", Some(&prefix), &["-lhdf5"]))
            .trace();
        let expected = [
            "H5Dcreate_async data.h5 /b",
            "H5Dwrite_multi data.h5 /a 16 at 0: all",
            "H5Dwrite_multi data.h5 /b 32 at 0: all",
            "H5Dopen_async data.h5",
            "H5Dread_async data.h5 /b 32 at 0: all",
        ];
        assert_eq!(Records::of(&trace).calls(Layer::Hdf5)[2..], expected);
    }
}

#[test]
fn fortran() {
    check_fortran(None);
}

fn check_fortran(prefix: Option<&Path>) {
    let scratch = Scratch::new();
    let trace = scratch
        .job(compile(
            &scratch,
            "datasets.f90",
            prefix,
            &["-lhdf5_fortran"],
        ))
        .trace();
    let records = Records::of(&trace);
    assert_eq!(
        records.calls(Layer::Hdf5)[2],
        "H5Dwrite data.h5 /values 84 at 0: all"
    );
    assert_eq!(
        records.objects(Layer::Hdf5),
        ["data.h5 /values 4 [7, 3] []"]
    );
    let write = trace
        .events()
        .into_iter()
        .find(|it| it.call == "H5Dwrite")
        .unwrap();
    // gfortran 12 gives a call of a generic procedure the wrong line.
    assert_eq!(write.place().unwrap().file, source("objects/datasets.f90"));
}

#[test]
fn two_copies_in_one_process_are_kept_apart_and_no_symbol_is_added() {
    let scratch = Scratch::new();
    let plugin = |name, library| {
        let flags = ["-shared", "-fPIC", "-I/usr/include/hdf5/serial", library];
        scratch.compile_as(name, "objects/plugin.c", &flags)
    };
    let plugins = [
        plugin("kept.so", "-lhdf5_serial"),
        plugin("other.so", "-lhdf5_openmpi"),
    ];
    let trace = scratch
        .job(scratch.compile("objects/host.c", &[]))
        .args(plugins)
        .trace();
    let mut writes = Records::of(&trace).calls(Layer::Hdf5);
    writes.retain(|call| call.starts_with("H5Dwrite"));
    let round = |round| {
        ["other", "kept"].map(|file| format!("H5Dwrite {file}.h5 /set {} at 0: all", 4 * round))
    };
    assert_eq!(writes, Vec::from_iter((1..=40).flat_map(round)));
}
