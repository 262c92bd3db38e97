//! Building and loading the C fixtures.

use std::ffi::{CStr, CString, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

pub type Probe = extern "C" fn(*mut c_void);
pub type Entry = extern "C" fn(Probe, *mut c_void, i64);

/// A shared object on disk, optimised and without frame pointers.
pub struct Built {
    pub path: PathBuf,
    _folder: tempfile::TempDir,
}

pub fn build(source: &str, flags: &[&str]) -> Built {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("fixture.so");
    let status = Command::new("cc")
        .args([
            "-O2",
            "-g",
            "-fomit-frame-pointer",
            "-shared",
            "-fPIC",
            "-pthread",
        ])
        .args(["-Wl,-z,lazy", "-o"])
        .arg(&path)
        .arg(Path::new(env!("CARGO_MANIFEST_DIR")).join(source))
        .args(cfg!(target_arch = "aarch64").then_some("-mbranch-protection=standard"))
        .args(flags)
        .status()
        .expect("these tests need a C compiler named cc");
    assert!(status.success(), "cannot compile {source}");
    Built {
        path,
        _folder: folder,
    }
}

pub struct Library(pub *mut c_void);

impl Built {
    pub fn load(&self) -> Library {
        let path = CString::new(self.path.as_os_str().as_bytes()).unwrap();
        // SAFETY: the fixtures have no constructors.
        let handle = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY) };
        assert!(!handle.is_null(), "cannot load {path:?}");
        Library(handle)
    }
}

impl Library {
    pub fn entry(&self, name: &CStr) -> Entry {
        // SAFETY: every function that the fixtures export has this signature.
        let entry: Option<Entry> =
            unsafe { std::mem::transmute(libc::dlsym(self.0, name.as_ptr())) };
        entry.unwrap_or_else(|| panic!("the fixture has no {name:?}"))
    }
}
