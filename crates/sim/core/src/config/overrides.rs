//! Changing parameters by name.

use toml::{Table, Value};

use super::{Config, ConfigError};

impl Config {
    /// Overrides the parameters that a TOML document names. After an error nothing has changed.
    pub fn apply_toml(&mut self, document: &str) -> Result<(), ConfigError> {
        let sections: Table = document.parse().map_err(|error: toml::de::Error| {
            ConfigError::new("TOML", error.to_string().trim_end())
        })?;
        let mut changed = self.clone();
        for (section, value) in sections {
            changed.replace_all(&section, value)?;
        }
        *self = changed;
        Ok(())
    }

    /// Overrides one parameter, such as `l1d.ways`, with a value in TOML's notation. A name needs
    /// no quotes. A number may end in K, M or G: powers of 1024 in a size, and otherwise of 1000.
    pub fn set(&mut self, parameter: &str, value: &str) -> Result<(), ConfigError> {
        let value = value.trim();
        self.replace(
            parameter.trim(),
            value.parse().unwrap_or_else(|_| value.into()),
        )
    }

    /// Every parameter, as a document that [`Config::apply_toml`] reads.
    pub fn to_toml(&self) -> Result<String, ConfigError> {
        Ok(self.to_table()?.to_string())
    }

    /// The names of the parameters whose values differ in `other`.
    pub fn differences(&self, other: &Self) -> Result<Vec<String>, ConfigError> {
        let (ours, theirs) = (self.to_table()?, other.to_table()?);
        let mut names = Vec::new();
        for (section, parameters) in &ours {
            for (key, value) in parameters.as_table().into_iter().flatten() {
                if theirs.get(section).and_then(|it| it.get(key)) != Some(value) {
                    names.push(format!("{section}.{key}"));
                }
            }
        }
        Ok(names)
    }

    /// Why a parameter can have no effect, and what to do, if it belongs to a part that is off.
    pub fn why_idle(&self, parameter: &str) -> Option<&'static str> {
        match parameter.split('.').next() {
            Some("tlb") => (self.perfect.tlb)
                .then_some("the TLBs, which are perfect here; add --set perfect.tlb=false"),
            _ => (!self.chooses_policy_of(parameter))
                .then_some("a policy that is not in use; choose that policy too"),
        }
    }

    fn chooses_policy_of(&self, parameter: &str) -> bool {
        if parameter.starts_with("stream_prefetcher.") {
            let streams = |name: &str| ["stream", "feedback_stream"].contains(&name);
            return self.caches().iter().any(|it| streams(&it.1.prefetcher));
        }
        let parameter = parameter.strip_prefix("policy.").unwrap_or(parameter);
        let [section, policy, _] = Vec::from_iter(parameter.split('.'))[..] else {
            return true;
        };
        match self.caches().iter().find(|it| it.0 == section) {
            Some((_, cache)) => cache.replacement == policy || cache.prefetcher == policy,
            None => self.branch.predictor == policy,
        }
    }

    fn to_table(&self) -> Result<Table, ConfigError> {
        Table::try_from(self).map_err(|_| {
            ConfigError::new(
                "TOML",
                format!("a parameter is above {}; lower it", i64::MAX),
            )
        })
    }

    fn replace_all(&mut self, name: &str, value: Value) -> Result<(), ConfigError> {
        let Value::Table(parameters) = value else {
            return self.replace(name, value);
        };
        (parameters.into_iter())
            .try_for_each(|(key, value)| self.replace_all(&format!("{name}.{key}"), value))
    }

    fn replace(&mut self, parameter: &str, value: Value) -> Result<(), ConfigError> {
        let unit = if parameter.ends_with("bytes") {
            1024
        } else {
            1000
        };
        let scaled = value.as_str().and_then(|text| parse_scaled(text, unit));
        let value = scaled
            .and_then(|it| i64::try_from(it).ok())
            .map_or(value, Value::from);
        let of_policy = parameter.strip_prefix("policy.").unwrap_or(parameter);
        if of_policy.matches('.').count() == 2 {
            let text = value
                .as_str()
                .map_or_else(|| value.to_string(), str::to_owned);
            self.policy.insert(of_policy.to_owned(), text);
            return Ok(());
        }
        let fail =
            |problem: String| ConfigError::new(parameter.escape_debug().to_string(), problem);
        let mut sections = self.to_table()?;
        let (section, key) = parameter.split_once('.').unwrap_or((parameter, ""));
        let Some(Value::Table(parameters)) = sections.get_mut(section) else {
            return Err(fail(format!(
                "no such parameter; a name is SECTION.KEY, and the sections are {}",
                names(&sections)
            )));
        };
        let Some(old) = parameters.get_mut(key) else {
            return Err(fail(format!(
                "no such parameter; {section} has {}",
                names(parameters)
            )));
        };
        *old = value;
        *self = sections.try_into().map_err(|error: toml::de::Error| {
            let problem = error.message().replace(
                "expected u32",
                "expected a whole number from 0 to 4294967295",
            );
            fail(problem.replace("expected u64", "expected a whole number, 0 or more"))
        })?;
        Ok(())
    }
}

/// A whole number such as `48K`, `1.5M` or `2MiB`, where K stands for `unit`, and Ki for 1024.
pub fn parse_scaled(text: &str, unit: u64) -> Option<u64> {
    let text = text.trim().replace('_', "").to_ascii_lowercase();
    let (number, suffix) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    // In a count, B is for billions, as in the names of ChampSim's traces.
    let suffix = if unit == 1024 {
        suffix.strip_suffix('b').unwrap_or(suffix)
    } else {
        suffix
    };
    let (suffix, unit) = match suffix.strip_suffix('i') {
        Some(prefix) if !prefix.is_empty() => (prefix, 1024),
        _ => (suffix, unit),
    };
    let scale = u128::from(unit).pow(match suffix {
        "" => 0,
        "k" => 1,
        "m" => 2,
        "g" => 3,
        "b" if unit == 1000 => 3,
        _ => return None,
    });
    let (whole, fraction) = number
        .trim_end()
        .split_once('.')
        .unwrap_or((number.trim_end(), ""));
    let scaled = format!("{whole}{fraction}")
        .parse::<u128>()
        .ok()?
        .checked_mul(scale)?;
    let divisor = 10_u128.checked_pow(fraction.len() as u32)?;
    // Without a suffix, 1.000 may mean a thousand.
    let is_whole = scaled.is_multiple_of(divisor) && (scale > 1 || fraction.is_empty());
    (scaled / divisor).try_into().ok().filter(|_| is_whole)
}

fn names(table: &Table) -> String {
    table
        .keys()
        .map(String::as_str)
        .collect::<Vec<_>>()
        .join(", ")
}
