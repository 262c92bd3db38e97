//! Shows the values of `report --json` by the names of their keys, so that a key that is added
//! there reaches the page.

use serde_json::{Map, Value};

use crate::totals::TOTALS_COLUMNS;
use crate::{escape, units};

pub(super) type Row = Map<String, Value>;

/// A path or a name as the terminal shows it.
pub(super) fn name(text: &str) -> String {
    escape::name(text.as_bytes()).replace("\\x00", "\\x")
}

/// `bytes_per_second` as `Bytes per second`, and `median_ns` as `Median`.
pub(super) fn heading(key: &str) -> String {
    let words = key.trim_end_matches("_ns").replace('_', " ");
    let mut letters = words.chars();
    String::from_iter(
        letters
            .next()
            .map(|it| it.to_ascii_uppercase())
            .into_iter()
            .chain(letters),
    )
}

/// The unit of a key's numbers, and what to multiply them by.
pub(super) fn unit(key: &str) -> (&'static str, f64) {
    match key {
        _ if key.ends_with("per_second") => ("rate", 1.0),
        _ if key.contains("_per_") && !key.contains("seconds")
            || key.split('_').any(|word| word == "ratio") =>
        {
            ("ratio", 1.0)
        }
        _ if key.contains("seconds") => ("ns", 1e9),
        _ if key.ends_with("_ns") => ("ns", 1.0),
        "start" | "end" => ("bytes", 1.0),
        _ if key.contains("bytes") => ("bytes", 1.0),
        _ if key.ends_with("share") => ("share", 1.0),
        _ => ("count", 1.0),
    }
}

/// Any value in words; empty for what is absent.
pub(super) fn describe(key: &str, value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::Bool(truth) => if *truth { "yes" } else { "no" }.to_owned(),
        Value::String(text) => name(text),
        Value::Number(number) => {
            let (unit, factor) = unit(key);
            let amount = number.as_f64().unwrap_or_default() * factor;
            match unit {
                "rate" => format!("{}/s", units::bytes(amount as u64)),
                "ratio" => units::ratio(amount),
                "ns" => units::duration(amount as u64),
                "bytes" => units::bytes(amount as u64),
                _ => number.to_string(),
            }
        }
        Value::Array(items) => {
            let joint = match items.first() {
                Some(Value::Number(_)) => "×",
                Some(Value::String(_)) => " ",
                _ => "; ",
            };
            Vec::from_iter(items.iter().map(|it| describe(key, it))).join(joint)
        }
        Value::Object(row) => facts(row.iter(), ", "),
    }
}

/// Each key with its value.
pub(super) fn facts<'a>(
    entries: impl Iterator<Item = (&'a String, &'a Value)>,
    joint: &str,
) -> String {
    let described = entries.map(|(key, value)| (key, describe(key, value)));
    let present = described.filter(|(_, words)| !words.is_empty());
    let fact = |(key, words): (&String, String)| format!("{} {words}", name(key).replace('_', " "));
    Vec::from_iter(present.map(fact)).join(joint)
}

/// The entries that are neither totals nor among `shown`, which are separated by spaces.
pub(super) fn others<'a>(
    row: &'a Row,
    shown: &'a str,
) -> impl Iterator<Item = (&'a String, &'a Value)> {
    let known = move || {
        shown
            .split(' ')
            .chain(TOTALS_COLUMNS.iter().map(|&(key, _)| key))
    };
    row.iter()
        .filter(move |(key, _)| known().all(|it| it != *key))
}
