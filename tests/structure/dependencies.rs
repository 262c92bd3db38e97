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
        _ => panic!("say here what the group `{group}` may depend on"),
    }
}

/// Single crates that one crate may depend on beyond its group's allowance.
const ALSO: &[(&str, &str)] = &[
    // A Darshan log holds totals, not events.
    ("wakeline-export", "wakeline-summary"),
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
