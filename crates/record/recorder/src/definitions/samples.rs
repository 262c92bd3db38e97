//! Appending samples. They never wait for a slot, and belong to no parent call.

use wakeline_runtimes::Stack;
use wakeline_spool_format::{Full, ProcessEvent, RecordKind, Sample};

use super::Output;
use crate::call_args::FileName;
use crate::segment::Segment;
use crate::{mappings, process};

/// The stack and file of a sample. Zero bytes are [`Self::NONE`].
#[derive(Clone, Copy)]
pub struct Site {
    /// Stands for the segment that defines them.
    segment: u64,
    /// Each is one more than its id.
    ids: [u32; 2],
}

impl Site {
    /// No stack and no file.
    pub const NONE: Self = Self {
        segment: 0,
        ids: [0; 2],
    };
}

impl Output {
    /// Defines a sample's stack, without this library's frames, and its file.
    pub fn define_site(
        &mut self,
        stack: Option<&mut Stack>,
        file: Option<FileName>,
    ) -> Result<Site, Full> {
        let control = process::current().spool.control().ok_or(Full)?;
        let stack = stack.map(|stack| self.define_stack(stack, control, mappings::own_image()));
        let file = file.map(|file| self.define_file(&file));
        Ok(Site {
            segment: self.segment.spans.start,
            ids: [stack.transpose()?, file.transpose()?].map(|id| id.map_or(0, |id| id + 1)),
        })
    }

    /// Publishes `sample` at the site that `define` gives. Signals must be blocked.
    pub fn sample(
        &mut self,
        ticks: u64,
        mut sample: Sample,
        mut define: impl FnMut(&mut Self) -> Result<Site, Full>,
    ) -> Option<Site> {
        let mut write = |output: &mut Self| {
            output.was_empty = output.segment.encoder.written() == 0;
            output.write_context()?;
            output.follow_thread()?;
            let site = define(output)?;
            let is_defined = site.segment == output.segment.spans.start;
            [sample.stack, sample.file] =
                site.ids.map(|id| id.checked_sub(1).filter(|_| is_defined));
            (output.segment.encoder).process_event(ticks, &ProcessEvent::Sampled(sample))?;
            output.segment.publish_one(RecordKind::ProcessEvent);
            Ok(site)
        };
        loop {
            match write(self) {
                Ok(site) => return Some(site),
                Err(Full) => self.advance_by(Segment::advance_if_spare).ok()?,
            }
        }
    }
}
