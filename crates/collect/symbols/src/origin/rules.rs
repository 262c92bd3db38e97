//! The tables that say whose code a frame is. Whatever matches none is the user's.
//!
//! A glob covers the whole name or path, as in [`wakeline_glob::matches_by_component`].

/// A glob with a hash, which starts with eight hexadecimal digits, between two texts.
macro_rules! hashed {
    ($before:literal, $after:literal) => {
        concat!($before, "[0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f]*", $after)
    };
}

/// File names of the C library and the loader.
pub(super) const LIBC_MODULES: &[&str] = &[
    "libc.so*", "libc-[0-9].[0-9]*.so",
    "libpthread.so*", "libpthread-[0-9].[0-9]*.so",
    "librt.so*", "librt-[0-9].[0-9]*.so",
    "libdl.so*", "libdl-[0-9].[0-9]*.so",
    "linux-vdso.so*", "\\[vdso]",
];

/// File names of glibc's dynamic loader.
pub(super) const LOADERS: &[&str] = &[
    "ld-linux*.so*", "ld-[0-9].[0-9]*.so", "ld-lsb*.so*", "ld.so",
];

/// Start-up code, which is linked into every program.
pub(super) const START_UP_FUNCTIONS: &[&str] = &[
    "_start", "_init", "_fini", "__libc_start_*", "__libc_csu_*", "__do_global_*tors_aux",
];

/// Shared libraries that are not the user's wherever they are installed, by their name up to `.so`.
pub(super) const LIBRARY_NAMES: &[&str] = &[
    // Language runtimes.
    "libstdc++", "libc++", "libc++abi", "libgcc_s", "libgfortran", "libquadmath", "libflang",
    "libifcore", "libifcoremt", "libifport", "libgomp", "libomp", "libiomp5",
    hashed!("libstd-", ""),
    "libpython[0-9]*", "libjvm", "libjava", "libjli", "libnio", "libjimage",
    // Sanitizers and allocators.
    "libasan", "libhwasan", "liblsan", "libtsan", "libubsan", "libclang_rt.*",
    "libjemalloc", "libtcmalloc*",
    // MPI.
    "libmpi", "libmpi_cxx", "libmpi_mpifh", "libmpi_usempi*", "libmpi_abi", "libmpi_cray",
    "libmpi_gnu*", "libmpi_intel", "libmpi_ibm*", "libmpicxx", "libmpifort*", "libmpich*",
    "libopen-pal", "libopen-rte", "libpmix", "libmca_common_*", "mca_*_*",
    // HDF5 and NetCDF.
    "libhdf5", "libhdf5_hl*", "libhdf5hl_fortran", "libhdf5_cpp", "libhdf5_fortran",
    "libhdf5_serial*", "libhdf5_openmpi*", "libhdf5_mpich*", "libhdf5_parallel*",
    "libnetcdf", "libnetcdff", "libnetcdf_c++*", "libnetcdf_mpi", "libpnetcdf",
];

/// File names of executables that are language runtimes.
pub(super) const RUNTIME_PROGRAMS: &[&str] = &[
    "python", "python[0-9]", "python[0-9].[0-9]*", "platform-python*", "pypy", "pypy[0-9]*", "java",
];

/// Where installed programs and shared libraries are.
pub(super) const INSTALLED_FOLDERS: &[&str] = &[
    "/bin/**", "/sbin/**", "/usr/bin/**", "/usr/sbin/**", "/usr/local/bin/**", "/usr/local/sbin/**",
    "/lib/**", "/lib64/**", "/usr/lib/**", "/usr/lib64/**", "/usr/libexec/**",
    "/usr/local/lib/**", "/usr/local/lib64/**", "/nix/store/**", "/snap/**",
    // Other languages' packages, with the native code that they bring.
    "**/R/*-library/**", "**/R/library/**", "**/renv/library/**", "**/node_modules/**",
    "**/.julia/**", "**/lib/julia/**", "**/lib/perl5/**", "**/ruby/gems/**",
];

