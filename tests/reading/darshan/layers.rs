//! The layers, objects and stripes of the Darshan project's public logs.

use serde_json::Value;

use super::{run_at, samples};

/// `None` if the logs are absent.
fn report(name: &str) -> Option<Value> {
    let logs = samples::logs();
    logs.first()?;
    let log = logs.iter().find(|it| it.to_str().unwrap().contains(name));
    Some(super::json(run_at(log.unwrap(), "report --json")))
}

#[test]
fn the_same_benchmark_has_the_same_bytes_in_either_library() {
    for (log, layer, name) in [
        ("ior-HDF5", "hdf5", "/Dataset-0000.0000"),
        ("ior-PNETCDF", "pnetcdf", "data_var"),
    ] {
        let Some(report) = report(log) else { return };
        let (top, object) = (&report["layers"][0], &report["objects"][0]);
        assert_eq!(
            [&top["layer"], &object["layer"], &object["name"]],
            [layer, layer, name]
        );
        assert_eq!(object["path"], "/home/shane/software/ior/build/testFile");
        for row in [top, object] {
            assert_eq!([&row["bytes_read"], &row["bytes_written"]], [4 << 20; 2]);
        }
        // The file's header is the rest, and nothing counts twice.
        let written = report["totals"]["bytes_written"].as_u64().unwrap();
        assert!(((4 << 20) + 1..(4 << 20) + 8192).contains(&written));
    }
}

#[test]
fn a_dataset_finds_its_file_where_darshan_kept_no_id_or_no_record_of_it() {
    for (log, file) in [("ior_hdf5_example", "test123.h5"), ("h5d_no_h5f", ".h5")] {
        let Some(report) = report(log) else { return };
        let (path, files) = (
            &report["objects"][0]["path"],
            report["files"].as_array().unwrap(),
        );
        assert!(
            path.as_str().unwrap().ends_with(file) && files.iter().any(|it| it["path"] == *path)
        );
    }
}

#[test]
fn what_the_kernel_moved_for_a_byte_is_known() {
    let Some(report) = report("e3sm") else { return };
    let layers = report["layers"].as_array().unwrap();
    let posix = layers.iter().find(|it| it["layer"] == "posix").unwrap();
    let times = posix["bytes_per_byte_asked"].as_f64().unwrap();
    assert_eq!((times * 10.0).round(), 39.0);
}
