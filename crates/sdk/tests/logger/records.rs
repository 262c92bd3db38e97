//! Levels, and what a record looks like.

use std::time::{Duration, SystemTime};

use wakeline_sdk::logger::{self, EndedSpan, Level, Place};

use crate::{logged, messages, tid};

fn levels(text: &str) -> String {
    let level = |line: &str| line.split(['[', ']']).nth(5).unwrap().to_owned();
    text.lines().map(level).collect::<Vec<_>>().join(" ")
}

#[test]
fn the_variable_chooses_the_levels() {
    let body = || {
        wakeline_sdk::error!("e");
        wakeline_sdk::warn!("w");
        wakeline_sdk::info!("i");
        logger::write_span(&EndedSpan::default()).unwrap();
        wakeline_sdk::debug!("d");
        wakeline_sdk::trace!("t");
    };
    assert_eq!(levels(&logged(&[], body)), "ERROR WARN INFO");
    for (value, expected) in [
        ("", "ERROR WARN INFO"),
        ("off", ""),
        ("error", "ERROR"),
        ("Warning ", "ERROR WARN"),
        ("TIMING", "ERROR WARN INFO TIMING"),
        ("trace", "ERROR WARN INFO TIMING DEBUG TRACE"),
    ] {
        assert_eq!(levels(&logged(&[("WAKELINE_LOG", value)], body)), expected);
    }
    let text = logged(&[("WAKELINE_LOG", "loud")], body);
    assert_eq!(levels(&text), "WARN ERROR WARN INFO");
    assert!(text.contains("WAKELINE_LOG=loud is not a level") && text.contains("timing, debug"));
}

#[test]
fn a_message_has_its_time_thread_and_place() {
    let before = SystemTime::now() - Duration::from_micros(1);
    let text = logged(&[("TZ", "JST-9")], || {
        wakeline_sdk::info!("{} {}", tid(), line!());
        let never = || -> u8 { panic!("a disabled message was evaluated") };
        wakeline_sdk::debug!("{}", never());
    });
    let time = humantime::parse_rfc3339_weak(&text[1..27]).unwrap();
    assert!((before..=SystemTime::now()).contains(&time), "{text}");
    let words: Vec<_> = text.split_whitespace().collect();
    let [.., tid, line] = words[..] else { panic!() };
    let function = "logger::records::a_message_has_its_time_thread_and_place";
    let expected = format!("][T{tid}][INFO] {function}: [records.rs:{line}] {tid} {line}\n");
    assert_eq!(text[27..], expected);
}

#[test]
fn a_message_stays_one_line_of_text() {
    let text = logged(&[], || {
        let at = Place {
            file: "a/b\n.c",
            line: 3,
            function: "f\x1b",
        };
        let (first, second) = std::hint::black_box(("é\t\u{9b}\r\n", "two\n"));
        logger::write(Level::Warn, &at, format_args!("{first}{second}")).unwrap();
    });
    assert_eq!(
        messages(&text),
        ["f\\u{1b}: [b\\n.c:3] é\t\\u{9b}\\r\\ntwo"]
    );
}

#[test]
fn the_log_crate_follows_the_level() {
    let text = logged(&[("WAKELINE_LOG", "warn")], || {
        logger::install().unwrap();
        assert!(logger::install().is_err());
        log::info!("hidden");
        log::warn!(target: "net", "first");
        logger::set_level(Some(Level::Debug));
        log::debug!("second");
        log::trace!("hidden");
        logger::set_level(None);
        log::error!("hidden");
    });
    assert_eq!(levels(&text), "WARN DEBUG");
    assert!(text.contains("] net: [records.rs:") && text.ends_with("] second\n"));
}

#[test]
fn a_marker_has_the_rank_round_clock_and_attributes() {
    let variables = [
        ("WAKELINE_LOG", "timing"),
        ("PMI_RANK", "3"),
        ("PMI_SIZE", "4"),
    ];
    let text = logged(&variables, || {
        let span = EndedSpan {
            name: "a b",
            depth: 2,
            round: Some(0),
            start_ns: 10,
            duration_ns: 20,
            clock: Some("gpu"),
            attributes: &[("rows", &1.5)],
        };
        logger::write_span(&span).unwrap();
    });
    let end = " inv=0 hid=0 depth=2 name=a%20b ts=10 dur=20 clk=gpu rank=3 round=0 rows=1.5\n";
    assert!(text.ends_with(end), "{text}");
}

#[test]
fn logging_works_while_formatting_and_while_a_thread_ends() {
    struct Chatty;
    impl std::fmt::Display for Chatty {
        fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            say(format_args!("inner"));
            out.write_str("outer")
        }
    }
    impl Drop for Chatty {
        fn drop(&mut self) {
            say(format_args!("ending"));
        }
    }
    fn say(message: std::fmt::Arguments<'_>) {
        logger::write(Level::Info, &Place::default(), message).unwrap();
    }
    thread_local!(static CHATTY: Chatty = const { Chatty });
    let text = logged(&[], || {
        let thread = std::thread::spawn(|| CHATTY.with(|it| say(format_args!("{it}"))));
        thread.join().unwrap();
    });
    assert_eq!(messages(&text), ["inner", "outer", "ending"]);
}

#[test]
fn spans_become_markers_while_timing_is_enabled() {
    let text = logged(&[], || {
        drop(wakeline_sdk::span!("before"));
        logger::set_level(Some(Level::Timing));
        {
            let _outer = wakeline_sdk::span!("outer", round = 7);
            let _inner = wakeline_sdk::span!("inner", rows = 3);
        }
        logger::set_level(Some(Level::Info));
        drop(wakeline_sdk::span!("after"));
    });
    let [inner, outer] = messages(&text)[..] else {
        panic!("{text}");
    };
    assert!(inner.contains(" inv=7 hid=0 depth=1 name=inner ") && inner.ends_with(" rows=3"));
    assert!(
        outer.contains(" inv=7 hid=0 depth=0 name=outer "),
        "{outer}"
    );
}
