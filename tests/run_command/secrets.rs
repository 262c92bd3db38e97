//! Secrets on command lines reach neither the spool nor the log.

use super::sandbox::Sandbox;

/// The job copies the spool while it runs, and starts a child with a secret of its own.
fn shown(start: &str, options: &str) -> (String, String) {
    let sandbox = Sandbox::new();
    let job = "/bin/true -H \"Authorization: Bearer $HIDDEN\"; cat $WAKELINE_SPOOL/*/{manifest,records} \
        | grep -aoE 'FAKE[1-3]|VISIBL[E]' | sort -u";
    sandbox.write("job", job, "644");
    let run = sandbox.shell(&format!(
        "HIDDEN=FAKE1 {start} wakeline run -q --spool-limit 4M {options} -- \
            bash job --token FAKE2 https://me:FAKE3@host --name=VISIBLE"
    ));
    let log = sandbox
        .shell("wakeline report bash.wake --json | grep -oE 'FAKE[1-3]|VISIBL[E]' | sort -u");
    (run.stdout, log.stdout)
}

#[test]
fn secrets_are_masked_unless_they_are_asked_for() {
    for start in ["", "PMI_RANK=0 PMI_SIZE=1"] {
        assert_eq!(shown(start, ""), ("VISIBLE\n".into(), "VISIBLE\n".into()));
        let (_, log) = shown(start, "--keep-arguments");
        assert_eq!(log, "FAKE1\nFAKE2\nFAKE3\nVISIBLE\n");
    }
}

#[test]
fn a_url_that_is_tried_as_a_file_is_masked_in_the_log() {
    let sandbox = Sandbox::new();
    sandbox.shell("$RUN stat https://me:FAKE1@host/a.git");
    let paths = sandbox.shell("wakeline events log.wake").stdout;
    assert!(
        paths.contains("me:***@host") && !paths.contains("FAKE1"),
        "{paths}"
    );
}
