//! Which code only moves or converts data for a file.

use std::sync::LazyLock;

use wakeline_model::{Catalog, Doing, Layer, Op, Origin, StackFrame, StackId, TimeSlice};

/// What such code does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum LibraryWork {
    /// Packs or unpacks a compressed stream or image.
    Compression,
    /// Turns values into text, or text into values.
    Formatting,
    /// Turns bytes into characters and lines, or back.
    Decoding,
    /// Turns objects into bytes, or back.
    Serialising,
    /// Lays data out in a file format.
    Format,
    /// Lists folders and matches their names.
    Listing,
    /// Buffers data, or passes a call on.
    Buffering,
}

/// What a sample's thread was doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Work {
    Library(LibraryWork),
    /// Communicating with other ranks, which is mostly waiting for them.
    Mpi,
    /// A file call that passed no interposer, such as those that libc makes for itself.
    UnrecordedCall,
    /// Loading a Python module, which for an I/O library is not yet its work.
    Import,
    Other,
}

/// Names that show one kind of work, as words that each begin a name.
struct Signs {
    work: Work,
    /// File names of shared libraries.
    modules: &'static str,
    /// Functions, without leading underscores.
    functions: &'static str,
    /// Source files, after any slash of their path.
    sources: &'static str,
}

use LibraryWork::*;

#[rustfmt::skip]
const SIGNS: &[Signs] = &[
    Signs {
        work: Work::Library(Compression),
        modules: "libz. libz- libzip. libbz2 liblzma libzstd liblz4 libsnappy libbrotli libblosc libdeflate \
            libisal libaec libsz. libzfp libhtscodecs libjpeg libturbojpeg libpng libtiff libwebp \
            libopenjp2 zlib. _bz2. _lzma. _zstd.",
        functions: "inflate deflate gzread gzwrite gzgets gzseek gzclose BZ2_ lzma_ ZSTD_ LZ4_ LZ4F_ \
            blosc_ blosc2_ libdeflate_ bgzf_ snappy:: flate2:: miniz_oxide:: zlib_rs:: zstd:: \
            duckdb_zstd:: duckdb_miniz:: duckdb_snappy::",
        sources: "gzip.py bz2.py lzma.py _compression.py compression/ numcodecs/ zstandard/ lz4/ blosc",
    },
    // Unlike the rest of their classes, these format nothing.
    Signs {
        work: Work::Library(Buffering),
        modules: "",
        functions: "std::ostream::write std::istream::read std::ostream::seekp std::istream::seekg",
        sources: "",
    },
    Signs {
        work: Work::Library(Formatting),
        modules: "_csv.",
        functions: "printf fprintf vfprintf vprintf dprintf sprintf snprintf vsprintf vsnprintf fscanf \
            vfscanf sscanf isoc99_ isoc23_fscanf isoc23_sscanf strtod strtof strtold \
            std::basic_ostream std::basic_istream std::ostream std::istream std::num_put \
            std::num_get std::getline std::io::Write::write_fmt std::io::stdio:: core::fmt::write \
            fmt::v gfortran_st_read gfortran_st_write gfortran_transfer_ for_read_ for_write_ \
            FortranAio f90io_ Py_dg_dtoa Py_dg_strtod PyOS_double_to_string PyOS_string_to_double \
            PyFile_Write builtin_print arrow::csv:: duckdb::CSV duckdb::StringValueScanner csv::",
        sources: "csv.py numpy/lib/npyio numpy/lib/_npyio pandas/io/parsers pandas/io/formats/csvs.py \
            logging/__init__.py logging/handlers.py",
    },
    Signs {
        work: Work::Library(Decoding),
        modules: "",
        functions: "textiowrapper_ io_TextIOWrapper_ PyIncrementalNewlineDecoder_ PyUnicode_DecodeUTF8Stateful",
        sources: "codecs.py",
    },
    Signs {
        work: Work::Library(Formatting),
        modules: "_json. _yaml. pyexpat. _elementtree. orjson. ujson. libyaml libexpat libxml2 libjansson \
            libjson-c libjsoncpp libcjson",
        functions: "nlohmann:: rapidjson:: YAML:: serde_json:: v8::internal::Json",
        sources: "json/ yaml/ tomllib/ configparser.py xml/etree/ pandas/io/json",
    },
    Signs {
        work: Work::Library(Serialising),
        modules: "_pickle. _cmsgpack. libboost_serialization",
        functions: "cereal:: boost::archive:: bincode::",
        sources: "pickle.py msgpack/ dill/ cloudpickle/ joblib/numpy_pickle torch/serialization.py shelve.py",
    },
    Signs {
        work: Work::Library(Format),
        modules: "libhdf5 libnetcdf libpnetcdf libadios libparquet libhts. libcfitsio libarchive \
            libgdal mca_io_ mca_fcoll_ mca_fbtl_ libmca_common_ompio",
        functions: "H5D H5F nc_get_ nc_put_ ncmpi_ MPI_File_ PMPI_File_ arrow::ipc:: arrow::io:: parquet:: \
            duckdb::Parquet sam_read1 sam_write1 bam_read1 bam_write1 sqlite3_open sqlite3_prepare \
            sqlite3_close",
        sources: "h5py/ netCDF4/ h5netcdf/ tables/ zarr/ tarfile.py zipfile numpy/lib/format.py \
            numpy/lib/_format scipy/io/ pandas/io/ pyarrow/parquet pyarrow/feather.py \
            xarray/backends/ astropy/io/ PIL/ImageFile.py tifffile/ safetensors/",
    },
    Signs {
        work: Work::Library(Listing),
        modules: "",
        functions: "glob64 nftw ftw fts_ fts64_ scandir readdir os_listdir os_scandir ScandirIterator_ \
            std::filesystem::",
        sources: "glob.py fnmatch.py",
    },
    Signs {
        work: Work::Library(Buffering),
        modules: "",
        functions: "IO_ fread fwrite fgets fputs fgetc fputc getc@ putc@ getline getdelim fflush \
            std::basic_filebuf std::io::buffered:: io_FileIO_ io_open io__Buffered io_Buffered buffered_ \
            bufferedreader_ bufferedwriter_ io__IOBase_ io__RawIOBase_ iobase_ os_read os_write os_pread \
            os_pwrite os_stat os_open Py_read Py_write",
        sources: "shutil.py tempfile.py pathlib fsspec/",
    },
    Signs {
        work: Work::Import,
        modules: "",
        functions: "",
        sources: "importlib._bootstrap importlib/_bootstrap",
    },
    Signs {
        work: Work::Mpi,
        modules: "libmpi. libmpi_ libmpich libmpifort libopen-pal libopen-rte libpmix libnccl mca_oob_ \
            mca_btl_",
        functions: "MPI_ PMPI_",
        sources: "",
    },
];

