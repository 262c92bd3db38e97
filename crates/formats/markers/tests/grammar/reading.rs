//! What happens to logs on their way to the reader.

use std::io::{self, Read, Write};

use flate2::write::GzEncoder;
use proptest::prelude::*;

use crate::read_all;

const CLEAN: &str = include_str!("../fixtures/clean.log");
const RECORD: &str = "[STRACE] v=1 pid=1 tid=2 inv=3 hid=0 depth=4 name=a ts=5 dur=67";

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn utf16(text: &str, order: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(order).collect()
}

/// Whole, torn and other versions' records.
fn counts(text: &str) -> [u64; 3] {
    let (_, tally) = read_all(text.as_bytes());
    [tally.markers, tally.torn, tally.other_versions]
}

/// Gives one byte at a time, with an interruption before each.
struct Trickle<'a>(&'a [u8], bool);

impl Read for Trickle<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.1 = !self.1;
        if self.1 {
            return Err(io::ErrorKind::Interrupted.into());
        }
        (&mut self.0).take(1).read(out)
    }
}

#[test]
fn the_form_of_the_text_changes_nothing() {
    let clean = CLEAN.replace("step.load", "größe😀");
    let (expected, _) = read_all(clean.as_bytes());
    assert_eq!((expected.len(), expected[0].name.as_str()), (18, "größe😀"));
    let marked = format!("\u{feff}{clean}");
    let replaced = |from, to| clean.replace(from, to).into_bytes();
    let (first, second) = clean.as_bytes().split_at(1000);
    let forms = [
        replaced("\n", "\r\n"),
        replaced("\n", "\r"),
        replaced("\n", ""),
        replaced("\n", " and prose x=1\n"),
        replaced("\n", "\0\0\n"),
        replaced(" ", " \t"),
        replaced("STRACE", "\x1b[01;31m\x1b[KSTRACE\x1b(B\x1b[m"),
        replaced("name=", "name=\x1b]8;;file:///a\x1b\\"),
        replaced("dur=", "dur=\x1b]0;title\x07"),
        replaced("\n", "\x1b[\n\x1b]0;\n\x1b\n"),
        [b"\xe9\xff\n", clean.as_bytes(), b"\xc3"].concat(),
        marked.clone().into_bytes(),
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        utf16(&clean, u16::to_le_bytes),
        utf16(&clean, u16::to_be_bytes),
        [gzip(first), gzip(second)].concat(),
        gzip(&utf16(&marked, u16::to_le_bytes)),
    ];
    for (number, form) in forms.iter().enumerate() {
        for (markers, tally) in [read_all(&form[..]), read_all(Trickle(form, false))] {
            assert_eq!(markers, expected, "form {number}");
            assert!(tally.torn == 0 && tally.error.is_none(), "form {number}");
        }
    }
}

#[test]
fn no_record_is_lost_between_buffers() {
    let coloured = CLEAN.replace("dur=", "\x1b[1mdur=");
    for text in [coloured.replace('\n', ""), coloured] {
        let (markers, tally) = read_all(text.repeat(400).as_bytes());
        let total: u64 = markers.iter().map(|it| it.numbers.duration_ns).sum();
        assert_eq!((markers.len(), total, tally.torn), (7200, 63_600_000, 0));
    }
    let noise = "x".repeat(600_000);
    assert_eq!(counts(&format!("{noise}{RECORD} {noise}")), [1, 0, 0]);
}

#[test]
fn a_record_that_is_cut_anywhere_is_torn() {
    let dur = RECORD.find("67").unwrap();
    for end in "[STRACE] v=".len()..=RECORD.len() {
        assert_eq!(counts(&RECORD[..end]), [0, 1, 0], "{end}");
        if end <= dur {
            let text = format!("{}{RECORD}\n", &RECORD[..end]);
            assert_eq!(counts(&text), [1, 1, 0], "{end}");
        }
    }
    assert_eq!(counts(&format!("{RECORD} rank=1")), [1, 0, 0]);
}

#[test]
fn a_record_that_breaks_off_in_zeroes_is_torn() {
    let record = format!("{RECORD} rank=12 key=value");
    for end in "[STRACE]".len()..=record.len() {
        for (zeroes, after, whole) in [(1, "", 0), (4096, "", 0), (512, "\n", 0), (2, RECORD, 1)] {
            let line_end = "\n".repeat(whole as usize);
            let text = [&record[..end], &"\0".repeat(zeroes), after, &line_end].concat();
            assert_eq!(counts(&text), [whole, 1, 0], "{end} {zeroes}");
        }
    }
    assert_eq!(counts(&format!("\0\0{RECORD}\n\0\0\0\0")), [1, 0, 0]);
}

