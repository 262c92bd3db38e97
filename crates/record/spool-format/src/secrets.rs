//! Masking the secrets on a command line, in place.
//!
//! A secret is known by what stands before it: a name such as `--token` or `DB_PASSWORD`, an
//! authorisation header, or the `user:` of a URL. An argument may be a script or a JSON text, so
//! these are looked for everywhere in it, and a value ends as a shell's word or a JSON string does.

use core::ops::Range;

/// What stands for a secret. A shorter secret gets fewer stars, so that the text never grows.
const MASK: &[u8] = b"***";

/// A name with one of these endings names a secret, as `PGPASSWORD` and `--hf-token` do.
const ENDINGS: &str = "password passwd passphrase passcode token secret credential credentials \
    signature authorization authorisation cookie apikey accesskey secretkey privatekey storepass \
    keypass sshpass";
/// So does one whose last word is one of these.
const LAST_WORDS: &str = "pass pwd pw auth pat sig jwt bearer creds passin passout";
/// These words may follow, as in `SECRET_KEY_BASE`.
const TRAILERS: &str = "base value string id b64 base64";
/// After one of these, `key` or `token` means something else.
const OTHER_KINDS: &str = "sort partition foreign row column label text public eos bos pad unk sep \
    cls mask stop start end special max min per first last num";
/// After one of these it may.
const OPEN_KINDS: &str = "cache primary group join input output index host";
/// Anywhere in a name, these may name a secret, as in `TOKEN_STAGING`.
const HINTS: &str = "password passwords passwd secret secrets token tokens key keys apikey";
/// So may these at the end of a longer word, as in `DBPASS`.
const WEAK_ENDINGS: &str = "pass key pwd";
/// But not if the name ends in one of these.
const PLACES: &str = "file files path dir folder name type url column field";
/// How some issuers' tokens start.
const PREFIXES: &str = "ghp_ gho_ ghs_ github_pat_ glpat- hf_ sk- sk_live_ xoxb- xoxp- eyJ";
/// A name that starts so is often a switch, with no value.
const SWITCHES: &str = "no ask use with without skip disable enable prompt show";

/// Options whose meaning depends on the program: its names, its options, and what they take.
const OPTIONS: [(&str, &str, Takes); 5] = [
    ("curl", "-u -U --user --proxy-user", Takes::Login),
    ("curl", "-b", Takes::Value),
    (
        "mysql mysqldump mysqladmin mariadb mariadb-dump 7z",
        "-p",
        Takes::Joined,
    ),
    ("sshpass login mongo mongosh", "-p", Takes::Value),
    ("redis-cli", "-a", Takes::Value),
];

#[derive(Clone, Copy, PartialEq)]
enum Takes {
    Value,
    /// A value in the same word only.
    Joined,
    /// `user:password`
    Login,
}

/// Masks the secrets in `line`, whose arguments each end with a zero byte, though the last may be
/// cut short. Gives the new length.
pub fn mask_secrets(line: &mut [u8]) -> usize {
    mask(line, Scanner::default())
}

/// Masks a URL that a program has tried as a file's name, as `git clone` does. Its `//` has become
/// one slash. Gives the new length.
pub fn mask_url_in_path(path: &mut [u8]) -> usize {
    let Some(sign) = url_sign(path) else {
        return path.len();
    };
    let scanner = Scanner {
        at: path[..sign]
            .iter()
            .rposition(|&byte| byte == b'/')
            .unwrap_or(0),
        is_path: true,
        ..Scanner::default()
    };
    mask(path, scanner)
}

/// Where a path has what only a URL has: the end of a scheme, or the start of a query.
#[inline]
pub fn url_sign(path: &[u8]) -> Option<usize> {
    // This form is vectorised, and nearly every path ends here.
    let has_sign = (path.iter()).fold(false, |any, byte| any | matches!(byte, b':' | b'?'));
    let is_sign = |at: &usize| matches!(path[*at..], [b':', b'/', ..] | [b'?', ..]);
    has_sign.then(|| (0..path.len()).find(is_sign))?
}

