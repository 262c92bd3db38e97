//! Putting traces on cores, and what is reported of them.

use std::collections::HashMap;

use serde_json::json;

use crate::support::{LOAD_PC, Scratch, TURN_INSTRUCTIONS, each};

/// `program` has threads 1, 2 and 3, of 100, 200 and 300 turns.
fn three_threads() -> Scratch {
    let scratch = Scratch::new();
    for thread in 1..=3 {
        scratch.thread(&format!("program/{thread}"), thread, 100 * thread, 4160);
    }
    scratch
}

#[test]
fn threads_share_memory_and_copies_do_not() {
    let scratch = three_threads();
    for (arguments, spaces, turns) in [
        ("program", &[0, 0, 0][..], &[100, 200, 300][..]),
        ("program/1 program/3", &[0, 0], &[100, 300]),
        ("program --separate", &[0, 1, 2], &[100, 200, 300]),
        ("program/2 program/2", &[0, 1], &[200, 200]),
        ("program --cores 2", &[0, 0], &[400, 200]),
        ("program --cores 4", &[0, 0, 0, 1], &[100, 200, 300, 100]),
        ("program program/1 --cores 3", &[0, 0, 1], &[400, 200, 100]),
        ("program/1 --cores 64", &Vec::from_iter(0..64), &[100; 64]),
    ] {
        let results = scratch.sim(arguments);
        let expected: Vec<_> = turns
            .iter()
            .map(|turns| turns * TURN_INSTRUCTIONS)
            .collect();
        assert_eq!(each(&results, "instructions"), expected, "{arguments}");
        assert_eq!(each(&results, "address_space"), spaces, "{arguments}");
        let bouncing: Vec<_> = results["bouncing_lines"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| &it["address"])
            .collect();
        assert_eq!(
            bouncing,
            vec!["0x600000"; usize::from(spaces[0] == spaces[1])],
            "{arguments}"
        );
    }
}

#[test]
fn more_threads_than_cores_take_turns() {
    let scratch = Scratch::new();
    (1..=70).for_each(|thread| scratch.thread(&format!("program/{thread}"), thread, 2, 64));
    let instructions = each(&scratch.sim("program"), "instructions");
    assert_eq!(
        (instructions.len(), instructions.iter().sum()),
        (64, 70 * 2 * TURN_INSTRUCTIONS)
    );
}

#[test]
fn limits_regions_and_loops_count_alike_with_and_without_timing() {
    let scratch = three_threads();
    for (arguments, expected) in [
        ("--inst-limit 500", [400, 500, 500]),
        ("--inst-limit 1,1k,7", [1, 800, 7]),
        ("--warm-up 300 --inst-limit 600", [100, 500, 600]),
        ("--region 301:900", [100, 500, 600]),
        ("--region 701:", [0, 100, 500]),
        ("--loop --inst-limit 2k", [2000; 3]),
        ("--loop --region 701: --inst-limit 2k", [0, 2000, 2000]),
        ("--when-finished keep-running", [400, 800, 1200]),
        (
            "--memtrace_roi_begin 301 --memtrace_roi_end=900",
            [100, 500, 600],
        ),
        (
            "--fast_forward 1 --fast_forward_trace_ins 300",
            [100, 500, 900],
        ),
        ("--full_warmup 100 --inst_limit=600,0,600", [300, 700, 500]),
    ] {
        for mode in ["", "--cache-only"] {
            let results = scratch.sim(&format!("program {arguments} {mode}"));
            assert_eq!(
                each(&results, "instructions"),
                expected,
                "{arguments} {mode}"
            );
        }
    }
    let ended = scratch.sim("program --when-finished end-run");
    assert_eq!(
        (
            &ended["cores"][0]["finished"],
            &ended["cores"][2]["finished"]
        ),
        (&json!(true), &json!(false))
    );
}

#[test]
fn the_chased_load_costs_the_most_until_the_cache_is_perfect() {
    let scratch = three_threads();
    let core = &scratch.sim("program/3")["cores"][0];
    let cost = &core["costliest"][0];
    assert_eq!(
        (&cost["pc"], &cost["executions"], &cost["load_misses"]),
        (&json!(LOAD_PC), &json!(300), &json!(300))
    );
    assert!(
        core["back_end_memory_share"].as_f64().unwrap() > 0.5,
        "{core}"
    );
    let perfect = each(&scratch.sim("program/3 --set perfect.l1d=true"), "cycles")[0];
    assert!(perfect * 5 < core["cycles"].as_u64().unwrap(), "{perfect}");
}

