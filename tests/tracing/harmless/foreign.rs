//! Programs whose loader cannot use the recorder run as they would, and are named as a gap.

use crate::support::Scratch;

#[test]
fn a_musl_program_runs_unharmed_however_it_is_started() {
    let scratch = Scratch::new();
    let (source, program) = (scratch.path("hello.c"), scratch.path("hello-musl"));
    std::fs::write(
        &source,
        "int puts(const char *); int main(void) { puts(\"hi\"); }",
    )
    .unwrap();
    let compile = scratch.job("musl-gcc").arg(&source).arg("-o");
    compile.arg(&program).succeed();

    let search = format!("/usr/bin:/bin:{}", program.parent().unwrap().display());
    let spawned = "all:\n\t@hello-musl\n";
    std::fs::write(scratch.path("Makefile"), spawned).unwrap();
    for job in [
        scratch.job(&program),
        scratch.job("sh").args(["-c", "$0; :"]).arg(&program),
        scratch.job("env").arg("hello-musl"),
        scratch.job("make").arg("-sf").arg(scratch.path("Makefile")),
    ] {
        let trace = job.env("PATH", &search).trace_unchanged();
        assert_eq!(trace.outcome.stdout, "hi\n");
        let gaps = trace.report().gaps;
        let names_it = gaps
            .iter()
            .any(|gap| gap.reason == "untraced" && gap.detail.contains("hello-musl"));
        assert!(names_it, "{gaps:?}");
    }
}

#[test]
fn a_program_that_cannot_be_entered_is_a_gap_and_its_children_are_traced() {
    let scratch = Scratch::new();
    for (name, flags, reason) in [
        ("whole/writer.c", &["-static"][..], "static"),
        ("whole/writer.go", &[], "go"),
    ] {
        // Where such programs are entered at all, a debugger prevents it.
        let starter = match cfg!(target_arch = "x86_64") {
            true => scratch.job("strace").args(["-o", "/dev/null"]),
            false => scratch.job("env"),
        };
        let job = starter.arg(scratch.compile(name, flags));
        let trace = job.args(["sh", "-c", "printf abc > seen"]).trace();
        assert_eq!(
            Vec::from_iter(trace.report().gaps.into_iter().map(|gap| gap.reason)),
            [reason]
        );
        assert!(trace.outcome.stderr.contains(reason), "-q still warns");
        assert_eq!(
            trace.report().file(&scratch.logged("seen")).bytes_written,
            3
        );
    }
}
