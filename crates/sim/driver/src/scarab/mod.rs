//! Scarab's parameters, from its command line and its PARAMS files.

mod fixed;
mod machine;
mod ports;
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
    let is_champsims = matches!(name, "warmup_instructions" | "simulation_instructions");
    name.contains('_') && !is_champsims || matches!(name, "frontend" | "warmup" | "mode" | "model")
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
    ///
    /// One that lists the ports describes a whole machine, and what it leaves out has Scarab's
    /// default. Any other changes the preset.
    pub fn read(&mut self, text: &str) -> Result<(), Error> {
        if statements(text).any(|(_, statement)| statement.starts_with("--fu_types")) {
            for (name, value) in fixed::pairs(fixed::DEFAULTS) {
                self.0
                    .entry(name.to_owned())
                    .or_insert_with(|| value.to_owned());
            }
        }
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

    /// Refuses the parameters that would change Scarab's results and are not modelled, apart from
    /// those that `later` replaces.
    pub fn check(&self, later: &Self) -> Result<(), Error> {
        let is_refused = |(name, value): &(&String, &String)| {
            let is_known =
                machine::models(name, value) || run::models(name) || fixed::accepts(name, value);
            !is_known && !later.has(name)
        };
        let describe = |(name, value): (&String, &String)| {
            let setting = format!("--{name} {}", value.split(' ').next().unwrap_or_default());
            match fixed::value(name) {
                Some(only) => format!("{} (only {only} is)", setting.escape_debug()),
                None => setting.escape_debug().to_string(),
            }
        };
        let refused = Vec::from_iter(self.0.iter().filter(is_refused).map(describe));
        match refused.is_empty() {
            true => Ok(()),
            false => Err(Error::Failed(format!(
                "these would change the results, and are not modelled: {}; remove them, or \
                 describe the machine with --set",
                refused.join(", ")
            ))),
        }
    }

    /// The names of the parameters that change no result, in alphabetical order.
    pub fn without_effect(&self) -> Vec<&str> {
        let names = self.0.keys().map(String::as_str);
        let is_interval = |name: &str| name == "heartbeat_interval" && self.has("periodic_dump");
        names
            .filter(|name| fixed::is_inert(name) && !is_interval(name))
            .collect()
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
