//! The configuration, from its sources in order: the preset, PARAMS files, TOML files, Scarab's
//! options, `--set`, and Wakeline's other options.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use wakeline_sim::{Config, cache_only};
use wakeline_sim_driver::scarab::Parameters;

use super::args::Args;
use crate::messages::{self, Failure};

const SCARAB_FILE: &str = "PARAMS.in";
const MAX_FILE_BYTES: u64 = 4 << 20;

pub struct Settings<'a> {
    args: &'a Args,
    /// Scarab's parameters from files and options together.
    pub scarab: Parameters,
    scarab_options: Parameters,
    toml_files: Vec<(PathBuf, String)>,
}

impl<'a> Settings<'a> {
    /// Reads the files, and gives the one warning about Scarab's parameters.
    pub fn read(args: &'a Args) -> Result<Self, Failure> {
        let mut scarab_options = Parameters::default();
        for (name, value) in &args.scarab {
            scarab_options.set(name, value);
        }
        let mut files = args.config.clone();
        let is_scarab_run = scarab_options.has("frontend") || scarab_options.has("cbp_trace_r0");
        if is_scarab_run && Path::new(SCARAB_FILE).exists() {
            messages::inform(format_args!("reading {SCARAB_FILE}, as Scarab does"));
            files.insert(0, SCARAB_FILE.into());
        }
        let (mut scarab, mut toml_files) = (Parameters::default(), Vec::new());
        for path in files {
            let text = read_text(&path)?;
            if Parameters::is_file(&text) {
                (scarab.read(&text))
                    .map_err(|error| Failure::new(format_args!("{path:?}: {error}")))?;
            } else {
                toml_files.push((path, text));
            }
        }
        scarab.extend(&scarab_options);
        let ignored = scarab.not_modelled();
        if !ignored.is_empty() {
            let names = ignored.join(", ");
            messages::warn(format_args!(
                "these parameters are not modelled, and have no effect: {names}"
            ));
        }
        Ok(Self {
            args,
            scarab,
            scarab_options,
            toml_files,
        })
    }

    pub fn preset(&self) -> &str {
        self.args.preset.as_deref().unwrap_or(Config::PRESETS[0])
    }

    /// A configuration that can be simulated.
    pub fn config(&self, is_cache_only: bool) -> Result<Config, Failure> {
        let args = self.args;
        let mut config = Config::preset(self.preset()).map_err(Failure::usage)?;
        if is_cache_only && args.preset.is_none() {
            cache_only::use_reference_sizes(&mut config);
        }
        self.scarab
            .configure(&mut config, &self.scarab)
            .map_err(Failure::new)?;
        for (path, text) in &self.toml_files {
            config.apply_toml(text).map_err(|error| {
                let problem = error.to_string();
                // The parser draws the line at fault under its first, and the message is last.
                let (first, last) = (problem.lines().next(), problem.lines().skip(1).last());
                let parts: Vec<_> = first.into_iter().chain(last).collect();
                Failure::new(format_args!("{path:?}: {}", parts.join(": ")))
            })?;
        }
        self.scarab
            .configure(&mut config, &self.scarab_options)
            .map_err(Failure::new)?;
        let options = [
            ("run.warm_up", args.warm_up),
            ("run.lookahead", args.lookahead),
            ("run.top", args.top.map(|top| top as u64)),
        ];
        let options = options
            .into_iter()
            .filter_map(|(name, value)| Some((name.to_owned(), value?.to_string())));
        for (name, value) in args.set.iter().cloned().chain(options) {
            config.set(&name, &value).map_err(Failure::new)?;
        }
        if let Some(finish) = args.when_finished {
            config.run.when_finished = finish.into();
        }
        config
            .validate()
            .map_err(|error| Failure::new(self.scarab.explain(&error)))?;
        Ok(config)
    }
}

/// A file's text, in any of the encodings that editors save.
fn read_text(path: &Path) -> Result<String, Failure> {
    let mut bytes = Vec::new();
    let read =
        File::open(path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes));
    read.map_err(|error| {
        Failure::new(format_args!(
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
        return Err(Failure::new(format_args!("{path:?} {problem}")));
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}
