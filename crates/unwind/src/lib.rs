//! Call stack capture without allocation.
#![no_std]

use core::sync::atomic::{AtomicU32, Ordering};

/// The most frames in one stack. A deeper one is cut.
pub const MAX_FRAMES: usize = 256;
static GENERATION: AtomicU32 = AtomicU32::new(0);

/// Optional one-time set-up, for the library constructor.
pub fn init() {}
/// Call before the real `dlclose`.
pub fn begin_unload() {
    GENERATION.fetch_add(1, Ordering::SeqCst);
}
/// Call after the real `dlclose`.
pub fn end_unload() {
    GENERATION.fetch_add(1, Ordering::SeqCst);
}
/// Makes every cache forget its paths and rules.
pub fn forget_code() {
    GENERATION.fetch_add(1, Ordering::SeqCst);
}
/// Changes whenever code may have been unloaded.
pub fn code_generation() -> u32 {
    GENERATION.load(Ordering::Acquire)
}
/// Whether the page holding `address` can be read. Not implemented yet.
pub fn readable(_address: usize) -> bool {
    false
}
/// The module that holds `address`. Not implemented yet.
pub fn find_module(_address: u64) -> Option<LoadedModule> {
    None
}

/// An ELF object in memory.
#[derive(Clone, Copy)]
pub struct LoadedModule {
    /// Lowest address.
    pub start: u64,
    /// One past the highest address.
    pub end: u64,
    /// Run-time address minus link-time address.
    pub bias: u64,
    /// The link map's name; empty for the main program.
    pub name: &'static [u8],
}
impl LoadedModule {
    /// The GNU build id; may be empty.
    pub fn build_id(&self) -> &[u8] {
        &[]
    }
    /// Page-aligned range of the first `PT_LOAD`.
    pub fn first_mapping(&self) -> (u64, u64) {
        (self.start, self.end)
    }
}

/// Where a walk starts.
#[derive(Clone, Copy)]
pub struct Registers(());
impl Registers {
    /// The registers at this point of the calling function.
    #[inline(always)]
    pub fn here() -> Self {
        Self(())
    }
}

/// One distinct call stack.
pub struct Remembered {
    /// The caller's to use; 0 on a new entry.
    pub tag: u64,
}
impl Remembered {
    /// Innermost first.
    pub fn frames(&self) -> &[u64] {
        &[]
    }
    /// Whether outer frames are missing.
    pub fn cut(&self) -> bool {
        true
    }
}

/// The call paths that one lane has seen. All-zero bytes are an empty cache.
#[derive(Default)]
pub struct StackCache(usize);
impl StackCache {
    /// An empty cache.
    pub const fn new() -> Self {
        Self(0)
    }
    /// Forgets everything, also after an abandoned `capture`.
    pub fn reset(&mut self) {
        self.0 = 0;
    }
    /// Unmaps the cache's memory.
    pub fn release(&mut self) {
        self.0 = 0;
    }
    /// The current call stack. Not implemented yet.
    ///
    /// # Safety
    /// The frame that took `registers` must still be live on this thread.
    pub unsafe fn capture(&mut self, _registers: &Registers) -> Option<&mut Remembered> {
        None
    }
}
