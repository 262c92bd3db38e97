//! The numbers under which calls and operations travel through the spool.

macro_rules! calls {
    (posix: $($posix:ident)*; stdio: $($stdio:ident)*; mpi: $($mpi:ident)*;) => {
        /// A recorded function, spelled as its symbol.
        #[allow(non_camel_case_types, missing_docs)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(u16)]
        pub enum Call {
            $($posix,)*
            $($stdio,)*
            $($mpi,)*
        }

        impl Call {
            /// Every call, in the order of their numbers.
            pub const ALL: &[Self] = &[$(Self::$posix,)* $(Self::$stdio,)* $(Self::$mpi,)*];

            /// The symbol's name.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$posix => stringify!($posix),)*
                    $(Self::$stdio => stringify!($stdio),)*
                    $(Self::$mpi => stringify!($mpi),)*
                }
            }

            /// Whether it works on a `FILE` stream.
            pub fn is_stdio(self) -> bool {
                matches!(self, $(Self::$stdio)|*)
            }

            /// Whether it is one of MPI's.
            pub fn is_mpi(self) -> bool {
                matches!(self, $(Self::$mpi)|*)
            }
        }
    };
}

calls! {
    posix:
        open open64 __open __open64 __open_2 __open64_2 openat openat64 __openat_2 __openat64_2
        openat2 creat creat64 open_by_handle_at memfd_create shm_open
        mkstemp mkstemp64 mkostemp mkostemp64 mkstemps mkstemps64 mkostemps mkostemps64
        close __close dup dup2 __dup2 dup3 fcntl fcntl64 __fcntl
        read __read __read_chk pread pread64 __pread64 __pread_chk __pread64_chk
        readv preadv preadv64 preadv2 preadv64v2
        write __write pwrite pwrite64 __pwrite64 writev pwritev pwritev64 pwritev2 pwritev64v2
        lseek lseek64 __lseek llseek
        fsync fdatasync syncfs sync sync_file_range
        stat stat64 lstat lstat64 fstat fstat64 fstatat fstatat64 statx
        __xstat __xstat64 __lxstat __lxstat64 __fxstat __fxstat64 __fxstatat __fxstatat64
        statfs statfs64 fstatfs fstatfs64 statvfs statvfs64 fstatvfs fstatvfs64
        access eaccess euidaccess faccessat readlink readlinkat __readlink_chk __readlinkat_chk
        realpath __realpath_chk canonicalize_file_name
        truncate truncate64 ftruncate ftruncate64
        fallocate fallocate64 posix_fallocate posix_fallocate64
        rename renameat renameat2 link linkat symlink symlinkat unlink unlinkat remove shm_unlink
        mkdir mkdirat mkdtemp rmdir opendir fdopendir closedir
        readdir readdir64 readdir_r readdir64_r getdents64 scandir scandir64 scandirat scandirat64
        copy_file_range sendfile sendfile64 splice ioctl mmap mmap64
        aio_read aio_read64 aio_write aio_write64 aio_fsync aio_fsync64 lio_listio lio_listio64
        io_submit
        chmod lchmod fchmod fchmodat chown lchown fchown fchownat
        utime utimes lutimes futimes futimens futimesat utimensat
        setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr
        getxattr lgetxattr fgetxattr listxattr llistxattr flistxattr
        flock lockf lockf64 posix_fadvise posix_fadvise64 readahead
        ftw ftw64 nftw nftw64 fts_read fts64_read fts_children fts64_children glob glob64
        getdirentries getdirentries64
        send __send sendto sendmsg sendmmsg recv __recv_chk recvfrom __recvfrom_chk recvmsg recvmmsg
        eventfd_read eventfd_write backtrace_symbols_fd psiginfo herror;
    stdio:
        // `stdio` stands for any function of libc that uses a stream on the program's behalf.
        stdio exit
        fopen fopen64 freopen freopen64 fdopen tmpfile tmpfile64 fclose fcloseall
        fflush fflush_unlocked setvbuf
        fread fread_unlocked __fread_chk __fread_unlocked_chk
        fgets fgets_unlocked __fgets_chk __fgets_unlocked_chk getline getdelim __getdelim
        fgetc fgetc_unlocked getc getc_unlocked _IO_getc getchar getchar_unlocked getw
        __uflow __underflow __overflow
        fwrite fwrite_unlocked fputs fputs_unlocked puts
        fputc fputc_unlocked putc putc_unlocked _IO_putc putchar putchar_unlocked putw
        printf fprintf vprintf vfprintf __printf_chk __fprintf_chk __vprintf_chk __vfprintf_chk
        dprintf vdprintf __dprintf_chk __vdprintf_chk
        scanf fscanf vscanf vfscanf
        __isoc99_scanf __isoc99_fscanf __isoc99_vscanf __isoc99_vfscanf
        __isoc23_scanf __isoc23_fscanf __isoc23_vscanf __isoc23_vfscanf
        fseek fseeko fseeko64 ftell ftello ftello64 rewind fgetpos fgetpos64 fsetpos fsetpos64;
    mpi:
        // These are never events, only the cause of I/O done while waiting for several requests.
        MPI_Waitany MPI_Testany MPI_Waitall MPI_Testall MPI_Waitsome MPI_Testsome
        MPI_File_open MPI_File_close MPI_File_delete MPI_File_sync MPI_File_set_view
        MPI_File_set_size MPI_File_preallocate MPI_File_get_size MPI_File_seek MPI_File_seek_shared
        MPI_File_read MPI_File_read_c MPI_File_read_at MPI_File_read_at_c MPI_File_read_all
        MPI_File_read_all_c MPI_File_read_at_all MPI_File_read_at_all_c MPI_File_read_shared
        MPI_File_read_shared_c MPI_File_read_ordered MPI_File_read_ordered_c MPI_File_iread
        MPI_File_iread_c MPI_File_iread_at MPI_File_iread_at_c MPI_File_iread_all
        MPI_File_iread_all_c MPI_File_iread_at_all MPI_File_iread_at_all_c MPI_File_iread_shared
        MPI_File_iread_shared_c MPI_File_read_all_begin MPI_File_read_all_begin_c
        MPI_File_read_at_all_begin MPI_File_read_at_all_begin_c MPI_File_read_ordered_begin
        MPI_File_read_ordered_begin_c MPI_File_write MPI_File_write_c MPI_File_write_at
        MPI_File_write_at_c MPI_File_write_all MPI_File_write_all_c MPI_File_write_at_all
        MPI_File_write_at_all_c MPI_File_write_shared MPI_File_write_shared_c MPI_File_write_ordered
        MPI_File_write_ordered_c MPI_File_iwrite MPI_File_iwrite_c MPI_File_iwrite_at
        MPI_File_iwrite_at_c MPI_File_iwrite_all MPI_File_iwrite_all_c MPI_File_iwrite_at_all
        MPI_File_iwrite_at_all_c MPI_File_iwrite_shared MPI_File_iwrite_shared_c
        MPI_File_write_all_begin MPI_File_write_all_begin_c MPI_File_write_at_all_begin
        MPI_File_write_at_all_begin_c MPI_File_write_ordered_begin MPI_File_write_ordered_begin_c;
}

