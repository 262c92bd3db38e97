//! Running other programs.
//!
//! Each launch is noted, so that the sealer can name a program that the recorder never got into.

use core::ffi::{CStr, c_char, c_int, c_void};

use libc::{FILE, pid_t};
use wakeline_loader::{Kind, exec_with, spawn_with};
use wakeline_recorder::initial::{Strings, variable};
use wakeline_recorder::{Scratch, Text, active, clock, sys, with_writer};
use wakeline_spool_format::{Launch, ProcessEvent};

use super::environment::{before_substitution, is_ours, with_traced_command, with_tracing};
use super::fork::sharing;
use super::kinds::kind_of;
use super::withdrawal::without_tracing;
use super::workspace::{Appender, with_workspace};
use super::{Program, current_environment};
use crate::arch::{Reply, Variadic};
use crate::files::Path;
use crate::link::{Next, own_name};
use crate::memory::{self, strings_are_readable};
use crate::streams;

const WRDE_NOCMD: c_int = 1 << 2;

/// # Safety
///
/// `arguments` is readable.
#[inline(always)]
unsafe fn note_launch(ticks: u64, pid: u32, program: &Program, arguments: Strings) {
    with_writer(
        #[inline(always)]
        |writer| {
            writer.with_scratch(
                #[inline(always)]
                |writer, scratch| {
                    // SAFETY: the caller's promise.
                    let search_path =
                        sys::without_signals(|| unsafe { describe(*program, arguments, scratch) });
                    let launch = Launch {
                        pid,
                        program: scratch.path.as_bytes(),
                        search_path,
                        arguments: scratch.arguments.as_bytes(),
                    };
                    writer.note(ticks, &ProcessEvent::Launched(launch));
                },
            )
        },
    );
}

/// Writes a program's name and arguments to `scratch`, and gives the folders that it is sought in.
///
/// # Safety
///
/// `arguments` is readable.
unsafe fn describe<'a>(program: Program, arguments: Strings, scratch: &mut Scratch) -> &'a [u8] {
    // SAFETY: the caller's promise.
    unsafe { scratch.set_arguments(arguments) };
    match program {
        Program::Path(path) => _ = path.resolve(&mut scratch.path),
        // SAFETY: it is an argument of the call in progress.
        Program::Searched(name) => match unsafe { memory::string(name, libc::PATH_MAX as usize) } {
            Some(name) if !name.contains(&b'/') => {
                scratch.path.assign(name);
                // SAFETY: `environ` is a valid array, as the real function also requires.
                let path = unsafe { variable(current_environment(), "PATH") };
                return path.unwrap_or(b"/bin:/usr/bin");
            }
            _ => _ = Path::new(name).resolve(&mut scratch.path),
        },
    }
    &[]
}

/// `exec_with` or `spawn_with`.
type Load = fn(&CStr, &dyn Fn() -> c_int) -> c_int;

/// Runs `start` so that `program` is traced, if this library can get into it.
///
/// # Safety
///
/// `environment` is readable.
unsafe fn tracing(
    program: &Program,
    environment: Strings,
    load: Load,
    start: impl Fn(Strings) -> c_int,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        match sys::without_signals(|| kind_of(*program, environment)) {
            Kind::Foreign => without_tracing(environment, start),
            Kind::Static => tracing_static(environment, load, &start),
            Kind::Other => with_tracing(environment, start),
        }
    }
}

/// # Safety
///
/// As for [`tracing`].
#[inline(never)]
unsafe fn tracing_static(
    environment: Strings,
    load: Load,
    start: &dyn Fn(Strings) -> c_int,
) -> c_int {
    // SAFETY: the caller's promise, which the copy keeps too.
    unsafe {
        with_tracing(environment, |given| match is_ours(given) {
            true => load(own_name(), &|| start(given)),
            false => start(given),
        })
    }
}

fn can_follow(arguments: Strings, environment: Strings) -> bool {
    active() && strings_are_readable(arguments) && strings_are_readable(environment)
}

