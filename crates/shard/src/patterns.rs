//! The `--include` and `--exclude` patterns.

use crate::Settings;

impl Settings<'_> {
    /// Whether the patterns choose `path` for recording; `None` if they leave it to the defaults.
    pub fn selects(&self, path: &[u8]) -> Option<bool> {
        let any = |patterns: &[u8]| {
            let mut patterns = patterns.split(|byte| *byte == 0);
            patterns.any(|pattern| !pattern.is_empty() && matches(pattern, path))
        };
        if any(self.exclude) {
            return Some(false);
        }
        (!self.include.is_empty()).then(|| any(self.include))
    }
}

/// Whether `pattern` matches `path` or a folder above it. `*` also crosses `/`.
///
/// It neither recurses nor allocates, and takes at most the product of the two lengths in steps.
fn matches(pattern: &[u8], path: &[u8]) -> bool {
    let pattern = pattern.strip_suffix(b"/").unwrap_or(pattern);
    let (mut rest, mut text) = (pattern, path);
    let mut after_star = None;
    loop {
        if let [b'*', tail @ ..] = rest {
            let stars = 1 + tail.iter().take_while(|byte| **byte == b'*').count();
            rest = &rest[stars..];
            // `/**/` also stands for a single `/`.
            let matched = &path[..path.len() - text.len()];
            if stars > 1 && matched.ends_with(b"/") && rest.starts_with(b"/") {
                text = &path[matched.len() - 1..];
            }
            after_star = Some((rest, text));
            continue;
        }
        if rest.is_empty() && matches!(text, [] | [b'/', ..]) {
            return true;
        }
        (rest, text) = match (step(rest, text), after_star) {
            (Some(advanced), _) => advanced,
            (None, Some((rest, [_, text @ ..]))) => {
                after_star = Some((rest, text));
                (rest, text)
            }
            (None, _) => return false,
        };
    }
}

/// Matches one character, and returns what is left of both.
fn step<'a, 'b>(pattern: &'a [u8], text: &'b [u8]) -> Option<(&'a [u8], &'b [u8])> {
    let (byte, text) = text.split_first()?;
    let (matched, pattern) = match pattern {
        [b'?', pattern @ ..] => {
            let continuation = text.iter().take_while(|byte| **byte & 0xc0 == 0x80);
            return Some((pattern, &text[continuation.count()..]));
        }
        [b'\\', literal, pattern @ ..] => (literal == byte, pattern),
        [b'[', pattern @ ..] => class(pattern, *byte).unwrap_or((*byte == b'[', pattern)),
        [literal, pattern @ ..] => (literal == byte, pattern),
        [] => return None,
    };
    matched.then_some((pattern, text))
}

/// Tests `byte` against the class after a `[`; `None` if the class is never closed.
fn class(pattern: &[u8], byte: u8) -> Option<(bool, &[u8])> {
    let negated = matches!(pattern, [b'!' | b'^', ..]);
    let pattern = &pattern[usize::from(negated)..];
    let end = 1 + pattern.get(1..)?.iter().position(|byte| *byte == b']')?;
    let (mut members, mut found) = (&pattern[..end], false);
    loop {
        let (low, high);
        (low, high, members) = match members {
            [low, b'-', high, rest @ ..] => (low, high, rest),
            [only, rest @ ..] => (only, only, rest),
            [] => return Some((found != negated, &pattern[end + 1..])),
        };
        found |= (*low..=*high).contains(&byte);
    }
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn patterns_match_paths_and_their_folders() {
        for (pattern, path, expected) in [
            ("/data", "/data", true),
            ("/data", "/data/a/b", true),
            ("/data/", "/data/a", true),
            ("/data", "/database", false),
            ("/", "/any", true),
            ("*.h5", "/a/b/c.h5", true),
            ("*.h5", "/a/b/c.h5x", false),
            ("/a/*", "/a/b/c", true),
            ("/a/**", "/a/b/c", true),
            ("/a/**/c", "/a/c", true),
            ("/a/**/c", "/a/b/b/c", true),
            ("/a/**/c", "/a/bc", false),
            ("/a/**/*.c", "/a/x.c", true),
            ("/f?", "/fé", true),
            ("/f?", "/f", false),
            ("/f[0-9x]", "/f7", true),
            ("/f[!0-9]", "/f7", false),
            ("/f[]]", "/f]", true),
            ("/f[", "/f[", true),
            (r"/f\*", "/f*", true),
            (r"/f\*", "/fx", false),
            (
                "*a*a*a*a*a*a*b",
                "/aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa",
                false,
            ),
        ] {
            let found = matches(pattern.as_bytes(), path.as_bytes());
            assert_eq!(found, expected, "{pattern} against {path}");
        }
    }
}
