//! `doctor --json`.

use std::io::{self, Write};

use serde::Serialize;

use crate::Check;

/// Writes the checks as one JSON object.
///
/// # Errors
///
/// Writing to `out` failed.
pub fn write_checks_json(out: &mut dyn Write, checks: &[Check]) -> io::Result<()> {
    #[derive(Serialize)]
    struct Document<'a> {
        schema: u32,
        checks: &'a [Check],
    }
    let schema = super::SCHEMA;
    super::write_document(out, &Document { schema, checks })
}
