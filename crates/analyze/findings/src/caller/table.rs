//! The advice for each library, language, interface and program, and how each is recognised.

use wakeline_model::Layer;

use super::profile::Kind::{Anything, Interface, Interpreter, Language, Library, Program, Streams};
use super::profile::Problem::{self, *};
use super::profile::Sign::*;
use super::profile::{Advice, Profile};

#[rustfmt::skip]
const SMALL: &[Problem] = &[SmallReads, SmallWrites, ShortBufferedReads, ShortBufferedWrites];
const SMALL_READS: &[Problem] = &[SmallReads, ShortBufferedReads, SmallPipeReads];
const SMALL_WRITES: &[Problem] = &[SmallWrites, ShortBufferedWrites, SmallPipeWrites];
const SCATTERED: &[Problem] = &[RandomReads, StridedReads, ScatteredWrites, ScatteredSharing];
const REPEATS: &[Problem] = &[
    Rereads,
    RereadsAfterOpens,
    RepeatedUnpacking,
    RewoundUnpacking,
];
const UNPACKING: &[Problem] = &[RepeatedUnpacking, RewoundUnpacking];
const LOOKUPS: &[Problem] = &[FailedLookups, RepeatedLookups];
const TEXT: &[Problem] = &[Formatting, Parsing, Decoding];
const INDEPENDENT: &[Problem] = &[IndependentReads, IndependentWrites];

#[rustfmt::skip]
const CURED_BY_OPTIONS: &[Problem] = &[
    SmallReads, SmallWrites, Syncs, SyncsOfManyFiles, Flushes, IndependentReads, IndependentWrites,
    OneRankReads, OneRankWrites, SlowRank,
];

/// Only the code that makes the calls can cure these, so general advice is no use to its caller.
#[rustfmt::skip]
pub(super) const OF_THE_CALLS_THEMSELVES: &[Problem] = &[
    SmallReads, SmallWrites, ShortBufferedReads, ShortBufferedWrites, SmallPipeReads,
    SmallPipeWrites, RandomReads, StridedReads, ScatteredWrites, ScatteredSharing, Flushes,
    Misalignment, Decoding,
];

#[rustfmt::skip]
const FOR_JAVA: Advice = &[
    (SMALL_WRITES,
     "Wrap the stream in a BufferedOutputStream, or collect the pieces in a ByteBuffer, and do not \
      flush in the loop."),
    (SMALL_READS,
     "Wrap the stream in a BufferedInputStream, or read a large block into a ByteBuffer."),
];

const BLANK: Profile = Profile {
    kind: Anything,
    layers: &[],
    only: None,
    has_transactions: false,
    code: &[],
    settings: &[],
    anyone: &[],
};

