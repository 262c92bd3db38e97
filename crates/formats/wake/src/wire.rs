//! The values that summaries and payloads are made of: numbers, byte strings, options and lists.

use crate::error::{Fault, ensure};

/// Appends values to a buffer. [`Cursor`] has the inverse of each method.
pub(crate) trait Put {
    fn number(&mut self, value: impl Into<u64>);
    fn count(&mut self, count: usize);
    /// The last fields, of which those that are 0 at the end are left out.
    fn trailing_counts(&mut self, counts: &[usize]);
    fn bytes(&mut self, bytes: impl AsRef<[u8]>);
    fn option<T>(&mut self, value: Option<T>, put: impl FnOnce(&mut Self, T));
    fn list<T>(&mut self, items: &[T], put: impl FnMut(&mut Self, &T));
}

impl Put for Vec<u8> {
    #[inline]
    fn number(&mut self, value: impl Into<u64>) {
        wakeline_varint::encode(value.into(), |byte| self.push(byte));
    }

    fn count(&mut self, count: usize) {
        self.number(count as u64);
    }

    fn trailing_counts(&mut self, counts: &[usize]) {
        let end = counts
            .iter()
            .rposition(|count| *count > 0)
            .map_or(0, |last| last + 1);
        counts[..end].iter().for_each(|count| self.count(*count));
    }

    fn bytes(&mut self, bytes: impl AsRef<[u8]>) {
        self.count(bytes.as_ref().len());
        self.extend_from_slice(bytes.as_ref());
    }

    fn option<T>(&mut self, value: Option<T>, put: impl FnOnce(&mut Self, T)) {
        self.number(value.is_some());
        if let Some(value) = value {
            put(self, value);
        }
    }

    fn list<T>(&mut self, items: &[T], mut put: impl FnMut(&mut Self, &T)) {
        self.count(items.len());
        items.iter().for_each(|item| put(self, item));
    }
}

/// Reads values from untrusted bytes.
pub(crate) struct Cursor<'a>(&'a [u8]);

const ENDS_EARLY: Fault = Fault::Invalid("its content ends early");
const OUT_OF_RANGE: Fault = Fault::Invalid("a number in it is out of range");

impl<'a> Cursor<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn take(&mut self, length: usize) -> Result<&'a [u8], Fault> {
        self.0.split_off(..length).ok_or(ENDS_EARLY)
    }

    /// Reads a number that must fit `T`.
    pub fn number<T: TryFrom<u64>>(&mut self) -> Result<T, Fault> {
        match wakeline_varint::decode(&mut self.0) {
            Ok(value) => T::try_from(value).map_err(|_| OUT_OF_RANGE),
            Err(wakeline_varint::Error::Truncated) => Err(ENDS_EARLY),
            Err(wakeline_varint::Error::TooLarge) => Err(OUT_OF_RANGE),
        }
    }

    pub fn flag(&mut self) -> Result<bool, Fault> {
        [false, true]
            .get(self.number::<usize>()?)
            .copied()
            .ok_or(OUT_OF_RANGE)
    }

    pub fn bytes(&mut self) -> Result<&'a [u8], Fault> {
        let length = self.number()?;
        self.take(length)
    }

    pub fn text(&mut self) -> Result<&'a str, Fault> {
        str::from_utf8(self.bytes()?).map_err(|_| Fault::Invalid("a name in it is not UTF-8"))
    }

    pub fn option<T>(
        &mut self,
        get: impl FnOnce(&mut Self) -> Result<T, Fault>,
    ) -> Result<Option<T>, Fault> {
        self.flag()?.then(|| get(self)).transpose()
    }

    /// A count that the bytes may also end before, which makes it 0.
    pub fn trailing_count(&mut self) -> Result<usize, Fault> {
        if self.is_empty() {
            Ok(0)
        } else {
            self.number()
        }
    }

    /// An optional value that the bytes may also end before.
    pub fn trailing_option<T>(
        &mut self,
        get: impl FnOnce(&mut Self) -> Result<T, Fault>,
    ) -> Result<Option<T>, Fault> {
        if self.is_empty() {
            Ok(None)
        } else {
            self.option(get)
        }
    }

    pub fn list<T>(
        &mut self,
        get: impl FnMut(&mut Self) -> Result<T, Fault>,
    ) -> Result<Vec<T>, Fault> {
        let count = self.number()?;
        self.repeat(count, get)
    }

    /// Reads `count` items. Each takes a byte or more, which bounds the allocation.
    pub fn repeat<T>(
        &mut self,
        count: usize,
        mut get: impl FnMut(&mut Self) -> Result<T, Fault>,
    ) -> Result<Vec<T>, Fault> {
        ensure(count <= self.0.len(), "it counts more than it holds")?;
        let mut items = Vec::with_capacity(count.min(1024));
        for _ in 0..count {
            items.push(get(self)?);
        }
        Ok(items)
    }
}
