//! The configuration, from its sources in order: the preset, PARAMS files, TOML files, Scarab's
//! options, `--set`, Wakeline's other options, and `--sweep`.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use wakeline_sim::policy::Policies;
use wakeline_sim::{Config, cache_only};

use super::{Console, Error, Options};
use crate::scarab::Parameters;

const SCARAB_FILE: &str = "PARAMS.in";
const MAX_FILE_BYTES: u64 = 4 << 20;
const MAX_CONFIGURATIONS: usize = 4096;

/// The swept parameters, with their values in one configuration.
pub type Label = Vec<(String, String)>;

/// The options, with the files that they name.
pub struct Settings<'a> {
    pub(super) options: &'a Options,
    /// Scarab's parameters from files and options together.
    pub(super) scarab: Parameters,
    scarab_files: Parameters,
    scarab_options: Parameters,
    toml_files: Vec<(PathBuf, String)>,
}

impl<'a> Settings<'a> {
    /// Reads the files, and gives the one warning about Scarab's parameters.
    pub fn read(options: &'a Options, console: &impl Console) -> Result<Self, Error> {
        let mut scarab_options = Parameters::default();
        for (name, value) in &options.scarab {
            scarab_options.set(name, value);
        }
        let mut files = options.config.clone();
        let is_scarab_run = scarab_options.has("frontend") || scarab_options.has("cbp_trace_r0");
        if is_scarab_run && Path::new(SCARAB_FILE).exists() {
            console.inform(format_args!("reading {SCARAB_FILE}, as Scarab does"));
            files.insert(0, SCARAB_FILE.into());
        }
        let (mut scarab, mut toml_files) = (Parameters::default(), Vec::new());
        for path in files {
            let text = read_text(&path)?;
            if text.trim().is_empty() {
                console.warn(format_args!("{path:?} is empty, so it changes nothing"));
            } else if Parameters::is_file(&text) {
                (scarab
                    .read(&text)
                    .and_then(|()| scarab.check(&scarab_options)))
                .map_err(|error| Error::new(format_args!("{path:?}: {error}")))?;
            } else {
                toml_files.push((path, text));
            }
        }
        let scarab_files = scarab.clone();
        scarab.extend(&scarab_options);
        scarab.check(&Parameters::default())?;
        let ignored = scarab.without_effect();
        if !ignored.is_empty() {
            let names = ignored.join(", ");
            console.warn(format_args!(
                "these parameters change no result, and have no effect here: {names}"
            ));
        }
        Ok(Self {
            options,
            scarab,
            scarab_files,
            scarab_options,
            toml_files,
        })
    }

    pub(super) fn preset(&self) -> &str {
        self.options.preset.as_deref().unwrap_or(Config::PRESETS[0])
    }

    /// Each configuration that is asked for, ready to be simulated.
    pub fn configs(&self, is_cache_only: bool) -> Result<Vec<(Label, Config)>, Error> {
        let sweep = &self.options.sweep;
        let mut labels = vec![Label::new()];
        for (index, (name, values)) in sweep.iter().enumerate() {
            if sweep[..index].iter().any(|earlier| earlier.0 == *name) {
                return Err(Error::usage(format_args!(
                    "{name:?} is swept twice; list its values in one --sweep"
                )));
            }
            if labels.len() * values.len() > MAX_CONFIGURATIONS {
                return Err(Error::usage(format_args!(
                    "the sweep has over {MAX_CONFIGURATIONS} configurations; split it"
                )));
            }
            let pairs = labels
                .iter()
                .flat_map(|label| values.iter().map(move |value| (label, value)));
            labels = pairs
                .map(|(label, value)| [&label[..], &[(name.clone(), value.clone())]].concat())
                .collect();
        }
        let (unswept, policies) = (self.unswept(is_cache_only)?, Policies::default());
        let configure = |label: Label| {
            let mut config = unswept.clone();
            for (name, value) in &label {
                config.set(name, value).map_err(Error::new)?;
            }
            (config.validate().and_then(|()| policies.check(&config)))
                .map_err(|error| Error::new(self.scarab.explain(&error)))?;
            Ok((label, config))
        };
        let configs: Vec<_> = labels
            .into_iter()
            .map(configure)
            .collect::<Result<_, Error>>()?;
        if is_cache_only {
            let mut lacking = self.changes(&self.described(true)?)?;
            lacking.retain(|name| cache_only::lacks(name));
            if !lacking.is_empty() {
                return Err(Error::new(format_args!(
                    "cache-only mode cannot honour {}; leave that out, or run with timing",
                    Vec::from_iter(lacking).join(", ")
                )));
            }
        }
        for name in self.named() {
            let reasons = configs.iter().map(|(_, config)| config.why_idle(name));
            if let Some(Some(reason)) = reasons.reduce(Option::and) {
                return Err(Error::new(format_args!(
                    "{name} is a parameter of {reason}"
                )));
            }
        }
        Ok(configs)
    }

