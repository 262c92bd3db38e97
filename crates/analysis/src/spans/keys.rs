//! One number for each name on each clock, across inputs.

use rustc_hash::FxHashMap;
use wakeline_model::{Catalog, NameId, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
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
        let by_text = &mut self.by_text;
        *(self.by_id.entry((span.name, span.clock))).or_insert_with(|| {
            let text = |id: NameId| catalog.names[id.index()].clone();
            let next = Key(by_text.len() as u32);
            *(by_text.entry((text(span.name), span.clock.map(text)))).or_insert(next)
        })
    }

    pub fn end_input(&mut self) {
        self.by_id.clear();
    }

    /// Each name and clock, with its key.
    pub fn into_texts(self) -> impl Iterator<Item = ((String, Option<String>), Key)> {
        self.by_text.into_iter()
    }
}
