//! The sealer's side of the file that recorders map.

use std::fs::File;
use std::io;
use std::mem::offset_of;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::ptr::NonNull;
use std::time::Duration;

use memmap2::{MmapOptions, MmapRaw};
use rustix::fs::{FallocateFlags, IFlags};
use rustix::thread::futex;
use wakeline_spool_format::{Clock, Requests, Settings, Slot, SlotState};
use wakeline_spool_format::{Control, Geometry, Header, RecordKind, SegmentHeader, SegmentInfo};

use crate::Error;

const NAME: &str = "records";

/// A copy of a segment's published records.
pub struct Segment {
    pub number: u64,
    pub records: Vec<u8>,
    /// Whether no more of it will be sealed later.
    pub is_whole: bool,
}

/// A number for each kind of record.
pub type Counts = [u64; RecordKind::ALL.len()];

pub struct Records {
    path: PathBuf,
    file: File,
    map: MmapRaw,
    control: Control,
}

/// The launcher holds this lock for as long as it lives.
fn launcher_lock() -> libc::flock {
    libc::flock {
        l_type: libc::F_WRLCK as i16,
        l_whence: libc::SEEK_SET as i16,
        l_start: 0,
        l_len: 1,
        l_pid: 0,
    }
}

impl Records {
    /// Makes a sparse file of at most `limit` bytes, and takes the launcher's lock on it.
    pub fn create(folder: &Path, limit: u64, settings: &Settings) -> Result<Self, Error> {
        let geometry = Control::plan(limit, rustix::param::page_size(), settings)
            .ok_or(Error::NoRoom(limit))?;
        let path = folder.join(NAME);
        let create = || -> io::Result<_> {
            let mut options = File::options();
            let file = options
                .read(true)
                .write(true)
                .create_new(true)
                .mode(0o600)
                .open(&path)?;
            let lock = launcher_lock();
            // SAFETY: the command takes a `flock`. Without locks, a live run only looks dead.
            unsafe { libc::fcntl(file.as_raw_fd(), libc::F_OFD_SETLK, &lock) };
            // Btrfs would need a new block whenever a written-back page is stored to again, and
            // answer with SIGBUS once it has none. Other file systems refuse the flag.
            let _ = rustix::fs::ioctl_getflags(&file)
                .and_then(|flags| rustix::fs::ioctl_setflags(&file, flags | IFlags::NOCOW));
            // Recorders reserve slots as they go, but store to the control area unasked.
            let reserved = geometry.control_bytes();
            if rustix::fs::fallocate(&file, FallocateFlags::empty(), 0, reserved as u64).is_err() {
                io::Write::write_all(&mut &file, &vec![0; reserved])?;
            }
            file.set_len(geometry.file_bytes())?;
            let map = MmapOptions::new().map_raw(&file)?;
            Ok((file, map))
        };
        let (file, map) = create().map_err(Error::on("create", &path))?;
        let base = NonNull::new(map.as_mut_ptr()).ok_or(Error::NoRoom(limit))?;
        // SAFETY: the file is new and zero, and the mapping is kept beside the control.
        let control = unsafe { Control::create(base, geometry, settings) };
        Ok(Self {
            path,
            file,
            map,
            control,
        })
    }

    /// Opens an existing spool for reading only.
    pub fn open(folder: &Path) -> Result<Self, Error> {
        let path = folder.join(NAME);
        let not_a_spool = || Error::NotASpool(folder.to_owned());
        let file = File::open(&path).map_err(Error::on("read", &path))?;
        let map = MmapOptions::new().map_raw_read_only(&file);
        let map = map.map_err(Error::on("map", &path))?;
        let header = NonNull::new(map.as_mut_ptr().cast::<Header>());
        let header = header.filter(|_| map.len() >= size_of::<Header>());
        let header = header.ok_or_else(not_a_spool)?;
        // SAFETY: any bytes are a valid `Header`.
        let geometry = unsafe { header.as_ref() }.geometry();
        if geometry.is_none_or(|geometry| geometry.file_bytes() > map.len() as u64) {
            return Err(not_a_spool());
        }
        // SAFETY: the geometry was checked against the mapping, which is kept beside the control.
        let control = unsafe { Control::at(header) };
        Ok(Self {
            path,
            file,
            map,
            control,
        })
    }

    pub fn header(&self) -> &Header {
        self.control.header()
    }

    pub fn requests(&self) -> &Requests {
        &self.header().requests
    }

    pub fn clock(&self) -> Clock {
        self.control.settings().clock
    }

    pub fn geometry(&self) -> Geometry {
        self.control.geometry()
    }

