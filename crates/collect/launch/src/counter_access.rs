//! Whether this process may open performance counters.

use std::io;
use std::os::fd::{FromRawFd, OwnedFd};

/// What counts an event. The values are the kernel's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CounterSource {
    /// The processor.
    Hardware = 0,
    /// The kernel.
    Software = 1,
}

/// Opens and closes the source's first event, for this thread outside the kernel.
///
/// # Errors
///
/// The kernel's refusal.
pub fn try_counter(source: CounterSource) -> io::Result<()> {
    const EXCLUDE_KERNEL_AND_HYPERVISOR: u64 = 0b110_0000;
    // The first version of `perf_event_attr`, which starts with a type and its own size.
    let mut attributes = [0_u64; 8];
    attributes[0] = source as u64 | (size_of_val(&attributes) as u64) << 32;
    attributes[5] = EXCLUDE_KERNEL_AND_HYPERVISOR;
    // SAFETY: The kernel uses only the 64 bytes that the structure says it has.
    let result = unsafe {
        libc::syscall(
            libc::SYS_perf_event_open,
            attributes.as_mut_ptr(),
            0,
            -1,
            -1,
            0,
        )
    };
    if result < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: The descriptor is new, and nothing else has it.
    drop(unsafe { OwnedFd::from_raw_fd(result as i32) });
    Ok(())
}
