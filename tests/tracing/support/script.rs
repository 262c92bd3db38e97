//! Scripts: C programs whose comments say which events each line must give.
//!
//! `//= CALL OP PATH [to=PATH] [at=OFFSET] [bytes=N] [asked=N] [buffered=N] [ERRNO]`, with `;`
//! between several events. A key that is left out must be `null`, or 0 for the last two. Paths are
//! relative to the working folder, and `*` stands for any text without a space. A line without
//! such a comment must give no event. Where releases of glibc differ, `?` before an event makes it
//! optional, and ` ...` after one allows more keys.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::{Event, Scratch, Trace, source};

/// The events that a script promises, by line number.
fn promised(name: &str) -> BTreeMap<u64, Vec<String>> {
    let text = std::fs::read_to_string(source(name)).unwrap();
    let promise = |(number, line): (u64, &str)| {
        let events = line.split_once("//= ")?.1.split("; ");
        Some((number, events.map(String::from).collect()))
    };
    let mut is_left_out = false;
    let is_compiled = |(_, line): &(u64, &str)| {
        is_left_out |= *line == "#ifdef __x86_64__" && !cfg!(target_arch = "x86_64");
        is_left_out &= *line != "#endif";
        !is_left_out
    };
    (1..)
        .zip(text.lines())
        .filter(is_compiled)
        .filter_map(promise)
        .collect()
}

/// The function names that a script promises events of.
pub fn scripted_calls(name: &str) -> impl Iterator<Item = String> + use<> {
    let events = promised(name).into_values().flatten();
    events.map(|event| event.split(' ').next().unwrap().to_owned())
}

/// Builds and runs a script. Requires that tracing changes nothing, and that the log holds exactly
/// the promised events.
#[track_caller]
pub fn check_script(scratch: &Scratch, name: &str) -> Trace {
    // Each call must reach the symbol that the source names.
    let program = scratch.compile(name, &["-O0", "-fno-builtin", "-U_FORTIFY_SOURCE"]);
    let trace = scratch.job(program).trace_unchanged();
    assert!(trace.outcome.status.success(), "{:#?}", trace.outcome);
    trace.assert_complete();

    let mut expected = promised(name);
    assert!(!expected.is_empty(), "{name} promises nothing");
    let mut found = BTreeMap::<u64, Vec<String>>::new();
    for event in trace.events() {
        let place = event.place().filter(|line| line.file == source(name));
        let number = place.map_or(0, |line| line.number);
        found
            .entry(number)
            .or_default()
            .push(describe(&event, scratch));
        expected.entry(number).or_default();
    }
    let mut differences = String::new();
    for (number, expected) in expected {
        let found = found.remove(&number).unwrap_or_default();
        if !all_match(&expected, &found) {
            let (expected, found) = (expected.join("; "), found.join("; "));
            writeln!(differences, "{name}:{number}\n  expected {expected}").unwrap();
            writeln!(differences, "  recorded {found}").unwrap();
        }
    }
    assert!(differences.is_empty(), "\n{differences}");
    trace
}

fn describe(event: &Event, scratch: &Scratch) -> String {
    let work = scratch.work().display().to_string();
    let short = |path: &str| match path.strip_prefix(&work) {
        Some("") => ".".to_owned(),
        Some(inside) => inside[1..].to_owned(),
        None => {
            assert!(path.starts_with('/'), "{path} is not absolute");
            path.to_owned()
        }
    };
    let mut words = vec![event.call.clone(), event.op.clone(), short(&event.path)];
    words.extend((event.other_path.as_ref()).map(|path| format!("to={}", short(path))));
    for (key, value) in [
        ("at", event.offset),
        ("bytes", event.bytes),
        ("asked", event.requested),
        ("buffered", event.buffered_calls.filter(|calls| *calls > 0)),
    ] {
        words.extend(value.map(|value| format!("{key}={value}")));
    }
    match event.errno {
        Some(0) => {}
        Some(errno) => words.push(errno_name(errno)),
        None => words.push("unfinished".into()),
    }
    words.join(" ")
}

fn errno_name(errno: i32) -> String {
    macro_rules! names {
        ($($name:ident)*) => {
            match errno {
                $(libc::$name => stringify!($name).into(),)*
                _ => format!("E{errno}"),
            }
        };
    }
    names!(EBADF EEXIST EFAULT EINVAL EISDIR ELOOP ENOENT ENOSPC ENOTDIR ENOTEMPTY)
}

fn all_match(patterns: &[String], events: &[String]) -> bool {
    let mut events = events.iter().peekable();
    let all_found = patterns.iter().all(|pattern| {
        let found = events.next_if(|event| matches(pattern.trim_start_matches('?'), event));
        found.is_some() || pattern.starts_with('?')
    });
    all_found && events.next().is_none()
}

fn matches(pattern: &str, text: &str) -> bool {
    if let Some(start) = pattern.strip_suffix("...") {
        return format!("{text} ").starts_with(start);
    }
    let Some((start, rest)) = pattern.split_once('*') else {
        return pattern == text;
    };
    text.strip_prefix(start).is_some_and(|text| {
        let word = text.find(' ').unwrap_or(text.len());
        (0..=word).any(|skipped| text.get(skipped..).is_some_and(|text| matches(rest, text)))
    })
}
