//! The exports that Rust cannot express, around each processor's instructions for them.

/// What a handler tells its entry point to do.
#[repr(C)]
pub struct Reply {
    value: usize,
    forward_to: usize,
}

impl Reply {
    /// Return `value` to the program.
    #[inline(always)]
    pub fn value(value: isize) -> Self {
        Self {
            value: value as usize,
            forward_to: 0,
        }
    }

    /// Jump to `address` with the program's registers and stack exactly as they came.
    #[inline(always)]
    pub fn forward(address: usize) -> Self {
        Self {
            value: 0,
            forward_to: address,
        }
    }
}

/// Exports a variadic function. The body, an unsafe context as in `interpose!`, gets a
/// `*const Variadic` and gives a [`Reply`].
macro_rules! variadic {
    ($name:ident = |$arguments:ident| $body:expr) => {
        const _: () = {
            unsafe extern "C" fn handle(
                $arguments: *const $crate::arch::Variadic,
            ) -> $crate::arch::Reply {
                // SAFETY: see the macro's description.
                #[allow(unused_unsafe)]
                unsafe {
                    $body
                }
            }

            #[cfg_attr(not(test), unsafe(no_mangle))]
            #[unsafe(naked)]
            unsafe extern "C" fn $name() {
                variadic_entry!(handle)
            }
        };
    };
}

/// Exports a function that returns twice on one stack, so that the first return destroys its frame.
///
/// `$before(return_address) -> usize` keeps the address elsewhere and gives the real function.
/// `$after(result) -> Resume` runs on each return and gives the address back.
macro_rules! returning_twice {
    ($name:ident = $before:ident, $after:ident) => {
        #[cfg_attr(not(test), unsafe(no_mangle))]
        #[unsafe(naked)]
        unsafe extern "C" fn $name() {
            returning_twice_entry!($before, $after)
        }
    };
}

/// Exports `$function` as one version of the symbol `$name`.
#[cfg(all(symbol_versions, not(test)))]
macro_rules! export_version {
    ($function:ident as $name:ident $at:literal $version:literal) => {
        #[unsafe(export_name = concat!("wakeline.", stringify!($name), ".", $version))]
        #[unsafe(naked)]
        unsafe extern "C" fn entry() {
            core::arch::naked_asm!(
                concat!(
                    ".symver wakeline.", stringify!($name), ".", $version, ", ",
                    stringify!($name), $at, $version
                ),
                ".cfi_startproc",
                jump!(),
                ".cfi_endproc",
                sym $function,
            )
        }
    };
}

/// What a new thread runs.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ThreadStart {
    pub function: usize,
    pub argument: usize,
}

/// The address of a thread's function that passes its argument to `$first`, and then runs the
/// [`ThreadStart`] that this returns with no frame of its own left on the stack.
macro_rules! through {
    ($first:ident) => {{
        #[unsafe(naked)]
        unsafe extern "C" fn entry() {
            through_entry!($first)
        }
        entry as *const () as usize
    }};
}
