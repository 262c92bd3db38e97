//! Adding to a finished log the lines of debug files that were not at hand when it was sealed.

mod servers;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::Path;

use rustc_hash::FxHashMap;
use wakeline_model::{Catalog, Frame, Location, LocationId, Module, Source, escape};
use wakeline_symbols::{Symbols, Unavailable, is_libc};
use wakeline_wake::{Amendment, Reader};

use crate::{Error, Progress};
use servers::Servers;

/// What [`resolve`] did. Binaries are named by their paths.
#[derive(Default)]
pub struct Resolved {
    /// Binaries, and how many of their addresses gained a line or a name.
    pub improved: Vec<(Vec<u8>, usize)>,
    /// Those that still have no line at all.
    pub without_lines: Vec<Vec<u8>>,
    /// Why servers could not be asked.
    pub failures: Vec<String>,
}

/// What was learnt of each binary, by its [`identity`].
#[derive(Default)]
struct Learnt {
    frames: FxHashMap<Module, FxHashMap<u64, Vec<Frame>>>,
    unavailable: FxHashMap<Module, Unavailable>,
}

/// Hosts may keep one build under different paths.
fn identity(module: &Module) -> Module {
    match module.build_id.is_empty() {
        true => module.clone(),
        false => Module {
            build_id: module.build_id.clone(),
            ..Module::default()
        },
    }
}

/// Looks again for the lines that `log` lacks, and replaces it with a copy that has them.
///
/// # Errors
///
/// It is not a whole Wakeline log, or the copy cannot be made. The log is then as it was.
pub fn resolve(log: &Path, progress: Progress) -> Result<Resolved, Error> {
    let name = escape::shell_path(log);
    let refusal = |cause: &dyn std::fmt::Display| Error::new(format_args!("{name}: {cause}"));
    let real = fs::canonicalize(log).map_err(|error| {
        refusal(&format_args!(
            "{error}; name the log of a run that has ended"
        ))
    })?;
    if !real.is_file() {
        return Err(refusal(
            &"it is not a file; name the log of a run that has ended",
        ));
    }
    let file = File::open(&real).map_err(|error| refusal(&error))?;
    let reader = file.try_clone().map_err(Into::into).and_then(Reader::open);
    let reader = reader.map_err(|error| refusal(&error))?;
    if !reader.is_whole() {
        return Err(refusal(
            &"it is damaged or unfinished, and is left as it is; see `wakeline info`, and copy or recover it first",
        ));
    }
    let (resolved, learnt) = look_up(reader.catalog(), progress).map_err(|error| {
        Error::new(format_args!(
            "cannot make a folder for debug files: {error}; set TMPDIR to a writable folder"
        ))
    })?;
    if !resolved.improved.is_empty() {
        progress("writing the log");
        replace(&real, &file, learnt).map_err(|error| {
            refusal(&format_args!(
                "cannot write its new copy: {error}; it is unchanged. Copy it to a writable folder with room for two"
            ))
        })?;
    }
    Ok(resolved)
}

fn look_up(catalog: &Catalog, progress: Progress) -> io::Result<(Resolved, Learnt)> {
    let mut by_module = BTreeMap::<_, Vec<&Location>>::new();
    for location in &catalog.locations {
        if let Some(id) = location.module {
            by_module.entry(id).or_default().push(location);
        }
    }
    let has_line = |frames: &[Frame]| frames.iter().any(|frame| frame.line.is_some());
    let servers = Servers::from_environment();
    let (mut resolved, mut learnt) = (Resolved::default(), Learnt::default());
    for (id, locations) in by_module {
        let module = &catalog.modules[id.index()];
        if is_libc(module) || locations.iter().all(|it| has_line(&it.frames)) {
            continue;
        }
        progress(&format!(
            "finding source lines in {}",
            escape::name(&module.path)
        ));
        // One binary's files at a time, as some take gigabytes.
        let folder = tempfile::tempdir()?;
        let mut found = FxHashMap::default();
        match Symbols::find(module, &|build_id| servers.fetch(build_id, folder.path())) {
            Ok(symbols) => found.extend(locations.iter().filter_map(|known| {
                let frames = symbols.resolve(known.address);
                let is_better = Frame::detail(&frames) > Frame::detail(&known.frames);
                is_better.then_some((known.address, frames))
            })),
            Err(why) => _ = learnt.unavailable.insert(identity(module), why),
        }
        let mut all = found.values().chain(locations.iter().map(|it| &it.frames));
        if !all.any(|frames| has_line(frames)) {
            resolved.without_lines.push(module.path.clone());
        }
        if !found.is_empty() {
            resolved.improved.push((module.path.clone(), found.len()));
            learnt.frames.insert(identity(module), found);
        }
    }
    resolved.failures = servers.failures();
    Ok((resolved, learnt))
}

impl Learnt {
    /// What one part of the log gains. Readers take an address's best frames from any part, so each
    /// is given out once.
    fn amendment(&mut self, part: &Catalog) -> Amendment {
        let identities = Vec::from_iter(part.modules.iter().map(identity));
        let mut has_names = vec![false; identities.len()];
        let mut symbols = Vec::new();
        for (id, location) in (0..).zip(&part.locations) {
            let Some(module) = location.module.map(|id| id.index()) else {
                continue;
            };
            has_names[module] |= location.frames.iter().any(|it| it.function.is_some());
            let frames = self.frames.get_mut(&identities[module]);
            let frames = frames.and_then(|it| it.remove(&location.address));
            symbols.extend(frames.map(|frames| (LocationId(id), frames)));
        }
        let still_missing = |at: usize| {
            let why = self
                .unavailable
                .get(&identities[at])
                .filter(|_| !has_names[at])?;
            Some((part.modules[at].path.clone(), *why))
        };
        let missing = Vec::from_iter((0..identities.len()).filter_map(still_missing));
        let gaps = part
            .gaps
            .iter()
            .filter_map(|gap| match gap.reason == "symbols" {
                true => wakeline_seal::symbols_gap(&missing),
                false => Some(gap.clone()),
            });
        Amendment {
            symbols,
            gaps: gaps.collect(),
        }
    }
}

/// Renames a copy over the log, once that is on disk and opens whole.
fn replace(path: &Path, log: &File, mut learnt: Learnt) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    let copy = tempfile::Builder::new()
        .prefix(".wakeline-resolve-")
        .tempfile_in(folder)?;
    let amend = |part: &Catalog| learnt.amendment(part);
    wakeline_wake::amend(log, copy.as_file(), amend).map_err(io::Error::other)?;
    let old = log.metadata()?;
    // Only root may give a file away. Failing the group too, others' rights must not pass to ours.
    let own = |user| fchown(copy.as_file(), user, Some(old.gid()));
    let has_group = own(Some(old.uid())).or_else(|_| own(None)).is_ok();
    let mode = old.mode() & if has_group { 0o777 } else { 0o707 };
    copy.as_file()
        .set_permissions(std::os::unix::fs::PermissionsExt::from_mode(mode))?;
    copy.as_file().sync_all()?;
    if !Reader::open(copy.reopen()?).is_ok_and(|it| it.is_whole()) {
        return Err(io::Error::other("the copy does not open whole"));
    }
    let now = fs::metadata(path)?;
    if (now.dev(), now.ino()) != (old.dev(), old.ino()) {
        return Err(io::Error::other("another log has taken its name meanwhile"));
    }
    copy.persist(path).map(drop).map_err(Into::into)
}
