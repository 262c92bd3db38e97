//! The one table of functions. A row is an operation, properties, and the functions that have both.

use crate::{Layer, Op, Properties};

macro_rules! calls {
    ($($layer:ident $shared:tt { $($op:ident $($property:ident)*: $($name:ident)+;)* })*) => {
        /// A recorded function, spelled as its symbol. The spool stores its number.
        #[allow(non_camel_case_types, missing_docs)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(u16)]
        pub enum Call {
            $($($($name,)+)*)*
        }

        impl Call {
            /// Every call, in the order of their numbers.
            pub const ALL: &[Self] = &[$($($(Self::$name,)+)*)*];

            /// The symbol's name.
            pub const fn name(self) -> &'static str {
                match self {
                    $($($(Self::$name => stringify!($name),)+)*)*
                }
            }

            /// The inverse of [`Self::name`].
            pub fn from_name(name: &str) -> Option<Self> {
                match name {
                    $($($(stringify!($name) => Some(Self::$name),)+)*)*
                    _ => None,
                }
            }

            /// The interface that it belongs to.
            #[inline]
            pub const fn layer(self) -> Layer {
                match self {
                    $($($(Self::$name)|+)|* => Layer::$layer,)*
                }
            }

            /// What it is for. An event may have another operation, as when `fclose` writes.
            #[inline]
            pub const fn op(self) -> Op {
                match self {
                    $($($(Self::$name)|+ => Op::$op,)*)*
                }
            }

            /// What else is known of it.
            #[inline]
            pub const fn properties(self) -> Properties {
                match self {
                    $($($(Self::$name)|+ => Properties(calls!(@bits $shared) | calls!(@bits [$($property)*])),)*)*
                }
            }
        }
    };
    (@bits [$($property:ident)*]) => { 0 $(| Properties::$property.0)* };
}

impl Call {
    /// Whether it has any of these properties.
    #[inline(always)]
    pub const fn has(self, properties: Properties) -> bool {
        self.properties().intersects(properties)
    }
}

/// The call, doing what it is for.
impl From<Call> for (Call, Op) {
    #[inline(always)]
    fn from(call: Call) -> Self {
        (call, call.op())
    }
}

