//! The parameters that a policy defines for itself.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::str::FromStr;

use crate::{Config, ConfigError};

/// One policy's parameters in one place. Their names are `SECTION.POLICY.KEY`, such as
/// `l1d.ip_stride.degree`. A key that is set and that the policy does not read is refused.
pub struct Parameters<'a> {
    values: &'a BTreeMap<String, String>,
    prefix: String,
    keys: Vec<&'static str>,
    seed: u64,
}

impl<'a> Parameters<'a> {
    pub(super) fn new(config: &'a Config, section: &str, policy: &str) -> Self {
        Self {
            values: &config.policy,
            prefix: format!("{section}.{policy}."),
            keys: Vec::new(),
            seed: config.run.seed,
        }
    }

    /// The value of `key`, which must lie in `range`.
    pub fn get<T: FromStr + PartialOrd + Display>(
        &mut self,
        key: &'static str,
        default: T,
        range: RangeInclusive<T>,
    ) -> Result<T, ConfigError> {
        self.keys.push(key);
        let name = format!("{}{key}", self.prefix);
        let Some(text) = self.values.get(&name) else {
            return Ok(default);
        };
        let value = text.parse().ok().filter(|value| range.contains(value));
        value.ok_or_else(|| {
            let (least, most) = range.into_inner();
            let problem = format!("{text:?} is out of range; choose from {least} to {most}");
            ConfigError::new(name, problem)
        })
    }

    /// `run.seed`, for a policy that draws random numbers.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    pub(super) fn refuse_unread(self) -> Result<(), ConfigError> {
        let is_unread = |name: &&String| {
            (name.strip_prefix(&self.prefix)).is_some_and(|key| !self.keys.contains(&key))
        };
        let Some(name) = self.values.keys().find(is_unread) else {
            return Ok(());
        };
        let keys = match self.keys.is_empty() {
            true => "none".to_owned(),
            false => self.keys.join(", "),
        };
        Err(ConfigError::new(
            name.escape_debug().to_string(),
            format!("no such parameter; the policy has {keys}"),
        ))
    }
}