/// Of the profiles that fit a caller, the first with advice for a problem gives it.
#[rustfmt::skip]
pub(super) const PROFILES: &[Profile] = &[
    // Python's importer
    Profile {
        kind: Library(&[Both(&InFile("importlib"), &InFile("_bootstrap"))]),
        only: Some(LOOKUPS),
        anyone: &[
            (LOOKUPS,
             "Shorten sys.path and PYTHONPATH, and move imports that can fail out of loops."),
        ],
        ..BLANK
    },
    // MPI's own files
    Profile {
        kind: Library(&[Module("libmpi"), Function("MPI_"), Function("PMPI_")]),
        only: Some(CURED_BY_OPTIONS),
        ..BLANK
    },
    // Python's logging
    Profile {
        kind: Library(&[InFile("/logging/__init__.py")]),
        code: &[
            (&[Flushes],
             "logging flushes every record: log less, or, if a crash may lose the latest records, \
              use a subclass of the handler whose flush does nothing."),
            (&[Formatting], "Log less: raise the level, or write one record for many steps."),
        ],
        ..BLANK
    },
    // Python's tarfile
    Profile {
        kind: Library(&[InFile("/tarfile.py")]),
        code: &[
            (UNPACKING,
             "A compressed tar file is inflated from the start for each step back. Open it once \
              and take the members in their stored order (for member in tar), or use zip."),
            (&[Rereads, RereadsAfterOpens], "Open the archive once, and keep it open."),
        ],
        ..BLANK
    },
    // Python's zipfile
    Profile {
        kind: Library(&[InFile("/zipfile")]),
        code: &[
            (&[RewoundUnpacking],
             "Read the member once and keep the result: each read decompresses it again."),
            (&[RereadsAfterOpens, RepeatedUnpacking, Reopens],
             "Open the archive once and keep it open: each open reads its whole index again."),
        ],
        ..BLANK
    },
    // Zarr
    Profile {
        kind: Library(&[InFile("/zarr/"), InFile("/numcodecs/")]),
        code: &[
            (&[Rewrites],
             "Assign whole chunks at a time, or choose chunks that match what you assign: writing \
              part of a chunk reads and rewrites all of it."),
            (REPEATS,
             "Read whole chunks at a time and keep them, or choose chunks that match what you \
              read."),
            (&[TinyFiles], "Use larger chunks, or shards."),
        ],
        ..BLANK
    },
    // NumPy's and pandas' text files
    Profile {
        kind: Library(&[
            InFile("/numpy/lib/npyio"), InFile("/numpy/lib/_npyio"), InFile("/pandas/io/parsers"),
            InFile("/pandas/io/formats"),
        ]),
        code: &[
            (TEXT,
             "Keep the table in a binary format: numpy.save and numpy.load, or Parquet with \
              pandas."),
        ],
        ..BLANK
    },
    // netCDF4 for Python
    Profile {
        kind: Library(&[InModule("/netCDF4/")]),
        code: &[
            (&[Chunks], "Pass that shape to createVariable as chunksizes, or rewrite the file with \
              nccopy -c."),
            (&[SmallSelections], "Collect the values in an array, and move whole slices of the variable."),
            (&[HeaderGrowth],
             "Create all variables and set all attributes before writing data, or use \
              format=\"NETCDF4\"."),
            (&[Rereads, RewoundUnpacking, Rewrites, ChunkCache],
             "Move whole chunks at a time, or enlarge the chunk cache with set_var_chunk_cache."),
        ],
        ..BLANK
    },
    // netCDF and PnetCDF
    Profile {
        kind: Library(&[Module("libnetcdf"), Module("libpnetcdf")]),
        layers: &[Layer::NetCdf, Layer::PnetCdf],
        code: &[
            (&[Chunks], "Pass that shape to nc_def_var_chunking, or rewrite the file with nccopy -c."),
            (&[SmallSelections], "Move a whole slab in each call, with a larger count."),
            (&[HeaderGrowth],
             "Define everything before writing data, or leave the header room when the file is \
              made: nc__enddef(id, 65536, 4, 65536, 4), or PnetCDF's ncmpi__enddef."),
            (&[Rereads, RewoundUnpacking, Rewrites, ChunkCache],
             "Move whole chunks at a time, or enlarge the chunk cache (in C, \
              nc_set_var_chunk_cache)."),
            (INDEPENDENT,
             "Move all of a rank's pieces in one collective call: nc_var_par_access with \
              NC_COLLECTIVE, or PnetCDF's functions that end in _all."),
        ],
        ..BLANK
    },
    // h5py
    Profile {
        kind: Library(&[InFile("/h5py/"), InModule("/h5py/")]),
        code: &[
            (&[Chunks], "Pass that shape to create_dataset as chunks, or rewrite the file with h5repack -l."),
            (&[SmallSelections], "Take or assign a larger slice of the dataset in each call."),
            (&[ReopenedObject], "Look the dataset up once, before the loop, in a file that stays open."),
            (&[RewoundUnpacking, Rewrites, ChunkCache],
             "Move whole chunks at a time, or open the file with an rdcc_nbytes that holds them."),
            (INDEPENDENT,
             "Move all of a rank's pieces in one slice, inside `with dataset.collective:`."),
        ],
        ..BLANK
    },
    // HDF5
    Profile {
        kind: Library(&[Module("libhdf5"), Function("H5")]),
        layers: &[Layer::Hdf5],
        code: &[
            (&[Chunks], "Pass that shape to H5Pset_chunk, or rewrite the file with h5repack -l."),
            (&[SmallSelections], "Select more of the dataset in each call."),
            (&[RewoundUnpacking, Rewrites, ChunkCache],
             "Move whole chunks at a time, or enlarge the chunk cache (in C, H5Pset_chunk_cache)."),
            (INDEPENDENT,
             "Select all of a rank's pieces for one call, and pass it a transfer list with \
              H5Pset_dxpl_mpio(list, H5FD_MPIO_COLLECTIVE)."),
        ],
        ..BLANK
    },
    // What HDF5 and netCDF have in common
    Profile {
        kind: Library(&[
            Module("libhdf5"), Function("H5"), Module("libnetcdf"), Module("libpnetcdf"),
        ]),
        layers: &[Layer::Hdf5, Layer::NetCdf, Layer::PnetCdf],
        code: &[
            (SMALL,
             "Enlarge the chunks; or, if they are large already, select more in each call."),
            (&[Rereads, StridedSelections],
             "Move the whole array once, or large contiguous parts of it, and select in memory."),
            (SCATTERED,
             "Shape the chunks like the selections that you move, or move whole chunks at a time."),
            (&[Reopens, RereadsAfterOpens, RepeatedUnpacking, ReopenedObject],
             "Keep the file and its objects open across the loop, and flush it where it must be \
              whole on disk."),
            (&[TinyFiles], "Keep the records as rows of one dataset in one file."),
            (&[OverlappingWrites],
             "Select disjoint hyperslabs, without ghost cells, and write shared values from one \
              rank."),
            (&[Misalignment],
             "Align the file's objects to the block or stripe size (in C, H5Pset_alignment or \
              nc_set_alignment)."),
        ],
        ..BLANK
    },
    // SQLite
    Profile {
        kind: Library(&[Module("libsqlite"), Function("sqlite3")]),
        has_transactions: true,
        code: &[
            (SMALL, "Put many statements in one transaction, and raise PRAGMA cache_size."),
            (SCATTERED,
             "Raise PRAGMA cache_size or mmap_size, work in the order of the key, and index what \
              you look up."),
            (&[Rereads],
             "Raise PRAGMA cache_size, and add an index so that queries stop scanning the table."),
            (&[RereadsAfterOpens],
             "Keep one connection open: each new one reads and parses the schema again."),
            (&[Reopens],
             "Keep one connection, put many statements in one transaction, and use PRAGMA \
              journal_mode=WAL."),
            (LOOKUPS,
             "Put many statements in one transaction, or use PRAGMA locking_mode=EXCLUSIVE."),
        ],
        anyone: &[
            (&[Syncs, SyncsOfManyFiles, Flushes, Rewrites],
             "Put many statements in one transaction (BEGIN, COMMIT), or use PRAGMA \
              journal_mode=WAL with synchronous=NORMAL."),
            (&[LockWaits],
             "Keep transactions short and write from one connection. With PRAGMA \
              journal_mode=WAL, readers do not wait for the lock."),
        ],
        ..BLANK
    },
    // C++ file streams
    Profile {
        kind: Streams(&[InFunction("filebuf"), InFunction("__basic_file")]),
        code: &[
            (SMALL,
             "Give the stream a large buffer, with rdbuf()->pubsetbuf before it is opened, and \
              leave std::unitbuf off."),
            (&[Reopens], "Construct the stream once, before the loop, and pass a reference to it."),
        ],
        ..BLANK
    },
    // Any C++ stream
    Profile {
        kind: Streams(&[Function("endl<"), InFunction("std::endl"), InFunction("ostream")]),
        code: &[
            (&[Flushes], "Write '\\n' in place of std::endl, and drop std::flush from the loop."),
        ],
        ..BLANK
    },
    // MPI-IO
    Profile {
        kind: Interface(Layer::MpiIo),
        code: &[
            (SMALL, "Gather the pieces in memory, and move them in one MPI-IO call."),
            (SCATTERED,
             "Describe all the pieces with a datatype in MPI_File_set_view, and move them in one \
              call."),
            (&[Reopens], "Call MPI_File_open once, before the loop, and keep the handle."),
            (&[TinyFiles], "Keep the records in one shared file, each at its own offset."),
            (&[Syncs, SyncsOfManyFiles],
             "Call MPI_File_sync once a checkpoint, or only where other ranks must see the data."),
            (&[OverlappingWrites],
             "Give each byte one owner: leave ghost cells out of offsets and views, and write \
              shared data from one rank."),
        ],
        ..BLANK
    },
    // Python
    Profile {
        kind: Language {
            signs: &[Script, Extension(&["py", "pyx"])],
            programs: &["python"],
            runtime: &[
                Module("python"), Module("libpython"), InModule("/lib-dynload/"),
                InFile("/pathlib"), InFile("/json/"), InFile("/csv.py"), InFile("/pickle.py"),
                InFile("codecs"), InFile("/encodings/"), InFile("/genericpath"),
                InFile("<frozen"), InFile("/os.py"), InFile("/subprocess.py"),
                InFile("/tempfile.py"), InFile("/socket.py"), InFile("/concurrent/futures/"),
                InFile("/threading.py"), InFile("/queue.py"), InFile("/asyncio/"),
                InFile("/selectors.py"), InFile("/multiprocessing/"),
            ],
        },
        code: &[
            (&[ShortBufferedReads],
             "Open the file in binary mode with buffering=1 << 20. Text mode reads 8 KiB at a \
              time, whatever the buffer."),
            (&[ShortBufferedWrites], "Open the file with buffering=1 << 20."),
            (&[SmallWrites, SmallPipeWrites],
             "Write through open() with its default buffering, and drop buffering=0 or 1, \
              os.write, flush() and python -u; or join the pieces and write once."),
            (&[SmallReads],
             "Read through open() with its default buffering, in place of buffering=0 or os.read; \
              or read the file once and slice it."),
            (&[SmallPipeReads],
             "Read through a buffer: drop bufsize=0 and buffering=0, or wrap the stream in \
              io.BufferedReader."),
            (&[RandomReads, StridedReads],
             "Read the file once and index it in memory, or map it with mmap or numpy.memmap."),
            (&[Rereads, RereadsAfterOpens],
             "Read it once and keep the result, for example with functools.cache. If it is too \
              large, do all the work on each piece in one pass."),
            (&[Reopens], "Move `with open(...)` outside the loop, and pass the file in."),
            (&[FailedLookups],
             "List each folder once with os.scandir and test names against a set, or remember \
              misses with functools.cache."),
            (&[RepeatedLookups],
             "Call os.stat once and keep the result; each exists, isfile and getsize asks again."),
            (&[TinyFiles],
             "Keep the records in one file, with sqlite3, zipfile, JSON lines or HDF5, and open \
              it once."),
            (&[ScratchFiles],
             "Keep the temporary data in memory, in an io.BytesIO or a \
              tempfile.SpooledTemporaryFile."),
            (&[Syncs],
             "Call os.fsync once a batch or at the end, if a crash may lose the latest records."),
            (&[Flushes], "Drop flush() and flush=True from the loop; closing flushes."),
            (&[Formatting, Parsing],
             "Keep the data in a binary format, such as pickle, array or numpy.save."),
            (&[Decoding],
             "Open the file in binary mode (\"rb\" or \"wb\"), and convert only the text that you \
              use."),
            (&[IndependentWrites],
             "Describe each rank's pieces with Set_view, and write them in one collective \
              Write_all."),
            (&[IndependentReads],
             "Describe each rank's pieces with Set_view, and read them in one collective \
              Read_all."),
        ],
        ..BLANK
    },
    // Rust
    Profile {
        kind: Language {
            signs: &[Extension(&["rs"])],
            programs: &[],
            runtime: &[Module("libstd-")],
        },
        code: &[
            (&[ShortBufferedWrites], "Use BufWriter::with_capacity(1 << 20, file)."),
            (&[ShortBufferedReads], "Use BufReader::with_capacity(1 << 20, file)."),
            (&[SmallWrites, SmallPipeWrites],
             "Wrap the file, or the locked stdout, in a std::io::BufWriter."),
            (&[SmallReads], "Wrap the file in a std::io::BufReader, or use std::fs::read."),
            (&[SmallPipeReads], "Wrap the pipe or socket in a std::io::BufReader."),
            (&[Rereads, RereadsAfterOpens],
             "Read it once and keep the result, for example in a OnceLock. If it is too large, do \
              all the work on each piece in one pass."),
            (&[Reopens], "Open the File once, before the loop, and pass a reference to it."),
            (&[RepeatedLookups], "Call metadata() once, and keep the Metadata."),
            (&[Syncs],
             "Call sync_all or sync_data once a batch or at the end, if a crash may lose the \
              latest records."),
            (&[Flushes], "Call flush() once, after the loop."),
        ],
        ..BLANK
    },
    // Go
    Profile {
        kind: Language {
            signs: &[Extension(&["go"])],
            programs: &[],
            runtime: &[],
        },
        code: &[
            (SMALL_WRITES, "Write through a bufio.Writer, and Flush it at the end."),
            (SMALL_READS, "Read through a bufio.Reader or a bufio.Scanner."),
            (&[Reopens], "Open the os.File once, before the loop, and pass it in."),
            (&[RepeatedLookups], "Call os.Stat once, and keep the FileInfo."),
            (&[Syncs],
             "Call Sync once a batch or at the end, if a crash may lose the latest records."),
        ],
        ..BLANK
    },
    // Fortran
    Profile {
        kind: Language {
            signs: &[
                Extension(&["f", "for", "f77", "f90", "f95", "f03", "f08"]), Module("libgfortran"),
            ],
            programs: &[],
            runtime: &[
                Module("libgfortran"), Module("libquadmath"), Module("libifcore"),
                Module("libflang"), Module("libnvf"),
            ],
        },
        code: &[
            (SMALL,
             "Move whole arrays in one statement with access='stream', and leave \
              GFORTRAN_UNBUFFERED_ALL unset."),
            (&[RandomReads, StridedReads],
             "Read whole arrays with access='stream' and index them in memory, in place of one \
              direct-access record at a time."),
            (&[Reopens], "OPEN the unit once, before the loop, and CLOSE it afterwards."),
            (&[RepeatedLookups], "INQUIRE once, before the loop, and keep the answer."),
            (&[Flushes], "Move FLUSH out of the loop; CLOSE flushes."),
            (TEXT,
             "Keep the data binary: OPEN the unit with form='unformatted', and move whole arrays \
              in one statement."),
        ],
        ..BLANK
    },
    // C's streams
    Profile {
        kind: Interface(Layer::Stdio),
        code: &[
            (SMALL,
             "Give the stream a large buffer after opening it: setvbuf(stream, buffer, _IOFBF, 1 \
              << 20). stderr has none by default."),
            (&[UnusedReads],
             "Leave the stream its default buffer, or read just the records that you need with \
              pread."),
            (&[Flushes], "Move fflush out of the loop; fclose flushes."),
            (&[Formatting, Parsing],
             "Keep the data binary, and move whole arrays with fwrite and fread."),
        ],
        ..BLANK
    },
    // C++
    Profile {
        kind: Language {
            signs: &[
                Extension(&["cc", "cpp", "cxx", "c++", "cu", "hh", "hpp", "hxx"]),
                Both(&Extension(&["h"]), &InFunction("::")), Module("libstdc++"), Module("libc++"),
            ],
            programs: &[],
            runtime: &[Module("libstdc++"), Module("libc++")],
        },
        code: &[
            (SMALL_WRITES,
             "Write through a std::ofstream, or collect the pieces in memory and write once."),
            (SMALL_READS, "Read through a std::ifstream, or read a large block and parse that."),
            (&[Formatting, Parsing],
             "Keep the data binary, and move whole arrays with the stream's write and read."),
        ],
        ..BLANK
    },
    // C
    Profile {
        kind: Language {
            signs: &[Extension(&["c", "h"])],
            programs: &[],
            runtime: &[],
        },
        code: &[
            (SMALL_WRITES,
             "Collect the pieces in memory and write once, or use fwrite, with setvbuf for a \
              large buffer."),
            (SMALL_READS,
             "Read a large block and parse that, or use fread, with setvbuf for a large buffer."),
            (&[RandomReads],
             "Sort the requests by offset and join neighbours, or load or mmap the file once."),
            (&[SyncsOfManyFiles],
             "If a crash may lose the whole batch, write all the files and then call syncfs once."),
        ],
        ..BLANK
    },
    // R
    Profile {
        kind: Interpreter(&["R"]),
        code: &[
            (SMALL_WRITES,
             "Collect the pieces in a vector, and write them in one large call of writeLines or \
              writeBin."),
            (&[Flushes],
             "Collect the lines in a vector, and write them in one call of writeLines: cat \
              flushes each time."),
            (&[Reopens],
             "Open one connection before the loop, in place of a file name with append = TRUE."),
            (&[Formatting, Parsing],
             "Keep the data binary, with saveRDS(compress = FALSE) and readRDS."),
        ],
        ..BLANK
    },
    // Julia
    Profile {
        kind: Interpreter(&["Julia"]),
        code: &[
            (SMALL_WRITES,
             "Collect the pieces in an IOBuffer and write that once, with no flush in the loop."),
        ],
        ..BLANK
    },
    // Perl
    Profile {
        kind: Interpreter(&["Perl"]),
        code: &[
            (&[SmallWrites, SmallPipeWrites, Flushes],
             "Use the buffered print in place of syswrite, and leave $| and autoflush off."),
            (&[SmallReads, SmallPipeReads],
             "Use the buffered read or <$handle> in place of sysread."),
        ],
        ..BLANK
    },
    // Java, with its frames and without
    Profile {
        kind: Language {
            signs: &[Extension(wakeline_model::Language::JVM_EXTENSIONS)],
            programs: &[],
            runtime: &[
                Module("libjava"), Module("libnio"), Module("libjvm"), Function("java."),
                Function("sun."), Function("jdk."), Function("kotlin."), Function("scala."),
            ],
        },
        code: FOR_JAVA,
        ..BLANK
    },
    Profile { kind: Interpreter(&["Java"]), code: FOR_JAVA, ..BLANK },
    // Node.js
    Profile {
        kind: Interpreter(&["Node"]),
        code: &[
            (SMALL_WRITES,
             "Collect the pieces in an array, and write them joined in one large call."),
            (SMALL_READS,
             "Read a large block into a Buffer, or the whole file with fs.readFileSync."),
            (&[Reopens],
             "Open the file once with fs.openSync, or join the pieces and append once."),
        ],
        ..BLANK
    },
    // Ruby and PHP
    Profile {
        kind: Interpreter(&["Ruby", "PHP"]),
        code: &[
            (SMALL_WRITES, "Collect the pieces in a string, and write that in one large call."),
        ],
        ..BLANK
    },
    // dd
    Profile {
        kind: Program(&["dd"]),
        settings: &[
            (SMALL, "Give dd a larger block, such as bs=1M."),
            (&[SynchronousWrites, DirectRequests],
             "Give dd a larger block, such as bs=4M, or use conv=fsync in place of the flag."),
        ],
        ..BLANK
    },
    // Shells
    Profile {
        kind: Program(&["bash", "dash", "ksh", "sh", "zsh"]),
        settings: &[
            (&[Reopens], "Redirect the whole loop (done >> FILE) in place of each command in it."),
            (&[SmallPipeReads],
             "The shell's read takes a pipe unbuffered, one byte at a time. Let awk or xargs go \
              through the lines."),
        ],
        ..BLANK
    },
    // Tools that are run to visit, probe and seek
    Profile {
        kind: Program(&[
            "ar", "as", "cat", "cc", "cc1", "cc1plus", "clang", "clang++", "cmake", "collect2",
            "cp", "du", "f951", "find", "g++", "gcc", "gfortran", "git", "grep", "javac", "ld",
            "ld.bfd", "ld.gold", "ld.lld", "ls", "lto1", "make", "mv", "ninja", "rm", "rsync",
            "rust-lld", "rustc", "tar", "unzip", "zip",
        ]),
        only: Some(CURED_BY_OPTIONS),
        ..BLANK
    },
    // Anything
    Profile {
        kind: Anything,
        code: &[
            (SMALL, "Buffer them, so that each request moves 1 MiB or more."),
            (&[SmallPipeReads], "Read a large block into a buffer, and take the pieces from that."),
            (&[SmallPipeWrites], "Buffer them, unless the reader needs each piece at once."),
            (&[ScatteredSharing],
             "Give each rank one contiguous part of the file, or move the pieces with a file view \
              and a collective MPI-IO call."),
            (&[ScatteredWrites],
             "Put the records in order in memory, and write them from front to back in large \
              blocks."),
            (&[StridedReads],
             "Read large blocks and pick the pieces out in memory, or store together what is read \
              together."),
            (&[RandomReads],
             "Sort the requests by offset and join neighbours, or load the file once."),
            (&[Rereads, RereadsAfterOpens],
             "Read it once and keep it in memory. If it is too large, do all the work on each \
              piece in one pass."),
            (&[RepeatedUnpacking],
             "Open it once and keep the unpacked data, or go through it in order: a compressed \
              stream is always read from the start."),
            (&[RewoundUnpacking],
             "Read the parts in their stored order, or unpack the file once and keep it: each \
              seek back inflates a compressed stream from the start."),
            (&[Rewrites],
             "Keep the data in memory and write it once at the end, or less often; or append only \
              what is new."),
            (&[Reopens], "Open the file once, before the loop, and keep it open."),
            (&[Relistings], "List the folder once, before the loop, and look names up in memory."),
            (&[FailedLookups],
             "List each folder once and look names up in memory, remember misses, or shorten the \
              search path."),
            (&[RepeatedLookups],
             "Ask once and keep the answer. To wait for a change, ask less often."),
            (&[TinyFiles],
             "Keep the records in one file with an index, or in an archive or a database."),
            (&[ScratchSyncs], "Do not sync a scratch file: it is read back just as well without."),
            (&[ScratchFiles], "Keep the temporary data in memory, or in one file that stays open."),
            (&[SyncsOfManyFiles],
             "If a crash may lose the whole batch, write all the files and then sync once."),
            (&[Syncs], "Sync once a batch or at the end, if a crash may lose the latest records."),
            (&[Flushes], "Flush once, after the loop."),
            (&[SynchronousWrites],
             "Open the file without that flag and sync once a batch, if a crash may lose the \
              latest records; or write 1 MiB or more at a time."),
            (&[DirectRequests], "Move 1 MiB or more at a time, or open the file without O_DIRECT."),
            (&[LockWaits],
             "Hold the lock only while the file is changed, or give each process a file of its \
              own."),
            (&[Formatting, Parsing], "Keep the data in a binary format."),
            (&[Decoding], "Use the file in binary mode, and convert only the text that you use."),
            (&[PageFaults],
             "Touch the mapping in order and without MADV_RANDOM, or have it read in order first \
              (MAP_POPULATE, or one pass over the file) if it fits in memory."),
            (&[IndependentWrites],
             "Describe each rank's pieces with MPI_File_set_view, and write them in one \
              collective MPI_File_write_all."),
            (&[IndependentReads],
             "Describe each rank's pieces with MPI_File_set_view, and read them in one collective \
              MPI_File_read_all."),
            (&[FineView],
             "Give each rank long contiguous runs of the file: divide the array along its first \
              dimension, or exchange the values among the ranks first."),
            (&[LateRank],
             "Share out the work before these calls evenly among the ranks. Tuning the I/O will \
              not help."),
            (&[OverlappingWrites],
             "Give each byte one owner: write only this rank's part, without ghost cells, and \
              shared data from one rank. As it is, the last writer wins."),
            (&[Misalignment],
             "Pad the header and each record to a multiple of the block or stripe size."),
            (&[OneRankWrites],
             "Let each rank write its own part, with MPI_File_write_at_all or to a file of its \
              own."),
            (&[CollectiveHoles],
             "Write all that lies together in the file in one collective call, such as every variable \
              of a record. In PnetCDF, post them with iput and call ncmpi_wait_all once."),
            (&[Turns], "Drop the token or lock that orders the ranks, and let them all work at once, each at \
              its own offset or in its own file."),
            (&[IndependentMetadata],
             "Make HDF5's metadata collective, with H5Pset_all_coll_metadata_ops and \
              H5Pset_coll_metadata_write on the file access list."),
            (&[OneRankReads], "Let each rank read its own part, as with MPI_File_read_at_all."),
        ],
        settings: &[
            (SMALL, "Look for an option that sets this program's block size or buffering."),
            (&[Syncs, SyncsOfManyFiles, Flushes, SynchronousWrites],
             "Look for an option that makes this program sync or flush once a batch."),
            (&[DirectRequests],
             "Look for an option that turns direct I/O off, or that sets a larger block size."),
            (&[ScratchSyncs, ScratchFiles],
             "Put this program's scratch files in memory or on a local disk, as with \
              TMPDIR=/dev/shm."),
            (&[Rewrites], "Look for an option that makes this program save less often."),
            (&[RandomReads, StridedReads, Rereads, RereadsAfterOpens, Reopens, Relistings, TinyFiles],
             "If these files are on a network file system, run the program on a local copy."),
            (&[FailedLookups, RepeatedLookups],
             "Shorten this program's search path, or look for an option that makes it check less \
              often."),
            (UNPACKING, "Give this program the file unpacked, if it accepts that."),
            (&[LockWaits],
             "Find what holds the lock (lslocks), or give each run files of its own."),
            (&[Formatting, Parsing],
             "Look for an option that selects a binary format, or less frequent output."),
            (&[PageFaults],
             "If the file fits in memory, read it through once first (cat FILE > /dev/null)."),
            (&[Chunks],
             "Look for an option that sets the chunks of a file that this program writes. Rewrite \
              one that it reads with h5repack -l or nccopy -c."),
            (&[ChunkCache], "Look for an option that sets this program's chunk cache."),
            (&[HeaderGrowth],
             "Look for an option that pads the header, such as NCO's --hdr_pad, or use netCDF-4."),
            (&[FineView],
             "Look for an option that gives each rank one block of the file, or a file of its own."),
            (&[LateRank], "Look for an option that balances this program's work among the ranks."),
            (INDEPENDENT, "Look for an option that makes this program use collective MPI-IO."),
            (&[OneRankReads, OneRankWrites],
             "Look for an option that spreads this program's I/O over the ranks."),
        ],
        anyone: &[
            (&[SlowRank],
             "Its share is no larger, so look at its host, and at the storage target that holds \
              its data."),
            (&[SlowTarget],
             "Tell the file system's administrator of that target. Until it is mended, keep new \
              files off it with lfs setstripe -o or a pool."),
            (&[FewStripes],
             "Stripe the file over that many targets: lfs setstripe -c COUNT on its folder before it \
              is made, or the hint striping_factor. An existing file needs lfs migrate -c COUNT."),
            (&[FewAggregators],
             "Raise the hint cb_nodes to that many aggregators, and allow several a host with \
              cb_config_list=*:*. A file named by ROMIO_HINTS sets hints without a change of code."),
            (&[NoAggregation],
             "Turn collective buffering on, with the hints romio_cb_write=enable and \
              romio_cb_read=enable, and a cb_buffer_size that is a multiple of the block."),
            (&[TimeZoneLookups],
             "While TZ is unset, glibc checks the time zone's file at each localtime, mktime and \
              strftime. Set TZ=:/etc/localtime, or call localtime_r."),
            (&[Stall],
             "The cause is the file system, not this code. Give its administrator the file and \
              the time of the slowest calls, or use other storage."),
        ],
        ..BLANK
    },
];
