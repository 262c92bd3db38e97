//! The job's accounting and gaps.
//!
//! Accounts are summed, and equal gaps become one. A gap that not all hosts have starts with `on
//! HOST, HOST:`. Past 8 hosts, and past 100 such gaps of one reason, the rest are counted.

use std::collections::{BTreeSet, HashMap};

use indexmap::{IndexMap, IndexSet};
use wakeline_model::{Accounting, Gap};

use crate::read::load::Part;

/// Further hosts of one gap are only counted.
const MAX_NAMED_HOSTS: usize = 8;

/// So are further gaps of one reason that only some hosts have: each of thousands may differ.
const MAX_LISTED_GAPS: usize = 100;

/// Positions in [`Status::hosts`].
type Hosts = BTreeSet<usize>;

#[derive(Default)]
pub(super) struct Status {
    accounting: IndexMap<String, Accounting>,
    hosts: IndexSet<String>,
    /// By reason and detail.
    gaps: IndexMap<(String, String), Hosts>,
}

impl Status {
    /// Takes the accounting and the gaps out of `part`.
    pub fn add(&mut self, part: &mut Part) {
        let catalog = &mut part.catalog;
        for account in catalog.accounting.drain(..) {
            let total = self.accounting.entry(account.kind.clone()).or_default();
            total.add(&account);
            total.kind = account.kind;
        }
        if !part.has_run && catalog.gaps.is_empty() {
            return;
        }
        let host = match catalog.run.host.as_str() {
            "" => "an unknown host",
            host => host,
        };
        let (host, _) = self.hosts.insert_full(host.to_owned());
        for gap in catalog.gaps.drain(..) {
            let hosts = self.gaps.entry((gap.reason, gap.detail)).or_default();
            hosts.insert(host);
        }
    }

    pub fn finish(self) -> (Vec<Accounting>, Vec<Gap>) {
        let mut gaps = Vec::new();
        let mut listed = HashMap::<&str, usize>::new();
        let mut unlisted = IndexMap::<&str, (usize, Hosts)>::new();
        for ((reason, detail), hosts) in &self.gaps {
            let listed = listed.entry(reason).or_default();
            if hosts.len() == self.hosts.len() {
                gaps.push(Gap::new(reason, detail));
            } else if *listed < MAX_LISTED_GAPS {
                *listed += 1;
                let detail = format!("on {}: {detail}", self.names(hosts));
                gaps.push(Gap::new(reason, detail));
            } else {
                let (count, all_hosts) = unlisted.entry(reason).or_default();
                *count += 1;
                all_hosts.extend(hosts);
            }
        }
        for (reason, (count, hosts)) in unlisted {
            let detail = format!("on {}: {count} more of this kind", self.names(&hosts));
            gaps.push(Gap::new(reason, detail));
        }
        (self.accounting.into_values().collect(), gaps)
    }

    fn names(&self, hosts: &Hosts) -> String {
        // A host's name is repeated in many gaps, so it is held to the longest that DNS allows.
        let name = |&host: &usize| {
            let name = &self.hosts[host];
            &name[..name.floor_char_boundary(253)]
        };
        let named: Vec<_> = hosts.iter().take(MAX_NAMED_HOSTS).map(name).collect();
        match hosts.len() - named.len() {
            0 => named.join(", "),
            others => format!("{} and {others} more", named.join(", ")),
        }
    }
}
