//! Which spans are measured, and which events are counted.

use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering};

/// A list of words from the program, or else from the environment.
///
/// Lists are leaked, so that readers need no lock and a list's address is its identity.
pub(super) struct Choice {
    variable: &'static str,
    default: &'static str,
    words: AtomicPtr<Vec<String>>,
}

pub(super) static SPANS: Choice = Choice::new("WAKELINE_COUNTER_SPANS", "");
pub(super) static EVENTS: Choice = Choice::new("WAKELINE_COUNTERS", super::event::DEFAULT_EVENTS);

pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(',')
        .map(str::trim)
        .filter(|word| !word.is_empty())
}

impl Choice {
    const fn new(variable: &'static str, default: &'static str) -> Self {
        Self {
            variable,
            default,
            words: AtomicPtr::new(null_mut()),
        }
    }

    fn parse(&self, text: &str) -> Vec<String> {
        let text = if words(text).next().is_some() {
            text
        } else {
            self.default
        };
        let mut distinct = Vec::<String>::new();
        for word in words(text) {
            if !distinct.iter().any(|known| known == word) {
                distinct.push(word.to_owned());
            }
        }
        distinct
    }

    pub fn get(&self) -> &'static Vec<String> {
        if self.words.load(Ordering::Acquire).is_null() {
            let text = std::env::var_os(self.variable).unwrap_or_default();
            let words = Box::into_raw(Box::new(self.parse(&text.to_string_lossy())));
            let _ = (self.words).compare_exchange(
                null_mut(),
                words,
                Ordering::AcqRel,
                Ordering::Acquire,
            );
        }
        // SAFETY: the pointer is no longer null, and only leaked boxes are stored.
        unsafe { &*self.words.load(Ordering::Acquire) }
    }

    pub fn set(&self, text: &str) {
        let words = self.parse(text);
        if words != *self.get() {
            self.words
                .store(Box::into_raw(Box::new(words)), Ordering::Release);
        }
    }
}

/// Whether a span's name matches one of the chosen patterns.
pub(super) fn is_chosen(name: &str) -> bool {
    SPANS.get().iter().any(|pattern| matches(pattern, name))
}

/// `*` stands for any text, and all else for itself.
fn matches(pattern: &str, name: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else {
        return pattern == name;
    };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = name
        .strip_prefix(first)
        .and_then(|rest| rest.strip_suffix(last));
    let mut parts = middle.split('*');
    let left =
        inner.and_then(|inner| parts.try_fold(inner, |left, part| Some(left.split_once(part)?.1)));
    left.is_some()
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn a_star_stands_for_any_text() {
        for (pattern, name) in [
            ("a", "a"),
            ("*", ""),
            ("a*", "ab"),
            ("*b*d*", "abcde"),
            ("a*a", "aa"),
        ] {
            assert!(matches(pattern, name), "{pattern} {name}");
        }
        for (pattern, name) in [("a", "ab"), ("a*a", "a"), ("*d*b*", "abcde"), ("*a", "ab")] {
            assert!(!matches(pattern, name), "{pattern} {name}");
        }
    }
}
