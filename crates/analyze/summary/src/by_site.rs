//! A map whose keys are a site and something of which a site has few, such as a call.

/// Finds a value without hashing, by walking the short list of its site.
pub(crate) struct BySite<K, V> {
    /// By the row of a site: the position of its latest entry.
    latest: Vec<u32>,
    entries: Vec<Entry<K, V>>,
}

const NONE: u32 = u32::MAX;

struct Entry<K, V> {
    site: u32,
    key: K,
    /// The position of the site's entry before this one.
    earlier: u32,
    value: V,
}

impl<K, V> Default for BySite<K, V> {
    fn default() -> Self {
        Self {
            latest: Vec::new(),
            entries: Vec::new(),
        }
    }
}

impl<K: Copy + Eq, V: Default> BySite<K, V> {
    pub(crate) fn len(&self) -> usize {
        self.entries.len()
    }

    /// The value, which starts as the default.
    #[inline(always)]
    pub(crate) fn get(&mut self, site: u32, key: K) -> &mut V {
        let mut at = self.latest.get(site as usize).copied().unwrap_or(NONE);
        while let Some(entry) = self.entries.get(at as usize) {
            if entry.key == key {
                return &mut self.entries[at as usize].value;
            }
            at = entry.earlier;
        }
        self.insert(site, key)
    }

    #[cold]
    fn insert(&mut self, site: u32, key: K) -> &mut V {
        let (row, at) = (site as usize, self.entries.len());
        self.latest.resize(self.latest.len().max(row + 1), NONE);
        self.entries.push(Entry {
            site,
            key,
            earlier: std::mem::replace(&mut self.latest[row], at as u32),
            value: V::default(),
        });
        &mut self.entries[at].value
    }

    /// Empties the map.
    pub(crate) fn drain(&mut self) -> impl Iterator<Item = ((u32, K), V)> {
        for entry in &self.entries {
            self.latest[entry.site as usize] = NONE;
        }
        (self.entries.drain(..)).map(|it| ((it.site, it.key), it.value))
    }
}