fn mask(line: &mut [u8], mut scanner: Scanner) -> usize {
    let (mut read, mut written) = (0, 0);
    // The scanner looks only ahead, so the text behind it can be rewritten.
    while let Some(secret) = scanner.next_secret(line) {
        line.copy_within(read..secret.start, written);
        written += secret.start - read;
        let stars = secret.len().min(MASK.len());
        line[written..written + stars].copy_from_slice(&MASK[..stars]);
        (read, written) = (secret.end, written + stars);
    }
    line.copy_within(read.., written);
    written + line.len() - read
}

#[derive(Default)]
struct Scanner {
    at: usize,
    is_path: bool,
    /// Whether `at` is past the start of its argument.
    is_inside: bool,
    /// Whether the last name was an argument such as `-c` or `-lc`.
    follows_c: bool,
    /// Whether this argument follows one, and so may hold several commands.
    is_script: bool,
    /// Whether `at` follows a backslash.
    is_escaped: bool,
    /// The quotation mark that is open at `at`, or zero.
    quote: u8,
    /// The entries of [`OPTIONS`] whose program has been named, a bit each.
    programs: u8,
}

impl Scanner {
    fn next_secret(&mut self, line: &[u8]) -> Option<Range<usize>> {
        while let Some(&byte) = line.get(self.at) {
            let is_first = !core::mem::replace(&mut self.is_inside, byte != 0);
            if is_first {
                self.is_script = self.follows_c;
            }
            if !is_name(byte) {
                self.pass(byte);
                continue;
            }
            self.is_escaped = false;
            let name = self.at..run_end(line, self.at, is_name);
            self.at = name.end;
            // In a script, as after `sh -c`, a value ends with its word.
            let starts_argument = is_first && !self.follows_c;
            self.follows_c =
                is_first && matches!(&line[name.clone()], [b'-', b'c'] | [b'-', _, b'c']);
            let secret = self.secret_after(line, name, starts_argument);
            if let Some(secret) = secret.filter(|secret| !secret.is_empty()) {
                let was_quoted = self.quote != 0;
                while self.at < secret.start {
                    self.pass(line[self.at]);
                }
                // A value of several pieces may end in other quotes than it began in, or in none.
                match line.get(secret.end) {
                    _ if was_quoted || self.quote == 0 => {}
                    Some(b'\\') => {}
                    Some(&mark @ (b'"' | b'\'')) => self.quote = mark,
                    _ => self.quote = 0,
                }
                (self.at, self.follows_c) = (secret.end, false);
                return Some(secret);
            }
        }
        None
    }

    fn pass(&mut self, byte: u8) {
        let is_escaped = core::mem::replace(&mut self.is_escaped, byte == b'\\');
        self.at += 1;
        match byte {
            0 => self.quote = 0,
            b'"' | b'\'' if self.quote == 0 => self.quote = byte,
            _ if byte == self.quote => self.quote = 0,
            b';' | b'|' | b'&' | b'\n' if self.is_script && self.quote == 0 && !is_escaped => {
                self.programs = 0;
            }
            _ => {}
        }
    }

