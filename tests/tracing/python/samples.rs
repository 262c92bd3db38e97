//! Samples, which find the interpreter at any instruction.

use wakeline_model::Doing;

use super::interpreters::Python;
use super::line;
use crate::support::Scratch;

#[test]
fn samples_have_python_lines_and_survive_frames_that_are_half_made() {
    let compressing = Some(line("churn.py", "compress"));
    for python in Python::all() {
        let scratch = Scratch::new();
        let trace = python.job(&scratch, "churn.py").trace();
        trace.assert_complete();
        let spent = trace.milliseconds(|it| it.doing == Doing::Running && it.line == compressing);
        assert!((150..450).contains(&spent), "{spent} ms");
    }
}
