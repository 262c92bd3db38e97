//! Every version, byte order, compression and module.

use wakeline_darshan::Module;

use crate::raw::{BZIP2, Field, PLAIN, Raw, VERSIONS, ZLIB};
use crate::raw::{counting, floats, integers, padded, print, record, rows, trace};

/// `expected` is `COUNTER=value` with spaces between.
fn assert_counters(raw: &Raw, expected: &str) {
    let (text, damage) = print(&raw.open());
    assert_eq!(damage, []);
    for pair in expected.split(' ') {
        let columns = format!("\t1\t77\t{}\t", pair.replace('=', "\t"));
        assert!(text.contains(&columns), "no {pair} in\n{text}");
    }
}

#[test]
fn each_version_has_its_own_header_job_names_and_slots() {
    for (version, stdio_slot) in VERSIONS.into_iter().zip([7, 7, 8, 8, 9]) {
        for is_big_endian in [false, true] {
            let raw = Raw {
                version,
                is_big_endian,
                partial: 1 << stdio_slot,
                ..Raw::of(stdio_slot, 2, vec![counting(14, 15)])
            };
            let log = raw.open();
            assert_eq!(log.header().version.to_string(), version);
            assert_eq!(log.header().version.warning().is_some(), version == "3.20");
            assert!(log.header().slot(Module::Stdio).unwrap().partial);
            let job = log.job();
            assert_eq!((job.uid, job.nprocs, job.jobid), (1000, 2, 42));
            assert_eq!(job.command, b"./app -n 2");
            assert_eq!(job.metadata_value("h"), Some(&b"a=b"[..]));
            assert_eq!(
                log.run_seconds(),
                Some(if version == "3.41" { 2.5 } else { 3.0 })
            );
            let (text, _) = print(&log);
            assert_eq!(
                rows(&text)[2],
                "STDIO\t1\t77\tSTDIO_READS\t3\t/data/a\t/data\txfs"
            );
        }
    }
}

#[test]
fn every_module_reads_alike_in_each_byte_order_and_compression() {
    let raw = Raw::of_everything();
    assert_counters(
        &raw,
        "POSIX_SLOWEST_RANK_BYTES=69 MPIIO_F_VARIANCE_RANK_BYTES=17.000000 H5F_USE_MPIIO=3 \
         H5D_FILE_REC_ID=1 H5D_OPENS=2 PNETCDF_FILE_WAIT_FAILURES=9 PNETCDF_VAR_OPENS=2 \
         BGQ_TORUSENABLED=11 LUSTRE_COMP1_FLAGS=init LUSTRE_COMP1_OST_ID_1=32 MDHIM_SERVER_4=15 \
         APXC_MEMORY_MODE=cache APXC_CLUSTER_MODE=quad APXC_NODE=4 \
         APXC_AR_RTR_PT_5_7_INQ_PRF_RSP_ROWBUS_STALL_CNT=396 MPI_WIN_SYNC_CALL_COUNT=396 \
         MPI_BARRIER_TOTAL_SYNC_TIME=223.000000 MPI_TOTAL_COMM_SYNC_TIME=240.000000 \
         HEATMAP_WRITE_BIN_1=2 HEATMAP_READ_BIN_0=3 DFS_CHUNK_SIZE=48 DAOS_OBJ_OPENS=1\t8.9",
    );
    let (expected, _) = print(&raw.open());
    for compression in [ZLIB, BZIP2, PLAIN] {
        for is_big_endian in [false, true] {
            let raw = Raw {
                compression,
                is_big_endian,
                ..raw.clone()
            };
            assert_eq!(rows(&print(&raw.open()).0), rows(&expected));
        }
    }
}

