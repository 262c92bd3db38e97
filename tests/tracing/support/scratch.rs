//! A test's own folder, and compiling programs into it.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::{Job, source};

/// A folder that goes when the test ends. Commands run in its subfolder `work`; binaries, inputs
/// and logs lie beside that, so emptying it loses none of them.
pub struct Scratch {
    root: PathBuf,
    _folder: TempDir,
    /// In place of the machine's folders for spools and for their overflow, which all runs share.
    memory: TempDir,
    disk: TempDir,
}

/// Some tests become another user.
fn open_to_all(parent: &str) -> TempDir {
    let folder = TempDir::with_prefix_in("wakeline-test-", parent).unwrap();
    fs::set_permissions(&folder, PermissionsExt::from_mode(0o1777)).unwrap();
    folder
}

impl Scratch {
    pub fn new() -> Self {
        Self::within(&std::env::temp_dir())
    }

    /// In `/dev/shm`, for tests that make many files or calls.
    pub fn in_memory() -> Self {
        Self::within(Path::new("/dev/shm"))
    }

    fn within(parent: &Path) -> Self {
        let folder = TempDir::with_prefix_in("wakeline-test-", parent).unwrap();
        let root = folder.path().canonicalize().unwrap();
        fs::create_dir(root.join("work")).unwrap();
        Self {
            root,
            _folder: folder,
            memory: open_to_all("/dev/shm"),
            disk: open_to_all("/var/tmp"),
        }
    }

    /// The commands' `TMPDIR`. It is on a disk, so a spool in memory overflows to it.
    pub fn temporary(&self) -> &Path {
        self.disk.path()
    }

    /// Where spools go, unless a job names a place or a `TMPDIR`.
    pub(super) fn spools(&self) -> &Path {
        self.memory.path()
    }

    /// A path beside the working folder.
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root.join(name)
    }

    /// The folder that commands run in.
    pub fn work(&self) -> PathBuf {
        self.path("work")
    }

    /// The absolute path that a log gives for `name` in the working folder.
    pub fn logged(&self, name: &str) -> String {
        format!("{}/{name}", self.work().display())
    }

    pub fn empty_work(&self) {
        fs::remove_dir_all(self.work()).unwrap();
        fs::create_dir(self.work()).unwrap();
    }

    /// Command lines that start `program`: directly, by a shell, by `posix_spawn`, as the interpreter of
    /// `../script`, and from a cleared environment. The words of `clearer` run the `env` that clears it.
    pub fn ways_to_start(&self, program: &Path, clearer: &[&str]) -> [Vec<String>; 5] {
        let name = program.to_str().unwrap();
        let script = self.path("script");
        fs::write(&script, format!("#!{name} true\n")).unwrap();
        fs::set_permissions(&script, PermissionsExt::from_mode(0o755)).unwrap();
        let path = format!("PATH={}", self.path("").display());
        let base = program.file_name().unwrap().to_str().unwrap();
        let spawn = r#"exec make -f /dev/null --eval="all: ; $0""#;
        [
            &[name][..],
            &["sh", "-c", "\"$0\"; true", name],
            &["sh", "-c", spawn, name],
            &["sh", "-c", "../script; true"],
            &[clearer, &["env", "-i", &path, base]].concat(),
        ]
        .map(|words| Vec::from_iter(words.iter().copied().map(String::from)))
    }

    /// A command to run in the working folder.
    pub fn job(&self, program: impl AsRef<OsStr>) -> Job<'_> {
        Job::new(self, program.as_ref())
    }

    /// Compiles a file of `programs/` with `-O2 -g` and then `flags`, which may override those.
    pub fn compile(&self, name: &str, flags: &[&str]) -> PathBuf {
        self.compile_as(name.replace(['.', '/'], "_"), name, flags)
    }

    /// The same, to a chosen name beside the working folder.
    pub fn compile_as(&self, output: impl AsRef<Path>, name: &str, flags: &[&str]) -> PathBuf {
        let output = self.path(output);
        if name.ends_with(".go") {
            let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("go");
            let job = self
                .job("go")
                .env("GOCACHE", cache)
                .arg("build")
                .args(flags);
            job.arg("-o").arg(&output).arg(source(name)).succeed();
            return output;
        }
        let (compiler, defaults): (_, &[_]) = match name.rsplit('.').next() {
            Some("c") => ("gcc", &["-O2", "-g", "-pthread"]),
            Some("cpp") => ("g++", &["-O2", "-g", "-pthread"]),
            Some("f90") => ("gfortran", &["-O2", "-g"]),
            Some("rs") => ("rustc", &["-Copt-level=2", "-g", "--edition=2024"]),
            _ => panic!("no compiler is known for {name}"),
        };
        let job = self.job(compiler).args(defaults).arg(source(name));
        // Debian's libraries do not sign their return addresses, so stacks have both kinds.
        let signs = cfg!(target_arch = "aarch64") && compiler != "rustc";
        let job = job.args(signs.then_some("-mbranch-protection=standard"));
        job.arg("-o").arg(&output).args(flags).succeed();
        output
    }
}
