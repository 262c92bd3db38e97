//! The names of spans, attributes and clocks.

use std::sync::Arc;

use wakeline_recorder::table::{self, MAX_NAME_BYTES};

/// Borrowed text with its hash, by which the recorder knows that it has seen the text before.
///
/// Nothing is registered, so names can be made at run time without limit. One made in a `const`
/// costs nothing to use. Text past 1,000 bytes is left off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Name<'a> {
    key: u64,
    text: &'a str,
}

/// A [`Name`] that owns its text, for one that is made at run time and used often.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OwnedName {
    key: u64,
    text: Arc<str>,
}

/// At most `bytes` of `text`, in whole characters.
#[inline]
pub(crate) const fn cut(text: &str, bytes: usize) -> &str {
    text.split_at(text.floor_char_boundary(bytes)).0
}

impl<'a> Name<'a> {
    /// Hashes `text`.
    #[inline]
    pub const fn new(text: &'a str) -> Self {
        let text = cut(text, MAX_NAME_BYTES);
        Self {
            key: wakeline_hash::hash_bytes(text.as_bytes()),
            text,
        }
    }

    /// The text.
    pub const fn as_str(self) -> &'a str {
        self.text
    }

    #[inline(always)]
    pub(crate) const fn raw(self) -> table::Name<'a> {
        table::Name::new(self.key, self.text.as_bytes())
    }
}

impl<'a> From<&'a str> for Name<'a> {
    #[inline]
    fn from(text: &'a str) -> Self {
        Self::new(text)
    }
}

impl<'a> From<&'a String> for Name<'a> {
    fn from(text: &'a String) -> Self {
        Self::new(text)
    }
}

impl<'a> From<&'a OwnedName> for Name<'a> {
    #[inline]
    fn from(name: &'a OwnedName) -> Self {
        name.name()
    }
}

impl OwnedName {
    /// Copies and hashes `text`.
    pub fn new(text: &str) -> Self {
        Name::new(text).into()
    }

    /// Lends it.
    #[inline]
    pub fn name(&self) -> Name<'_> {
        Name {
            key: self.key,
            text: &self.text,
        }
    }
}

impl From<Name<'_>> for OwnedName {
    fn from(Name { key, text }: Name<'_>) -> Self {
        let text = text.into();
        Self { key, text }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn names_that_programs_generate_have_distinct_keys() {
        let texts = (0..50_000).flat_map(|n| {
            let zeros = "\0".repeat(n % 20);
            [
                format!("{n}"),
                format!("layer {n} of 9"),
                format!("{}:{zeros}", n / 20),
            ]
        });
        let keys: HashSet<_> = texts.map(|text| Name::new(&text).key).collect();
        assert_eq!(keys.len(), 150_000);
    }

    #[test]
    fn a_long_name_is_cut_between_characters() {
        assert_eq!(Name::new(&"語".repeat(400)).as_str(), "語".repeat(333));
    }
}
