//! Recognising a stack by its bytes, since every segment defines its stacks again.

use rustc_hash::FxHashMap;
use wakeline_model::StackId;

/// Past this much memory, all is forgotten.
const MOST_BYTES: usize = 4 << 20;
/// What an entry takes besides its key.
const ENTRY_BYTES: usize = 64;

/// Stands for the modules that a segment has defined so far, in order. With them, a stack record's
/// bytes decide its stack. By default, there are none.
#[derive(Clone, Copy, Default)]
pub struct ModuleList(u64);

/// Both maps are keyed by a list and then a record.
#[derive(Default)]
pub struct KnownStacks {
    lists: FxHashMap<Box<[u8]>, ModuleList>,
    stacks: FxHashMap<Box<[u8]>, StackId>,
    /// No number is used twice, so a list that was forgotten is never taken for another.
    last_list: u64,
    key: Vec<u8>,
    bytes: usize,
}

impl KnownStacks {
    /// `list` followed by the module that `record` defines.
    pub fn extended(&mut self, list: ModuleList, record: &[u8]) -> ModuleList {
        self.set_key(list, record);
        if let Some(longer) = self.lists.get(self.key.as_slice()) {
            return *longer;
        }
        self.last_list += 1;
        let key = self.stored_key();
        *self.lists.entry(key).or_insert(ModuleList(self.last_list))
    }

    pub fn get(&mut self, list: ModuleList, record: &[u8]) -> Option<StackId> {
        self.set_key(list, record);
        self.stacks.get(self.key.as_slice()).copied()
    }

    pub fn insert(&mut self, list: ModuleList, record: &[u8], stack: StackId) {
        self.set_key(list, record);
        let key = self.stored_key();
        self.stacks.insert(key, stack);
    }

    fn set_key(&mut self, list: ModuleList, record: &[u8]) {
        self.key.clear();
        self.key.extend(list.0.to_le_bytes());
        self.key.extend_from_slice(record);
    }

    fn stored_key(&mut self) -> Box<[u8]> {
        if self.bytes > MOST_BYTES {
            self.lists.clear();
            self.stacks.clear();
            self.bytes = 0;
        }
        self.bytes += self.key.len() + ENTRY_BYTES;
        self.key.as_slice().into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_is_known_only_after_the_same_modules_in_the_same_order() {
        let mut known = KnownStacks::default();
        let mut list_of = |modules: [&[u8]; 2]| {
            (modules.iter()).fold(ModuleList::default(), |list, it| known.extended(list, it))
        };
        let [first, same, swapped] = [[b"a", b"b"], [b"a", b"b"], [b"b", b"a"]]
            .map(|modules| list_of(modules.map(|it| it.as_slice())));
        known.insert(first, b"stack", StackId(7));
        assert_eq!(known.get(same, b"stack"), Some(StackId(7)));
        assert_eq!(known.get(swapped, b"stack"), None);

        known.insert(first, &vec![0; MOST_BYTES], StackId(8));
        let after_forgetting = known.extended(ModuleList::default(), b"c");
        let after_forgetting = known.extended(after_forgetting, b"d");
        known.insert(after_forgetting, b"stack", StackId(9));
        assert_eq!(known.get(first, b"stack"), None);
    }
}
