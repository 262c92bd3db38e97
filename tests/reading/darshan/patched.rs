//! A log that Darshan wrote with the stack-trace patch.

use super::{json, reasons, rows, run};

const LOG: &[u8] = include_bytes!("../../fixtures/patched.darshan");

#[test]
fn its_calls_have_the_lines_that_it_gives() {
    let report = json(run(LOG, "report --json"));
    assert!(reasons(&report).is_empty(), "{report}");
    let sites = report["sites"].as_array().unwrap().iter().map(|it| {
        assert_eq!(it["file"], "/src/patched.c");
        [&it["line"], &it["bytes_written"]].map(|it| it.as_u64().unwrap())
    });
    let mut sites = Vec::from_iter(sites);
    sites.sort_unstable();
    // The patch looks up return addresses, so the second is the loop around its call.
    assert_eq!(sites, [[9, 2 * 20 * 5], [21, 2 * 20 * 64]]);

    let text = run(LOG, "darshan dxt --stacks").out;
    assert_eq!(rows(&text).len(), 3 * 2 * 20);
    assert_eq!(
        text.matches("/src/patched.c:9\n#\t?\t/src/patched.c:20\n")
            .count(),
        2 * 20
    );
}

#[test]
fn cut_anywhere_it_is_an_error_or_has_a_gap() {
    for length in (1000..LOG.len()).step_by(487) {
        let ran = run(&LOG[..length], "report --json");
        match ran.code {
            1 => assert!(ran.err.contains("cannot read"), "{ran:?}"),
            _ => assert!(reasons(&json(ran)).contains(&"damaged"), "{length}"),
        }
    }
}