#[test]
fn older_records_fill_the_newest_layout() {
    let posix_1 = record(&[
        integers(1..=6),
        integers([0; 4]),
        integers(7..=64),
        floats(1..=15),
    ]);
    let unknown_times = "F_CLOSE_START_TIMESTAMP=-1.000000";
    let cases = [
        (
            1,
            1,
            posix_1,
            "POSIX_MMAPS=6 POSIX_FSYNCS=7 POSIX_SLOWEST_RANK_BYTES=64",
        ),
        (
            1,
            2,
            counting(64, 15),
            &format!("POSIX_{unknown_times} POSIX_F_META_TIME=9.000000"),
        ),
        (
            1,
            3,
            counting(64, 17),
            "POSIX_DUPS=-1 POSIX_READS=2 POSIX_RENAMED_FROM=0 POSIX_MODE=9",
        ),
        (
            2,
            2,
            counting(51, 15),
            &format!("MPIIO_{unknown_times} MPIIO_F_READ_TIME=7.000000"),
        ),
        (
            3,
            1,
            counting(1, 2),
            &format!("H5F_{unknown_times} H5F_F_CLOSE_END_TIMESTAMP=2.000000"),
        ),
        (
            3,
            2,
            counting(1, 4),
            "H5F_FLUSHES=-1 H5F_F_META_TIME=-1.000000",
        ),
        (4, 1, counting(94, 17), "H5D_OPENS=1 H5D_FILE_REC_ID=0"),
        (
            5,
            1,
            counting(2, 2),
            "PNETCDF_FILE_OPENS=3 PNETCDF_FILE_F_CLOSE_END_TIMESTAMP=2.000000",
        ),
        (
            5,
            2,
            counting(2, 4),
            "PNETCDF_FILE_SYNCS=-1 PNETCDF_FILE_F_OPEN_END_TIMESTAMP=3.000000",
        ),
        (
            7,
            1,
            counting(12, 1),
            "BGQ_CSJOBID=2 BGQ_F_TIMESTAMP=1.000000",
        ),
        (
            8,
            1,
            counting(10, 0),
            "LUSTRE_COMP1_STRIPE_SIZE=4 LUSTRE_COMP1_OST_ID_4=10",
        ),
        (9, 1, counting(13, 15), "STDIO_FDOPENS=-1 STDIO_READS=2"),
        (
            12,
            1,
            record(&[integers([0; 5]), floats(1..=4), integers([0])]),
            "MDHIM_SERVERS=0",
        ),
    ];
    for (slot, version, fields, expected) in cases {
        // A second record is whole only if the first had the right size.
        assert_counters(&Raw::of(slot, version, vec![fields; 2]), expected);
    }
    let log = Raw::of(1, 1, vec![counting(68, 15)]).open();
    let mut of_streams = log.records(Module::Posix);
    assert_eq!((of_streams.next(), of_streams.passed_over()), (None, 1));
}

#[test]
fn filler_is_dropped_and_uneven_heat_maps_are_evened() {
    let component = |size| [integers([size, 1, 0, 0, 0, -1, 0]), padded("", 16)].concat();
    let file = record(&[
        integers([2, 3]),
        component(10),
        component(-1),
        integers([5, 6, 7]),
    ]);
    let lustre = Raw::of(8, 2, vec![record(&[integers([0, 9])]), file]);
    assert_counters(
        &lustre,
        "LUSTRE_NUM_COMPONENTS=0 LUSTRE_NUM_STRIPES=1 LUSTRE_COMP1_OST_ID_0=5",
    );

    let map = |bins| {
        record(&[
            vec![Field::Float(0.1)],
            integers([bins, 0, 0]),
            integers(0..2 * bins),
        ])
    };
    let (text, _) = print(&Raw::of(15, 1, vec![map(2), map(1), map(3)]).open());
    let counts = ["READ_BIN_1", "READ_BIN_2"].map(|name| text.matches(name).count());
    assert_eq!(counts, [3, 0]);
}

#[test]
fn segments_have_offsets_and_threads_by_version() {
    let cases = [
        (10, 1, 10, "N/A"),
        (10, 2, 10, "501"),
        (11, 1, -1, "N/A"),
        (11, 2, 10, "N/A"),
        (11, 3, 10, "501"),
    ];
    for (slot, version, offset, thread) in cases {
        let has_threads = thread != "N/A";
        let (text, _) = print(&Raw::of(slot, version, vec![trace(9000, has_threads)]).open());
        let words: Vec<_> = rows(&text)[1].split_whitespace().skip(1).collect();
        assert_eq!(
            words.join(" "),
            format!("1 write 1 {offset} 10 1.0000 2.0000 {thread}")
        );
        assert_eq!(rows(&text).len(), 9000);
        assert!(text.contains(&format!("threads: {}\n", 1 + u8::from(has_threads))));
    }
    let (text, _) = print(&Raw::of_everything().open());
    assert!(
        text.contains("      1.0000      2.0000   [32]    501\n"),
        "{text}"
    );
}

#[test]
fn an_unknown_module_is_named_and_skipped() {
    let mut raw = Raw::of(40, 7, vec![counting(3, 0)]);
    raw.modules.push((9, 2, vec![counting(14, 15)]));
    let (text, damage) = print(&raw.open());
    assert!(text.contains("# <UNKNOWN> module (id 40): ") && damage.is_empty());
    assert_eq!(rows(&text).len(), 29);
}
