//! A thread that the helper holds by `ptrace`.

use core::ffi::{c_int, c_uint};
use core::mem::{MaybeUninit, zeroed};

use wakeline_arch::StoppedRegisters;

use crate::call;

/// Why it has stopped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stop {
    Executed,
    Forked,
    /// At the start or the end of a system call.
    Syscall,
    /// It is about to get this signal.
    Signal(c_int),
    /// Its whole process is being stopped.
    Group,
    Other,
}

#[derive(Clone, Copy)]
pub(crate) struct Tracee(pub usize);

impl Tracee {
    /// # Safety
    ///
    /// The arguments are valid for that request.
    unsafe fn ask(self, request: c_uint, address: usize, data: usize) -> Option<usize> {
        // SAFETY: the caller's promise.
        unsafe { call(libc::SYS_ptrace, [request as usize, self.0, address, data]) }.ok()
    }

    /// Takes hold of it without stopping it.
    pub fn seize(self, with_children: bool) -> Option<usize> {
        let mut options = libc::PTRACE_O_TRACEEXEC | libc::PTRACE_O_TRACESYSGOOD;
        if with_children {
            options |= libc::PTRACE_O_TRACEFORK | libc::PTRACE_O_TRACEVFORK;
        }
        // SAFETY: no pointer.
        unsafe { self.ask(libc::PTRACE_SEIZE, 0, options as usize) }
    }

    pub fn detach(self) {
        // SAFETY: no pointer.
        unsafe { self.ask(libc::PTRACE_DETACH, 0, 0) };
    }

    /// The next stop of any thread that is held, or `None` if one has ended. A signal's stop is
    /// not consumed, so the signal is delivered even if the helper is killed.
    pub fn next_stop() -> Option<(Self, Stop)> {
        const SYSCALL_TRAP: c_int = libc::SIGTRAP | 0x80;
        let options = (libc::WEXITED | libc::WSTOPPED | libc::WNOWAIT | libc::__WALL) as usize;
        // SAFETY: zero bytes are a valid `siginfo_t`, which the kernel fills as for `SIGCHLD`.
        let (pid, status) = unsafe {
            let mut info: libc::siginfo_t = zeroed();
            let arguments = [libc::P_ALL as usize, 0, &raw mut info as usize, options];
            call(libc::SYS_waitid, arguments).ok()?;
            (info.si_code == libc::CLD_TRAPPED).then(|| (info.si_pid(), info.si_status()))?
        };
        let stop = match (status >> 8, status & 0xff) {
            (0, SYSCALL_TRAP) => Stop::Syscall,
            (0, signal) => Stop::Signal(signal),
            (libc::PTRACE_EVENT_EXEC, _) => Stop::Executed,
            (libc::PTRACE_EVENT_FORK | libc::PTRACE_EVENT_VFORK, _) => Stop::Forked,
            (_, libc::SIGTRAP) => Stop::Other,
            _ => Stop::Group,
        };
        if stop == Stop::Executed {
            // A thread that has taken over its leader's id obeys no request until this is consumed.
            let options = (libc::WSTOPPED | libc::WNOHANG | libc::__WALL) as usize;
            // SAFETY: no answer is asked for.
            unsafe {
                call(
                    libc::SYS_waitid,
                    [libc::P_PID as usize, pid as usize, 0, options],
                )
            }
            .ok()?;
        }
        Some((Self(pid as usize), stop))
    }

    /// Lets it go on from `stop` as it would have untraced.
    pub fn resume(self, request: c_uint, stop: Stop) {
        let (request, signal) = match stop {
            Stop::Signal(signal) => (request, signal),
            Stop::Group => (libc::PTRACE_LISTEN, 0),
            _ => (request, 0),
        };
        // SAFETY: no pointer.
        unsafe { self.ask(request, 0, signal as usize) };
    }

    /// Runs it until it next starts or ends a system call.
    pub fn step(self) -> Option<()> {
        let mut stop = Stop::Other;
        while stop != Stop::Syscall {
            self.resume(libc::PTRACE_SYSCALL, stop);
            stop = loop {
                match Self::next_stop()? {
                    (tracee, stop) if tracee.0 == self.0 => break stop,
                    // The parent, whose own stop came late.
                    (parent, _) => parent.detach(),
                }
            };
        }
        Some(())
    }

    /// # Safety
    ///
    /// `registers` is valid for what the request does to it.
    unsafe fn transfer(self, request: c_uint, registers: *mut StoppedRegisters) -> Option<()> {
        let mut vector = [registers as usize, size_of::<StoppedRegisters>()];
        // SAFETY: the caller's promise, and that is the layout of an `iovec`.
        unsafe {
            self.ask(
                request,
                libc::NT_PRSTATUS as usize,
                &raw mut vector as usize,
            )
        }?;
        // A 32-bit program has fewer.
        (vector[1] == size_of::<StoppedRegisters>()).then_some(())
    }

    pub fn registers(self) -> Option<StoppedRegisters> {
        let mut registers = MaybeUninit::uninit();
        // SAFETY: on success the kernel has filled all of them.
        unsafe {
            self.transfer(libc::PTRACE_GETREGSET, registers.as_mut_ptr())?;
            Some(registers.assume_init())
        }
    }

    pub fn set_registers(self, mut registers: StoppedRegisters) -> Option<()> {
        // SAFETY: they are only read.
        unsafe { self.transfer(libc::PTRACE_SETREGSET, &raw mut registers) }
    }

    /// A word of its memory.
    pub fn read(self, address: usize) -> Option<usize> {
        let mut word = 0usize;
        // SAFETY: the request writes one word of ours.
        unsafe { self.ask(libc::PTRACE_PEEKTEXT, address, &raw mut word as usize) }.map(|_| word)
    }

    /// Replaces one, read-only or not, and gives the old one.
    pub fn swap(self, address: usize, word: usize) -> Option<usize> {
        let old = self.read(address)?;
        // SAFETY: no pointer of ours.
        unsafe { self.ask(libc::PTRACE_POKETEXT, address, word) }.map(|_| old)
    }
}
