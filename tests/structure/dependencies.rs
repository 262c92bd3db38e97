//! Which crates may depend on which.

use std::fs;

use crate::workspace;

/// The other groups that a group's crates may depend on.
fn allowed(group: &str) -> &'static [&'static str] {
    match group {
        "record" => &[],
        "formats" => &["record"],
        "collect" | "analyze" => &["record", "formats"],
        "sdk" => &["record", "formats", "collect"],
        "sim" => &["record", "formats"],
        "bindings" => &["record", "formats", "analyze", "sdk"],
        "cli" => &["record", "formats", "collect", "analyze", "sim"],
        "tools" => &["record", "formats", "sdk"],
        "fuzz" => &["record", "formats", "collect", "sim", "tools"],
        _ => panic!("say here what the group `{group}` may depend on"),
    }
}

/// Single crates that one crate may depend on beyond its group's allowance.
const ALSO: &[(&str, &str)] = &[
    // A Darshan log holds totals, not events.
    ("wakeline-export", "wakeline-summary"),
    // A timeline shows spans and tasks in their tree.
    ("wakeline-export", "wakeline-instrumentation"),
    // A simulation names source lines, and prints its results as a report does.
    ("wakeline-sim-driver", "wakeline-symbols"),
    ("wakeline-sim-driver", "wakeline-summary"),
    ("wakeline-sim-driver", "wakeline-report"),
];

#[test]
fn groups_depend_only_on_those_below_them() {
    let packages = workspace::packages();
    for from in &packages {
        let used = |to: &&workspace::Package| from.dependencies.contains(&to.name);
        for to in packages.iter().filter(used) {
            assert!(
                from.group == to.group
                    || allowed(&from.group).contains(&to.group.as_str())
                    || ALSO.contains(&(&from.name, &to.name)),
                "{} ({}) may not depend on {} ({})",
                from.name,
                from.group,
                to.name,
                to.group
            );
        }
    }
}

#[test]
fn what_runs_inside_the_traced_program_needs_no_std() {
    let mut packages = workspace::packages();
    packages.retain(|package| package.group == "record");
    assert!(!packages.is_empty());
    for root in packages.iter().flat_map(|package| &package.roots) {
        let text = fs::read_to_string(root).unwrap();
        let declares = |line: &str| line.starts_with("#![") && line.contains("no_std");
        assert!(text.lines().any(declares), "{}", root.display());
    }
}

/// Those of `crates` that cargo would build for a package and its features.
fn built(package_and_features: &str, crates: &[&'static str]) -> Vec<&'static str> {
    let tree = workspace::cargo(&format!(
        "tree --locked --edges normal,build --prefix none --package {package_and_features}"
    ));
    let is_built = |name: &&str| {
        tree.lines()
            .any(|line| line.split(' ').next() == Some(name))
    };
    crates.iter().copied().filter(is_built).collect()
}

#[test]
fn the_sdk_is_light_without_its_default_features() {
    let heavy = ["gimli", "zstd", "rayon"];
    assert_eq!(built("wakeline-sdk", &heavy), heavy);
    let light = built("wakeline-sdk --no-default-features", &heavy);
    assert!(light.is_empty(), "{light:?}");
}

#[test]
fn the_python_module_builds_no_instruction_decoder() {
    let simulator = ["wakeline-sim", "iced-x86", "yaxpeax-arm"];
    assert_eq!(built("wakeline", &simulator), simulator);
    let in_python = built("wakeline-python --all-features", &simulator);
    assert!(in_python.is_empty(), "{in_python:?}");
}
