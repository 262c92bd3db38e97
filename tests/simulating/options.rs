//! Configuration, in both spellings.

use serde_json::json;

use crate::support::{Scratch, each};

#[test]
fn scarabs_command_line_runs_two_cores_with_params_in() {
    let scratch = Scratch::new();
    scratch.thread("A", 1, 300, 64);
    scratch.thread("B", 2, 100, 64);
    scratch.write(
        "PARAMS.in",
        "--dcache_assoc 6 # ways\n--node_table_size=64\n--mlc_present 1\n--dump_stats 1\n",
    );
    let ran = scratch.run(
        "sim --frontend memtrace --num_cores=2 --cbp_trace_r0=A --cbp_trace_r1 B --inst_limit=1000 \
         --node_table_size 32 --heartbeat_interval 5 --debug_inst_stop -1 --json",
    );
    let results = ran.json();
    assert_eq!(
        (
            each(&results, "instructions"),
            each(&results, "address_space")
        ),
        (vec![1000, 400], vec![0, 1])
    );
    let parameters = &results["parameters"];
    assert_eq!(
        (
            &parameters["l1d"]["ways"],
            &parameters["back_end"]["rob_entries"]
        ),
        (&json!(6), &json!(32))
    );
    let warnings: Vec<_> = ran
        .err
        .lines()
        .filter(|line| line.contains("warning"))
        .collect();
    assert!(
        matches!(warnings[..], [one] if one.ends_with(": debug_inst_stop, dump_stats, heartbeat_interval"))
    );
    assert_eq!(scratch.sim("A")["parameters"]["l1d"]["ways"], 12);
}

#[test]
fn any_of_scarabs_options_makes_the_machine_scarabs() {
    let scratch = Scratch::new();
    for (arguments, is_scarabs) in [
        ("--node_table_size 512", true),
        ("--use_fetched_count 1", true),
        ("--dump_stats 1 --lookahead_buf_size 8", false),
        ("", false),
    ] {
        let printed = scratch.run(&format!("sim --print-config {arguments}")).out;
        assert!(
            printed.contains(&format!("as_scarab = {is_scarabs}")),
            "{arguments}"
        );
    }
}

#[test]
fn a_whole_params_file_has_its_own_ports_and_scarabs_defaults() {
    let scratch = Scratch::new();
    let needed =
        "--mlc_present 1\n--dcache_read_ports 1\n--rs_fill_width 0\n--stores_do_not_block_window 1";
    scratch.write(
        "PARAMS",
        format!("{needed}\n--fu_types 0 x40\n--rs_connections b01 b10\n--rs_sizes 9 8"),
    );
    scratch.thread("A", 1, 10, 64);
    let parameters = scratch.sim("A --params PARAMS")["parameters"].take();
    let ports = parameters["back_end"]["ports"].as_array().unwrap();
    assert_eq!(
        ports[1..],
        [json!({"scheduler": 1, "executes": ["load", "prefetch"]})]
    );
    assert_eq!(parameters["back_end"]["rob_entries"], 256);
}

#[test]
fn what_would_change_the_answer_and_is_not_modelled_is_refused_by_name() {
    let scratch = Scratch::new();
    scratch.thread("A", 1, 10, 64);
    scratch.write("PARAMS", "--issue_width 2\n--dcache_line_size 32");
    for (arguments, parts) in [
        (
            "--params PARAMS",
            &[
                "\"PARAMS\"",
                "--issue_width 2",
                "--dcache_line_size 32 (only 64",
            ][..],
        ),
        ("--mlc_present 0", &["--mlc_present 0"]),
        (
            "--set llc.ship.counter_bits=2",
            &["llc.ship.counter_bits", "not in use"],
        ),
        (
            "--set llc.prefetcher=ip_stride --sweep stream_prefetcher.degree=1,8",
            &["stream_prefetcher.degree", "not in use"],
        ),
        (
            "--mlc_present 1 --sweep tlb.l1d_entries=6,96",
            &["tlb.l1d_entries", "perfect.tlb=false"],
        ),
        ("--bp_mech hybridgp", &["--bp_mech hybridgp"]),
        ("--no_such_thing 1", &["--no_such_thing"]),
        (
            "--cache-only --set llc.prefetcher=stream",
            &["cache-only", "llc.prefetcher"],
        ),
        (
            "--cache-only --sweep l2.bytes=1M,2M",
            &["cache-only", "l2.bytes"],
        ),
        (
            "--cache-only --perfect_dcache 1",
            &["cache-only", "perfect.l1d"],
        ),
    ] {
        scratch
            .run(&format!("sim A {arguments}"))
            .assert_says(1, parts);
    }
    scratch.sim("A --set llc.ship.counter_bits=2 --sweep llc.replacement=lru,ship");
    scratch.sim("A --cache-only --set llc.prefetcher=none");
    let ran = scratch.run("sim A --cache-only --set back_end.rob_entries=8");
    ran.assert_says(0, &["no use for back_end.rob_entries"]);
}