/// The modules, functions and sources of each of [`SIGNS`].
static WORDS: LazyLock<Vec<[Vec<&str>; 3]>> = LazyLock::new(|| {
    let lists = SIGNS
        .iter()
        .map(|it| [it.modules, it.functions, it.sources]);
    Vec::from_iter(lists.map(|it| it.map(|words| words.split_whitespace().collect())))
});

/// A word that ends in `@` must be the whole name.
fn begins(name: &str, words: &[&str]) -> bool {
    words.iter().any(|word| match word.strip_suffix('@') {
        Some(whole) => name == whole,
        None => name.starts_with(word),
    })
}

fn module_name<'a>(found: &StackFrame<'a>) -> std::borrow::Cow<'a, str> {
    let name = (found.module).and_then(|it| it.path.rsplit(|byte| *byte == b'/').next());
    String::from_utf8_lossy(name.unwrap_or_default())
}

fn work_of_frame(found: &StackFrame) -> Option<Work> {
    let module = module_name(found);
    let function = found.frame.function.as_deref().unwrap_or("");
    let function = function.trim_start_matches(['_', '<']);
    // A user's own folder may have any of these names.
    let file = found.frame.file.as_deref();
    let file = file.filter(|_| found.frame.origin != Origin::User);
    let tails = || (file.iter()).flat_map(|it| it.match_indices('/').map(|(at, _)| &it[at + 1..]));
    let frozen = file.and_then(|it| {
        Some(format!(
            "{}.py",
            it.strip_prefix("<frozen ")?.strip_suffix('>')?
        ))
    });
    let shows = |[modules, functions, sources]: &[Vec<&str>; 3]| {
        begins(&module, modules)
            || begins(function, functions)
            || tails()
                .chain(frozen.as_deref())
                .any(|tail| begins(tail, sources))
    };
    Some(SIGNS[WORDS.iter().position(shows)?].work)
}