/// Installed libraries that many applications use, so that their functions say little about one.
pub(super) const SHARED_HELPERS: &[&str] = &[
    "libz", "libz-ng", "libbz2", "liblzma", "libzstd", "liblz4", "libdeflate", "libsnappy",
    "libbrotli*", "libblosc*", "libarchive", "libzip",
    "libglib-*", "libgio-*", "libgobject-*", "libQt[0-9]*", "libboost_*", "libabsl_*", "libapr*",
    "libuv", "libevent*", "libaio", "liburing", "libtbb*", "libfmt", "libspdlog", "libffi",
    "libssl", "libcrypto", "libgnutls", "libcurl*", "libselinux", "libacl", "libattr", "libnss_*",
    "libtinfo*", "libreadline", "libsqlite3", "libxml2", "libexpat", "libprotobuf*", "libarrow*",
    "libparquet", "libpng*", "libjpeg", "libtiff", "libcfitsio",
];

/// Python's installed packages.
pub(super) const PYTHON_PACKAGES: &[&str] = &["**/site-packages/**", "**/dist-packages/**"];

/// How the lines start of the script that an installer writes for a package's entry point.
pub(super) const ENTRY_POINT_LINES: &[&str] = &[
    "#", "'''exec'", "' '''", "import ", "from ", "if __name__", "if sys.argv[0]",
    "elif sys.argv[0]", "sys.argv[0] =", "sys.exit(",
];

/// Python's standard library and installed packages: both sources and extension modules.
pub(super) const PYTHON_FOLDERS: &[&str] = &[
    "**/site-packages/**", "**/dist-packages/**",
    "**/lib/python[0-9].[0-9]*/**", "**/lib64/python[0-9].[0-9]*/**", "**/lib/python[0-9]*.zip/**",
    "<frozen *>",
];

/// File names of CPython, as a program and as a library.
pub(super) const PYTHON_INTERPRETERS: &[&str] = &[
    "python", "python[0-9]", "python[0-9].[0-9]*", "platform-python*", "libpython[0-9]*",
];

/// The folders of CPython's own sources.
pub(super) const PYTHON_SOURCES: &[&str] = &[
    "Include/**", "Modules/**", "Objects/**", "Parser/**", "Python/**",
];

/// What Python calls the source of a script on standard input, or of a line typed at a prompt.
pub(super) const PYTHON_PROMPTS: &[&str] = &[
    "<stdin*>", "<console>", "<python-input-*>", "<ipython-input-*>",
];

/// Methods of Java's class library and of the other languages' on its virtual machine, and those that
/// are generated to pass a call on.
pub(super) const JAVA_RUNTIME: &[&str] = &[
    "java/**", "javax/**", "jdk/**", "sun/**", "com/sun/**", "kotlin/**", "kotlinx/**", "scala/**",
    "groovy/**", "org/codehaus/groovy/**", "clojure/**", "*$$Lambda*", "**/*$$Lambda*",
];

/// Methods of widely used Java libraries.
pub(super) const JAVA_LIBRARIES: &[&str] = &[
    "org/apache/**", "org/eclipse/**", "org/springframework/**", "org/hibernate/**", "org/jboss/**",
    "org/slf4j/**", "ch/qos/**", "org/h2/**", "org/hsqldb/**", "org/sqlite/**", "org/rocksdb/**",
    "org/xerial/**", "org/junit/**", "org/gradle/**", "org/codehaus/**", "org/json/**",
    "org/yaml/**", "org/sparkproject/**", "com/google/**", "com/fasterxml/**", "com/opencsv/**",
    "com/univocity/**", "com/esotericsoftware/**", "com/github/luben/**", "net/jpountz/**",
    "io/netty/**", "okio/**", "akka/**", "py4j/**", "org/jpype/**", "htsjdk/**", "ucar/**",
    "hdf/**", "nom/tam/**", "loci/**",
];

