//! A group of events, which the kernel schedules and reads together.

use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd, RawFd};

use perf_event_open_sys::{bindings as perf, ioctls, perf_event_open};
use rustix::io::Errno;

use super::descriptor::Descriptor;
use super::event::Code;
use super::page::Page;
use super::sample::Sample;

/// A group that needs more counters than are free is never scheduled. Processors have four or
/// more for general use, and some more for cycles and instructions.
const MAX_HARDWARE_EVENTS: usize = 4;
const MAX_EVENTS: usize = 8;
/// A reading starts with the number of events and the two times.
const HEADER_WORDS: usize = 3;

pub(super) struct Group {
    is_software: bool,
    leader: Descriptor,
    /// For each event, the leader first.
    pages: Vec<Option<Page>>,
    /// Of the members that have no page to keep them alive.
    members: Vec<Descriptor>,
}

impl Group {
    /// A group of one event, which counts once it is [started](Self::start).
    pub fn new(code: Code) -> Result<Self, Errno> {
        let event = open(code, None)?;
        Ok(Self {
            is_software: code.is_software(),
            pages: vec![if code.is_software() {
                None
            } else {
                Page::map(event.as_fd())
            }],
            leader: Descriptor::keep(event)?,
            members: Vec::new(),
        })
    }

    /// Adds an event, if it is of the group's sort and fits.
    pub fn join(&mut self, code: Code) -> Option<()> {
        let most = if self.is_software {
            MAX_EVENTS
        } else {
            MAX_HARDWARE_EVENTS
        };
        if code.is_software() != self.is_software || self.pages.len() == most {
            return None;
        }
        let event = open(code, Some(self.leader.get()?.as_raw_fd())).ok()?;
        let page = Page::map(event.as_fd());
        if page.is_none() {
            self.members.push(Descriptor::keep(event).ok()?);
        }
        self.pages.push(page);
        Some(())
    }

    pub fn start(&self) {
        if let Some(leader) = self.leader.get() {
            // SAFETY: the request takes no pointer.
            unsafe { ioctls::ENABLE(leader.as_raw_fd(), perf::PERF_IOC_FLAG_GROUP) };
        }
    }

    /// Appends a sample of each event. `None` if the program has closed one of the descriptors.
    pub fn sample(&self, samples: &mut Vec<Sample>) -> Option<()> {
        let before = samples.len();
        samples.extend(self.pages.iter().map_while(|page| page.as_ref()?.sample()));
        if samples.len() - before == self.pages.len() {
            return Some(());
        }
        samples.truncate(before);
        let mut words = [[0; 8]; HEADER_WORDS + MAX_EVENTS];
        crate::recorder::discount(size_of_val(&words), 0);
        let length = rustix::io::read(self.leader.get()?, words.as_flattened_mut()).ok()?;
        let [_, enabled_ns, running_ns, counts @ ..] = words.map(u64::from_ne_bytes);
        samples.extend(counts[..self.pages.len()].iter().map(|&count| Sample {
            count,
            enabled_ns,
            running_ns,
        }));
        (length == (HEADER_WORDS + self.pages.len()) * 8).then_some(())
    }
}

/// Hardware events count user space only, which needs no privilege. Software events count the
/// kernel's share too where that is allowed.
fn open(code: Code, leader: Option<RawFd>) -> Result<OwnedFd, Errno> {
    match open_with(code, leader, code.is_software()) {
        Err(Errno::ACCESS | Errno::PERM) if code.is_software() && !code.needs_kernel() => {
            open_with(code, leader, false)
        }
        result => result,
    }
}

fn open_with(code: Code, leader: Option<RawFd>, with_kernel: bool) -> Result<OwnedFd, Errno> {
    let format = perf::PERF_FORMAT_GROUP
        | perf::PERF_FORMAT_TOTAL_TIME_ENABLED
        | perf::PERF_FORMAT_TOTAL_TIME_RUNNING;
    let mut attributes = perf::perf_event_attr::default();
    attributes.size = size_of_val(&attributes) as u32;
    (attributes.type_, attributes.config) = (code.kind, code.config);
    attributes.read_format = format.into();
    attributes.set_disabled(leader.is_none().into());
    attributes.set_exclude_kernel((!with_kernel).into());
    attributes.set_exclude_hv(1);
    let (this_thread, any_cpu, flags) = (0, -1, perf::PERF_FLAG_FD_CLOEXEC.into());
    // SAFETY: the attributes are whole, and state their own size.
    match unsafe {
        perf_event_open(
            &mut attributes,
            this_thread,
            any_cpu,
            leader.unwrap_or(-1),
            flags,
        )
    } {
        // SAFETY: the descriptor is new, so nothing else owns it.
        number @ 0.. => Ok(unsafe { OwnedFd::from_raw_fd(number) }),
        _ => Err(Errno::from_io_error(&std::io::Error::last_os_error()).unwrap_or(Errno::INVAL)),
    }
}
