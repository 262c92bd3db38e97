//! A program finds a function exactly where it would have found one untraced.

use std::path::{Path, PathBuf};

use super::find_every_export;
use crate::support::Scratch;

/// Debian's MPICH, which has the large-count functions, and its Open MPI, which has not.
const MPIS: [&str; 2] = ["libmpich.so.12", "libmpi.so.40"];

fn plugin(scratch: &Scratch, name: &str, source: &str, flags: &[&str]) -> PathBuf {
    let flags = [&["-shared", "-fPIC", "-Wl,--no-as-needed"], flags].concat();
    scratch.compile_as(name, &format!("linking/{source}"), &flags)
}

fn step(verb: &str, file: &Path) -> String {
    format!("{verb}:{}", file.display())
}

/// What `lookups.c` prints for these steps, traced or not.
fn printed(scratch: &Scratch, flags: &[&str], steps: &[&str]) -> String {
    let job = scratch.job(scratch.compile("linking/lookups.c", flags));
    let job = job.env("GMON_OUT_PREFIX", scratch.path("gmon"));
    job.args(steps).trace_unchanged().outcome.success()
}

#[test]
fn dlsym_and_dlerror_agree_on_every_export_in_every_scope() {
    let scratch = Scratch::new();
    let find = find_every_export(&scratch);
    for mpi in MPIS {
        let (local, global) = (format!("local:{mpi}"), format!("global:{mpi}"));
        let steps = [
            &find, &local, &find, &global, &find, "close", "close", &find,
        ];
        let text = printed(&scratch, &[], &steps);
        let found = |scope: &str| text.matches(&format!("\nMPI_Init {scope} found")).count();
        assert!(found("latest") == 2 && (1..=2).contains(&found("default")));
        assert!(text.contains("undefined symbol: MPI_Init\n"));

        let text = printed(
            &scratch,
            &["-Wl,--no-as-needed", &format!("-l:{mpi}")],
            &[&find],
        );
        assert_eq!(
            text.contains("\nMPI_File_write_at_c default found"),
            mpi == MPIS[0]
        );
    }
}

#[test]
fn a_library_that_is_opened_before_constructors_can_be_closed_again() {
    let scratch = Scratch::new();
    let find = find_every_export(&scratch);
    let library = plugin(&scratch, "early.so", "early.c", &[]);
    let early = format!("-DEARLY={library:?}");
    let steps = [&find, "call:MPI_File_sync", "close", &find];
    let text = printed(&scratch, &[&early], &steps);
    assert!(text.contains("\nMPI_File_sync gave -7\n"));
    assert_eq!(text.matches("\nMPI_File_sync default missing").count(), 2);
}

#[test]
fn a_weak_reference_is_null_unless_the_function_is_in_its_scope() {
    let scratch = Scratch::new();
    let needs = MPIS.map(|mpi| format!("-l:{mpi}"));
    for (needed, expected) in [
        ("-lm", "MPI_Init=00 MPI_File_write_at_c=00"),
        (&needs[0], "MPI_Init=11 MPI_File_write_at_c=11"),
        (&needs[1], "MPI_Init=11 MPI_File_write_at_c=00"),
    ] {
        for binding in ["-Wl,-z,now", "-Wl,-z,lazy,-z,norelro"] {
            let flags = ["-Wl,--no-as-needed", needed, binding];
            let library = plugin(&scratch, "weak.so", "weak.c", &flags);
            let program = scratch.job(scratch.compile("linking/weak.c", &flags));
            let texts = [
                program.trace_unchanged().outcome.success(),
                printed(&scratch, &[flags[0], library.to_str().unwrap()], &[]),
                printed(&scratch, &[], &[&step("local", &library)]),
            ];
            assert!(texts.iter().all(|it| it.starts_with(expected)), "{texts:?}");
        }
    }
    let library = step("local", &plugin(&scratch, "weak.so", "weak.c", &[]));
    for (scope, expected) in [("local", "MPI_Init=00"), ("global", "MPI_Init=11")] {
        let text = printed(&scratch, &[], &[&format!("{scope}:{}", MPIS[0]), &library]);
        assert!(text.contains(expected), "{text}");
    }
}

/// Valgrind loads a program at an address that is smaller than a large one's size.
#[test]
fn a_program_at_a_low_address_has_its_symbols_read() {
    let scratch = Scratch::new();
    let spread = ["-Wl,-z,max-page-size=0x200000"];
    let job = scratch
        .job("valgrind")
        .args(["--tool=none", "--log-file=/dev/null"]);
    let trace = job.arg(scratch.compile("linking/weak.c", &spread)).trace();
    assert!(trace.outcome.stdout.starts_with("MPI_Init=00 "));
}

#[test]
fn each_plugin_reaches_its_own_library_as_they_come_and_go() {
    let scratch = Scratch::new();
    let [first, second] = ["41", "42"].map(|result| {
        let define = format!("-DRESULT={result}");
        let mpi = plugin(
            &scratch,
            &format!("mpi{result}.so"),
            "serial_mpi.c",
            &[&define],
        );
        let needed = [mpi.to_str().unwrap()];
        plugin(
            &scratch,
            &format!("user{result}.so"),
            "serial_mpi.c",
            &needed,
        )
    });
    let alone = step("local", &plugin(&scratch, "alone.so", "serial_mpi.c", &[]));
    for (verb, flags) in [
        ("local", &[][..]),
        ("lazy", &[]),
        ("local", &["-pg", "-rdynamic"]),
    ] {
        let (first, second) = (step(verb, &first), step(verb, &second));
        let steps: [&[&str]; 4] = [
            &[&first, "call:start", "close"],
            &[
                &second,
                "call:start",
                &first,
                "call:start",
                "call:MPI_Init",
                "close",
                "close",
            ],
            &[&first, "call:start"],
            &[&alone],
        ];
        let text = printed(&scratch, flags, &steps.concat());
        let results = text.lines().filter_map(|line| line.split(" gave ").nth(1));
        assert_eq!(Vec::from_iter(results), ["41", "42", "41", "41", "41"]);
        assert!(text.ends_with("undefined symbol: MPI_Init\n"), "{text}");
    }
}