#[test]
fn champsims_limits_are_honoured() {
    let scratch = Scratch::new();
    scratch.thread("A", 1, 500, 64);
    for (arguments, warm_up, measured) in [
        (
            "--warmup_instructions 100 --simulation_instructions 1000",
            100,
            1000,
        ),
        (
            "--warmup-instructions=0 --simulation-instructions 5k",
            0,
            5000,
        ),
        ("-i 1000", 200, 1000),
        ("-w 300", 300, 1700),
    ] {
        let results = scratch.sim(&format!("A {arguments}"));
        let counts = ["warm_up_instructions", "instructions"].map(|key| each(&results, key)[0]);
        assert_eq!(counts, [warm_up, measured], "{arguments}");
    }
}

#[test]
fn a_warm_up_that_loops_through_what_is_measured_is_pointed_out() {
    let scratch = Scratch::new();
    scratch.thread("A", 1, 500, 64);
    for (arguments, is_rehearsed) in [
        ("--loop --warm-up 5k --inst-limit 100", true),
        ("--loop --warm-up 1500 --inst-limit 1k --cache-only", true),
        ("-w 1500 -i 1000", true),
        ("--loop --warm-up 1k --inst-limit 1k", false),
    ] {
        let ran = scratch.run(&format!("sim A {arguments}"));
        assert_eq!(
            ran.err.contains("starts again after 2000"),
            is_rehearsed,
            "{ran:?}"
        );
    }
}

#[test]
fn later_sources_override_earlier_ones() {
    let scratch = Scratch::new();
    scratch.write("PARAMS", "--lookahead_buf_size 11");
    scratch.write("machine.toml", "[run]\nlookahead = 12");
    let sources = [
        "--params PARAMS",
        "--config machine.toml",
        "--lookahead_buf_size 13",
        "--set run.lookahead=14",
        "--lookahead 15",
    ];
    for last in 0..sources.len() {
        let backwards: Vec<_> = sources[..=last].iter().rev().copied().collect();
        let printed = scratch
            .run(&format!("sim --print-config {}", backwards.join(" ")))
            .out;
        assert!(
            printed.contains(&format!("lookahead = {}\n", 11 + last)),
            "{backwards:?}"
        );
    }
}

#[test]
fn files_are_read_as_editors_save_them() {
    let scratch = Scratch::new();
    let printed = |arguments| scratch.run(&format!("sim --print-config {arguments}")).out;
    let expected = printed(
        "--mlc_present 1 --set l1d.ways=6 --set run.clock_mhz=2000 --set back_end.scheduler_entries=[9,8,7]",
    );
    assert_ne!(expected, printed(""));
    let params =
        "# Café\n\t--dcache_assoc\t6 // a guess\n\n--chip_cycle_time = 500000\n--rs_sizes 9 8 7";
    for text in [params, &expected] {
        let utf16 = |unit: fn(u16) -> [u8; 2]| {
            format!("\u{feff}{text}")
                .encode_utf16()
                .flat_map(unit)
                .collect()
        };
        let forms: [Vec<u8>; 6] = [
            text.into(),
            format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
            text.replace('\n', "\r").into(),
            text.chars().map(|c| c as u8).collect(),
            utf16(u16::to_le_bytes),
            utf16(u16::to_be_bytes),
        ];
        for (number, form) in forms.into_iter().enumerate() {
            scratch.write("file", form);
            assert_eq!(printed("--config file"), expected, "form {number}");
        }
    }
}
