//! That a test cannot be skipped quietly.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use wakeline_testing::in_repository;

/// Whether `scripts/skip` allows it. It must say so either way.
fn may_skip(need: &str, ci: &str) -> bool {
    let mut script = Command::new(in_repository("scripts/skip"));
    let output = script
        .args([need, "a_test", "why"])
        .env("CI", ci)
        .output()
        .unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(
        said.contains(&format!("a_test for want of {need}: why")),
        "{said}"
    );
    output.status.success()
}

#[test]
fn ci_may_lack_exactly_what_the_printed_list_names() {
    let list = Command::new(in_repository("scripts/skip"))
        .output()
        .unwrap();
    let list = String::from_utf8(list.stdout).unwrap();
    let needs: Vec<_> = list
        .lines()
        .skip(1)
        .flat_map(|it| it.split(' ').next())
        .collect();
    assert!(needs.len() > 1 && needs.iter().all(|need| may_skip(need, "true")));
    for need in ["root", "namespaces", "io", "data", "which", "*", ""] {
        assert!(!may_skip(need, "true"), "{need:?}");
        assert!(may_skip(need, ""), "{need:?}");
    }
}

fn sources(path: &Path) -> Vec<PathBuf> {
    match (
        fs::read_dir(path),
        path.extension().and_then(|it| it.to_str()),
    ) {
        (Ok(_), _) if path.ends_with("node_modules") => Vec::new(),
        (Ok(entries), _) => entries
            .flat_map(|it| sources(&it.unwrap().path()))
            .collect(),
        (Err(_), Some("rs" | "py" | "js")) => vec![path.into()],
        _ => Vec::new(),
    }
}

#[test]
fn no_test_has_a_way_of_its_own_to_skip() {
    let paths = ["crates", "fuzz", "tests"]
        .map(|it| sources(&in_repository(it)))
        .concat();
    let is_test = |path: &&PathBuf| {
        let path = path.strip_prefix(in_repository("")).unwrap();
        path.with_extension("")
            .iter()
            .any(|part| part == "tests" || part == "test")
    };
    let tests: Vec<_> = paths.iter().filter(is_test).collect();
    assert!(!tests.is_empty());
    for path in tests {
        let text = fs::read_to_string(path).unwrap();
        for sign in ["\"CI\"", "\"skipped:", "\"skipped ", "return eprintln!"] {
            assert!(
                !text.contains(sign),
                "{path:?} has {sign}; use wakeline_testing::skip"
            );
        }
    }
}
