//! A long list, kept in memory as it is stored, where its numbers take a byte or two each.

use std::marker::PhantomData;

use serde::de::{DeserializeOwned, Deserializer, SeqAccess, Visitor};
use serde::ser::{SerializeSeq, Serializer};
use serde::{Deserialize, Serialize};

/// Entries that are added and read in order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct List<T> {
    len: usize,
    bytes: Vec<u8>,
    entry: PhantomData<T>,
}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self {
            len: 0,
            bytes: Vec::new(),
            entry: PhantomData,
        }
    }
}

impl<T: Serialize + DeserializeOwned> List<T> {
    /// How many entries it has.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Adds one at the end.
    #[inline]
    pub fn push(&mut self, entry: &T) {
        let bytes = postcard::to_extend(entry, std::mem::take(&mut self.bytes));
        self.bytes = bytes.expect("a vector takes any length");
        self.len += 1;
    }

    /// In the order in which they were added.
    pub fn iter(&self) -> impl Iterator<Item = T> {
        let mut rest = &self.bytes[..];
        (0..self.len).map(move |_| {
            let entry;
            (entry, rest) = postcard::take_from_bytes(rest).expect("`push` wrote it");
            entry
        })
    }
}

impl<T: Serialize + DeserializeOwned> FromIterator<T> for List<T> {
    fn from_iter<I: IntoIterator<Item = T>>(entries: I) -> Self {
        let mut list = Self::default();
        entries.into_iter().for_each(|entry| list.push(&entry));
        list
    }
}

/// As a `Vec<T>`, but only with postcard, which puts nothing between bytes or entries.
impl<T> Serialize for List<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut list = serializer.serialize_seq(Some(self.len))?;
        (self.bytes.iter()).try_for_each(|byte| list.serialize_element(byte))?;
        list.end()
    }
}

impl<'de, T: Serialize + DeserializeOwned> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self::default())
    }
}

impl<'de, T: Serialize + DeserializeOwned> Visitor<'de> for List<T> {
    type Value = Self;

    fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut entries: A) -> Result<Self, A::Error> {
        while let Some(entry) = entries.next_element()? {
            self.push(&entry);
        }
        Ok(self)
    }
}