    fn secret_after(
        &mut self,
        line: &[u8],
        span: Range<usize>,
        starts_argument: bool,
    ) -> Option<Range<usize>> {
        let (name, end) = (&line[span.clone()], span.end);
        if line[end..].starts_with(if self.is_path { b":/" } else { b"://" }) {
            return url_credentials(
                line,
                run_end(line, end + 1, |byte| byte == b'/').min(end + 3),
                name,
            );
        }
        // A proxy's URL needs no scheme.
        let host = end + 1..run_end(line, end + 1, is_name);
        if words(name).last().is_some_and(|it| is_among(it, "proxy"))
            && !line[host.end..].starts_with(b"://")
            && line.get(end).is_some_and(|byte| b"=\0 ".contains(byte))
        {
            return url_credentials(line, host.start, name);
        }
        let has_prefix = |prefix: &str| name.starts_with(prefix.as_bytes());
        let is_random = name.len() >= 32 && name.iter().any(u8::is_ascii_uppercase);
        if is_random && !self.is_path && PREFIXES.split(' ').any(has_prefix) {
            return Some(span);
        }
        let is_option = name[0] == b'-';
        for (index, (programs, options, takes)) in OPTIONS.iter().enumerate() {
            if !is_option && is_among(name, programs) {
                self.programs |= 1 << index;
            }
            // How much of the name is the option. A letter may have its value or other flags joined.
            let length_of = |option: &str| match (option.as_bytes(), name) {
                (option @ [_, _], _) if name.starts_with(option) => Some(2),
                ([_, letter], [b'-', next, .., last]) if *takes == Takes::Login => {
                    (*next != b'-' && last == letter).then_some(name.len())
                }
                (option, _) => (name == option).then_some(name.len()),
            };
            if self.programs >> index & 1 == 1
                && let Some(length) = options.split(' ').find_map(length_of)
            {
                let value = match line.get(span.start + length)? {
                    0 | b' ' if *takes == Takes::Joined => return None,
                    0 | b' ' => self.next_word(line, end)?,
                    _ => self.value(line, span.start + length, starts_argument),
                };
                let colon = line[value.clone()].iter().position(|&byte| byte == b':');
                return match takes {
                    // A token can stand for the user, with no password.
                    Takes::Login if colon? + 1 == value.len() => Some(value.start..value.end - 1),
                    Takes::Login => Some(value.start + colon? + 1..value.end),
                    _ => Some(value),
                };
            }
        }

        // In JSON and in code, the name's closing quote or bracket comes first.
        let after_quote = run_end(line, end, |byte| b"\\\"']}".contains(&byte));
        let separator = run_end(line, after_quote, |byte| byte == b' ');
        let kind = match line.get(separator) {
            Some(b'=' | b':') => Kind::of(name)?,
            _ if name == b"Bearer" => Kind::Secret,
            // `aws configure set aws_secret_access_key VALUE` has no dashes. A shorter name is as
            // often that of a file.
            _ if !is_option && name.contains(&b'_') && words(name).count() == 2 => {
                Kind::of(name).and(starts_argument.then_some(Kind::Doubtful))?
            }
            _ if is_option || name.contains(&b'_') => {
                let is_switch = words(name).next().is_some_and(|it| is_among(it, SWITCHES));
                Kind::of(name).map(|kind| if is_switch { Kind::Doubtful } else { kind })?
            }
            _ => return None,
        };
        let value = match line.get(separator)? {
            b'=' if separator == end && line.get(end + 1) != Some(&b'>') => {
                self.value(line, end + 1, starts_argument)
            }
            sign @ (b'=' | b':') => {
                let start = run_end(line, separator + 1, |byte| b"> ".contains(&byte));
                let is_header = *sign == b':' && separator == end;
                if is_header && (starts_argument || self.quote != 0 || kind == Kind::Header) {
                    self.header_value(line, start)
                } else {
                    self.value(line, start, false)
                }
            }
            _ => self.next_word(line, end)?,
        };
        kind.admits(&line[value.clone()]).then_some(value)
    }

    /// A header's value may have several words, and quoted ones.
    fn header_value(&self, line: &[u8], start: usize) -> Range<usize> {
        let mut before = 0;
        let end = run_end(line, start, |byte| {
            let is_escaped = core::mem::replace(&mut before, byte) == b'\\';
            !b"\0\r\n".contains(&byte) && (byte != self.quote || is_escaped)
        });
        start..end
    }

