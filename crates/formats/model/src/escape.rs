//! Keeps users' text as text: in a terminal, in JSON and in a spreadsheet.

use std::borrow::Cow;
use std::fmt::Write;

/// Whether a terminal would act on this character, or hide it, instead of drawing it.
fn is_active(c: char) -> bool {
    c.is_control()
        || matches!(
            c,
            '\u{061c}'
                | '\u{200b}'
                | '\u{200e}'
                | '\u{200f}'
                | '\u{2028}'..='\u{202e}'
                | '\u{2060}'..='\u{206f}'
                | '\u{feff}'
        )
}

fn push_visible(out: &mut String, c: char) {
    match c {
        '\n' => out.push_str("\\n"),
        '\r' => out.push_str("\\r"),
        '\t' => out.push_str("\\t"),
        c if !is_active(c) => out.push(c),
        c if c.is_ascii() => _ = write!(out, "\\x{:02x}", u32::from(c)),
        c => _ = write!(out, "\\u{{{:x}}}", u32::from(c)),
    }
}

fn visible(bytes: &[u8], double_backslashes: bool) -> Cow<'_, str> {
    let is_special = |c| is_active(c) || (double_backslashes && c == '\\');
    if let Ok(text) = str::from_utf8(bytes)
        && !text.contains(is_special)
    {
        return Cow::Borrowed(text);
    }
    let mut out = String::with_capacity(bytes.len() + 8);
    for chunk in bytes.utf8_chunks() {
        for c in chunk.valid().chars() {
            if double_backslashes && c == '\\' {
                out.push('\\');
            }
            push_visible(&mut out, c);
        }
        for byte in chunk.invalid() {
            let _ = write!(out, "\\x{byte:02x}");
        }
    }
    Cow::Owned(out)
}

/// A name as one harmless line. Backslashes are doubled, so distinct names stay distinct.
pub fn name(bytes: &[u8]) -> Cow<'_, str> {
    visible(bytes, true)
}

/// A sentence or a line of code as one harmless line. Backslashes stay as they are, so text that
/// is already escaped passes unchanged.
pub fn prose(text: &(impl AsRef<[u8]> + ?Sized)) -> Cow<'_, str> {
    visible(text.as_ref(), false)
}

/// One argument, quoted so that a shell reads it back as the same bytes.
pub fn shell_word(bytes: &[u8]) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "_-+=.,:/@%".contains(c);
    match str::from_utf8(bytes) {
        Ok(text) if !text.is_empty() && text.chars().all(is_plain) => text.to_owned(),
        Ok(text) if !text.contains(is_active) => format!("'{}'", text.replace('\'', r"'\''")),
        _ => {
            let mut out = String::from("$'");
            for &byte in bytes {
                match byte {
                    b'\\' | b'\'' => out.extend(['\\', char::from(byte)]),
                    0..0x80 => push_visible(&mut out, char::from(byte)),
                    _ => _ = write!(out, "\\x{byte:02x}"),
                }
            }
            out + "'"
        }
    }
}

/// A command line, each argument as [`shell_word`] gives it.
pub fn command(arguments: &[Vec<u8>]) -> String {
    let words: Vec<_> = arguments.iter().map(|word| shell_word(word)).collect();
    words.join(" ")
}

/// A name as Unicode. Valid UTF-8 is unchanged; any other byte becomes NUL and two hex digits.
/// No path or argument holds a NUL, so distinct names stay distinct.
pub fn unicode(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes) {
        return Cow::Borrowed(text);
    }
    let mut out = String::new();
    for chunk in bytes.utf8_chunks() {
        out.push_str(chunk.valid());
        for byte in chunk.invalid() {
            let _ = write!(out, "\0{byte:02x}");
        }
    }
    Cow::Owned(out)
}

/// Rewrites JSON text so that it is harmless on a terminal and still has the same value.
/// Encoders escape the C0 controls only, and the others can occur nowhere but inside a string.
pub fn json(encoded: &str) -> Cow<'_, str> {
    let needs_escape = |c: char| c > '~' && is_active(c);
    if !encoded.contains(needs_escape) {
        return Cow::Borrowed(encoded);
    }
    let mut out = String::with_capacity(encoded.len() + 8);
    for c in encoded.chars() {
        if needs_escape(c) {
            let _ = write!(out, "\\u{:04x}", u32::from(c));
        } else {
            out.push(c);
        }
    }
    Cow::Owned(out)
}

/// A spreadsheet runs a field that starts with a formula's sign, unless an apostrophe comes first.
/// A leading apostrophe gets one too, so that removing one always restores the text.
pub fn needs_apostrophe(field: &str) -> bool {
    field.starts_with('\'') || field.trim_start().starts_with(['=', '+', '-', '@'])
}

/// One CSV field, from text that [`name`] or [`prose`] has made a single line.
pub fn csv(line: &str) -> String {
    let guard = if needs_apostrophe(line) { "'" } else { "" };
    // Some locales split at semicolons.
    if line.contains([',', ';', '"']) {
        format!("\"{guard}{}\"", line.replace('"', "\"\""))
    } else {
        format!("{guard}{line}")
    }
}

/// A path as it has to be typed.
pub fn shell_path(path: &std::path::Path) -> String {
    shell_word(path.as_os_str().as_encoded_bytes())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Names from a small alphabet, so that they often look like each other's escapes.
    fn awkward_name() -> impl Strategy<Value = Vec<u8>> {
        let bytes = b"\\xfn'\" $\n\x1b\x7f\xc2\x9b\xff\xe2\x80\xae".to_vec();
        prop::collection::vec(prop::sample::select(bytes), 0..8)
    }

    proptest! {
        #[test]
        fn nothing_active_survives_and_json_keeps_its_value(bytes in awkward_name()) {
            let encoded = serde_json::to_string(&unicode(&bytes)).unwrap();
            let harmless = json(&encoded);
            for text in [&*name(&bytes), &prose(&bytes), &shell_word(&bytes), &harmless] {
                let is_harmless = !text.contains(|c: char| c.is_control() || c == '\u{202e}');
                prop_assert!(is_harmless);
            }
            prop_assert_eq!(serde_json::from_str::<String>(&harmless).unwrap(), unicode(&bytes));
        }

        #[test]
        fn a_name_differs_from_its_own_escape(bytes in awkward_name()) {
            let escaped = name(&bytes);
            prop_assert!(escaped.as_bytes() == bytes || name(escaped.as_bytes()) != escaped);
        }
    }

    #[test]
    fn a_shell_reads_words_back() {
        let words: [&[u8]; 6] = [
            b"",
            b"a b",
            b"it's $x",
            b"\n'\\\x1bf",
            b"\xff1",
            b"\xc2\x9b",
        ];
        let script = format!("printf '%s\\0' {}", command(&words.map(Vec::from)));
        let bash = std::process::Command::new("bash")
            .args(["-c", &script])
            .output();
        assert_eq!(bash.unwrap().stdout, [words.join(&0), vec![0]].concat());
    }

    #[test]
    fn formulas_become_text() {
        let fields = ["=1+1", " @a", "-2,\"x\"", "'q", "/plain"].map(csv);
        assert_eq!(
            fields,
            ["'=1+1", "' @a", "\"'-2,\"\"x\"\"\"", "''q", "/plain"]
        );
    }
}