// A layer's name is followed by the properties of all its functions.
calls! {
    Posix [] {
        Open: open open64 __open __open64 __open_2 __open64_2 openat openat64 __openat_2
            __openat64_2 openat2 creat creat64 open_by_handle_at memfd_create shm_open mkstemp
            mkstemp64 mkostemp mkostemp64 mkstemps mkstemps64 mkostemps mkostemps64;
        Open ON_FOLDER: opendir;
        Close: close __close;
        Close ON_FOLDER: closedir;
        Dup: dup dup2 __dup2 dup3 fcntl fcntl64 __fcntl;
        Dup ON_FOLDER: fdopendir;
        Read USES_POSITION: read __read __read_chk readv;
        Read: pread pread64 __pread64 __pread_chk __pread64_chk preadv preadv64;
        Read MAY_USE_POSITION: preadv2 preadv64v2;
        Read USES_POSITION UNCOUNTED_BY_KERNEL: recv __recv_chk recvfrom __recvfrom_chk recvmsg
            recvmmsg;
        Read MAY_USE_POSITION COUNTED_BOTH_WAYS: copy_file_range sendfile sendfile64;
        Read MAY_USE_POSITION UNCOUNTED_BY_KERNEL: splice;
        Read UNCOUNTED_BY_KERNEL: ioctl;
        Read ASYNCHRONOUS: aio_read aio_read64;
        Write USES_POSITION: write __write writev;
        Write: pwrite pwrite64 __pwrite64 pwritev pwritev64;
        Write MAY_USE_POSITION: pwritev2 pwritev64v2;
        Write USES_POSITION UNCOUNTED_BY_KERNEL: send __send sendto sendmsg sendmmsg;
        Write ASYNCHRONOUS: aio_write aio_write64;
        Other ASYNCHRONOUS: lio_listio lio_listio64;
        Other ASYNCHRONOUS UNCOUNTED_BY_KERNEL: io_submit;
        Seek SETS_POSITION: lseek lseek64 __lseek llseek;
        Sync SYNCS_FILE: fsync;
        Sync SYNCS_FILE ASYNCHRONOUS: aio_fsync aio_fsync64;
        Sync SYNCS_DATA: fdatasync;
        Sync STARTS_WRITEBACK: sync_file_range;
        Sync: syncfs sync;
        Stat GIVES_STATUS: stat stat64 lstat lstat64 fstat fstat64 fstatat fstatat64 statx __xstat
            __xstat64 __lxstat __lxstat64 __fxstat __fxstat64 __fxstatat __fxstatat64;
        Stat: statfs statfs64 fstatfs fstatfs64 statvfs statvfs64 fstatvfs fstatvfs64 access eaccess
            euidaccess faccessat readlink readlinkat __readlink_chk __readlinkat_chk realpath
            __realpath_chk canonicalize_file_name getxattr lgetxattr fgetxattr listxattr llistxattr
            flistxattr;
        Truncate: truncate truncate64 ftruncate ftruncate64;
        Allocate: fallocate fallocate64 posix_fallocate posix_fallocate64;
        Rename: rename renameat renameat2;
        Link: link linkat symlink symlinkat;
        Unlink: unlink unlinkat remove shm_unlink;
        Mkdir: mkdir mkdirat mkdtemp;
        Rmdir: rmdir;
        Readdir: readdir readdir64 readdir_r readdir64_r getdents64 getdirentries getdirentries64
            scandir scandir64 scandirat scandirat64 glob glob64;
        Map: mmap mmap64;
        Setattr: chmod lchmod fchmod fchmodat chown lchown fchown fchownat utime utimes lutimes
            futimes futimens futimesat utimensat setxattr lsetxattr fsetxattr removexattr
            lremovexattr fremovexattr;
        Lock: flock lockf lockf64;
        Advise: posix_fadvise posix_fadvise64 readahead;
        // Stands for any function that only waits, and is never an event.
        Other: wait;
    }
    Stdio [USES_POSITION] {
        // `stdio` stands for any function of libc that uses a stream on the program's behalf.
        Other UNCOUNTED_ON_STREAM: stdio;
        Open: fopen fopen64 freopen freopen64 tmpfile tmpfile64;
        Dup: fdopen;
        Close: fclose fcloseall exit;
        Other: setvbuf;
        Write FLUSHES: fflush fflush_unlocked;
        Read COUNTED_ON_STREAM: fread fread_unlocked __fread_chk __fread_unlocked_chk fgets
            fgets_unlocked __fgets_chk __fgets_unlocked_chk getline getdelim __getdelim fgetc
            fgetc_unlocked getc getc_unlocked _IO_getc getchar getchar_unlocked getw scanf fscanf
            vscanf vfscanf __isoc99_scanf __isoc99_fscanf __isoc99_vscanf __isoc99_vfscanf
            __isoc23_scanf __isoc23_fscanf __isoc23_vscanf __isoc23_vfscanf;
        Read UNCOUNTED_ON_STREAM: __uflow __underflow;
        Write COUNTED_ON_STREAM: fwrite fwrite_unlocked fputs fputs_unlocked puts fputc
            fputc_unlocked putc putc_unlocked _IO_putc putchar putchar_unlocked putw printf fprintf
            vprintf vfprintf __printf_chk __fprintf_chk __vprintf_chk __vfprintf_chk;
        Write UNCOUNTED_ON_STREAM: __overflow dprintf vdprintf __dprintf_chk __vdprintf_chk;
        Seek SETS_POSITION: fseek fseeko fseeko64 rewind fsetpos fsetpos64;
        Seek: ftell ftello ftello64 fgetpos fgetpos64;
    }
    IoUring [ASYNCHRONOUS UNCOUNTED_BY_KERNEL] {
        Open: IORING_OP_OPENAT IORING_OP_OPENAT2;
        Close: IORING_OP_CLOSE;
        Read: IORING_OP_READ IORING_OP_READV IORING_OP_READ_FIXED IORING_OP_READV_FIXED;
        Write: IORING_OP_WRITE IORING_OP_WRITEV IORING_OP_WRITE_FIXED IORING_OP_WRITEV_FIXED;
        Sync SYNCS_FILE: IORING_OP_FSYNC;
        Sync STARTS_WRITEBACK: IORING_OP_SYNC_FILE_RANGE;
        Stat GIVES_STATUS: IORING_OP_STATX;
        Truncate: IORING_OP_FTRUNCATE;
        Allocate: IORING_OP_FALLOCATE;
        Rename: IORING_OP_RENAMEAT;
        Link: IORING_OP_LINKAT IORING_OP_SYMLINKAT;
        Unlink: IORING_OP_UNLINKAT;
        Mkdir: IORING_OP_MKDIRAT;
        Advise: IORING_OP_FADVISE;
    }
    MpiIo [] {
        // These are never events, only the parents of I/O done while waiting for several requests.
        Sync: MPI_Waitany MPI_Testany MPI_Waitall MPI_Testall MPI_Waitsome MPI_Testsome;
        Open COLLECTIVE: MPI_File_open;
        Close COLLECTIVE: MPI_File_close;
        Unlink: MPI_File_delete;
        Sync COLLECTIVE: MPI_File_sync;
        View COLLECTIVE: MPI_File_set_view;
        Advise COLLECTIVE: MPI_File_set_info;
        Truncate COLLECTIVE: MPI_File_set_size;
        Allocate COLLECTIVE: MPI_File_preallocate;
        Stat: MPI_File_get_size;
        Seek SETS_POSITION: MPI_File_seek MPI_File_seek_shared;
        Read USES_POSITION: MPI_File_read MPI_File_read_c;
        Read: MPI_File_read_at MPI_File_read_at_c;
        Read COLLECTIVE USES_POSITION: MPI_File_read_all MPI_File_read_all_c;
        Read COLLECTIVE: MPI_File_read_at_all MPI_File_read_at_all_c;
        Read USES_SHARED_POSITION: MPI_File_read_shared MPI_File_read_shared_c;
        Read COLLECTIVE USES_SHARED_POSITION: MPI_File_read_ordered MPI_File_read_ordered_c;
        Read ASYNCHRONOUS USES_POSITION: MPI_File_iread MPI_File_iread_c;
        Read ASYNCHRONOUS: MPI_File_iread_at MPI_File_iread_at_c;
        Read COLLECTIVE ASYNCHRONOUS USES_POSITION: MPI_File_iread_all MPI_File_iread_all_c;
        Read COLLECTIVE ASYNCHRONOUS: MPI_File_iread_at_all MPI_File_iread_at_all_c;
        Read ASYNCHRONOUS USES_SHARED_POSITION: MPI_File_iread_shared MPI_File_iread_shared_c;
        Read COLLECTIVE ASYNCHRONOUS SPLIT USES_POSITION: MPI_File_read_all_begin
            MPI_File_read_all_begin_c;
        Read COLLECTIVE ASYNCHRONOUS SPLIT: MPI_File_read_at_all_begin MPI_File_read_at_all_begin_c;
        Read COLLECTIVE ASYNCHRONOUS SPLIT USES_SHARED_POSITION: MPI_File_read_ordered_begin
            MPI_File_read_ordered_begin_c;
        Write USES_POSITION: MPI_File_write MPI_File_write_c;
        Write: MPI_File_write_at MPI_File_write_at_c;
        Write COLLECTIVE USES_POSITION: MPI_File_write_all MPI_File_write_all_c;
        Write COLLECTIVE: MPI_File_write_at_all MPI_File_write_at_all_c;
        Write USES_SHARED_POSITION: MPI_File_write_shared MPI_File_write_shared_c;
        Write COLLECTIVE USES_SHARED_POSITION: MPI_File_write_ordered MPI_File_write_ordered_c;
        Write ASYNCHRONOUS USES_POSITION: MPI_File_iwrite MPI_File_iwrite_c;
        Write ASYNCHRONOUS: MPI_File_iwrite_at MPI_File_iwrite_at_c;
        Write COLLECTIVE ASYNCHRONOUS USES_POSITION: MPI_File_iwrite_all MPI_File_iwrite_all_c;
        Write COLLECTIVE ASYNCHRONOUS: MPI_File_iwrite_at_all MPI_File_iwrite_at_all_c;
        Write ASYNCHRONOUS USES_SHARED_POSITION: MPI_File_iwrite_shared MPI_File_iwrite_shared_c;
        Write COLLECTIVE ASYNCHRONOUS SPLIT USES_POSITION: MPI_File_write_all_begin
            MPI_File_write_all_begin_c;
        Write COLLECTIVE ASYNCHRONOUS SPLIT: MPI_File_write_at_all_begin
            MPI_File_write_at_all_begin_c;
        Write COLLECTIVE ASYNCHRONOUS SPLIT USES_SHARED_POSITION: MPI_File_write_ordered_begin
            MPI_File_write_ordered_begin_c;
    }
    Hdf5 [] {
        Open CREATES: H5Fcreate H5Fcreate_async H5Gcreate1 H5Gcreate2 H5Gcreate_async H5Dcreate1
            H5Dcreate2 H5Dcreate_anon H5Dcreate_async;
        Open: H5Fopen H5Fopen_async H5Gopen1 H5Gopen2 H5Gopen_async H5Dopen1 H5Dopen2 H5Dopen_async
            H5Oopen H5Oopen_async;
        Close: H5Fclose H5Fclose_async H5Gclose H5Gclose_async H5Dclose H5Dclose_async H5Oclose
            H5Oclose_async H5Idec_ref;
        Read: H5Dread H5Dread_async H5Dread_multi H5Dread_multi_async H5Dread_chunk H5Dread_chunk1
            H5Dread_chunk2;
        Write: H5Dwrite H5Dwrite_async H5Dwrite_multi H5Dwrite_multi_async H5Dwrite_chunk;
        Sync: H5Fflush H5Fflush_async H5Dflush H5Oflush H5Oflush_async;
        Truncate: H5Dset_extent H5Dset_extent_async H5Dextend;
        Stat: H5Drefresh;
        // These are never events. The first ends the meaning of every id, the second names an object,
        // and the others give ids of objects whose names HDF5 does not know.
        Other: H5close H5Olink H5Gcreate_anon H5Oopen_by_addr H5Oopen_by_token H5Rdereference1
            H5Rdereference2 H5Ropen_object H5Ropen_object_async;
    }
    PnetCdf [] {
        Open CREATES: ncmpi_create;
        Open: ncmpi_open;
        Close: ncmpi_close ncmpi_abort;
        Define: ncmpi_redef ncmpi_enddef ncmpi__enddef;
        Sync: ncmpi_sync ncmpi_sync_numrecs ncmpi_flush ncmpi_end_indep_data;
        Wait: ncmpi_wait;
        Wait COLLECTIVE: ncmpi_wait_all;
        Read: ncmpi_get_var ncmpi_get_var1 ncmpi_get_vara ncmpi_get_vars ncmpi_get_varm
            ncmpi_get_varn ncmpi_get_vard ncmpi_mget_var ncmpi_mget_var1 ncmpi_mget_vara
            ncmpi_mget_vars ncmpi_mget_varm;
        Read COLLECTIVE: ncmpi_get_var_all ncmpi_get_var1_all ncmpi_get_vara_all ncmpi_get_vars_all
            ncmpi_get_varm_all ncmpi_get_varn_all ncmpi_get_vard_all ncmpi_mget_var_all
            ncmpi_mget_var1_all ncmpi_mget_vara_all ncmpi_mget_vars_all ncmpi_mget_varm_all;
        Read QUEUES: ncmpi_iget_var ncmpi_iget_var1 ncmpi_iget_vara ncmpi_iget_vars ncmpi_iget_varm
            ncmpi_iget_varn;
        Write: ncmpi_put_var ncmpi_put_var1 ncmpi_put_vara ncmpi_put_vars ncmpi_put_varm
            ncmpi_put_varn ncmpi_put_vard ncmpi_mput_var ncmpi_mput_var1 ncmpi_mput_vara
            ncmpi_mput_vars ncmpi_mput_varm;
        Write COLLECTIVE: ncmpi_put_var_all ncmpi_put_var1_all ncmpi_put_vara_all ncmpi_put_vars_all
            ncmpi_put_varm_all ncmpi_put_varn_all ncmpi_put_vard_all ncmpi_mput_var_all
            ncmpi_mput_var1_all ncmpi_mput_vara_all ncmpi_mput_vars_all ncmpi_mput_varm_all;
        Write QUEUES: ncmpi_iput_var ncmpi_iput_var1 ncmpi_iput_vara ncmpi_iput_vars ncmpi_iput_varm
            ncmpi_iput_varn ncmpi_bput_var ncmpi_bput_var1 ncmpi_bput_vara ncmpi_bput_vars
            ncmpi_bput_varm ncmpi_bput_varn;
    }
    NetCdf [] {
        // A function for one type of element has its family's name, here and in PnetCDF.
        Open CREATES: nc_create nc__create nc_create_par nc_create_par_fortran;
        Open: nc_open nc__open nc_open_par nc_open_par_fortran;
        Close: nc_close nc_close_memio nc_abort;
        Define: nc_redef nc_enddef nc__enddef;
        Sync: nc_sync;
        Read: nc_get_var nc_get_var1 nc_get_vara nc_get_vars nc_get_varm;
        Write: nc_put_var nc_put_var1 nc_put_vara nc_put_vars nc_put_varm;
    }
}