/// Samples inside recorded calls have no stack, so one in such a function of libc's was not recorded.
fn is_file_call(found: StackFrame) -> bool {
    let name = found.frame.function.as_deref().unwrap_or("");
    let name = name.trim_start_matches("__GI_").trim_start_matches('_');
    let is_one = |call: wakeline_calls::Call| {
        call.layer() == Layer::Posix
            && matches!(call.op(), Op::Open | Op::Stat | Op::Read | Op::Write)
    };
    found.frame.origin == Origin::Libc && wakeline_calls::Call::from_name(name).is_some_and(is_one)
}

/// The work of a sample: that of the innermost known frame that the user's innermost line has
/// called. A callback of the user's is so their own work.
pub(super) fn work_of(catalog: &Catalog, stack: StackId) -> Work {
    if catalog.frames(stack).next().is_some_and(is_file_call) {
        return Work::UnrecordedCall;
    }
    let mut found = Work::Other;
    for frame in catalog.frames(stack) {
        // Some serve the others, which say more.
        let is_open = matches!(found, Work::Other | Work::Mpi | Work::Library(Buffering));
        match work_of_frame(&frame) {
            Some(Work::Import) => return Work::Import,
            Some(work) if is_open => found = work,
            Some(_) => {}
            None if frame.frame.origin == Origin::User && frame.frame.line.is_some() => break,
            None => {}
        }
    }
    found
}

/// Whether a stack has a line of the user's.
pub(super) fn is_users(catalog: &Catalog, stack: StackId) -> bool {
    (catalog.site(stack)).is_some_and(|it| it.frame.origin == Origin::User)
}

/// Whether a process's library work was for files at all, by its slices. The slowest formats still
/// move this many bytes a second, or spend this share of their time in calls.
pub(super) fn serves_files(
    catalog: &Catalog,
    slices: &[TimeSlice],
    work_of: impl Fn(StackId) -> Work,
) -> bool {
    const BYTES_A_SECOND: f64 = 100e3;
    const SHARE_IN_CALLS: f64 = 0.02;
    // What a runtime reads while it starts, before any line of the user's, counts for nothing.
    let is_own = |slice: &&TimeSlice| slice.stack.is_some_and(|it| is_users(catalog, it));
    let starts = slices.iter().filter(is_own).map(|slice| slice.start_ns);
    let began_ns = starts.min().unwrap_or(0);
    let mut earned_ns = 0.0;
    for slice in slices.iter().filter(|slice| slice.start_ns >= began_ns) {
        let ns = slice.ns.unwrap_or(0) as f64;
        earned_ns += match (slice.doing, slice.stack.map(&work_of)) {
            (Doing::Running, Some(Work::Library(_))) => -ns,
            (_, Some(Work::Import)) => 0.0,
            (doing, _) if doing <= Doing::OtherCall || doing == Doing::Faulting => {
                ns / SHARE_IN_CALLS + slice.bytes as f64 / BYTES_A_SECOND * 1e9
            }
            _ => 0.0,
        };
    }
    earned_ns >= 0.0
}

/// What kind of library work a stack is in, if any.
pub fn library_work(catalog: &Catalog, stack: StackId) -> Option<LibraryWork> {
    match work_of(catalog, stack) {
        Work::Library(work) => Some(work),
        Work::UnrecordedCall => Some(Buffering),
        Work::Mpi | Work::Import | Work::Other => None,
    }
}

/// Whether a stack is in MPI's communication.
pub fn is_in_mpi(catalog: &Catalog, stack: StackId) -> bool {
    work_of(catalog, stack) == Work::Mpi
}

/// The user's line that a stack enters Fortran's runtime from. That runtime jumps on to functions
/// without names, for READ as for MATMUL, so only the line's file calls tell the two apart.
pub(super) fn fortran_statement(catalog: &Catalog, stack: StackId) -> Option<(&str, u32)> {
    let is_runtime = |it: &StackFrame| begins(&module_name(it), &["libgfortran", "libifcore"]);
    let frames = catalog.frames(stack).skip_while(|it| !is_runtime(it));
    let line = frames
        .map(|it| it.frame)
        .find(|it| it.origin == Origin::User)?;
    Some((line.file.as_deref()?, line.line?))
}