/// An `exec`. `real` is given the environment to use.
#[inline(always)]
pub fn exec(
    program: Program,
    arguments: Strings,
    environment: Strings,
    real: impl Fn(Strings) -> c_int,
) -> c_int {
    if !sys::allowed() {
        // SAFETY: the kernel cannot be asked here, so the program's array is trusted.
        return unsafe { without_tracing(environment, real) };
    }
    if !can_follow(arguments, environment) {
        return real(environment);
    }
    crate::kernel_counts::note_end();
    let ticks = clock::ticks();
    // SAFETY: both arrays were found readable.
    let result = unsafe {
        note_launch(ticks, sys::pid(), &program, arguments);
        tracing(&program, environment, exec_with, real)
    };
    note_failure(ticks);
    result
}

#[inline(never)]
fn note_failure(ticks: u64) {
    with_writer(|writer| writer.note(ticks, &ProcessEvent::LaunchFailed));
}

/// A `posix_spawn` or a `pidfd_spawn`. `real` is given the environment to use, and names the child
/// by a number that `pid_of` turns into its pid.
///
/// # Safety
///
/// `child` is null, or the place to which `real` writes.
unsafe fn spawn(
    (child, pid_of): (*mut c_int, fn(c_int) -> Option<u32>),
    program: Program,
    arguments: Strings,
    environment: Strings,
    real: impl Fn(Strings) -> c_int,
) -> c_int {
    if !sys::allowed() {
        // SAFETY: as in `exec`.
        return unsafe { without_tracing(environment, real) };
    }
    if !can_follow(arguments, environment) {
        return real(environment);
    }
    let ticks = clock::ticks();
    // SAFETY: both arrays were found readable, and a successful call has written the number.
    unsafe {
        let error = sharing(|| tracing(&program, environment, spawn_with, real));
        if let (0, Some(child)) = (error, child.as_ref())
            && let Some(pid) = sys::without_signals(|| pid_of(*child))
        {
            note_launch(ticks, pid, &program, arguments);
        }
        error
    }
}

/// The process that a pidfd refers to, which is known until it has been waited for.
fn pid_behind(pidfd: c_int) -> Option<u32> {
    let mut path = Text::<48>::new();
    path.push(b"/proc/thread-self/fdinfo/")
        .push_number(pidfd as u64, 10);
    let mut text = [0u8; 128];
    let length = sys::read_file(path.as_c_str(), &mut text)?;
    let mut lines = str::from_utf8(text.get(..length)?).ok()?.lines();
    lines
        .find_map(|line| line.strip_prefix("Pid:\t"))?
        .parse()
        .ok()
}

type Exec = unsafe extern "C" fn(*const c_char, Strings, Strings) -> c_int;

/// An `exec` that takes no environment. `plain` serves unless variables have to be added.
///
/// # Safety
///
/// The arguments are valid for the real functions.
#[inline(always)]
unsafe fn exec_inheriting(
    program: Program,
    arguments: Strings,
    plain: impl Fn() -> c_int,
) -> c_int {
    let (Program::Searched(name) | Program::Path(Path::At(_, name) | Path::Within(_, name))) =
        program;
    let with_environment = match program {
        Program::Searched(_) => next!(execvpe: Exec),
        Program::Path(_) => next!(execve: Exec),
    };
    let inherited = current_environment();
    exec(program, arguments, inherited, move |environment| {
        match environment == inherited {
            true => plain(),
            // SAFETY: the caller's promise.
            false => unsafe { with_environment(name, arguments, environment) },
        }
    })
}

/// Gathers the arguments of an `execl` for `run`, which also gets the index after their terminator.
///
/// # Safety
///
/// `list` holds a name and then arguments that end with a null pointer.
unsafe fn exec_list(
    list: *const Variadic,
    run: impl FnOnce(*const c_char, Strings, usize) -> c_int,
) -> Reply {
    // SAFETY: the caller's promise.
    let word = |index| unsafe { Variadic::get(list, index) };
    let count = (1..).take_while(|index| word(*index) != 0).count();
    let result = with_workspace((count + 1) * size_of::<usize>(), |memory| {
        let Some(memory) = memory else {
            memory::set_errno(libc::ENOMEM);
            return -1;
        };
        let mut table = Appender(memory);
        let arguments = table.here() as Strings;
        (1..=count).for_each(|index| _ = table.push(&word(index).to_ne_bytes()));
        run(word(0) as *const c_char, arguments, count + 2)
    });
    Reply::value(result as isize)
}

