//! Each mistake gets a message that names the file or the parameter, and the next step.

use std::fs;

use crate::support::{Scratch, each};

#[test]
fn mistakes_are_named() {
    let scratch = Scratch::new();
    scratch.thread("good", 1, 100, 64);
    scratch.thread("holes", 1, 100, 64);
    scratch.set_file_type("holes", 0x340);
    fs::create_dir_all(scratch.path("run/raw")).unwrap();
    fs::create_dir(scratch.path("bare")).unwrap();
    scratch.write("empty", "");
    scratch.write("notes", "--dcache_assoc 8\nnot a parameter\n");
    scratch.write("typo.toml", "[l1d]\nway = 8\n");
    scratch.write("broken.toml", "[l1d]\nways = = 8\n");
    let cases: &[(&str, i32, &[&str])] = &[
        (
            "sim absent",
            1,
            &["\"absent\" does not exist", "check the name"],
        ),
        ("sim empty", 1, &["\"empty\" is empty"]),
        (
            "sim notes",
            1,
            &["\"notes\" is not a drmemtrace or ChampSim trace"],
        ),
        ("sim bare", 1, &["\"bare\" holds no drmemtrace files"]),
        ("sim /dev/null", 1, &["a pipe or a device"]),
        ("sim run", 1, &["\"run\"", "raw output", "-indir"]),
        ("info run", 1, &["raw output", "-indir"]),
        (
            "sim holes",
            1,
            &["\"holes\" is a filtered trace", "trace again"],
        ),
        (
            "report good",
            1,
            &["memory trace", "wakeline sim", "wakeline info"],
        ),
        ("events good", 1, &["memory trace", "wakeline sim"]),
        (
            "sim good --region 401:",
            1,
            &["\"good\" ends before instruction 401"],
        ),
        (
            "sim good --warm-up 1M",
            1,
            &["after 400 instructions, within the warm-up"],
        ),
        ("sim good --set l1d.ways=0", 1, &["l1d.ways"]),
        ("sim good --set l1d.bytes=1 --cache-only", 1, &["l1d.bytes"]),
        (
            "sim good --set branch.predictor=dice",
            1,
            &["branch.predictor", "tage"],
        ),
        (
            "sim good --node_table_size 0",
            1,
            &["back_end.rob_entries", "--node_table_size 0"],
        ),
        (
            "sim good --dcache_size=32k",
            1,
            &["--dcache_size 32k", "digits"],
        ),
        ("sim good --frontend pt", 1, &["--frontend pt", "memtrace"]),
        ("sim good --params notes", 1, &["\"notes\"", "line 2"]),
        (
            "sim good --config typo.toml",
            1,
            &["\"typo.toml\"", "l1d.way", "ways"],
        ),
        (
            "sim good --config broken.toml",
            1,
            &["\"broken.toml\"", "line 2"],
        ),
        ("sim absent --config empty", 1, &["\"empty\" is empty, so"]),
        ("sim good --config good", 1, &["\"good\" is not a text"]),
        (
            "sim --num_cores 2 --cbp_trace_r0 good",
            1,
            &["core 1 has no trace", "--cbp_trace_r1"],
        ),
        ("sim -- no-such-program", 1, &["no-such-program"]),
        ("sim --save-trace run -- true", 1, &["\"run\" is not empty"]),
        ("sim", 2, &["name a trace"]),
        ("sim good --cores 65", 2, &["--cores", "1 to 64"]),
        (
            "sim good good --cores 1",
            2,
            &["2 programs need a core each"],
        ),
        (
            "sim good --inst-limit 1,000",
            2,
            &["--inst-limit", "without separators"],
        ),
        ("sim good --inst-limit 5,6", 2, &["2 instruction limits"]),
        ("sim good --loop", 2, &["add --inst-limit"]),
        ("sim good --tracer lackey", 2, &["--tracer", "TRACE"]),
        ("sim good --save-trace kept", 2, &["--save-trace", "TRACE"]),
        ("sim good --end-after 5", 2, &["--end-after", "TRACE"]),
        ("sim good --region 9:3", 2, &["--region"]),
        ("sim good --cache_only", 2, &["hyphens"]),
    ];
    for &(arguments, code, parts) in cases {
        let ran = scratch.run(arguments);
        ran.assert_says(code, parts);
        assert_eq!(ran.out, "", "{arguments}");
    }
}

#[test]
fn a_wrong_policy_is_refused_before_the_command_runs() {
    let scratch = Scratch::new();
    for (name, value) in [
        ("branch.predictor", "dice"),
        ("l1i.prefetcher", "dice"),
        ("l1d.replacement", "oracle"),
        ("l2.replacement", "dice"),
        ("llc.prefetcher", "dice"),
    ] {
        let ran = scratch.run(&format!("sim --set {name}={value} -- touch ran"));
        ran.assert_says(1, &[name, value]);
        assert!(!scratch.path("ran").exists(), "{name}");
    }
}

#[test]
fn a_damaged_trace_gives_its_intact_part_and_the_other_cores_run_on() {
    let scratch = Scratch::new();
    scratch.thread("good", 1, 100, 64);
    let whole = fs::read(scratch.path("good")).unwrap();
    // The opening has 9 entries, the first turn 10, and each other 6.
    let fifty_turns = &whole[..12 * (9 + 10 + 49 * 6)];
    scratch.write("cut", fifty_turns);
    scratch.write("corrupt", [fifty_turns, &[0xee; 120]].concat());
    for (name, cause) in [("cut", "is cut short"), ("corrupt", "is corrupt")] {
        for command in ["sim good", "sim --cache-only good", "info"] {
            let ran = scratch.run(&format!("{command} {name} --json"));
            ran.assert_says(
                0,
                &[&format!("warning: \"{name}\" {cause}"), "copy it again"],
            );
            let document = ran.json();
            assert_eq!(document["gaps"][0]["reason"], "damaged");
            match command {
                "info" => assert!(document["instructions"] == 200 && document["whole"] == false),
                _ => assert_eq!(each(&document, "instructions"), [400, 200]),
            }
            scratch
                .run(&format!("{command} {name} --strict"))
                .assert_says(1, &["--strict"]);
        }
    }
}

#[test]
fn no_changed_byte_crashes_or_stalls_a_run() {
    let scratch = Scratch::new();
    scratch.thread("good", 1, 20, 64);
    let whole = fs::read(scratch.path("good")).unwrap();
    for position in (12 * 9..12 * 25).step_by(2) {
        let mut changed = whole.clone();
        changed[position] ^= [0x01, 0x10, 0xff][position / 12 % 3];
        scratch.write("changed", changed);
        let ran = scratch.run("sim changed --csv");
        assert!(
            ran.code == Some(0)
                || ran.code == Some(1) && ran.err.contains("\"changed\" is corrupt"),
            "{position}: {ran:?}"
        );
    }
}

#[test]
fn the_watchdog_names_the_core_and_prints_the_statistics_so_far() {
    let scratch = Scratch::new();
    scratch.thread("good", 1, 100, 64);
    let ran = scratch.run("sim good --json --set run.watchdog_cycles=50");
    ran.assert_says(1, &["core 0 retired nothing", "stage", "0x401000"]);
    let results = ran.document();
    assert!(
        results["failure"].is_string() && results["cores"][0]["finished"] == false,
        "{results}"
    );
}