/// Other source files that are not the user's.
pub(super) const LIBRARY_SOURCES: &[&str] = &[
    // System and compiler headers.
    "/usr/include/**", "/usr/local/include/**", "/usr/lib/*-linux-gnu/**", "/nix/store/**",
    "**/sysroot/usr/include/**", "**/include/c++/[0-9]*/**", "**/include/c++/v1/**",
    "**/lib/gcc/*/[0-9]*/**", "**/lib64/gcc/*/[0-9]*/**", "**/lib/clang/[0-9]*/**",
    "**/lib64/clang/[0-9]*/**",
    // Runtimes and libraries that were linked statically, with their debug information.
    "**/libstdc++-v3/**", "**/libgfortran/**", "**/libgcc/**", "**/libgomp/**",
    "**/libsanitizer/**", "**/compiler-rt/lib/**", "**/src/H5[A-Z]*.c", "**/romio*/adio/**",
    // Rust's standard library.
    hashed!("/rustc/", "/**"), "/rust/deps/**", "**/lib/rustlib/src/**", "/usr/src/rustc-[0-9]*/**",
    "**/rustc-[0-9]*/library/**", "library/std/src/**", "library/core/src/**",
    "library/alloc/src/**",
    // Crates that Cargo fetched.
    hashed!("**/registry/src/*-", "/**"), hashed!("**/git/checkouts/*-", "/**"),
    "/usr/share/cargo/registry/**",
];

/// The folders of Go's standard library. Its `cmd` holds programs.
pub(super) const GO_STANDARD_LIBRARY: &[&str] = &[
    "archive", "bufio", "bytes", "cmp", "compress", "container", "context", "crypto", "database",
    "debug", "embed", "encoding", "errors", "expvar", "flag", "fmt", "go", "hash", "html", "image",
    "index", "internal", "io", "iter", "log", "maps", "math", "mime", "net", "os", "path", "plugin",
    "reflect", "regexp", "runtime", "slices", "sort", "strconv", "strings", "sync", "syscall",
    "testing", "text", "time", "unicode", "unique", "vendor", "weak",
];

/// The modules that Go fetched, and the code that it generated.
pub(super) const GO_DEPENDENCIES: &[&str] = &[
    "*@v[0-9]*/**", "**/*@v[0-9]*/**", "**/vendor/**", "/usr/share/gocode/**", "<autogenerated>",
    "_cgo_gotypes.go",
];

/// The folder that marks a conda environment, and the folders beside it that packages fill.
pub(super) const CONDA_MARKER: &str = "conda-meta";
pub(super) const CONDA_FOLDERS: &[&str] = &["bin", "lib", "lib64", "include"];

/// Functions whose names a library reserves, whichever file they are in.
pub(super) const RESERVED_FUNCTIONS: &[&str] = &[
    "MPI_[A-Z]*", "PMPI_[A-Z]*", "MPIR_*", "MPIOI_*", "ADIOI_*", "_gfortran*", "__interceptor_*",
];

/// Functions that are taken for a library's when no source file says otherwise.
pub(super) const LIBRARY_FUNCTIONS: &[&str] = &[
    "std::**", "core::**", "alloc::**", "__rustc::**", "__rust_*", "rust_begin_unwind",
    "__gnu_cxx::**", "__cxxabiv1::**", "__cxa_*", "_Unwind_*", "GOMP_*", "gomp_*",
    "__sanitizer**", "__asan**", "__lsan**", "__tsan**", "__ubsan**",
    "ompi_*", "opal_*", "mca_*", "H5[A-Z]*_*", "H5[A-Z]open*", "H5[A-Z]create*", "H5[A-Z]read",
    "H5[A-Z]write",
    "H5[A-Z]flush", "H5[A-Z]close", "H5::**",
    "NC_*", "NC[0-9]_*", "ncio_*", "ncmpi_*", "nc_open*", "nc_create*", "nc_close", "nc_sync",
    "nc_enddef", "nc_get_*", "nc_put_*",
    "io_uring_*", "__io_uring_*", "_io_uring_*",
];
