//! The interpreters whose own frames are not read, so that a stack through one has no line of the
//! program that it runs. Java is one only where its virtual machine is not recognised.

use crate::{Catalog, Language, Origin, StackFrame, StackId};

/// An interpreter or virtual machine.
#[derive(Debug, PartialEq, Eq)]
pub struct Runtime {
    /// What its users call it.
    pub name: &'static str,
    /// How the file names of its shared libraries start.
    libraries: &'static [&'static str],
    /// The file names of its executables, without a version.
    programs: &'static [&'static str],
    /// How the names of some functions start that it runs programs under. It exports them for its
    /// extensions, so they are there even if it is stripped, renamed or linked into another program.
    functions: &'static [&'static str],
}

const fn runtime(
    name: &'static str,
    libraries: &'static [&'static str],
    programs: &'static [&'static str],
    functions: &'static [&'static str],
) -> Runtime {
    Runtime {
        name,
        libraries,
        programs,
        functions,
    }
}

#[rustfmt::skip]
static RUNTIMES: &[Runtime] = &[
    runtime("R", &["libR."], &["R"], &["Rf_eval", "Rf_mainloop"]),
    runtime("Julia", &["libjulia"], &["julia"], &["ijl_apply", "jl_apply"]),
    runtime("Perl", &["libperl."], &["perl"], &["Perl_runops", "Perl_pp_", "perl_parse"]),
    runtime(Runtime::JAVA, &["libjvm.", "libjava.", "libjli.", "libnio."], &["java"], &["Java_", "JVM_"]),
    runtime("Node", &["libnode."], &["node", "nodejs"], &["node::fs::", "node::Start("]),
    runtime("JavaScript", &["libv8.", "libmozjs"], &["deno", "bun", "qjs"], &[]),
    runtime("Ruby", &["libruby"], &["ruby"], &["rb_vm_exec", "ruby_run_node"]),
    runtime("PHP", &["libphp"], &["php", "php-fpm"], &["zend_execute", "php_execute_script"]),
    runtime("Lua", &["liblua"], &["lua", "luajit"], &["lua_pcall", "lua_resume"]),
    runtime("Tcl", &["libtcl8", "libtcl9"], &["tclsh", "wish"], &["Tcl_Eval", "TclNRRunCallbacks"]),
    runtime("Octave", &["liboctinterp."], &["octave-cli"], &["octave::tree_evaluator::"]),
    runtime("MATLAB", &["libmwm_interpreter.", "libmwmcr."], &["MATLAB"], &[]),
    runtime(".NET", &["libcoreclr.", "libSystem.Native.", "libmono"], &["dotnet", "mono-sgen"], &[]),
    runtime("Erlang", &[], &["beam.smp"], &[]),
    runtime("Scheme", &["libguile-"], &["guile", "racket"], &[]),
    runtime("Lisp", &[], &["sbcl"], &[]),
    runtime("OCaml", &[], &["ocamlrun"], &[]),
    runtime("awk", &[], &["awk", "gawk", "mawk", "nawk", "original-awk"], &[]),
    runtime(Runtime::SHELL, &[], &["sh", "bash", "dash", "zsh", "ksh", "tcsh", "fish"], &[]),
];

impl Runtime {
    /// The name that all shells share.
    pub const SHELL: &str = "shell";
    /// The name of every virtual machine for Java.
    pub const JAVA: &str = "Java";

    /// The runtime that has a library or an executable of this name. A user's program can have such
    /// a name too.
    pub fn named(path: &[u8]) -> Option<&'static Self> {
        let name = file_name(path);
        (RUNTIMES.iter()).find(|it| it.has_library(name) || it.has_program(name))
    }

    /// The runtime that a frame is part of. `named` is [`Self::named`] for its module.
    pub fn of(found: StackFrame<'_>, named: Option<&'static Self>) -> Option<&'static Self> {
        let name = file_name(&found.module?.path);
        let is_sure = |it: &&Self| {
            it.has_library(name)
                || found.frame.origin == Origin::Installed
                || it.functions.is_empty() && found.frame.line.is_none()
        };
        named.filter(is_sure).or_else(|| {
            let function = found.frame.function.as_deref()?;
            (RUNTIMES.iter()).find(|it| it.functions.iter().any(|it| function.starts_with(it)))
        })
    }

    fn has_library(&self, name: &str) -> bool {
        self.libraries.iter().any(|it| name.starts_with(it))
    }

    fn has_program(&self, name: &str) -> bool {
        let is_version = |it: char| it.is_ascii_digit() || matches!(it, '.' | '-');
        self.programs.contains(&name.trim_end_matches(is_version))
    }
}

fn file_name(path: &[u8]) -> &str {
    let name = path.rsplit(|byte| *byte == b'/').next().unwrap_or(path);
    str::from_utf8(name).unwrap_or_default()
}

impl Catalog {
    /// The innermost runtime on a stack whose frames were not read.
    pub fn unread_runtime(&self, stack: StackId) -> Option<&'static Runtime> {
        (self.frames(stack)).find_map(|it| Runtime::of(it, Runtime::named(&it.module?.path)))
    }

    /// Whether a stack has Java's frames.
    pub fn has_java_frames(&self, stack: StackId) -> bool {
        (self.frames(stack)).any(|it| it.frame.language == Language::Java)
    }
}
