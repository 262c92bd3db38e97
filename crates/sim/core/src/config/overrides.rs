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
        for (section, parameters) in sections {
            match parameters {
                Value::Table(parameters) => {
                    for (key, value) in parameters {
                        changed.replace(&format!("{section}.{key}"), value)?;
                    }
                }
                value => changed.replace(&section, value)?,
            }
        }
        *self = changed;
        Ok(())
    }

    /// Overrides one parameter, such as `l1d.ways`, with a value in TOML's notation. A name needs
    /// no quotes.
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

    fn to_table(&self) -> Result<Table, ConfigError> {
        Table::try_from(self).map_err(|_| {
            ConfigError::new(
                "TOML",
                format!("a parameter is above {}; lower it", i64::MAX),
            )
        })
    }

    fn replace(&mut self, parameter: &str, value: Value) -> Result<(), ConfigError> {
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

fn names(table: &Table) -> String {
    table
        .keys()
        .map(String::as_str)
        .collect::<Vec<_>>()
        .join(", ")
}