/// Exports a form of `execl`, served by libc's own `$real`. If another library interposes it too,
/// the call is passed on as it came.
macro_rules! listed {
    ($name:ident = $real:ident(|$path:ident| $program:expr, |$list:ident, $after:tt| $environment:expr)) => {
        variadic!(
            $name = |$list| {
                static NEXT: Next = Next::new(stringify!($name), "");
                if let Some(interposer) = NEXT.foreign() {
                    return Reply::forward(interposer);
                }
                exec_list($list, |$path, arguments, $after| {
                    let real = |given| libc_own!($real: Exec)($path, arguments, given);
                    exec($program, arguments, $environment, real)
                })
            }
        );
    };
}

listed! { execl = execve(|path| Program::Path(Path::new(path)), |list, _| current_environment()) }
listed! { execlp = execvpe(|name| Program::Searched(name), |list, _| current_environment()) }
listed! {
    execle = execve(|path| Program::Path(Path::new(path)), |list, after| Variadic::get(list, after) as Strings)
}

interpose! {
    execve (path: *const c_char, arguments: Strings, environment: Strings) -> c_int
        = |next| exec(Program::Path(Path::new(path)), arguments, environment, |given| next(path, arguments, given));
    execvpe (name: *const c_char, arguments: Strings, environment: Strings) -> c_int
        = |next| exec(Program::Searched(name), arguments, environment, |given| next(name, arguments, given));
    execveat (directory: c_int, path: *const c_char, arguments: Strings, environment: Strings, flags: c_int) -> c_int = |next| {
        let program = Program::Path(Path::At(directory, path));
        exec(program, arguments, environment, |given| next(directory, path, arguments, given, flags))
    };
    fexecve (fd: c_int, arguments: Strings, environment: Strings) -> c_int = |next| {
        // glibc refuses a null environment here, where the other forms take it as empty.
        if environment.is_null() {
            return next(fd, arguments, environment);
        }
        let program = Program::Path(Path::At(fd, c"".as_ptr()));
        exec(program, arguments, environment, |given| next(fd, arguments, given))
    };
    execv (path: *const c_char, arguments: Strings) -> c_int
        = |next| exec_inheriting(Program::Path(Path::new(path)), arguments, || next(path, arguments));
    execvp (name: *const c_char, arguments: Strings) -> c_int
        = |next| exec_inheriting(Program::Searched(name), arguments, || next(name, arguments));

    system (command: *const c_char) -> c_int = |next| {
        let status = sharing(|| with_traced_command(command, |command| crate::waits::for_others(|| true, || next(command))));
        // Without a command, the result only says whether there is a shell.
        if command.is_null() { status } else { super::shell_ended(status) }
    };
    wordexp (text: *const c_char, words: *mut c_void, flags: c_int) -> c_int
        = |next| {
            if flags & WRDE_NOCMD == 0 {
                before_substitution(text);
            }
            sharing(|| next(text, words, flags))
        };
    popen (command: *const c_char, mode: *const c_char) -> *mut FILE
        = |next| streams::watch(sharing(|| with_traced_command(command, |command| next(command, mode))));
}

macro_rules! spawning {
    ($($by_pid:ident, $by_pidfd:ident: |$path:ident| $program:expr;)*) => {$(
        versioned!($by_pid like posix_spawn, (
            child: *mut pid_t, $path: *const c_char, actions: *const c_void, attributes: *const c_void,
            arguments: Strings, environment: Strings
        ) -> c_int = |next| {
            let mut unwanted = 0;
            let child = if child.is_null() { &raw mut unwanted } else { child };
            spawn((child, |pid| Some(pid as u32)), $program, arguments, environment, |given| {
                next(child, $path, actions, attributes, arguments, given)
            })
        });
        interpose! {
            $by_pidfd (
                pidfd: *mut c_int, $path: *const c_char, actions: *const c_void, attributes: *const c_void,
                arguments: Strings, environment: Strings
            ) -> c_int = |next| spawn((pidfd, pid_behind), $program, arguments, environment, |given| {
                next(pidfd, $path, actions, attributes, arguments, given)
            });
        }
    )*};
}

spawning! {
    posix_spawn, pidfd_spawn: |path| Program::Path(Path::new(path));
    posix_spawnp, pidfd_spawnp: |name| Program::Searched(name);
}
