//! Which spans are measured, and which events are counted.

use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering};

/// A list of words from the program, or else from the environment.
///
/// Lists are leaked, so that readers need no lock and a list's address is its identity.
pub(super) struct Choice {
    variable: &'static str,
    parse: fn(&str) -> Vec<String>,
    words: AtomicPtr<Vec<String>>,
}

pub(super) static SPANS: Choice = Choice::new("WAKELINE_COUNTER_SPANS", globs);
pub(super) static EVENTS: Choice = Choice::new("WAKELINE_COUNTERS", events);

pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(',')
        .map(str::trim)
        .filter(|word| !word.is_empty())
}

impl Choice {
    const fn new(variable: &'static str, parse: fn(&str) -> Vec<String>) -> Self {
        Self {
            variable,
            parse,
            words: AtomicPtr::new(null_mut()),
        }
    }

    pub fn get(&self) -> &'static Vec<String> {
        if self.words.load(Ordering::Acquire).is_null() {
            let text = std::env::var_os(self.variable).unwrap_or_default();
            let words = Box::into_raw(Box::new((self.parse)(&text.to_string_lossy())));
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
        let words = (self.parse)(text);
        if words != *self.get() {
            self.words
                .store(Box::into_raw(Box::new(words)), Ordering::Release);
        }
    }
}

/// The globs of a list of patterns. No caller can be told of a bad one, which is taken as it is.
fn globs(list: &str) -> Vec<String> {
    let patterns = wakeline_glob::split_list(list.as_bytes()).map(<[u8]>::trim_ascii);
    let globs = (patterns.filter(|pattern| !pattern.is_empty())).flat_map(|pattern| {
        wakeline_glob::expand(pattern).unwrap_or_else(|_| vec![pattern.into()])
    });
    globs
        .map(|glob| String::from_utf8_lossy(&glob).into())
        .collect()
}

fn events(list: &str) -> Vec<String> {
    let list = match words(list).next() {
        Some(_) => list,
        None => super::event::DEFAULT_EVENTS,
    };
    let mut distinct = Vec::<String>::new();
    for word in words(list) {
        if !distinct.iter().any(|known| known == word) {
            distinct.push(word.to_owned());
        }
    }
    distinct
}

/// Whether any spans are chosen.
pub(crate) fn wants_spans() -> bool {
    !SPANS.get().is_empty()
}

/// Whether a span's name matches one of the chosen patterns.
pub(super) fn is_chosen(name: &str) -> bool {
    (SPANS.get().iter()).any(|glob| wakeline_glob::matches(glob.as_bytes(), name.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::globs;

    #[test]
    fn a_list_of_spans_has_the_syntax_of_every_other_glob() {
        let globs = globs("solve*, {load,save}.?,, op[0]");
        let is_chosen = |name: &str| {
            (globs.iter()).any(|glob| wakeline_glob::matches(glob.as_bytes(), name.as_bytes()))
        };
        assert!(
            ["solve/x", "load.a", "save.é", "op0", "op[0]"]
                .into_iter()
                .all(is_chosen)
        );
        assert!(!["", "load", "save.a/b", "op1"].into_iter().any(is_chosen));
    }
}
