//! `--mine` and `--not-mine`.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;
use wakeline_glob::{PathPattern, PatternError, expand, matches, matches_path};
use wakeline_model::{Catalog, Origin, OwnerRule, escape};

use super::split_at_packages;

/// Reads the patterns of `--mine` and `--not-mine`. Where two match a frame, the longer one decides.
///
/// # Errors
///
/// A pattern that is not valid, and why.
pub fn owner_rules(
    mine: &[OsString],
    not_mine: &[OsString],
) -> Result<Vec<OwnerRule>, (OsString, PatternError)> {
    let rule = |(text, is_mine): (&OsString, bool)| {
        let pattern = text.as_bytes().to_vec();
        let globs = match is_path(&pattern) {
            true => PathPattern::new(&pattern).map(PathPattern::into_globs),
            false => expand(&pattern),
        };
        Ok(OwnerRule {
            globs: globs.map_err(|error| (text.clone(), error))?,
            pattern,
            is_mine,
        })
    };
    let all = (mine.iter().map(|it| (it, true))).chain(not_mine.iter().map(|it| (it, false)));
    let mut rules = all.map(rule).collect::<Result<Vec<_>, _>>()?;
    rules.sort_by_key(|rule| rule.pattern.len());
    Ok(rules)
}

fn is_path(pattern: &[u8]) -> bool {
    pattern.contains(&b'/') || pattern == b"." || pattern == b".."
}

/// Gives frames to their owners, later rules over earlier ones. Returns a warning for each that matches
/// none.
pub fn assign_owners(catalog: &mut Catalog, rules: &[OwnerRule]) -> Vec<String> {
    if rules.is_empty() {
        return Vec::new();
    }
    let project = project_folder(catalog);
    let mut is_used = vec![false; rules.len()];
    let mut last_match = |code: Code<'_>| {
        let matching = (0..rules.len()).filter(|at| code.matches(&rules[*at]));
        matching.inspect(|at| is_used[*at] = true).max()
    };
    let of_module =
        |it: &wakeline_model::Module| last_match(Code::library(&String::from_utf8_lossy(&it.path)));
    let by_module = Vec::from_iter(catalog.modules.iter().map(of_module));
    let (mut by_file, mut by_function) = (FxHashMap::default(), FxHashMap::default());
    for location in &mut catalog.locations {
        let by_module = location.module.and_then(|id| by_module[id.index()]);
        for frame in &mut location.frames {
            let by_file = frame.file.clone().and_then(|file| {
                let entry = by_file.entry(file);
                *entry.or_insert_with_key(|it| last_match(Code::source(it, &project)))
            });
            let by_function = frame.function.clone().and_then(|function| {
                let entry = by_function.entry(function);
                *entry.or_insert_with_key(|it| last_match(Code::function(it)))
            });
            // What a library has inlined from the system's headers does not become the user's.
            let is_inlined =
                frame.origin == Origin::Library && frame.file.as_deref().is_some_and(is_header);
            let by_module = by_module.filter(|_| !is_inlined);
            match by_module.max(by_file).max(by_function) {
                Some(_) if frame.origin == Origin::Libc => {}
                Some(at) if rules[at].is_mine => frame.origin = Origin::User,
                Some(_) => frame.origin = Origin::Library,
                None => {}
            }
        }
    }
    let unused = rules.iter().zip(is_used).filter(|(_, is_used)| !is_used);
    let warning = |(rule, _): (&OwnerRule, _)| {
        format!(
            "--{}mine {} matches no source file, package or library that was recorded; check its name",
            if rule.is_mine { "" } else { "not-" },
            escape::shell_word(&rule.pattern)
        )
    };
    unused.map(warning).collect()
}

fn is_header(file: &str) -> bool {
    ["/usr/include/", "/include/c++/", "/rustc/"]
        .iter()
        .any(|it| file.contains(it))
}