    /// The argument or word after the one that ends at `end`, unless it is another option.
    fn next_word(&self, line: &[u8], end: usize) -> Option<Range<usize>> {
        let is_argument = *line.get(end)? == 0;
        let start = match is_argument {
            true => end + 1,
            // Or the next item of a list, as in `["--token", "VALUE"]`.
            false => {
                let closed = run_end(line, end, |byte| byte == self.quote && byte != 0);
                let mut start = run_end(line, closed, |byte| b" \t\n,".contains(&byte));
                while line[start..].starts_with(b"\\\n") {
                    start = run_end(line, start + 1, |byte| byte.is_ascii_whitespace());
                }
                Some(start).filter(|&start| start > closed)?
            }
        };
        let value = self.value(line, start, is_argument);
        let is_option = matches!(&line[value.clone()], [b'-', b'-', ..] | [b'-'] | [b'-', _]);
        (!is_option).then_some(value)
    }

    /// The value that starts at `start`, without its quotes.
    fn value(&self, line: &[u8], start: usize, fills_argument: bool) -> Range<usize> {
        if let Some((mut value, mut after)) = quoted(line, start) {
            // A shell joins what follows the closing mark to it.
            while let Some(&byte) = line.get(after).filter(|&&byte| byte != self.quote) {
                let word_end = run_end(line, after, is_name);
                (value.end, after) = match quoted(line, after) {
                    Some((inside, after)) if byte != b'\\' => (inside.end, after),
                    _ if word_end > after => (word_end, word_end),
                    _ => break,
                };
            }
            return value;
        }
        if fills_argument {
            return start..run_end(line, start, |byte| byte != 0);
        }
        if let [b'[', b'"' | b'\'' | b'\\', ..] = line.get(start..).unwrap_or_default() {
            return start + 1..run_end(line, start, |byte| !b"\0]".contains(&byte));
        }
        let mut is_escaped = false;
        start..run_end(line, start, |byte| {
            let ends = byte.is_ascii_whitespace() || b";&|<>".contains(&byte) || byte == self.quote;
            let goes_on = byte != 0 && (is_escaped || !ends);
            is_escaped = !is_escaped && byte == b'\\';
            goes_on
        })
    }
}

/// What a name says of its value.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Secret,
    /// An HTTP header whose whole value is one.
    Header,
    /// One that the value has to decide, as for a bare `key`, which is as often a field or a file.
    Doubtful,
    /// `PWD`, a password in a connection string and a folder in a shell.
    Pwd,
}

impl Kind {
    fn of(name: &[u8]) -> Option<Self> {
        let (mut before, mut last) = (&b""[..], &b""[..]);
        for word in words(name).filter(|word| !is_among(word, TRAILERS)) {
            (before, last) = (last, word);
        }
        let has_ending = |ending: &str| {
            let start = last.len().checked_sub(ending.len());
            start.is_some_and(|start| last[start..].eq_ignore_ascii_case(ending.as_bytes()))
        };
        if is_among(last, "key keys token tokens") && is_among(before, OTHER_KINDS) {
            None
        } else if is_among(last, "key token") && is_among(before, OPEN_KINDS) {
            Some(Self::Doubtful)
        } else if is_among(last, "key") {
            Some(if before.is_empty() {
                Self::Doubtful
            } else {
                Self::Secret
            })
        } else if is_among(name, "pwd") {
            Some(Self::Pwd)
        } else if is_among(last, "authorization cookie") {
            Some(Self::Header)
        } else {
            let is_secret = is_among(last, LAST_WORDS) || ENDINGS.split(' ').any(has_ending);
            let has_hint = words(name).any(|word| is_among(word, HINTS))
                || WEAK_ENDINGS.split(' ').any(has_ending);
            (is_secret.then_some(Self::Secret))
                .or((has_hint && !is_among(last, PLACES)).then_some(Self::Doubtful))
        }
    }

    fn admits(self, value: &[u8]) -> bool {
        let is_path = value.starts_with(b"/") || value.starts_with(b"./");
        match self {
            // An object's own names say which of its values are secrets.
            _ if matches!(value, [b'{'] | [b'{', b'"' | b'\'' | b'\\', ..]) => false,
            // No secret is as short as a key of `sort`, or as plain as a field's name.
            Self::Doubtful => {
                let is_position = |byte: &u8| b"0123456789.,_bdfghiMnRrV".contains(byte);
                let is_field = |byte: &u8| byte.is_ascii_lowercase() || b"_,".contains(byte);
                let is_plain = value.iter().all(is_position) || value.iter().all(is_field);
                !is_path && (value.len() >= 16 || (value.len() >= 6 && !is_plain))
            }
            Self::Pwd => !is_path,
            Self::Secret | Self::Header => true,
        }
    }
}

