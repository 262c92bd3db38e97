//! Fork and exec.
//!
//! `std::process::Command` will not do: it sorts the environment, and resets `SIGPIPE`.

use std::ffi::{CString, c_char};
use std::io::{self, Read};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;

use crate::inherited::Inherited;
use crate::{Command, Environment, StartError};

/// A null-terminated array of C strings.
struct StringArray {
    pointers: Vec<*const c_char>,
    _strings: Vec<CString>,
}

impl StringArray {
    fn new(items: impl Iterator<Item = impl Into<Vec<u8>>>) -> io::Result<Self> {
        let strings = items.map(CString::new).collect::<Result<Vec<_>, _>>()?;
        let pointers = strings.iter().map(|string| string.as_ptr());
        Ok(Self {
            pointers: pointers.chain([std::ptr::null()]).collect(),
            _strings: strings,
        })
    }
}

/// Starts `command` in the state that this process inherited, and returns once it has executed.
pub(crate) fn spawn(
    command: &Command,
    environment: &Environment,
) -> Result<libc::pid_t, StartError> {
    let program = command.program().to_owned();
    match fork_and_exec(command, environment).map_err(StartError::NoProcess)? {
        Ok(pid) => Ok(pid),
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            Err(StartError::NoInterpreter(program))
        }
        Err(error) => Err(StartError::NotExecutable(program, error)),
    }
}

/// The outer error is this process's, and the inner one is that of the child's `exec`.
fn fork_and_exec(
    command: &Command,
    environment: &Environment,
) -> io::Result<io::Result<libc::pid_t>> {
    let program = CString::new(command.program().as_os_str().as_bytes())?;
    let arguments = StringArray::new(command.arguments().iter().map(|word| word.as_bytes()))?;
    let variables = StringArray::new(environment.entries())?;
    let inherited = Inherited::get();
    // Close-on-exec, so a successful `exec` reads as the end of the pipe.
    let (mut failure_reader, failure_writer) = io::pipe()?;

    // SAFETY: other threads may hold locks, so the child makes only async-signal-safe calls.
    let pid = unsafe { libc::fork() };
    if pid < 0 {
        return Err(io::Error::last_os_error());
    }
    if pid == 0 {
        // SAFETY: this branch ends in `exec` or `_exit`, and every pointer is to memory prepared
        // before the fork. Given a path with a slash, `execvpe` neither searches nor allocates; it
        // is used because it hands a script without `#!` to the shell.
        unsafe {
            inherited.restore();
            libc::execvpe(
                program.as_ptr(),
                arguments.pointers.as_ptr(),
                variables.pointers.as_ptr(),
            );
            let errno = (*libc::__errno_location()).to_ne_bytes();
            libc::write(
                failure_writer.as_raw_fd(),
                errno.as_ptr().cast(),
                errno.len(),
            );
            libc::_exit(127);
        }
    }

    drop(failure_writer);
    let mut errno = [0; size_of::<i32>()];
    if failure_reader.read_exact(&mut errno).is_err() {
        return Ok(Ok(pid));
    }
    // SAFETY: a null status pointer is allowed.
    unsafe { libc::waitpid(pid, std::ptr::null_mut(), 0) };
    Ok(Err(io::Error::from_raw_os_error(i32::from_ne_bytes(errno))))
}
