//! One number for each name on each clock, across inputs.

use rustc_hash::FxHashMap;
use wakeline_model::{Catalog, NameId, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Key(pub u32);

impl Key {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Default)]
pub(super) struct Keys {
    by_text: FxHashMap<(String, Option<String>), Key>,
    /// For the input that is being read.
    by_id: FxHashMap<(NameId, Option<NameId>), Key>,
}

impl Keys {
    /// Keys count up from 0 in the order that they are first asked for.
    #[inline]
    pub fn of(&mut self, catalog: &Catalog, span: &Span) -> Key {
        match self.by_id.get(&(span.name, span.clock)) {
            Some(key) => *key,
            None => self.learn(catalog, span),
        }
    }

    #[cold]
    fn learn(&mut self, catalog: &Catalog, span: &Span) -> Key {
        let text = |id: NameId| catalog.names[id.index()].clone();
        let (texts, next) = ((text(span.name), span.clock.map(text)), self.by_text.len());
        let key = *self.by_text.entry(texts).or_insert(Key(next as u32));
        self.by_id.insert((span.name, span.clock), key);
        key
    }

    pub fn end_input(&mut self) {
        self.by_id.clear();
    }

    /// Each name and clock, with its key.
    pub fn into_texts(self) -> impl Iterator<Item = ((String, Option<String>), Key)> {
        self.by_text.into_iter()
    }
}
