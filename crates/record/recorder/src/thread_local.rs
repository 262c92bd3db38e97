//! Thread-local variables that can be used inside `malloc`.

use core::ops::Deref;

/// The calling thread's variable. Unlike a `'static` reference, it cannot leave the thread.
pub struct ThreadLocal<T>(*const T);

impl<T> ThreadLocal<T> {
    /// # Safety
    ///
    /// `address` is that of a valid `T` for as long as the calling thread lives.
    #[inline(always)]
    pub unsafe fn at(address: *const T) -> Self {
        Self(address)
    }
}

impl<T> Deref for ThreadLocal<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: the pointer keeps this value from being sent, so its thread is running.
        unsafe { &*self.0 }
    }
}

/// Defines `fn $name() -> ThreadLocal<$type>`, a variable that starts as zero bytes and is never
/// dropped. It uses the initial-exec model, as the general one can call `malloc` on first use.
///
/// The `unsafe` promises that zero bytes keep the type's invariants. A type for which they are not
/// even a value does not compile:
///
/// ```compile_fail,E0080
/// wakeline_recorder::zeroed_thread_local!(fn text() -> &'static str = unsafe "text");
/// ```
#[macro_export]
macro_rules! zeroed_thread_local {
    ($(#[$doc:meta])* $vis:vis fn $name:ident() -> $type:ty = unsafe $symbol:literal) => {
        core::arch::global_asm!(
            ".pushsection .tbss,\"awT\",@nobits",
            ".balign {alignment}",
            concat!(".globl ", $symbol),
            concat!(".hidden ", $symbol),
            concat!($symbol, ": .zero {size}"),
            ".popsection",
            alignment = const align_of::<$type>(),
            size = const size_of::<$type>(),
        );

        // SAFETY: the compiler checks the value of a constant.
        const _: $type = unsafe { core::mem::zeroed() };

        $(#[$doc])*
        #[inline(always)]
        $vis fn $name() -> $crate::ThreadLocal<$type> {
            let address: *const $type = wakeline_arch::thread_local_address!($symbol);
            // SAFETY: the variable is aligned and zeroed, and lives as long as the thread.
            unsafe { $crate::ThreadLocal::at(address) }
        }
    };
}