#[test]
fn markers_in_json_are_those_of_the_plain_text() {
    let odd = format!("say \"hi\" {RECORD} rank=1 path=C:\\new\\<é> quoted=\"x\"\n{RECORD}\n");
    let plain = [CLEAN, &odd].concat().repeat(200);
    let (expected, _) = read_all(plain.as_bytes());
    assert_eq!(expected.len(), 4000);
    let string = |text: &str| serde_json::to_string(text).unwrap().replace('<', "\\u003c");
    let docker = |line: &str| {
        format!(
            r#"{{"log":{},"stream":"stderr"}}"#,
            string(&format!("{line}\n"))
        )
    };
    let coloured = |line: &str| format!("\x1b[1m{line}\x1b[0m");
    let forms: [&dyn Fn(&str) -> String; 10] = [
        &|line| docker(line) + "\n",
        &|line| docker(line) + ",",
        &|line| format!("web-1  | {}\r\n", docker(&coloured(line))),
        &|line| docker(&docker(line)) + "\n",
        &|line| format!("\x1e{{\"_PID\":\"7\",\"MESSAGE\":{}}}\n", string(line)),
        &|line| format!("{{\n\t\"MESSAGE\" : {}\n}}\n", string(line)),
        &|line| format!("{{\"MESSAGE\":{:?}}}\n", coloured(line).as_bytes()).replace(' ', ""),
        &|line| format!("    {},\n", string(&format!("{line}\n"))),
        &|line| {
            let bytes = format!("{:?}", coloured(line).as_bytes()).replace(' ', "\n\t\t");
            format!("{{\n\t\"MESSAGE\" : {bytes}\n}}\n")
        },
        &|line| format!("level=info msg={} app=x\n", string(line)),
    ];
    for (number, form) in forms.iter().enumerate() {
        let (markers, tally) = read_all(plain.lines().map(form).collect::<String>().as_bytes());
        assert!(markers == expected && tally.torn == 0, "form {number}");
    }
}

#[test]
fn a_record_in_json_that_is_cut_is_torn() {
    let line = format!(r#"{{"log":"{RECORD} rank=12\n"}}"#);
    for end in line.find("v=1").unwrap() + 3..line.len() - 1 {
        let (markers, tally) = read_all(format!("{line}\n{}\n{line}\n", &line[..end]).as_bytes());
        let found = (markers.len(), tally.torn_in_json, tally.first_torn_line);
        assert_eq!(found, (2, 1, Some(2)), "{end}");
    }
    let split = format!(r#"{{"log":"{:>16384}"}}"#, RECORD.trim_end_matches('7'));
    assert_eq!(counts(&split), [0, 1, 0]);
    let too_long = serde_json::json!({ "log": format!("{RECORD} rank=1\n").repeat(9000) });
    assert!(read_all(too_long.to_string().as_bytes()).1.torn_in_json > 0);
}

#[test]
fn quotes_in_plain_text_are_not_json() {
    for prefix in [r#"a 5" disk"#, r#"said "hi"#, r#"{"a":"b"}"#, r#"x="""#] {
        let (markers, _) = read_all(format!(r#"{prefix} {RECORD} a="b\n""#).as_bytes());
        assert_eq!(markers[0].attributes[0].1, r#""b\n""#, "{prefix}");
    }
}

#[test]
fn invalid_fields_are_torn_and_other_versions_are_counted() {
    for (from, to, expected) in [
        ("dur=67", "dur=-1", [0, 1, 0]),
        ("dur=67", "dur=6.7", [0, 1, 0]),
        ("dur=67", "dur=18446744073709551616", [0, 1, 0]),
        ("dur=67", "dur=18446744073709551615", [1, 0, 0]),
        ("pid=1", "pid=4294967296", [0, 1, 0]),
        (" hid=0", "", [0, 1, 0]),
        ("hid=0", "hid=9f3a", [1, 0, 0]),
        ("name=a", "name=a b", [0, 1, 0]),
        ("pid=1 tid=2", "tid=2 x=y pid=1", [1, 0, 0]),
        ("v=1", "v=2", [0, 0, 1]),
        ("v=1", "v=10", [0, 0, 1]),
        ("v=1", "lines v=1", [0, 0, 0]),
    ] {
        assert_eq!(counts(&(RECORD.replace(from, to) + "\n")), expected, "{to}");
    }
}

#[test]
fn the_first_torn_record_is_located() {
    let text = "\n".repeat(300_000) + "[STRACE] v=1\n[STRACE] v=1\n";
    assert_eq!(read_all(text.as_bytes()).1.first_torn_line, Some(300_001));
}

#[test]
fn a_cut_gzip_file_gives_its_start_and_an_error() {
    let bytes = gzip(CLEAN.repeat(50).as_bytes());
    let (markers, tally) = read_all(&bytes[..bytes.len() / 2]);
    assert!((18..900).contains(&markers.len()) && tally.error.is_some());
}

proptest! {
    #[test]
    fn noise_between_lines_hides_no_record(noise in prop::collection::vec(any::<u8>(), 0..200)) {
        let text = [CLEAN.as_bytes(), &noise, b"\n", CLEAN.as_bytes()].concat();
        prop_assert_eq!(read_all(&text[..]).0.len(), 36);
    }
}