/// The folder that holds all of the user's sources. Its name, and those above it, name no package:
/// a script in `~/torch` is not PyTorch's.
fn project_folder(catalog: &Catalog) -> PathBuf {
    let frames = catalog.locations.iter().flat_map(|it| &it.frames);
    let files = frames
        .filter(|it| it.origin == Origin::User)
        .filter_map(|it| it.file.as_deref());
    let folders = files
        .filter(|it| it.starts_with('/'))
        .filter_map(|it| Path::new(it).parent());
    let shared = |one: &'_ Path, other: &Path| one.ancestors().position(|it| other.starts_with(it));
    let project = folders.reduce(|one, other| {
        let up = shared(one, other).and_then(|up| one.ancestors().nth(up));
        up.unwrap_or(one)
    });
    project.map(Path::to_owned).unwrap_or_default()
}

/// A source file, a binary or a function, and all that it can be called.
#[derive(Default)]
struct Code<'a> {
    path: &'a str,
    /// The folder above `site-packages`, if it is installed in one.
    environment: Option<&'a Path>,
    names: Vec<String>,
}

impl<'a> Code<'a> {
    /// `numpy/lib/npyio.py` is also `npyio.py`, `numpy`, `numpy.lib` and `numpy.lib.npyio`.
    fn file(path: &'a str) -> Self {
        let name = path.rsplit('/').next().unwrap_or(path);
        let mut code = Self {
            path,
            names: vec![name.to_owned()],
            environment: None,
        };
        if let Some((packages, rest)) = split_at_packages(path) {
            code.environment = Path::new(packages).parent();
            code.add_packages(rest);
        }
        code
    }

    fn add_packages(&mut self, path: &str) {
        let dotted = path.split('.').next().unwrap_or(path).replace('/', ".");
        let ends = dotted
            .match_indices('.')
            .map(|(at, _)| at)
            .chain([dotted.len()]);
        self.names.extend(ends.map(|end| dotted[..end].to_owned()));
    }

    /// Outside `site-packages`, a package can start at any folder within the project or beside it.
    fn source(path: &'a str, project: &Path) -> Self {
        let mut code = Self::file(path);
        if code.environment.is_some() {
            return code;
        }
        let outside = project
            .ancestors()
            .find_map(|it| Path::new(path).strip_prefix(it).ok());
        let rest = outside.and_then(Path::to_str).unwrap_or(path);
        // The folders above the standard library name an environment.
        let in_library = path
            .split_once("/lib/python3")
            .and_then(|it| it.1.split_once('/'));
        let rest = in_library.map_or(rest, |(_, rest)| rest);
        for start in [0]
            .into_iter()
            .chain(rest.match_indices('/').map(|(at, _)| at + 1))
        {
            code.add_packages(&rest[start..]);
        }
        code
    }

    /// `libz.so.1` is also `libz.so`, `libz` and `z`.
    fn library(path: &'a str) -> Self {
        let mut code = Self::file(path);
        if let Some((stem, _)) = code.names[0].clone().split_once(".so") {
            let bare = stem.strip_prefix("lib").unwrap_or(stem);
            code.names
                .extend([format!("{stem}.so"), stem.to_owned(), bare.to_owned()]);
        }
        code
    }

    /// Its crate or outermost namespace.
    fn function(name: &str) -> Self {
        let owner = name.trim_start_matches('<').split_once("::");
        Self {
            names: Vec::from_iter(owner.map(|(owner, _)| owner.to_owned())),
            ..Self::default()
        }
    }

    fn matches(&self, rule: &OwnerRule) -> bool {
        rule.globs.iter().any(|glob| {
            if !is_path(&rule.pattern) {
                return self.names.iter().any(|name| matches(glob, name.as_bytes()));
            }
            // A project's folder often holds its environment, whose packages are not the project's.
            let holds = |folder: &Path| matches_path(glob, folder.as_os_str().as_bytes());
            !self.path.is_empty()
                && holds(Path::new(self.path))
                && !(rule.is_mine && self.environment.is_some_and(holds))
        })
    }
}
