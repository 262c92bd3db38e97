//! Whose code a Go source file is.

use wakeline_model::Origin;

use super::{library_if, matches_any, rules};

/// `standard` is the folder of the standard library's packages, as the program spells it.
pub(crate) fn of_go_source(standard: &str, file: &str) -> Origin {
    let top = (file.strip_prefix(standard)).and_then(|rest| Some(rest.split_once('/')?.0));
    library_if(
        matches_any(rules::GO_DEPENDENCIES, file)
            || top.is_some_and(|top| rules::GO_STANDARD_LIBRARY.contains(&top)),
    )
}