    /// Names the parameters that were given, and that cache-only mode has no use for.
    pub(super) fn warn_of_timing(&self, console: &impl Console) -> Result<(), Error> {
        let mut unused = self.changes(&self.start(true)?)?;
        unused.retain(|name| !cache_only::uses(name));
        if !unused.is_empty() {
            let names = Vec::from_iter(unused).join(", ");
            console.warn(format_args!("cache-only mode has no use for {names}"));
        }
        Ok(())
    }

    /// The parameters that differ from `earlier` in cache-only mode, or that an option names.
    fn changes(&self, earlier: &Config) -> Result<BTreeSet<String>, Error> {
        let changed = self
            .unswept(true)?
            .differences(earlier)
            .map_err(Error::new)?;
        Ok(self.named().map(str::to_owned).chain(changed).collect())
    }

    /// The parameters in `--sweep`, and those in `--set` that it does not switch off.
    fn named(&self) -> impl Iterator<Item = &str> {
        let set = (self.options.set.iter()).filter(|it| !["none", "false"].contains(&it.1.trim()));
        let swept = self.options.sweep.iter().map(|it| &it.0);
        set.map(|it| &it.0).chain(swept).map(|name| name.trim())
    }

    fn start(&self, is_cache_only: bool) -> Result<Config, Error> {
        let mut config = Config::preset(self.preset()).map_err(Error::usage)?;
        if is_cache_only {
            if self.options.preset.is_none() {
                cache_only::use_reference_sizes(&mut config);
            }
            config.llc.prefetcher = "none".to_owned();
        } else {
            self.scarab.prepare(&mut config)?;
        }
        Ok(config)
    }

    /// The machine of the preset and the PARAMS files.
    fn described(&self, is_cache_only: bool) -> Result<Config, Error> {
        let mut config = self.start(is_cache_only)?;
        self.scarab.configure(&mut config, &self.scarab_files)?;
        Ok(config)
    }

    fn unswept(&self, is_cache_only: bool) -> Result<Config, Error> {
        let options = self.options;
        let mut config = self.described(is_cache_only)?;
        for (path, text) in &self.toml_files {
            config.apply_toml(text).map_err(|error| {
                let problem = error.to_string();
                // The parser draws the line at fault under its first, and the message is last.
                let (first, last) = (problem.lines().next(), problem.lines().skip(1).last());
                let parts: Vec<_> = first.into_iter().chain(last).collect();
                Error::new(format_args!("{path:?}: {}", parts.join(": ")))
            })?;
        }
        self.scarab.configure(&mut config, &self.scarab_options)?;
        let named = [
            ("run.warm_up", options.warm_up),
            ("run.lookahead", options.lookahead),
            ("run.seed", options.seed),
            ("run.interval", options.interval),
            ("run.top", options.top.map(|top| top as u64)),
        ];
        let named = named
            .into_iter()
            .filter_map(|(name, value)| Some((name.to_owned(), value?.to_string())));
        for (name, value) in options.set.iter().cloned().chain(named) {
            config.set(&name, &value).map_err(Error::new)?;
        }
        if let Some(finish) = options.when_finished {
            config.run.when_finished = finish;
        }
        Ok(config)
    }
}

/// A file's text, in any of the encodings that editors save.
fn read_text(path: &Path) -> Result<String, Error> {
    let mut bytes = Vec::new();
    let read =
        File::open(path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes));
    read.map_err(|error| {
        Error::new(format_args!(
            "cannot read {path:?}: {error}; name a TOML or PARAMS file"
        ))
    })?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    if bytes.len() as u64 > MAX_FILE_BYTES || text.contains('\0') {
        let problem = "is not a text of at most 4 MiB; name a TOML or PARAMS file";
        return Err(Error::new(format_args!("{path:?} {problem}")));
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}
