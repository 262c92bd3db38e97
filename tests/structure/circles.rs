//! Files do not use each other in circles.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use crate::imports::{self, Uses};
use crate::workspace;

fn reached<'a>(uses: &'a Uses, from: &'a Path) -> BTreeSet<&'a PathBuf> {
    let (mut seen, mut next) = (BTreeSet::new(), vec![from]);
    while let Some(file) = next.pop() {
        let used = uses.get(file).into_iter().flat_map(|used| used.keys());
        next.extend(used.filter(|to| seen.insert(*to)).map(PathBuf::as_path));
    }
    seen
}

/// Each set of files that all lead to one another, with the uses among them.
fn circles(root: &Path) -> BTreeSet<String> {
    let uses = imports::uses(root);
    let short = |file: &Path| {
        let inside = file.strip_prefix(root.parent().unwrap());
        inside.unwrap_or(file).display().to_string()
    };
    let describe = |start: &PathBuf| {
        let mut circle = reached(&uses, start);
        circle.retain(|file| reached(&uses, file).contains(start));
        let mut text = String::new();
        for &from in &circle {
            for (to, name) in uses[from].iter().filter(|(to, _)| circle.contains(to)) {
                writeln!(text, "  {} -> {} ({name})", short(from), short(to)).unwrap();
            }
        }
        (!text.is_empty()).then_some(text)
    };
    uses.keys().filter_map(describe).collect()
}

#[test]
fn no_files_use_each_other_in_a_circle() {
    let mut found = String::new();
    for root in workspace::packages().iter().flat_map(|p| &p.roots) {
        for circle in circles(root) {
            writeln!(found, "{}\n{circle}", root.display()).unwrap();
        }
    }
    assert!(
        found.is_empty(),
        "move what these files share to one that uses none of them:\n{found}"
    );
}

#[test]
fn a_circle_is_seen_however_it_is_written() {
    let count = |a: &str| {
        let folder = tempfile::tempdir().unwrap();
        let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
        write("lib.rs", "mod a; mod b; pub use b::{B as Other, f};");
        write("a.rs", &format!("pub struct A; {a}"));
        write("b.rs", "pub struct B(crate::a::A); pub fn f() {}");
        circles(&folder.path().join("lib.rs")).len()
    };
    for circle in [
        "use crate::b::B;",
        "use super::{b::{self as c}}; fn g() { c::f() }",
        "use crate::Other;",
        "use crate::*; struct C(Other);",
        "fn g() { println!(\"{:?}\", super::f()) }",
        "mod inner { use super::super::b::B; }",
    ] {
        assert_eq!(count(circle), 1, "{circle}");
    }
    for none in [
        "/// See [`crate::b::B`].\nstruct C;",
        "#[cfg(test)] mod tests { use crate::b::B; }",
        "pub use crate::b::B;",
    ] {
        assert_eq!(count(none), 0, "{none}");
    }
}
