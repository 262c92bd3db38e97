//! Fork and exec.
//!
//! `std::process::Command` will not do: it sorts the environment, and resets `SIGPIPE`.

use std::ffi::CString;
use std::io::{self, Read};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::Ordering;

use wakeline_loader::{Inquiry, Kind, exec_with, inspect};

use crate::inherited::Inherited;
use crate::string_array::StringArray;
use crate::{Command, Environment, StartError, can_load, restart};

/// A command in the form that `exec` takes.
struct Prepared {
    program: CString,
    arguments: StringArray,
    variables: StringArray,
    /// The library to load into it, if it is static.
    library: Option<CString>,
}

impl Prepared {
    fn new(command: &Command, environment: &Environment) -> io::Result<Self> {
        let program = CString::new(command.program().as_os_str().as_bytes())?;
        let mut inquiry = Inquiry {
            may_load: &can_load,
            bytes_read: 0,
        };
        let library = (environment.library.as_ref())
            .filter(|_| inspect(libc::AT_FDCWD, &program, &mut inquiry) == Some(Kind::Static));
        Ok(Self {
            library: library
                .map(|path| CString::new(path.as_os_str().as_bytes()))
                .transpose()?,
            program,
            arguments: StringArray::new(command.arguments().iter().map(|word| word.as_bytes()))?,
            variables: StringArray::new(environment.entries())?,
        })
    }

    /// Executes it in the state that this process inherited, or gives `errno`. Async-signal-safe.
    ///
    /// # Safety
    ///
    /// As for [`Inherited::restore`].
    unsafe fn exec(&self) -> i32 {
        let (arguments, variables) = (self.arguments.as_ptr(), self.variables.as_ptr());
        // SAFETY: the caller's promise, and every pointer is to live strings. Given a path with a
        // slash, `execvpe` neither searches nor allocates; it is used because it hands a script
        // without `#!` to the shell.
        unsafe {
            Inherited::get().restore();
            let exec = || libc::execvpe(self.program.as_ptr(), arguments, variables);
            match &self.library {
                Some(library) => exec_with(library, &exec),
                None => exec(),
            };
            *libc::__errno_location()
        }
    }
}

fn not_executed(command: &Command, errno: i32) -> StartError {
    let program = command.program().to_owned();
    match errno {
        libc::ENOENT => StartError::NoInterpreter(program),
        _ => StartError::NotExecutable(program, io::Error::from_raw_os_error(errno)),
    }
}

/// Turns this process into `command`, as if Wakeline had never been there. Returns only on failure,
/// after which the process must end.
pub fn exec_untraced(command: &Command) -> StartError {
    match Prepared::new(command, &Environment::inherited()) {
        // SAFETY: a standard descriptor that this closes is used again only for the error, and std
        // treats a closed one as a sink.
        Ok(prepared) => not_executed(command, unsafe { prepared.exec() }),
        Err(error) => StartError::NoProcess(error),
    }
}

/// Starts `command` in the state that this process inherited, and returns once it has executed.
pub(crate) fn spawn(
    command: &Command,
    environment: &Environment,
) -> Result<libc::pid_t, StartError> {
    let prepared = Prepared::new(command, environment).map_err(StartError::NoProcess)?;
    // Close-on-exec, so a successful `exec` reads as the end of the pipe.
    let (mut failure_reader, failure_writer) = io::pipe().map_err(StartError::NoProcess)?;

    restart::PID.store(restart::STARTING, Ordering::SeqCst);
    // SAFETY: other threads may hold locks, so the child makes only async-signal-safe calls.
    let pid = unsafe { libc::fork() };
    restart::PID.store(pid.max(0), Ordering::SeqCst);
    if pid < 0 {
        return Err(StartError::NoProcess(io::Error::last_os_error()));
    }
    if pid == 0 {
        // SAFETY: this branch ends in `exec` or `_exit`, and `errno` is a live array.
        unsafe {
            let errno = prepared.exec().to_ne_bytes();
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
        return Ok(pid);
    }
    // SAFETY: a null status pointer is allowed.
    unsafe { libc::waitpid(pid, std::ptr::null_mut(), 0) };
    Err(not_executed(command, i32::from_ne_bytes(errno)))
}
