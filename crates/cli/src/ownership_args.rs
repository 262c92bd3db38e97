//! The flags that say whose code is whose, which mean the same wherever sites are shown.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use wakeline_input::Input;
use wakeline_model::{OwnerRule, escape};

use crate::messages::{self, Failure};

#[derive(clap::Args)]
#[command(next_help_heading = "Sites")]
pub struct OwnershipArgs {
    /// Put sites in this source file, folder, package or library; can be repeated
    #[arg(long, value_name = "GLOB")]
    mine: Vec<OsString>,
    /// Charge the calls of this source file, folder, package or library to its callers; can be
    /// repeated
    #[arg(long, value_name = "GLOB")]
    not_mine: Vec<OsString>,
}

impl OwnershipArgs {
    /// Each flag with its values.
    pub fn given(&self) -> [(&'static str, Vec<OsString>); 2] {
        [
            ("--mine", self.mine.clone()),
            ("--not-mine", self.not_mine.clone()),
        ]
    }

    pub fn rules(&self) -> Result<Vec<OwnerRule>, Failure> {
        wakeline_input::owner_rules(&self.mine, &self.not_mine).map_err(|(text, error)| {
            let flag = if self.mine.contains(&text) {
                "--mine"
            } else {
                "--not-mine"
            };
            let text = escape::shell_word(text.as_bytes());
            Failure::usage(format_args!("{flag} {text}: {error}"))
        })
    }

    /// Moves the input's sites, and warns of a pattern that moves none.
    pub fn apply(&self, mut input: Input) -> Result<Input, Failure> {
        input
            .assign_owners(&self.rules()?)
            .into_iter()
            .for_each(messages::warn);
        Ok(input)
    }
}
