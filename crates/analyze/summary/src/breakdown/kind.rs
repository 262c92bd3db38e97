//! The ways to divide the calls.

/// In place of the position of a member that is not listed, or does not apply.
pub(super) const UNLISTED: u32 = u32::MAX;

/// A way to divide the calls. Each part is a **member**, known by its position. The kinds up to
/// [`Self::Time`] can be selected.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// By site.
    Site,
    /// By file.
    File,
    /// By the dataset or variable for which they were made.
    Object,
    /// By rank or process.
    Lane,
    /// By innermost span.
    Span,
    /// Not at all: its one member is 0.
    All,
    /// By when they began. A member is its first column, plus its last column shifted left by 16.
    /// They differ only for the calls of counters, which know no more than a period.
    Time,
    /// By function, each with its own time and bytes, which other layers count again.
    Call,
    /// A library's own calls on each of the members of [`Self::Object`].
    ObjectCalls,
    /// Reads and writes by size: twice the bucket, plus 1 for writes. Only calls are counted.
    Size,
    /// By leaf of the call tree.
    Path,
}

impl Kind {
    /// In the order of their numbers.
    pub const ALL: [Self; 11] = [
        Self::Site,
        Self::File,
        Self::Object,
        Self::Lane,
        Self::Span,
        Self::All,
        Self::Time,
        Self::Call,
        Self::ObjectCalls,
        Self::Size,
        Self::Path,
    ];
    /// How many kinds, from the first, take their members from the summary's rows.
    pub const LISTED: usize = 5;

    /// The pairs of kinds that get a table. The summary has the sums of each listed member, but for
    /// the calls beneath an object, and the call tree has the paths of a site.
    pub(super) fn pairs() -> impl Iterator<Item = [Self; 2]> {
        let selectable = Self::ALL.into_iter().filter(|kind| *kind <= Self::Time);
        let all = selectable.flat_map(|first| Self::ALL.map(|second| [first, second]));
        all.filter(|&pair| match pair {
            [Self::Site, Self::Path] | [Self::Object | Self::All, Self::ObjectCalls] => false,
            [first, Self::All] => first == Self::Object,
            [first, second] => first < second,
        })
    }

    /// Whether its members are numbered from the costliest.
    pub(super) fn is_ranked(self) -> bool {
        self < Self::All || matches!(self, Self::ObjectCalls | Self::Path)
    }
}
