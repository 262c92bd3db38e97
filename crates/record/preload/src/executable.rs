//! The program's own file, as it is loaded.

use core::slice;

use libc::{Elf64_Phdr, getauxval};
use wakeline_unwind::LoadedModule;

const GO_BUILD_INFORMATION: &[u8] = b"\xff Go buildinf:";

/// The executable, as the kernel describes it.
pub fn executable() -> Option<LoadedModule> {
    // SAFETY: the kernel always supplies the values, and has mapped the headers unless they are at 0.
    unsafe {
        let first = (getauxval(libc::AT_PHDR) as *const Elf64_Phdr).as_ref()?;
        let headers = slice::from_raw_parts(first, getauxval(libc::AT_PHNUM) as usize);
        let own = headers.iter().find(|it| it.p_type == libc::PT_PHDR)?;
        LoadedModule::lasting(headers.as_ptr() as u64 - own.p_vaddr, c"", headers)
    }
}

/// Whether a dynamic program shows one of the signs of Go that cost nothing to look for.
pub fn is_go(module: &LoadedModule) -> bool {
    const NT_GO_BUILD_ID: u32 = 4;
    module.note(b"Go\0\0", NT_GO_BUILD_ID).is_some()
        || module
            .exports()
            .is_some_and(|it| it.lookup("_cgo_topofstack", "").is_some())
        || module
            .data()
            .last()
            .is_some_and(|data| data.starts_with(GO_BUILD_INFORMATION))
}