#[test]
fn lookahead_changes_no_result() {
    let scratch = three_threads();
    let cores = |option| scratch.sim(&format!("program {option}"))["cores"].take();
    for option in ["--lookahead 1", "--lookahead_buf_size=1000"] {
        assert_eq!(cores(option), cores("--lookahead 0"));
    }
}

#[test]
fn a_champsim_trace_runs_on_the_core_model() {
    let record = |number: u64| {
        let mut record = [0; 64];
        record[..8].copy_from_slice(&(0x1000 + number % 3 * 4).to_le_bytes());
        match number % 3 {
            2 => record[8..14].copy_from_slice(&[1, 1, 26, 0, 26, 25]),
            _ => record[10..13].copy_from_slice(&[3, 0, 3]),
        }
        record
    };
    let scratch = Scratch::new();
    scratch.write("chain", (0..30_000).flat_map(record).collect::<Vec<_>>());
    let results = scratch.sim("chain --warm-up 3k");
    assert_eq!(
        (each(&results, "instructions"), each(&results, "branches")),
        (vec![27_000], vec![9000])
    );
    // Two of every three instructions form a chain through register 3.
    let ipc = results["cores"][0]["ipc"].as_f64().unwrap();
    assert!((1.4..=1.5).contains(&ipc), "{ipc}");
}

#[test]
fn changed_code_is_decoded_again_and_an_unknown_opcode_is_counted() {
    use wakeline_sim_trace::{Architecture, Instruction, Writer};
    let mut writer = Writer::new(Vec::new(), Architecture::X86_64, 1, 1).unwrap();
    for code in [[0x90], [0x06], [0x06], [0x90]] {
        writer
            .instruction(
                &Instruction {
                    pc: 0x1000,
                    length: 1,
                    ..Default::default()
                },
                &code,
            )
            .unwrap();
    }
    let scratch = Scratch::new();
    scratch.write("jit", writer.finish().unwrap());
    let results = scratch.sim("jit");
    assert_eq!(
        ["instructions", "fallbacks"].map(|key| each(&results, key)[0]),
        [4, 2]
    );
}

#[test]
fn the_table_and_the_csv_say_what_the_json_says() {
    let scratch = three_threads();
    let (results, text) = (scratch.sim("program"), scratch.run("sim program").out);
    let rows = scratch.run("sim program --csv").out;
    let rows =
        csv::Reader::from_reader(rows.as_bytes()).into_deserialize::<HashMap<String, String>>();
    assert_eq!(
        rows.map(Result::unwrap)
            .zip(results["cores"].as_array().unwrap())
            .map(|(row, core)| {
                for key in ["core", "instructions", "cycles", "l1d_misses"] {
                    assert_eq!(row[key], core[key].to_string());
                }
                let ipc = core["ipc"].as_f64().unwrap();
                assert!((row["ipc"].parse::<f64>().unwrap() - ipc).abs() < 1e-9);
                assert!(row.keys().any(|key| key.ends_with("_full_share")));
                assert!(
                    text.contains(&format!("{ipc:.2}  program, thread {}\n", row["threads"])),
                    "{text}"
                );
            })
            .count(),
        3
    );
    for part in [
        "a finished core stops",
        "Bad speculation",
        "per thousand",
        "Queues",
        LOAD_PC,
        "0x600000",
    ] {
        assert!(text.contains(part), "{part}: {text}");
    }
}

#[test]
fn a_traces_name_stays_text() {
    let scratch = Scratch::new();
    let name = "=1,\"x\n\x1b[2J\u{202e}";
    scratch.thread(name, 1, 10, 64);
    scratch.set_file_type(name, 0x40);
    for arguments in [
        "info",
        "info --json",
        "sim",
        "sim --json",
        "sim --csv",
        "report",
    ] {
        let output = scratch.command(arguments).arg(name).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(
            text.contains("[2J") && !text.contains(['\x1b', '\u{202e}']),
            "{text:?}"
        );
        assert!(
            arguments != "sim --csv" || text.contains("\n0,\"'=1,\"\"x\\n"),
            "{text:?}"
        );
    }
}
