//! Whose code a path is.

use wakeline_model::Module;
use wakeline_model::Origin::{self, Installed, Libc, Library, User};
use wakeline_symbols::{is_libc, source_origin, unresolved_frame};

use crate::support::Project;

fn module_origin(path: &str) -> Origin {
    let module = Module {
        path: path.into(),
        ..Module::default()
    };
    let origin = unresolved_frame(&module).origin;
    assert_eq!(is_libc(&module), origin == Libc, "{path}");
    origin
}

fn check(classify: fn(&str) -> Origin, expected: Origin, paths: &str) {
    for path in paths.lines().map(str::trim) {
        assert_eq!(classify(path), expected, "{path}");
    }
}

#[test]
fn modules() {
    let libc = "/lib/x86_64-linux-gnu/libc.so.6
        /usr/lib64/libpthread-2.28.so
        /lib64/ld-linux-x86-64.so.2
        linux-vdso.so.1
        [vdso]";
    let libraries = "/usr/lib/x86_64-linux-gnu/libcrypto.so.3
        /opt/gcc/lib64/libstdc++.so.6.0.30
        /opt/openmpi/lib/libmpi.so.40
        /opt/openmpi/lib/openmpi/mca_io_ompio.so
        /sw/hdf5/lib/libhdf5.so.310
        /opt/jdk/lib/server/libjvm.so
        /usr/bin/python3.11
        /opt/py/lib/libpython3.12.so.1.0
        /home/a/venv/lib/python3.12/site-packages/h5py/defs.cpython-312-x86_64-linux-gnu.so";
    let installed = "/usr/bin/tar
        /usr/lib/git-core/git
        /usr/lib/x86_64-linux-gnu/liblammps.so.0
        /home/a/R/x86_64-pc-linux-gnu-library/4.2/vroom/libs/vroom.so";
    let users = "/home/a/zlib/libz.so.1
        /opt/app/lib/libsolver.so
        /home/a/mpi/libmpi_helpers.so
        /home/a/libc-utils.so
        /home/a/libcache.so
        /home/a/python_bench";
    check(module_origin, Libc, libc);
    check(module_origin, Library, libraries);
    check(module_origin, Installed, installed);
    check(module_origin, User, users);
}

#[test]
fn sources() {
    let libraries = "/usr/include/x86_64-linux-gnu/bits/stdio2.h
        /usr/lib/gcc/x86_64-linux-gnu/12/include/stddef.h
        /env/x86_64-conda-linux-gnu/include/c++/13.2.0/fstream
        /env/x86_64-conda-linux-gnu/sysroot/usr/include/bits/unistd.h
        /rustc/59807616e1fa2540724bfbac14d7976d7e4a3860/library/std/src/fs.rs
        /rust/deps/hashbrown-0.15.2/src/map.rs
        /home/a/.rustup/toolchains/stable/lib/rustlib/src/rust/library/std/src/fs.rs
        /usr/src/rustc-1.63.0/library/std/src/fs.rs
        /usr/local/cargo/registry/src/index-1949cf8c6b5b557f/csv-1.3.0/src/writer.rs
        /home/a/.cargo/git/checkouts/csv-0123456789abcdef/1234567/src/writer.rs
        /build/hdf5-1.14.3/src/H5FDsec2.c
        /usr/lib/python3.11/json/__init__.py
        /usr/lib/python3/dist-packages/numpy/lib/npyio.py
        <frozen importlib._bootstrap>";
    let users = "/opt/app/main.c
        /usr/src/app/main.py
        /usr/local/src/solver/io.f90
        /home/a/mpi/include/io.h
        /home/a/include/c++/io.h
        /home/a/hdf5/write.c
        /home/a/registry/src/store/main.rs
        /home/a/lib/python/tool.py
        /usr/include/../src/app/main.c
        <string>";
    check(source_origin, Library, libraries);
    check(source_origin, User, users);
}

#[test]
fn a_conda_environment_is_known_by_its_marker() {
    let project = Project::new();
    let origins = || {
        let path = |name| project.path(name).to_str().unwrap().to_owned();
        [
            module_origin(&path("env/lib/python3.12/lib-dynload/../../libz.so.1")),
            source_origin(&path("env/include/fmt/os.h")),
            source_origin(&path("env/work/include/io.h")),
        ]
    };
    assert_eq!(origins(), [User, User, User]);
    project.sh("mkdir -p env/conda-meta");
    assert_eq!(origins(), [Library, Library, User]);
}