/// What a call did. The sealer maps these to the operations of the record model.
#[allow(missing_docs)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Op {
    Open,
    Close,
    Read,
    Write,
    /// Reads the call's file and writes its other file.
    Copy,
    Seek,
    Stat,
    Sync,
    Truncate,
    Allocate,
    Rename,
    Unlink,
    Link,
    Mkdir,
    Rmdir,
    Readdir,
    Dup,
    Map,
    Setattr,
    Lock,
    Advise,
    View,
    /// Makes no system call, and is recorded only for its detail.
    Other,
}

impl Op {
    /// Every operation, in the order of their numbers.
    pub const ALL: &[Self] = &[
        Self::Open,
        Self::Close,
        Self::Read,
        Self::Write,
        Self::Copy,
        Self::Seek,
        Self::Stat,
        Self::Sync,
        Self::Truncate,
        Self::Allocate,
        Self::Rename,
        Self::Unlink,
        Self::Link,
        Self::Mkdir,
        Self::Rmdir,
        Self::Readdir,
        Self::Dup,
        Self::Map,
        Self::Setattr,
        Self::Lock,
        Self::Advise,
        Self::View,
        Self::Other,
    ];

    /// How many events such a call becomes in the log.
    #[inline(always)]
    pub fn events(self) -> i64 {
        1 + i64::from(self == Self::Copy)
    }
}
