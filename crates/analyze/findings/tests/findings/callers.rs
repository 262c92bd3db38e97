//! Who made the calls changes the advice, and only for tools the finding.

use wakeline_model::{Frame, Location, LocationId, Origin};

use crate::run::{MS, Run};

fn small_writes() -> Run {
    Run::of_one_thread(|thread| thread.in_order("write", 2000, 1, 100_000))
}

fn failed_lookups() -> Run {
    Run::of_one_thread(|thread| (0..2000).for_each(|_| thread.call("stat", 100_000).errno = 2))
}

fn installed(mut run: Run, program: &str, duration_ms: u64) -> Run {
    run.catalog.modules[0].path = format!("/usr/bin/{program}").into();
    run.catalog.locations[1].frames[0] = Frame {
        origin: Origin::Library,
        ..Frame::default()
    };
    run.catalog.processes[0].command = vec![program.into()];
    run.catalog.run.duration_ns = Some(duration_ms * MS);
    run
}

fn advice(run: Run, rule: &str) -> Option<&'static str> {
    run.expect(&[(rule, 200)])[0].advice
}

#[test]
fn an_installed_program_gets_the_same_finding_and_other_advice() {
    let own = advice(failed_lookups(), "lookup_storm").unwrap();
    let other = advice(installed(failed_lookups(), "solver", 4000), "lookup_storm").unwrap();
    assert!(other.contains("option") && !own.contains("option"));
    let of_dd = advice(installed(small_writes(), "dd", 4000), "small_transfers");
    assert!(of_dd.unwrap().contains("bs=1M"));
}

#[test]
fn a_tool_is_not_told_about_its_own_job() {
    installed(failed_lookups(), "x86_64-linux-gnu-gcc-12", 250).expect(&[]);
    installed(small_writes(), "tar", 1000).expect(&[]);
    installed(small_writes(), "tar", 250).expect(&[("small_transfers", 200)]);
}

#[test]
fn scripts_get_advice_in_their_own_language() {
    for (program, word) in [
        ("R", "writeLines"),
        ("perl5.36.0", "syswrite"),
        ("java", "BufferedOutputStream"),
        ("node", "array"),
        ("julia", "IOBuffer"),
    ] {
        let advice = advice(installed(small_writes(), program, 4000), "small_transfers");
        assert!(advice.unwrap().contains(word), "{program}: {advice:?}");
    }
}

#[test]
fn a_line_is_not_told_to_buffer_a_file_that_a_library_opens() {
    let through = |file: &str| {
        let mut run = small_writes();
        let catalog = &mut run.catalog;
        catalog.locations[1].module = None;
        catalog.locations[1].frames[0].file = Some("/src/train.py".into());
        let frame = Frame {
            file: Some(file.into()),
            origin: Origin::Library,
            ..Frame::default()
        };
        catalog.locations[0] = Location {
            frames: vec![frame],
            ..Location::default()
        };
        catalog.stacks[1].locations.insert(0, LocationId(0));
        advice(run, "small_transfers")
    };
    assert!(
        through("/usr/lib/python3.11/json/__init__.py")
            .unwrap()
            .contains("buffering")
    );
    assert_eq!(through("/env/site-packages/PIL/Image.py"), None);
    assert_eq!(through("/usr/lib/python3.11/gzip.py"), None);
}
