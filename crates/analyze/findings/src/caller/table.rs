//! All that is known of libraries, languages, interfaces and programs.

use wakeline_model::Layer;

use super::profile::Kind::{Anything, Interface, Language, Library, Program};
use super::profile::Problem::{self, *};
use super::profile::Profile;
use super::profile::Sign::*;

const SMALL: &[Problem] = &[
    SmallReads,
    SmallWrites,
    ShortBufferedReads,
    ShortBufferedWrites,
];
const SMALL_READS: &[Problem] = &[SmallReads, ShortBufferedReads];
const SMALL_WRITES: &[Problem] = &[SmallWrites, ShortBufferedWrites];
const SCATTERED: &[Problem] = &[RandomReads, StridedReads, ScatteredWrites, ScatteredSharing];
const INDEPENDENT: &[Problem] = &[IndependentReads, IndependentWrites];
const SYNCS: &[Problem] = &[Syncs, SyncsOfManyFiles];

const ONE_TRANSACTION: &str = "Put many statements in one transaction (BEGIN, COMMIT), or use \
                               PRAGMA journal_mode=WAL with synchronous=NORMAL.";

const BLANK: Profile = Profile {
    kind: Anything,
    is_installed: false,
    code: &[],
    settings: &[],
};

/// Of the profiles that fit a caller, the first with advice for a problem gives it.
#[rustfmt::skip]
pub(crate) const PROFILES: &[Profile] = &[
    // Python's importer
    Profile {
        kind: Library(&[Both(&InFile("importlib"), &InFile("_bootstrap"))]),
        is_installed: true,
        settings: &[
            (&[FailedLookups, RepeatedLookups],
             "Shorten sys.path and PYTHONPATH, and move imports that can fail out of loops."),
        ],
        ..BLANK
    },
    // Python's logging
    Profile {
        kind: Library(&[InFile("/logging/__init__.py")]),
        code: &[
            (&[Flushes],
             "logging flushes every record: log less, or, if a crash may lose the latest records, \
              use a subclass of the handler whose flush does nothing."),
        ],
        ..BLANK
    },
    // netCDF and PnetCDF
    Profile {
        kind: Library(&[Module("libnetcdf"), Module("libpnetcdf")]),
        code: &[
            (SMALL,
             "Move whole slabs in each call, or enlarge the variable's chunks \
              (nc_def_var_chunking)."),
            (&[Rereads],
             "Enlarge the chunk cache (nc_set_var_chunk_cache), or read each chunk once and keep \
              it."),
            (INDEPENDENT,
             "Use nc_var_par_access with NC_COLLECTIVE, or PnetCDF's functions that end in _all."),
        ],
        ..BLANK
    },
    // h5py
    Profile {
        kind: Library(&[InFile("/h5py/")]),
        code: &[(INDEPENDENT, "Move the data inside `with dataset.collective:`.")],
        ..BLANK
    },
    // HDF5
    Profile {
        kind: Library(&[Module("libhdf5"), Function("H5")]),
        code: &[
            (SMALL,
             "Select more of the dataset in each call, or enlarge its chunks and their cache \
              (H5Pset_chunk, H5Pset_chunk_cache)."),
            (&[Rereads],
             "Enlarge the chunk cache (H5Pset_chunk_cache), or read each chunk once and keep it."),
            (INDEPENDENT, "Pass a transfer list with H5Pset_dxpl_mpio(list, H5FD_MPIO_COLLECTIVE)."),
        ],
        ..BLANK
    },
    // What HDF5 and netCDF have in common
    Profile {
        kind: Library(&[
            Module("libhdf5"), Function("H5"), Module("libnetcdf"), Module("libpnetcdf"),
        ]),
        code: &[
            (SCATTERED,
             "Shape the chunks like the selections that you move, or move whole chunks at a time."),
            (&[Reopens, Relistings],
             "Keep the file open across the loop, and flush it where it must be whole on disk."),
            (&[TinyFiles], "Keep the records as rows of one dataset in one file."),
            (&[OverlappingWrites],
             "Select disjoint hyperslabs, without ghost cells, and write shared values from one \
              rank."),
            (&[Misalignment],
             "Align the file's objects to the block or stripe size (H5Pset_alignment, \
              nc_set_alignment)."),
        ],
        ..BLANK
    },
    // SQLite
    Profile {
        kind: Library(&[Module("libsqlite"), Function("sqlite3")]),
        code: &[
            (SMALL, "Put many statements in one transaction, and raise PRAGMA cache_size."),
            (SCATTERED,
             "Raise PRAGMA cache_size or mmap_size, work in the order of the key, and index what \
              you look up."),
            (&[Rereads],
             "Raise PRAGMA cache_size, and add an index so that queries stop scanning the table."),
            (&[Reopens],
             "Keep one connection, put many statements in one transaction, and use PRAGMA \
              journal_mode=WAL."),
            (&[FailedLookups, RepeatedLookups],
             "Put many statements in one transaction, or use PRAGMA locking_mode=EXCLUSIVE."),
            (SYNCS, ONE_TRANSACTION),
        ],
        settings: &[(&[Syncs, SyncsOfManyFiles, Flushes], ONE_TRANSACTION)],
        ..BLANK
    },
    // C++ file streams
    Profile {
        kind: Library(&[InFunction("filebuf"), InFunction("__basic_file")]),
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
        kind: Library(&[Function("endl<"), InFunction("std::endl"), InFunction("ostream")]),
        code: &[
            (&[Flushes], "Write '\\n' in place of std::endl, and drop std::flush from the loop."),
        ],
        ..BLANK
    },
    // MPI's own files
    Profile {
        kind: Library(&[Module("libmpi"), Function("MPI_"), Function("PMPI_")]),
        is_installed: true,
        ..BLANK
    },
    Profile {
        kind: Interface(Layer::MpiIo),
        code: &[
            (SMALL, "Gather the pieces in memory, and move them in one MPI-IO call."),
            (SCATTERED,
             "Describe all the pieces with a datatype in MPI_File_set_view, and move them in one \
              call."),
            (&[Reopens], "Call MPI_File_open once, before the loop, and keep the handle."),
            (&[TinyFiles], "Keep the records in one shared file, each at its own offset."),
            (SYNCS,
             "Call MPI_File_sync once a checkpoint, or only where other ranks must see the data."),
            (&[OverlappingWrites],
             "Give each byte one owner: leave ghost cells out of offsets and views, and write \
              shared data from one rank."),
        ],
        ..BLANK
    },
    Profile {
        kind: Language(&[Script, Extension(&["py", "pyx"])], &["python"]),
        code: &[
            (&[ShortBufferedReads, ShortBufferedWrites], "Open the file with buffering=1 << 20."),
            (&[SmallWrites],
             "Write through open() with its default buffering, and drop buffering=0 or 1, \
              os.write, flush() and python -u; or join the pieces and write once."),
            (&[SmallReads],
             "Read through open() with its default buffering, in place of buffering=0 or os.read; \
              or read the file once and slice it."),
            (&[RandomReads, StridedReads],
             "Read the file once and index it in memory, or map it with mmap or numpy.memmap."),
            (&[Rereads],
             "Read it once and keep the result, for example with functools.cache. If it is too \
              large, do all the work on each piece in one pass."),
            (&[Reopens], "Move `with open(...)` outside the loop, and pass the file in."),
            (&[FailedLookups],
             "List each folder once with os.scandir and test names against a set, or remember \
              misses with functools.cache."),
            (&[RepeatedLookups],
             "Call os.stat once and keep the result; each exists, isfile and getsize asks again."),
            (&[TinyFiles],
             "Keep the records in one file, with sqlite3, zipfile, JSON lines or HDF5, and open it \
              once."),
            (&[Syncs],
             "Call os.fsync once a batch or at the end, if a crash may lose the latest records."),
            (&[Flushes], "Drop flush() and flush=True from the loop; closing flushes."),
            (&[IndependentWrites],
             "Describe each rank's pieces with Set_view, and write them in one collective \
              Write_all."),
            (&[IndependentReads],
             "Describe each rank's pieces with Set_view, and read them in one collective \
              Read_all."),
        ],
        ..BLANK
    },
    Profile {
        kind: Language(&[Extension(&["rs"])], &[]),
        code: &[
            (&[ShortBufferedWrites], "Use BufWriter::with_capacity(1 << 20, file)."),
            (&[ShortBufferedReads], "Use BufReader::with_capacity(1 << 20, file)."),
            (&[SmallWrites], "Wrap the file, or the locked stdout, in a std::io::BufWriter."),
            (&[SmallReads], "Wrap the file in a std::io::BufReader, or use std::fs::read."),
            (&[Rereads],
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
    Profile {
        kind: Language(
            &[Extension(&["f", "for", "f77", "f90", "f95", "f03", "f08"]), Module("libgfortran")],
            &[],
        ),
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
        ],
        ..BLANK
    },
    Profile {
        kind: Interface(Layer::Stdio),
        code: &[
            (SMALL,
             "Give the stream a large buffer after opening it: setvbuf(stream, buffer, _IOFBF, \
              1 << 20). stderr has none by default."),
            (&[Flushes], "Move fflush out of the loop; fclose flushes."),
        ],
        ..BLANK
    },
    Profile {
        kind: Language(
            &[
                Extension(&["cc", "cpp", "cxx", "c++", "cu", "hh", "hpp", "hxx"]),
                Both(&Extension(&["h"]), &InFunction("::")),
                Module("libstdc++"),
                Module("libc++"),
            ],
            &[],
        ),
        code: &[
            (SMALL_WRITES,
             "Write through a std::ofstream, or collect the pieces in memory and write once."),
            (SMALL_READS, "Read through a std::ifstream, or read a large block and parse that."),
        ],
        ..BLANK
    },
    Profile {
        kind: Language(&[Extension(&["c", "h"])], &[]),
        code: &[
            (SMALL_WRITES,
             "Collect the pieces in memory and write once, or use fwrite, with setvbuf for a large \
              buffer."),
            (SMALL_READS,
             "Read a large block and parse that, or use fread, with setvbuf for a large buffer."),
        ],
        ..BLANK
    },
    Profile {
        kind: Program(&["dd"]),
        is_installed: true,
        settings: &[(SMALL, "Give dd a larger block, such as bs=1M.")],
        ..BLANK
    },
    Profile {
        kind: Program(&["bash", "dash", "ksh", "sh", "zsh"]),
        settings: &[
            (&[Reopens, Relistings],
             "Redirect the whole loop (done >> FILE) in place of each command in it."),
        ],
        ..BLANK
    },
    // Tools, which are known as such even where there is no stack to show it
    Profile {
        kind: Program(&[
            "ar", "as", "cat", "cc", "cc1", "cc1plus", "clang", "cp", "du", "f951", "find", "gcc",
            "git", "grep", "ld", "make", "mv", "rm", "rsync", "rustc", "tar",
        ]),
        is_installed: true,
        ..BLANK
    },
    Profile {
        kind: Anything,
        code: &[
            (SMALL, "Buffer them, so that each request moves 1 MiB or more."),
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
             "Sort the requests by offset and join neighbours, or load or mmap the file once."),
            (&[Rereads],
             "Read it once and keep it in memory. If it is too large, do all the work on each \
              piece in one pass."),
            (&[Reopens], "Open the file once, before the loop, and keep it open."),
            (&[Relistings], "List the folder once, before the loop, and keep the names."),
            (&[FailedLookups],
             "List each folder once and look names up in memory, remember misses, or shorten the \
              search path."),
            (&[RepeatedLookups],
             "Ask once and keep the answer. To wait for a change, use inotify or ask less often."),
            (&[TinyFiles],
             "Keep the records in one file with an index, or in an archive or a database."),
            (&[SyncsOfManyFiles],
             "If a crash may lose the whole batch, write all the files and then call syncfs once."),
            (&[Syncs], "Sync once a batch or at the end, if a crash may lose the latest records."),
            (&[Flushes], "Flush once, after the loop."),
            (&[IndependentWrites],
             "Describe each rank's pieces with MPI_File_set_view, and write them in one collective \
              MPI_File_write_all."),
            (&[IndependentReads],
             "Describe each rank's pieces with MPI_File_set_view, and read them in one collective \
              MPI_File_read_all."),
            (&[OverlappingWrites],
             "Give each byte one owner: write only this rank's part, without ghost cells, and \
              shared data from one rank. As it is, the last writer wins."),
            (&[Misalignment],
             "Pad the header and each record to a multiple of the block or stripe size."),
            (&[OneRankWrites],
             "Let each rank write its own part, with MPI_File_write_at_all or to a file of its \
              own."),
            (&[OneRankReads], "Let each rank read its own part, as with MPI_File_read_at_all."),
            (&[SlowRank],
             "Its share is no larger, so look at its host, and at the storage target that holds \
              its data."),
        ],
        settings: &[
            (SMALL, "Look for an option that sets this program's block size or buffering."),
            (&[Syncs, SyncsOfManyFiles, Flushes],
             "Look for an option that makes this program sync or flush once a batch."),
            (INDEPENDENT, "Look for an option that makes this program use collective MPI-IO."),
            (&[OneRankReads, OneRankWrites, SlowRank],
             "Check this rank's host and storage, and look for an option that spreads I/O over the \
              ranks."),
        ],
        ..BLANK
    },
];
