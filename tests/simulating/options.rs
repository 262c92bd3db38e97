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
        "--dcache_assoc 6 # ways\n--node_table_size=64\n--mlc_present 0\n--dump_stats 1\n",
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
        matches!(warnings[..], [one] if one.ends_with(": debug_inst_stop, dump_stats, heartbeat_interval, mlc_present"))
    );
    assert_eq!(scratch.sim("A")["parameters"]["l1d"]["ways"], 12);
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
        "--set l1d.ways=6 --set run.clock_mhz=2000 --set back_end.scheduler_entries=[9,8,7]",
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
