//! Scarab's parameters, from its command line and its PARAMS files.

mod machine;
mod run;

use std::collections::BTreeMap;

pub use run::Run;

use crate::error::Error;

impl Error {
    /// For a parameter that cannot be used. The message names it as Scarab does.
    fn of(name: &str, value: &str, problem: impl std::fmt::Display) -> Self {
        Self::Failed(format!("--{name} {value}: {problem}"))
    }
}

/// Parameters by name, without their dashes. A later value replaces an earlier one.
#[derive(Clone, Debug, Default)]
pub struct Parameters(BTreeMap<String, String>);

/// Whether a long option's name is one of Scarab's. Wakeline's own have no underscore.
pub fn is_option(name: &str) -> bool {
    name.contains('_') || matches!(name, "frontend" | "warmup" | "mode" | "model")
}

/// The lines that say something, numbered from 1 and without their remarks.
fn statements(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let statements = (1..).zip(text.lines()).map(|(number, line)| {
        // A path may hold either mark, so a remark starts only at the start of a word.
        let starts_remark = |&(at, _): &(usize, char)| {
            (line[at..].starts_with('#') || line[at..].starts_with("//"))
                && line[..at]
                    .chars()
                    .next_back()
                    .is_none_or(char::is_whitespace)
        };
        let end = line
            .char_indices()
            .find(starts_remark)
            .map_or(line.len(), |it| it.0);
        (number, line[..end].trim())
    });
    statements.filter(|(_, statement)| !statement.is_empty())
}

impl Parameters {
    /// Whether a text is a PARAMS file.
    pub fn is_file(text: &str) -> bool {
        statements(text).any(|(_, statement)| statement.starts_with("--"))
    }

    /// Adds a PARAMS file, which has one `--name value` or `--name=value` a line.
    pub fn read(&mut self, text: &str) -> Result<(), Error> {
        for (number, statement) in statements(text) {
            let is_separator = |c: char| c == '=' || c.is_whitespace();
            let parts = statement
                .strip_prefix("--")
                .and_then(|it| it.split_once(is_separator));
            let parts = parts.map(|(name, value)| (name, value.trim_start_matches(is_separator)));
            match parts {
                Some((name, value))
                    if !name.is_empty() && !value.is_empty() && !value.contains(" --") =>
                {
                    self.set(name, value);
                }
                _ => {
                    return Err(Error::Failed(format!(
                        "line {number} is {statement:?}; write one `--name value` a line"
                    )));
                }
            }
        }
        Ok(())
    }

    /// Sets one parameter.
    pub fn set(&mut self, name: &str, value: &str) {
        self.0.insert(name.to_owned(), value.to_owned());
    }

    /// Whether it has this parameter.
    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// Adds `later`'s parameters, over its own.
    pub fn extend(&mut self, later: &Self) {
        self.0.extend(later.0.clone());
    }

    /// The names of the parameters that have no effect here, in alphabetical order.
    pub fn not_modelled(&self) -> Vec<&str> {
        let ignored = self
            .0
            .iter()
            .filter(|(name, value)| !machine::models(name, value) && !run::models(name));
        ignored.map(|(name, _)| name.as_str()).collect()
    }

    fn text(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    fn numbers(&self, name: &str) -> Result<Option<Vec<u64>>, Error> {
        let parse = |value: &str| {
            let words = value
                .split(|c: char| c == ',' || c.is_whitespace())
                .filter(|it| !it.is_empty());
            let numbers = words
                .map(|word| word.parse().ok())
                .collect::<Option<Vec<u64>>>();
            (numbers.filter(|it| !it.is_empty()))
                .ok_or_else(|| Error::of(name, value, "write whole numbers, in digits only"))
        };
        self.text(name).map(parse).transpose()
    }

    fn number(&self, name: &str) -> Result<Option<u64>, Error> {
        let parse = |value: &str| {
            value
                .parse()
                .map_err(|_| Error::of(name, value, "write a whole number, in digits only"))
        };
        self.text(name).map(parse).transpose()
    }

    fn switch(&self, name: &str) -> Result<Option<bool>, Error> {
        let parse = |value: &str| match value.to_ascii_lowercase().as_str() {
            "0" | "false" => Ok(false),
            "1" | "true" => Ok(true),
            _ => Err(Error::of(name, value, "write 0 or 1")),
        };
        self.text(name).map(parse).transpose()
    }
}