    /// The value of the session variable.
    pub fn session(&self) -> std::ffi::OsString {
        let (nonce, pid, fd) = (
            self.header().nonce(),
            // A session's thread has a table of descriptors to itself.
            rustix::thread::gettid().as_raw_nonzero(),
            self.file.as_raw_fd(),
        );
        let mut session = std::ffi::OsString::from(format!("{nonce}:/proc/{pid}/fd/{fd}:"));
        session.push(&self.path);
        session
    }

    /// Only meaningful for a spool that was opened, not created.
    pub fn has_launcher(&self) -> bool {
        let mut lock = launcher_lock();
        // SAFETY: the command takes a `flock`, and only fills it in.
        let asked = unsafe { libc::fcntl(self.file.as_raw_fd(), libc::F_OFD_GETLK, &mut lock) };
        asked == 0 && lock.l_type != libc::F_UNLCK as i16
    }

    /// How many records the recorders have counted so far.
    pub fn written(&self) -> Counts {
        let (mut sums, mut bytes) = (Counts::default(), [0; size_of::<Counts>()]);
        for slot in self.control.used_slots() {
            let at = self.geometry().extent(slot).start + offset_of!(SegmentHeader, written) as u64;
            // Not through the mapping, since a full disk may have refused the slot its pages.
            if SegmentHeader::read_counts(|| self.file.read_exact_at(&mut bytes, at)).is_ok() {
                for (sum, count) in sums.iter_mut().zip(bytes.as_chunks().0) {
                    *sum = sum.wrapping_add(u64::from_ne_bytes(*count));
                }
            }
        }
        sums
    }

    fn slot(&self, slot: Slot) -> (&SegmentHeader, *const u8, usize) {
        let extent = self.control.geometry().extent(slot);
        let capacity = (extent.end - extent.start) as usize - SegmentHeader::BYTES;
        assert!(
            extent.end <= self.map.len() as u64,
            "the spool's header was overwritten"
        );
        // SAFETY: the extent is mapped and aligned, and any bytes are a valid `SegmentHeader`.
        unsafe {
            let start = self.map.as_ptr().add(extent.start as usize);
            (&*start.cast(), start.add(SegmentHeader::BYTES), capacity)
        }
    }

    /// The segment in a slot that holds one.
    pub fn describe(&self, slot: Slot) -> SegmentInfo {
        let (header, _, capacity) = self.slot(slot);
        let info = header.describe(slot, self.control.state(slot));
        let bytes = info.bytes.min(capacity);
        SegmentInfo { bytes, ..info }
    }

    /// The segments in the spool.
    pub fn segments(&self) -> Vec<SegmentInfo> {
        let slots = self.control.segments();
        slots.map(|slot| self.describe(slot)).collect()
    }

    /// Copies the records in `range` that are published, if they are still that segment's: another
    /// process may be sealing the same spool.
    pub fn copy(
        &self,
        info: &SegmentInfo,
        range: Range<usize>,
        mut out: Vec<u8>,
    ) -> Option<Segment> {
        let (header, records, capacity) = self.slot(info.slot);
        header.copy(info.number, self.control.state(info.slot), |published| {
            let end = published.min(capacity).min(range.end);
            let length = end.saturating_sub(range.start);
            out.clear();
            out.reserve(length);
            // SAFETY: both ranges are in bounds. The source is copied as raw bytes, which the decoder
            // does not trust.
            unsafe {
                let source = records.add(range.start.min(end));
                source.copy_to_nonoverlapping(out.as_mut_ptr(), length);
                out.set_len(length);
            }
            Segment {
                number: info.number,
                records: out,
                is_whole: true,
            }
        })
    }

    /// Gives sealed segments' slots back to the recorders.
    pub fn release(&self, segments: &[SegmentInfo]) {
        for segment in segments {
            self.control.set_state(segment.slot, SlotState::Free);
        }
        self.requests().releases.add(segments.len() as u32);
        self.wake_writers();
    }

    /// Tells recorders that wait for a slot that none is coming.
    pub fn turn_away(&self) {
        (self.requests()).give_up_waiting(self.requests().releases.get());
        self.wake_writers();
    }

    fn wake_writers(&self) {
        let all = i32::MAX as u32;
        let _ = futex::wake(self.requests().releases.futex(), futex::Flags::empty(), all);
    }

    pub fn doorbell(&self) -> u32 {
        self.requests().doorbell.get()
    }

    pub fn ring(&self) {
        self.requests().doorbell.add(1);
        let _ = futex::wake(self.requests().doorbell.futex(), futex::Flags::empty(), 1);
    }

    /// Sleeps until the doorbell differs from `seen`, or for `timeout`.
    pub fn wait(&self, seen: u32, timeout: Duration) {
        let timeout = timeout.try_into().ok();
        // Every way of failing is also a reason to look at the spool again.
        let _ = futex::wait(
            self.requests().doorbell.futex(),
            futex::Flags::empty(),
            seen,
            timeout.as_ref(),
        );
    }
}
