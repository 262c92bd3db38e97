//! Working memory for one call, which may be running on a very small stack.

use wakeline_spool_format::FileStatus;

use crate::command_line::CommandLine;
use crate::initial::{self, Strings};
use crate::process;
use crate::text::PathText;

/// It starts as zero bytes.
#[repr(C)]
pub struct Scratch {
    /// For the call's file.
    pub path: PathText,
    /// For its other file.
    pub other_path: PathText,
    /// For what the kernel says of a file that was opened.
    pub status: FileStatus,
    /// Whether that is a regular file.
    pub is_regular: bool,
    /// For a command line.
    pub arguments: CommandLine,
}

impl Scratch {
    /// Fills `arguments`, with a zero byte after each, and masks their secrets.
    ///
    /// # Safety
    ///
    /// As for [`initial::strings`].
    pub unsafe fn set_arguments(&mut self, array: Strings) {
        self.arguments.clear();
        // SAFETY: the caller's promise.
        for argument in unsafe { initial::strings(array) } {
            self.arguments.push(argument).push(&[0]);
        }
        if !process::settings().is_some_and(|it| it.keeps_arguments) {
            self.arguments.mask_secrets();
        }
    }
}
