//! The `--include` and `--exclude` patterns.

use wakeline_glob::matches_path;

use crate::Settings;

impl Settings<'_> {
    /// Whether the patterns choose `path` for recording; `None` if they leave it to the defaults.
    pub fn selects(&self, path: &[u8]) -> Option<bool> {
        let any = |patterns: &[u8]| {
            let mut patterns = patterns.split(|byte| *byte == 0);
            patterns.any(|pattern| !pattern.is_empty() && matches_path(pattern, path))
        };
        if any(self.exclude) {
            return Some(false);
        }
        (!self.include.is_empty()).then(|| any(self.include))
    }
}
