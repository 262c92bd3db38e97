//! The configuration, from its sources in order: the preset, PARAMS files, TOML files, Scarab's
//! options, `--set`, and Wakeline's other options.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use wakeline_sim::{Config, cache_only};

use super::{Console, Error, Options};
use crate::scarab::Parameters;

const SCARAB_FILE: &str = "PARAMS.in";
const MAX_FILE_BYTES: u64 = 4 << 20;

/// The options, with the files that they name.
pub struct Settings<'a> {
    pub(super) options: &'a Options,
    /// Scarab's parameters from files and options together.
    pub(super) scarab: Parameters,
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
            if Parameters::is_file(&text) {
                (scarab.read(&text))
                    .map_err(|error| Error::new(format_args!("{path:?}: {error}")))?;
            } else {
                toml_files.push((path, text));
            }
        }
        scarab.extend(&scarab_options);
        let ignored = scarab.not_modelled();
        if !ignored.is_empty() {
            let names = ignored.join(", ");
            console.warn(format_args!(
                "these parameters are not modelled, and have no effect: {names}"
            ));
        }
        Ok(Self {
            options,
            scarab,
            scarab_options,
            toml_files,
        })
    }

    pub(super) fn preset(&self) -> &str {
        self.options.preset.as_deref().unwrap_or(Config::PRESETS[0])
    }

    /// A configuration that can be simulated.
    pub fn config(&self, is_cache_only: bool) -> Result<Config, Error> {
        let options = self.options;
        let mut config = Config::preset(self.preset()).map_err(Error::usage)?;
        if is_cache_only && options.preset.is_none() {
            cache_only::use_reference_sizes(&mut config);
        }
        self.scarab.configure(&mut config, &self.scarab)?;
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
        config
            .validate()
            .map_err(|error| Error::new(self.scarab.explain(&error)))?;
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
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(
            &bytes
                .as_chunks()
                .0
                .iter()
                .copied()
                .map(unit)
                .collect::<Vec<_>>(),
        )
    };
    let text = match &bytes[..] {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8_lossy(rest).into_owned(),
    };
    if bytes.len() as u64 > MAX_FILE_BYTES || text.contains('\0') {
        let problem = "is not a text of at most 4 MiB; name a TOML or PARAMS file";
        return Err(Error::new(format_args!("{path:?} {problem}")));
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}
