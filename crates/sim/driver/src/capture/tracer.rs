//! Finding an installed tracer.

use std::env;
use std::path::{Path, PathBuf};

use crate::capture::programs::search_path;
use crate::capture::{Captured, Error, Request, TracerKind, dynamorio, lackey};

impl TracerKind {
    fn executable(self) -> &'static str {
        match self {
            Self::DynamoRio => "drrun",
            Self::Lackey => "valgrind",
        }
    }

    fn installed(self) -> Option<Tracer> {
        let home = env::var_os("DYNAMORIO_HOME").filter(|_| self == Self::DynamoRio);
        let first = home.map(|home| PathBuf::from(home).join("bin64"));
        let program = search_path(first, self.executable().as_ref())?;
        Some(Tracer {
            kind: self,
            program,
        })
    }
}

/// An installed tracer.
#[derive(Debug)]
pub struct Tracer {
    kind: TracerKind,
    program: PathBuf,
}

impl Tracer {
    /// The one that is wanted, or else DynamoRIO if it is installed, or else Valgrind.
    pub fn find(wanted: Option<TracerKind>) -> Result<Self, Error> {
        // Lackey gives only addresses, and the code there is decoded as x86-64's.
        if env::consts::ARCH != "x86_64" {
            let other =
                (TracerKind::DynamoRio.installed()).filter(|_| wanted != Some(TracerKind::Lackey));
            return other.ok_or(Error::NeedsDynamoRio);
        }
        match wanted {
            Some(kind) => kind
                .installed()
                .ok_or(Error::NotInstalled(kind.executable())),
            None => (TracerKind::DynamoRio.installed())
                .or_else(|| TracerKind::Lackey.installed())
                .ok_or(Error::NoTracer),
        }
    }

    /// Which one it is.
    pub fn kind(&self) -> TracerKind {
        self.kind
    }

    /// Its executable.
    pub fn program(&self) -> &Path {
        &self.program
    }

    /// Runs the command to its end, and leaves its trace.
    pub fn capture(&self, request: &Request) -> Result<Captured, Error> {
        match self.kind {
            TracerKind::DynamoRio => dynamorio::capture(&self.program, request),
            TracerKind::Lackey => lackey::capture(&self.program, request),
        }
    }
}
