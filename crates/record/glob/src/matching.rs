//! Matching a glob without braces, in at most the product of the two lengths in steps.

/// Whether `glob` matches all of `text`.
pub fn matches(glob: &[u8], text: &[u8]) -> bool {
    matches_until(glob, text, <[u8]>::is_empty)
}

/// Whether `glob` matches `path` or a folder above it.
pub fn matches_path(glob: &[u8], path: &[u8]) -> bool {
    let glob = glob.strip_suffix(b"/").unwrap_or(glob);
    matches_until(glob, path, |rest| matches!(rest, [] | [b'/', ..]))
}

/// Whether `glob` matches all of `path`, where only `**` crosses a `/`: as a whole component it is
/// one or more folders, and at the end it is anything.
pub fn matches_by_component(glob: &str, path: &str) -> bool {
    let whole = |glob: &str, text: &str| matches(glob.as_bytes(), text.as_bytes());
    match glob.split_once('/') {
        Some(("**", rest)) => {
            (path.match_indices('/')).any(|(at, _)| matches_by_component(rest, &path[at + 1..]))
        }
        Some((first, rest)) => (path.split_once('/'))
            .is_some_and(|(name, below)| whole(first, name) && matches_by_component(rest, below)),
        None => whole(glob, path) && (glob.ends_with("**") || !path.contains('/')),
    }
}

fn matches_until(mut glob: &[u8], whole: &[u8], may_be_left: impl Fn(&[u8]) -> bool) -> bool {
    let (mut text, mut after_star) = (whole, None);
    loop {
        let stars = glob.iter().take_while(|byte| **byte == b'*').count();
        if stars > 0 {
            glob = &glob[stars..];
            // `/**/` also stands for a single `/`.
            let matched = &whole[..whole.len() - text.len()];
            if stars > 1 && matched.ends_with(b"/") && glob.starts_with(b"/") {
                text = &whole[matched.len() - 1..];
            }
            after_star = Some((glob, text));
        }
        if glob.is_empty() && may_be_left(text) {
            return true;
        }
        (glob, text) = match (token(glob), character(text), after_star) {
            (Some((token, glob)), Some((found, text)), _) if accepts(token, found) => (glob, text),
            (_, _, Some((glob, text))) => match character(text) {
                Some((_, text)) => *after_star.insert((glob, text)),
                None => return false,
            },
            _ => return false,
        };
    }
}

/// Splits off a character of UTF-8, or else one byte.
fn character(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let length = text.first()?.leading_ones().max(1) as usize;
    let is_valid = |(first, _): &(&[u8], _)| length == 1 || str::from_utf8(first).is_ok();
    (text.split_at_checked(length).filter(is_valid)).or_else(|| text.split_at_checked(1))
}

/// Splits off a class, an escaped character, or a character.
pub(crate) fn token(glob: &[u8]) -> Option<(&[u8], &[u8])> {
    let length = match glob {
        [b'\\', rest @ ..] => character(rest).map(|(escaped, _)| 1 + escaped.len()),
        [b'[', rest @ ..] => {
            // The first member may be a `]`.
            let start = 2 + usize::from(matches!(rest, [b'!' | b'^', ..]));
            (start..glob.len())
                .find(|at| glob[*at] == b']')
                .map(|end| end + 1)
        }
        _ => None,
    };
    length.map_or_else(|| character(glob), |length| glob.split_at_checked(length))
}

fn accepts(token: &[u8], found: &[u8]) -> bool {
    match token {
        b"?" => true,
        [b'[', b'!' | b'^', members @ .., b']'] => !is_member(members, found),
        [b'[', members @ .., b']'] => is_member(members, found),
        [b'\\', escaped @ ..] if !escaped.is_empty() => escaped == found,
        _ => token == found,
    }
}

/// UTF-8 sorts as its code points do.
fn is_member(mut members: &[u8], found: &[u8]) -> bool {
    while let Some((low, rest)) = character(members) {
        let high;
        (high, members) = (rest.strip_prefix(b"-").and_then(character)).unwrap_or((low, rest));
        if (low..=high).contains(&found) {
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn globs_match_paths_and_their_folders() {
        for (glob, path, expected) in [
            ("/data", "/data", true),
            ("/data", "/data/a/b", true),
            ("/data/", "/data/a", true),
            ("/data", "/database", false),
            ("/", "/any", true),
            ("*/d?", "/w/d1/f", true),
            ("*.h5", "/a/b/c.h5", true),
            ("*.h5", "/a/b/c.h5x", false),
            ("/a/*", "/a/b/c", true),
            ("/a/**", "/a/b/c", true),
            ("/a/**/c", "/a/c", true),
            ("/a/**/c", "/a/b/b/c", true),
            ("/a/**/c", "/a/bc", false),
            ("/a/**/*.c", "/a/x.c", true),
            ("/f?", "/fé", true),
            ("/f*??", "/fé", false),
            ("/f?", "/f", false),
            ("/f[0-9x]", "/f7", true),
            ("/f[!0-9]", "/f7", false),
            ("/f[^0-9]", "/fé", true),
            ("/f[à-ö]", "/fé", true),
            ("/f[è]", "/fé", false),
            ("/f[a-]", "/f-", true),
            ("/f[]]", "/f]", true),
            ("/f[", "/f[", true),
            ("/f[!]", "/f[!]", true),
            (r"/f\*", "/f*", true),
            (r"/f\*", "/fx", false),
            (r"/f\", r"/f\", true),
            ("*a*a*a*a*a*a*a*a*a*b", &"a".repeat(4096), false),
        ] {
            let found = matches_path(glob.as_bytes(), path.as_bytes());
            assert_eq!(found, expected, "{glob} against {path}");
        }
    }

    #[test]
    fn by_component_one_star_stays_in_its_folder() {
        for (glob, path, expected) in [
            ("**/src/H5*.c", "/a/b/src/H5D.c", true),
            ("**/src/H5*.c", "/a/src/H5Bench/main.c", false),
            ("**/src/H5*.c", "src/H5D.c", false),
            ("/lib/*/x/**", "/lib/a/x/b/c", true),
            ("/lib/*/x/**", "/lib/a/b/x/c", false),
            ("/lib/**", "/lib", false),
            ("std::**", "std::operator/", true),
        ] {
            assert_eq!(matches_by_component(glob, path), expected, "{glob} {path}");
        }
    }

    #[test]
    fn a_byte_that_is_not_utf8_is_one_character() {
        assert!(matches(b"???x", b"\xe9\x80\xffx"));
        assert!(matches(b"*\xe9[\xfe\xff]", b"a\xe9\xff"));
    }

    #[test]
    fn a_name_is_matched_whole() {
        assert!(matches(b"*", b"") && matches(b"*b*d*", b"abcde") && matches(b"a*a", b"aa"));
        assert!(!matches(b"a", b"a/b") && !matches(b"a*a", b"a") && !matches(b"*a", b"ab"));
    }
}
