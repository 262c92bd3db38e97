//! Whether a seccomp filter that this process inherited kills for a system call.

use std::fs;

/// Whether the recorder may be loaded into static programs.
pub fn can_load() -> bool {
    survives_calls(wakeline_loader::CALLS)
}

/// Whether a process that makes these calls, with arguments that no kernel accepts, goes on living.
pub fn survives_calls(calls: &[i64]) -> bool {
    let status = fs::read_to_string("/proc/self/status");
    if status.is_ok_and(|status| status.contains("\nSeccomp:\t0\n")) {
        return true;
    }
    // SAFETY: The child makes only system calls, and these fail. It sends no signal when it ends.
    unsafe {
        let child = libc::syscall(libc::SYS_clone, 0, 0, 0, 0, 0);
        if child == 0 {
            libc::setrlimit(libc::RLIMIT_CORE, &std::mem::zeroed());
            for call in calls {
                libc::syscall(*call, -1, -1, -1, -1);
            }
            libc::_exit(0);
        }
        let mut status = -1;
        child > 0 && libc::waitpid(child as i32, &mut status, libc::__WALL) > 0 && status == 0
    }
}