/// If a quotation starts at `start`: what is inside it, and where it is over.
fn quoted(line: &[u8], start: usize) -> Option<(Range<usize>, usize)> {
    let mark = run_end(line, start, |byte| byte == b'\\');
    let quote = *line.get(mark).filter(|byte| b"\"'".contains(byte))?;
    // The closing mark is escaped as the opening one is.
    let (opening, mut at) = (&line[start..=mark], mark + 1);
    while line.get(at).is_some_and(|&byte| byte != 0) {
        if line[at..].starts_with(opening) {
            return Some((mark + 1..at, at + opening.len()));
        }
        let escapes = line[at] == b'\\' && quote == b'"';
        at += 1 + usize::from(escapes && line.get(at + 1).is_some_and(|&next| next != 0));
    }
    Some((mark + 1..at, at))
}

/// The password in the URL whose authority starts at `start`. On the web and for Redis, a lone
/// user is a token.
fn url_credentials(line: &[u8], start: usize, scheme: &[u8]) -> Option<Range<usize>> {
    let is_in_url = |byte: u8| byte > b' ' && !b"\"'".contains(&byte);
    let first = run_end(line, start, |byte| {
        is_in_url(byte) && !b":/?#".contains(&byte)
    });
    // People leave `/`, `?` and `#` unescaped in passwords, but a port is a number.
    let port_end = run_end(line, first + 1, |byte| byte.is_ascii_digit());
    let has_colon = line.get(first) == Some(&b':');
    let has_port = port_end > first + 1 && line.get(port_end) == Some(&b'/');
    let host = match has_colon && !has_port && !line[start..first].contains(&b'@') {
        true => run_end(line, first, |byte| is_in_url(byte) && byte != b'@'),
        false => start,
    };
    let end = run_end(line, host, |byte| {
        is_in_url(byte) && !b"/?#".contains(&byte)
    });
    let at = start + line[start..end].iter().rposition(|&byte| byte == b'@')?;
    let is_web = ["http", "https", "redis", "rediss"]
        .iter()
        .any(|it| scheme.ends_with(it.as_bytes()));
    match has_colon && first < at {
        // So is a user with a password that only fills the place.
        true if matches!(&line[first + 1..at], b"" | b"x-oauth-basic") => Some(start..first),
        true => Some(first + 1..at),
        false => is_web.then_some(start..at),
    }
}

fn is_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-_.".contains(&byte)
}

/// Where the bytes from `start` on stop being `wanted`.
fn run_end(line: &[u8], start: usize, mut wanted: impl FnMut(u8) -> bool) -> usize {
    let rest = line.get(start..).unwrap_or_default();
    start.min(line.len()) + rest.iter().take_while(|&&byte| wanted(byte)).count()
}

/// The words of `a-b`, `A_B`, `a.b` or `aB`, without digits.
fn words(name: &[u8]) -> impl Iterator<Item = &[u8]> {
    name.split(|byte| b"-_.".contains(byte))
        .flat_map(|part| part.chunk_by(|a, b| a.is_ascii_uppercase() || !b.is_ascii_uppercase()))
        .map(
            |word| match word.iter().rposition(|byte| !byte.is_ascii_digit()) {
                _ if word.ends_with(b"64") => word,
                last => &word[..last.map_or(0, |last| last + 1)],
            },
        )
        .filter(|word| !word.is_empty())
}

fn is_among(word: &[u8], list: &str) -> bool {
    (list.as_bytes().split(|&byte| byte == b' ')).any(|it| it.eq_ignore_ascii_case(word))
}
