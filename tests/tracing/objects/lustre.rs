//! Stripes, against a stand-in for Lustre's client. No real Lustre has been tried.

use super::Records;
use crate::support::Scratch;

#[test]
fn each_kind_of_layout_is_recorded() {
    check("NEW_CLIENT", 4);
    check("OLD_CLIENT", 2);
}

fn check(release: &str, known: usize) {
    let (scratch, elsewhere) = (Scratch::new(), Scratch::in_memory());
    let client = scratch.compile("objects/lustre.c", &["-shared", "-fPIC"]);
    let script = format!(
        "for name in {}/plain none foreign plain pooled progressive plain; do : >$name; done",
        elsewhere.work().display()
    );
    let job = scratch.job("sh").args(["-c", &script]).env(release, "1");
    let records = Records::of(&job.env("LD_PRELOAD", client).trace());
    let components = records.catalog.stripes.iter().flat_map(|striping| {
        let name = records.file_name(striping.path);
        (striping.components.iter()).map(move |it| {
            (
                name,
                it.extent.clone(),
                it.stripe_bytes,
                it.stripes,
                &it.targets[..],
            )
        })
    });
    let expected: [(_, _, _, _, &[u64]); 4] = [
        ("plain", 0..u64::MAX, 1 << 20, 1, &[7]),
        ("pooled", 0..u64::MAX, 4 << 20, 3, &[7, 307, 607]),
        ("progressive", 0..1 << 30, 1 << 16, 2, &[7, 307]),
        ("progressive", 1 << 30..u64::MAX, 1 << 24, 16, &[]),
    ];
    assert_eq!(Vec::from_iter(components), expected[..known]);
}
