//! `doctor --json`.

use std::io::{self, Write};

use crate::{Check, object};

/// Writes the checks as one JSON object.
pub fn write_checks_json(out: &mut dyn Write, checks: &[Check]) -> io::Result<()> {
    let schema = super::SCHEMA;
    super::write_document(out, &object!(Document { schema, checks }))
}
