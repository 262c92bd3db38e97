//! The same library under old and new releases of glibc, and under gVisor.

use std::path::PathBuf;

use super::{find_every_export, installed, library, sysroot};
use crate::support::{Log, Scratch, WAKELINE, line};

#[test]
fn the_library_needs_no_version_after_2_17() {
    let scratch = Scratch::new();
    let versions = scratch.job("readelf").args(["-V", &library(&scratch)]);
    let versions = versions.succeed();
    let (_, needs) = versions.split_once("Version needs section").unwrap();
    let needs = Vec::from_iter(needs.split("Name: ").skip(1));
    assert!(!needs.is_empty());
    for need in needs {
        let minor = need.strip_prefix("GLIBC_2.").and_then(|rest| {
            let minor = rest.split(['.', ' ']).next()?;
            minor.parse::<u32>().ok()
        });
        assert!(minor.is_some_and(|minor| minor <= 17), "{need}");
    }
}

/// A glibc, and the flags that build a program for it.
struct Glibc {
    name: &'static str,
    flags: Vec<String>,
}

impl Glibc {
    fn this_machines() -> Self {
        Self {
            name: "this machine's",
            flags: Vec::new(),
        }
    }

    fn others() -> impl Iterator<Item = Self> {
        let against = |name, libraries: PathBuf| {
            // A root has no headers, so its programs are built for the oldest glibc.
            let root = sysroot(if libraries.ends_with("lib64") {
                name
            } else {
                "glibc-2.17"
            });
            let (root, libraries) = (root.display(), libraries.display());
            let flags = vec![
                format!("--sysroot={root}"),
                format!("-B{root}/usr/lib64"),
                format!("-Wl,-L{root}/lib64,-L{root}/usr/lib64,-rpath-link={root}/lib64"),
                format!("-Wl,--disable-new-dtags,-rpath={libraries}"),
                format!("-Wl,-I{libraries}/ld-linux-x86-64.so.2"),
            ];
            Self { name, flags }
        };
        let sysroots = ["glibc-2.17", "glibc-2.28", "glibc-2.34", "glibc-2.39"]
            .map(|name| against(name, sysroot(name).join("lib64")));
        let roots = ["bullseye", "sid"]
            .map(|name| against(name, installed(name).join("lib/x86_64-linux-gnu")));
        sysroots.into_iter().chain(roots)
    }

    /// Links only to the libraries that `flags` name.
    fn compile(&self, scratch: &Scratch, output: &str, source: &str, flags: &[&str]) -> PathBuf {
        println!("{source} under {} glibc", self.name);
        let own = self.flags.iter().map(String::as_str);
        let flags = Vec::from_iter(own.chain(["-Wl,--as-needed"]).chain(flags.iter().copied()));
        scratch.compile_as(output, &format!("linking/{source}"), &flags)
    }

    fn tour(&self, scratch: &Scratch) -> [PathBuf; 2] {
        let plugin = ["-shared", "-fPIC", "-DPLUGIN", "-lrt"];
        [("tour", &["-ldl"][..]), ("tour.so", &plugin)]
            .map(|(output, flags)| self.compile(scratch, output, "tour.c", flags))
    }

    fn check(&self) {
        let scratch = Scratch::new();
        let [program, plugin] = self.tour(&scratch);
        let trace = scratch.job(program).arg(plugin).trace_unchanged();
        assert!(trace.outcome.status.success(), "{:#?}", trace.outcome);
        check_tour(&scratch, &trace);

        let find = find_every_export(&scratch);
        let job = scratch.job(self.compile(&scratch, "lookups", "lookups.c", &["-ldl"]));
        let job = job.args([
            &find,
            "local:librt.so.1",
            &find,
            "global:libutil.so.1",
            &find,
        ]);
        assert!(
            job.trace_unchanged()
                .outcome
                .success()
                .contains("\naio_read latest found")
        );

        let trace = scratch.job(self.compile(&scratch, "held_lock", "held_lock.c", &[]));
        let (report, place) = (trace.trace().report(), line("linking/held_lock.c", "write"));
        assert_eq!(report.site(&place).totals.bytes_written, 5);

        let [program, plugin] =
            [("routes", "-pie"), ("routes.so", "-shared")].map(|(name, kind)| {
                self.compile(
                    &scratch,
                    name,
                    "../whole/routes.c",
                    &[kind, "-fPIC", "-ldl", "-lpthread"],
                )
            });
        for way in ["deepbind", "handle", "thread", "inline"] {
            let report = scratch.job(&program).arg(way).arg(&plugin).trace().report();
            assert!(report.gaps.is_empty(), "{way}: {:?}", report.gaps);
            assert_eq!(
                report.file(&scratch.logged("shared")).bytes_written,
                1017,
                "{way}"
            );
        }
    }
}

fn check_tour(scratch: &Scratch, log: &Log) {
    log.assert_complete();
    let report = log.report();
    assert!(report.gaps.is_empty(), "{:?}", report.gaps);
    for name in ["plain", "dprintf", "stream", "wide", "aio"] {
        let site = report.site(&line("linking/tour.c", name));
        assert_eq!(site.totals.bytes_written, 10, "{name}");
    }
    for name in ["spawned", "searched"] {
        assert_eq!(report.file(&scratch.logged(name)).bytes_written, 10);
    }
}

#[test]
fn this_machines_glibc() {
    Glibc::this_machines().check();
}

#[test]
#[ignore = "slow: needs other glibcs"]
fn every_other_glibc() {
    Glibc::others().for_each(|glibc| glibc.check());
}

#[test]
#[ignore = "slow: needs other systems' roots"]
fn a_child_in_an_older_or_newer_container() {
    const ENTER: &str = r#"
        for shared in /dev /proc /tmp /var/tmp /var/cache; do mount --rbind $shared "$0$shared"; done
        exec chroot "$0" sh -ec "cd $PWD; seq 1000 > list; sort -r list | tee sorted | gzip > packed""#;
    for root in ["bullseye", "sid"] {
        let scratch = Scratch::new();
        let job = scratch.job("unshare").args(["-m", "sh", "-ec", ENTER]);
        let report = job.arg(installed(root)).trace_unchanged().report();
        for name in ["list", "sorted", "packed"] {
            let size = scratch.work().join(name).metadata().unwrap().len();
            assert_eq!(report.file(&scratch.logged(name)).bytes_written, size);
        }
    }
}

#[test]
#[ignore = "slow: needs gVisor"]
fn gvisor() {
    let scratch = Scratch::new();
    let tour = Glibc::this_machines().tour(&scratch);
    // The sandbox's files go with it, so the log leaves through a pipe.
    let script = r#"cd "$0"; "$@" && cat ../job.wake"#;
    let sandbox = r#"runsc --root=../runsc --network=none do "$@" | cat > ../copy.wake"#;
    let job = scratch
        .job("bash")
        .args(["-eo", "pipefail", "-c", sandbox, "-"]);
    let job = job.args(["sh", "-c", script]).arg(scratch.work());
    let job = job.args([WAKELINE, "run", "-q", "-o", "../job.wake", "--"]);
    job.args(tour).succeed();
    check_tour(&scratch, &Log::at(&scratch.path("copy.wake")));
}
