//! The tables that say whose code a frame is. Whatever matches none is the user's.
//!
//! A pattern covers the whole name or path. `*` is any text without a slash, `**` is any text,
//! `#` is a digit, `%` is eight or more hexadecimal digits, and `^` is a capital letter.

/// File names of the C library and the loader.
pub(super) const LIBC_MODULES: &[&str] = &[
    "libc.so*", "libc-#.#*.so",
    "libpthread.so*", "libpthread-#.#*.so",
    "librt.so*", "librt-#.#*.so",
    "libdl.so*", "libdl-#.#*.so",
    "linux-vdso.so*", "[vdso]",
];

/// File names of glibc's dynamic loader.
pub(super) const LOADERS: &[&str] = &["ld-linux*.so*", "ld-#.#*.so", "ld-lsb*.so*", "ld.so"];

/// Start-up code, which is linked into every program.
pub(super) const START_UP_FUNCTIONS: &[&str] = &[
    "_start", "_init", "_fini", "__libc_start_*", "__libc_csu_*", "__do_global_*tors_aux",
];

/// Shared libraries that are not the user's wherever they are installed, by their name up to `.so`.
pub(super) const LIBRARY_NAMES: &[&str] = &[
    // Language runtimes.
    "libstdc++", "libc++", "libc++abi", "libgcc_s", "libgfortran", "libquadmath", "libflang",
    "libifcore", "libifcoremt", "libifport", "libgomp", "libomp", "libiomp5", "libstd-%",
    "libpython#*", "libjvm", "libjava", "libjli", "libnio", "libjimage",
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
    "python", "python#", "python#.#*", "platform-python*", "pypy", "pypy#*", "java",
];

/// Where installed shared libraries are. Executables there are still the user's subject.
pub(super) const LIBRARY_FOLDERS: &[&str] = &[
    "/lib/**", "/lib64/**", "/usr/lib/**", "/usr/lib64/**", "/usr/libexec/**",
    "/usr/local/lib/**", "/usr/local/lib64/**", "/nix/store/**",
];

/// Python's standard library and installed packages: both sources and extension modules.
pub(super) const PYTHON_FOLDERS: &[&str] = &[
    "**/site-packages/**", "**/dist-packages/**",
    "**/lib/python#.#*/**", "**/lib64/python#.#*/**", "**/lib/python#*.zip/**",
    "<frozen *>",
];

/// File names of CPython, as a program and as a library.
pub(super) const PYTHON_INTERPRETERS: &[&str] = &[
    "python", "python#", "python#.#*", "platform-python*", "libpython#*",
];

/// The folders of CPython's own sources.
pub(super) const PYTHON_SOURCES: &[&str] = &[
    "Include/**", "Modules/**", "Objects/**", "Parser/**", "Python/**",
];

/// What Python calls the source of a script on standard input, or of a line typed at a prompt.
pub(super) const PYTHON_PROMPTS: &[&str] = &[
    "<stdin*>", "<console>", "<python-input-*>", "<ipython-input-*>",
];

/// Other source files that are not the user's.
pub(super) const LIBRARY_SOURCES: &[&str] = &[
    // System and compiler headers.
    "/usr/include/**", "/usr/local/include/**", "/usr/lib/*-linux-gnu/**", "/nix/store/**",
    "**/sysroot/usr/include/**", "**/include/c++/#*/**", "**/include/c++/v1/**",
    "**/lib/gcc/*/#*/**", "**/lib64/gcc/*/#*/**", "**/lib/clang/#*/**", "**/lib64/clang/#*/**",
    // Runtimes and libraries that were linked statically, with their debug information.
    "**/libstdc++-v3/**", "**/libgfortran/**", "**/libgcc/**", "**/libgomp/**",
    "**/libsanitizer/**", "**/compiler-rt/lib/**", "**/src/H5^*.c", "**/romio*/adio/**",
    // Rust's standard library.
    "/rustc/%/**", "/rust/deps/**", "**/lib/rustlib/src/**", "/usr/src/rustc-#*/**",
    "**/rustc-#*/library/**", "library/std/src/**", "library/core/src/**", "library/alloc/src/**",
    // Crates that Cargo fetched.
    "**/registry/src/*-%/**", "**/git/checkouts/*-%/**", "/usr/share/cargo/registry/**",
];

/// The folder that marks a conda environment, and the folders beside it that packages fill.
pub(super) const CONDA_MARKER: &str = "conda-meta";
pub(super) const CONDA_FOLDERS: &[&str] = &["lib", "lib64", "include"];

/// Functions whose names a library reserves, whichever file they are in.
pub(super) const RESERVED_FUNCTIONS: &[&str] = &[
    "MPI_^*", "PMPI_^*", "MPIR_*", "MPIOI_*", "ADIOI_*", "_gfortran*", "__interceptor_*",
];

/// Functions that are taken for a library's when no source file says otherwise.
pub(super) const LIBRARY_FUNCTIONS: &[&str] = &[
    "std::**", "core::**", "alloc::**", "__rustc::**", "__rust_*", "rust_begin_unwind",
    "__gnu_cxx::**", "__cxxabiv1::**", "__cxa_*", "_Unwind_*", "GOMP_*", "gomp_*",
    "__sanitizer**", "__asan**", "__lsan**", "__tsan**", "__ubsan**",
    "ompi_*", "opal_*", "mca_*", "H5^*_*", "H5^open*", "H5^create*", "H5^read", "H5^write",
    "H5^flush", "H5^close", "H5::**",
    "NC_*", "NC#_*", "ncio_*", "ncmpi_*", "nc_open*", "nc_create*", "nc_close", "nc_sync",
    "nc_enddef", "nc_get_*", "nc_put_*",
];
