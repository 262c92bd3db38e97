//! All the events that one thread counts.

use super::event::Code;
use super::group::Group;
use super::sample::Sample;
use super::{notify, refusal, usage};
use crate::Name;

pub(super) struct Set {
    /// The choice that it was opened for.
    pub chosen: &'static Vec<String>,
    /// Those that are counted, in the order of a sampling.
    pub names: Vec<Name<'static>>,
    groups: Vec<Group>,
    readers: Vec<usage::Reader>,
}

impl Set {
    /// Opens what it can, and records a notice of the rest.
    pub fn open(chosen: &'static Vec<String>) -> Self {
        let mut events: Vec<_> = chosen
            .iter()
            .map(|it| (Name::new(it), Code::of(it)))
            .collect();
        // Software events get a group of their own, and so are never multiplexed.
        events.sort_by_key(|(_, code)| code.is_some_and(Code::is_software));
        let mut set = Self {
            chosen,
            names: Vec::new(),
            groups: Vec::new(),
            readers: Vec::new(),
        };
        let (ban, mut read_names) = (refusal::by_seccomp(), Vec::new());
        for (name, code) in events {
            let Some(code) = code else {
                notify(name, true, refusal::UNKNOWN);
                continue;
            };
            let added = ban.map_or_else(|| set.add(code), |reason| Err(reason.to_owned()));
            match (added, usage::reader(code)) {
                (Ok(()), _) => set.names.push(name),
                (Err(reason), None) => notify(name, true, &reason),
                (Err(reason), Some(reader)) => {
                    let source = "Taken from getrusage and the thread's clock instead of perf.";
                    notify(name, false, &format!("{source} {reason}"));
                    set.readers.push(reader);
                    read_names.push(name);
                }
            }
        }
        set.names.append(&mut read_names);
        set.groups.iter().for_each(Group::start);
        set
    }

    fn add(&mut self, code: Code) -> Result<(), String> {
        if self
            .groups
            .last_mut()
            .and_then(|group| group.join(code))
            .is_none()
        {
            let group = Group::new(code);
            self.groups
                .push(group.map_err(|error| refusal::explain(error, code.needs_kernel()))?);
        }
        Ok(())
    }

    /// `None` if the program has closed one of the descriptors.
    pub fn sample(&self) -> Option<Vec<Sample>> {
        let mut samples = Vec::with_capacity(self.names.len());
        for group in &self.groups {
            group.sample(&mut samples)?;
        }
        samples.extend(self.readers.iter().map(|read| Sample {
            count: read(),
            ..Sample::default()
        }));
        Some(samples)
    }
}
