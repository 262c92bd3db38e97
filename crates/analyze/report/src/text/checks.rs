//! `doctor`, for people.

use std::io::{self, Write};

use super::page::{ALERT, Page, STRONG, TextStyle};
use crate::{Check, Health, escape};

/// Writes each check with its remedy, and then a verdict.
pub fn write_checks(out: &mut dyn Write, checks: &[Check], style: TextStyle) -> io::Result<()> {
    let page = &mut Page::new(out, style);
    for check in checks {
        let health = match check.health {
            Health::Fine => "fine",
            Health::Note => "note",
            Health::Warning => "WARNING",
            Health::Problem => "PROBLEM",
        };
        let lead = format!("{health:9}{:11}", check.topic);
        page.prose(&lead, &escape::prose(&check.found))?;
        if let Some(remedy) = &check.remedy {
            page.prose(
                &format!("{}→ ", " ".repeat(lead.len())),
                &escape::prose(remedy),
            )?;
        }
    }
    let any = |health| checks.iter().any(|check| check.health == health);
    if any(Health::Problem) {
        page.heading(
            ALERT,
            "Tracing will not work until the problems are mended.",
        )
    } else if any(Health::Warning) {
        page.heading(ALERT, "Tracing works here, but mind the warnings.")
    } else {
        page.heading(STRONG, "Tracing works here.")
    }
}
