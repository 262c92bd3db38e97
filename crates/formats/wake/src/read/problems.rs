//! What goes wrong while reading, put into words as gaps.

use std::collections::BTreeMap;

use wakeline_model::Gap;

use crate::FORMAT_VERSION;
use crate::container::section::Section;
use crate::error::Fault;

const DAMAGED: &str = "damaged";
const UNKNOWN: &str = "unknown_section";

/// Further gaps of one reason are only counted: a ruined file must not flood the report.
const MAX_LISTED: usize = 20;

#[derive(Default)]
pub(crate) struct Problems {
    damage: Vec<String>,
    unlisted_damage: u64,
    /// How often each thing that a later release introduced was met.
    novelties: BTreeMap<String, u64>,
    unlisted_novelties: u64,
    /// The size of everything that could not be used.
    pub lost_bytes: u64,
}

impl Problems {
    pub fn damage(&mut self, detail: impl Into<String>) {
        if self.damage.len() < MAX_LISTED {
            self.damage.push(detail.into());
        } else {
            self.unlisted_damage += 1;
        }
    }

    pub fn damaged_header(&mut self) {
        self.damage(format!(
            "The log's header is damaged; it was read as format {FORMAT_VERSION}."
        ));
    }

    pub fn lost_section(&mut self, section: &Section, fault: &Fault) {
        self.lost_bytes += section.label.total_bytes();
        self.damage(section_gap(section, fault).detail);
    }

    pub fn lost_range(&mut self, start: u64, end: u64) {
        if start < end {
            self.lost_bytes += end - start;
            self.damage(format!(
                "Bytes {start} to {} of the log are no complete section; what they held is lost.",
                end - 1
            ));
        }
    }

    pub fn novelty(&mut self, what: String) {
        if self.novelties.len() < MAX_LISTED || self.novelties.contains_key(&what) {
            *self.novelties.entry(what).or_default() += 1;
        } else {
            self.unlisted_novelties += 1;
        }
    }

    pub fn has_damage(&self) -> bool {
        !self.damage.is_empty()
    }

    /// The first few damaged places and a count of the others, for a single gap.
    pub fn damage_in_brief(&self) -> String {
        let listed = &self.damage[..self.damage.len().min(3)];
        match (self.damage.len() - listed.len()) as u64 + self.unlisted_damage {
            0 => listed.join(" "),
            others => format!("{} Further damaged places: {others}.", listed.join(" ")),
        }
    }

    pub fn into_gaps(self) -> Vec<Gap> {
        let mut gaps = Vec::new();
        gaps.extend(
            self.damage
                .into_iter()
                .map(|detail| Gap::new(DAMAGED, detail)),
        );
        if self.unlisted_damage > 0 {
            let detail = format!("Further damaged places: {}.", self.unlisted_damage);
            gaps.push(Gap::new(DAMAGED, detail));
        }
        let others = ("various others".to_owned(), self.unlisted_novelties);
        for (what, count) in self.novelties.into_iter().chain([others]) {
            let sections = match count {
                0 => continue,
                1 => "1 section".to_owned(),
                _ => format!("{count} sections"),
            };
            let detail = format!(
                "This release does not understand {sections} of the log ({what}); \
                 upgrade Wakeline to read everything."
            );
            gaps.push(Gap::new(UNKNOWN, detail));
        }
        gaps
    }
}

/// The gap left by one section that cannot be used.
pub(super) fn section_gap(section: &Section, fault: &Fault) -> Gap {
    let (kind, offset) = (section.label.kind, section.offset);
    let detail = format!("The {kind} section at byte {offset} of the log is lost: {fault}.");
    Gap::new(DAMAGED, detail)
}
