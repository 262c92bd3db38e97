//! Policies by name.

use std::collections::BTreeMap;

use super::gshare::Gshare;
use super::lru::Lru;
use super::next_line::NextLine;
use super::oracle::Oracle;
use super::srrip::Srrip;
use super::stream::Streams;
use super::tage::Tage;
use super::{Bimodal, DirectionPredictor, Geometry, Prefetcher, Replacement};
use crate::config::Cache;
use crate::{Config, ConfigError};

type MakePredictor = Box<dyn Fn(&Config) -> Box<dyn DirectionPredictor>>;
type MakePrefetcher = Box<dyn Fn(&Config) -> Box<dyn Prefetcher>>;
type MakeReplacement = Box<dyn Fn(Geometry) -> Box<dyn Replacement>>;

/// The policies that a configuration may name. The default holds those that ship.
pub struct Policies {
    predictors: BTreeMap<String, MakePredictor>,
    prefetchers: BTreeMap<String, Option<MakePrefetcher>>,
    replacements: BTreeMap<String, MakeReplacement>,
}

impl Default for Policies {
    fn default() -> Self {
        let mut policies = Self {
            predictors: BTreeMap::new(),
            prefetchers: BTreeMap::from([("none".to_owned(), None)]),
            replacements: BTreeMap::new(),
        };
        policies.add_predictor("bimodal", |_| Box::new(Bimodal::new()));
        policies.add_predictor("gshare", |_| Box::new(Gshare::new()));
        policies.add_predictor("tage", |_| Box::new(Tage::new()));
        policies.add_prefetcher("next_line", |_| Box::new(NextLine));
        policies.add_prefetcher("stream", |config| {
            Box::new(Streams::new(&config.stream_prefetcher))
        });
        policies.add_replacement("lru", |geometry| Box::new(Lru::new(geometry)));
        policies.add_replacement("oracle", |geometry| Box::new(Oracle::new(geometry)));
        policies.add_replacement("srrip", |geometry| Box::new(Srrip::new(geometry)));
        policies
    }
}

impl Policies {
    /// Adds or replaces a choice for `branch.predictor`.
    pub fn add_predictor(
        &mut self,
        name: &str,
        make: impl Fn(&Config) -> Box<dyn DirectionPredictor> + 'static,
    ) {
        self.predictors.insert(name.to_owned(), Box::new(make));
    }

    /// Adds or replaces a choice for a cache's `prefetcher`.
    pub fn add_prefetcher(
        &mut self,
        name: &str,
        make: impl Fn(&Config) -> Box<dyn Prefetcher> + 'static,
    ) {
        self.prefetchers
            .insert(name.to_owned(), Some(Box::new(make)));
    }

    /// Adds or replaces a choice for a cache's `replacement`.
    pub fn add_replacement(
        &mut self,
        name: &str,
        make: impl Fn(Geometry) -> Box<dyn Replacement> + 'static,
    ) {
        self.replacements.insert(name.to_owned(), Box::new(make));
    }

    /// Checks that the policies which `config` names exist and can be used, before there is a trace.
    pub fn check(&self, config: &Config) -> Result<(), ConfigError> {
        self.predictor(config)?;
        for (section, cache) in [
            ("l1i", &config.l1i),
            ("l1d", &config.l1d),
            ("l2", &config.l2),
            ("llc", &config.llc),
        ] {
            self.prefetcher(config, section, cache)?;
            self.replacement(config, section, cache, Geometry { sets: 1, ways: 1 })?;
        }
        Ok(())
    }

    pub(crate) fn predictor(
        &self,
        config: &Config,
    ) -> Result<Box<dyn DirectionPredictor>, ConfigError> {
        let make = find(
            &self.predictors,
            "branch.predictor",
            &config.branch.predictor,
        )?;
        Ok(make(config))
    }

    pub(crate) fn prefetcher(
        &self,
        config: &Config,
        section: &str,
        cache: &Cache,
    ) -> Result<Option<Box<dyn Prefetcher>>, ConfigError> {
        let make = find(
            &self.prefetchers,
            &format!("{section}.prefetcher"),
            &cache.prefetcher,
        )?;
        Ok(make.as_ref().map(|make| make(config)))
    }

    pub(crate) fn replacement(
        &self,
        config: &Config,
        section: &str,
        cache: &Cache,
        geometry: Geometry,
    ) -> Result<Box<dyn Replacement>, ConfigError> {
        let parameter = format!("{section}.replacement");
        let policy = find(&self.replacements, &parameter, &cache.replacement)?(geometry);
        if policy.needs_lookahead() && config.run.lookahead == 0 {
            return Err(ConfigError::new(
                parameter,
                format!(
                    "{:?} looks into the future; set run.lookahead, for example to 10000",
                    cache.replacement
                ),
            ));
        }
        Ok(policy)
    }
}

fn find<'a, T>(
    choices: &'a BTreeMap<String, T>,
    parameter: &str,
    name: &str,
) -> Result<&'a T, ConfigError> {
    choices.get(name).ok_or_else(|| {
        let names: Vec<_> = choices.keys().map(String::as_str).collect();
        ConfigError::new(
            parameter,
            format!("{name:?} is unknown; choose one of {}", names.join(", ")),
        )
    })
}
