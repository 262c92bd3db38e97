//! Policies by name.

use std::collections::BTreeMap;

use super::best_offset::BestOffset;
use super::drrip::Drrip;
use super::feedback_stream::FeedbackStreams;
use super::gshare::Gshare;
use super::ip_stride::IpStride;
use super::lru::Lru;
use super::next_line::NextLine;
use super::oracle::Oracle;
use super::ship::Ship;
use super::srrip::Srrip;
use super::stream::Streams;
use super::tage::Tage;
use super::{Bimodal, DirectionPredictor, Geometry, Parameters, Prefetcher, Replacement};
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
        policies.add_prefetcher("best_offset", |_| Box::new(BestOffset::default()));
        policies.add_prefetcher("feedback_stream", |config| {
            Box::new(FeedbackStreams::new(&config.stream_prefetcher))
        });
        policies.add_prefetcher("ip_stride", |_| Box::new(IpStride::default()));
        policies.add_prefetcher("next_line", |_| Box::new(NextLine));
        policies.add_prefetcher("stream", |config| {
            Box::new(Streams::new(&config.stream_prefetcher))
        });
        policies.add_replacement("drrip", |geometry| Box::new(Drrip::new(geometry)));
        policies.add_replacement("ship", |geometry| Box::new(Ship::new(geometry)));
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
        let smallest = Geometry { sets: 1, ways: 1 };
        self.predictor(config, &config.branch.predictor)?;
        for (section, cache) in config.caches() {
            self.prefetcher(config, section, &cache.prefetcher)?;
            self.replacement(config, section, &cache.replacement, smallest)?;
        }
        // A policy that is not chosen may have parameters too, as it does in a sweep.
        for parameter in config.policy.keys() {
            let (section, rest) = parameter.split_once('.').unwrap_or_default();
            let (name, _) = rest.split_once('.').unwrap_or_default();
            let is_cache = config.caches().iter().any(|it| it.0 == section);
            if section == "branch" {
                self.predictor(config, name)?;
            } else if is_cache && self.replacements.contains_key(name) {
                self.replacement(config, section, name, smallest)?;
            } else if is_cache && self.prefetchers.contains_key(name) {
                self.prefetcher(config, section, name)?;
            } else {
                return Err(ConfigError::new(
                    parameter.escape_debug().to_string(),
                    "no such parameter; that of a policy is SECTION.POLICY.KEY, as in l1d.ip_stride.degree",
                ));
            }
        }
        Ok(())
    }

    pub(crate) fn predictor(
        &self,
        config: &Config,
        name: &str,
    ) -> Result<Box<dyn DirectionPredictor>, ConfigError> {
        let mut policy = find(&self.predictors, "branch.predictor", name)?(config);
        configure(config, "branch", name, |it| policy.configure(it))?;
        Ok(policy)
    }

    pub(crate) fn prefetcher(
        &self,
        config: &Config,
        section: &str,
        name: &str,
    ) -> Result<Option<Box<dyn Prefetcher>>, ConfigError> {
        let make = find(&self.prefetchers, &format!("{section}.prefetcher"), name)?;
        let mut policy = make.as_ref().map(|make| make(config));
        configure(config, section, name, |parameters| {
            (policy.as_mut()).map_or(Ok(()), |it| it.configure(parameters))
        })?;
        Ok(policy)
    }

    pub(crate) fn replacement(
        &self,
        config: &Config,
        section: &str,
        name: &str,
        geometry: Geometry,
    ) -> Result<Box<dyn Replacement>, ConfigError> {
        let parameter = format!("{section}.replacement");
        let mut policy = find(&self.replacements, &parameter, name)?(geometry);
        configure(config, section, name, |it| policy.configure(it))?;
        if policy.needs_lookahead() && config.run.lookahead == 0 {
            return Err(ConfigError::new(
                parameter,
                format!("{name:?} looks into the future; set run.lookahead, for example to 10000"),
            ));
        }
        Ok(policy)
    }
}

fn configure(
    config: &Config,
    section: &str,
    name: &str,
    read: impl FnOnce(&mut Parameters) -> Result<(), ConfigError>,
) -> Result<(), ConfigError> {
    let mut parameters = Parameters::new(config, section, name);
    read(&mut parameters)?;
    parameters.refuse_unread()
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
