//! Stacks that cannot be finished are cut, and nothing faults.

use std::ptr;

use wakeline_unwind::{find_module, forget_code, readable};

use crate::support::Checker;
use crate::support::library::build;
use crate::{Lean, capture_only, seeded, shape, take_turn};

fn checker() -> Checker {
    let mut checker = Checker::default();
    checker.without_reference = true;
    checker
}

fn map_page() -> *mut libc::c_void {
    let (access, flags) = (libc::PROT_READ, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: the kernel chooses the address.
    let page = unsafe { libc::mmap(ptr::null_mut(), 4096, access, flags, -1, 0) };
    assert_ne!(page, libc::MAP_FAILED);
    page
}

fn protect(page: u64, access: i32) {
    // SAFETY: the callers pass pages that only they use.
    assert_eq!(unsafe { libc::mprotect(page as *mut _, 4096, access) }, 0);
}

#[test]
fn the_probe_tells_readable_pages_from_others() {
    let page = map_page() as usize;
    assert!(readable(page) && readable(page + 4095));
    protect(page as u64, libc::PROT_NONE);
    for address in [page, page + 4095, 0, 7, 4096, 1 << 60, usize::MAX] {
        assert!(!readable(address), "{address:#x}");
    }
}

#[test]
fn missing_and_senseless_tables_cut_the_stack() {
    let _turn = take_turn();
    let cases = [
        (c"through_generated_code", 1),
        (c"without_table", 2),
        (c"circular_table", 2),
        (c"endless_table", 2),
    ];
    for (name, depth) in cases {
        let mut checker = checker();
        for sample in checker.run(shape(name), [0; 5]) {
            assert_eq!(
                (sample.cached.frames.len(), sample.cached.cut),
                (depth, true),
                "{name:?}"
            );
        }
        assert_eq!(checker.cache.walks(), 1, "{name:?}");
    }
}

#[test]
fn a_stray_word_is_not_a_frame() {
    let _turn = take_turn();
    // Constants may share a segment with code.
    static mut DATA: u64 = 1;
    let words = [0, 1, u64::MAX, &raw const DATA as u64, map_page() as u64];
    let places = words
        .iter()
        .map(|word| &raw const *word as i64)
        .chain([0, 3, 4096, -8, 1 << 60]);
    for sample in checker().run(shape(c"lying_table"), places) {
        assert_eq!((sample.cached.frames.len(), sample.cached.cut), (2, true));
    }
}

#[test]
fn a_remembered_slot_beyond_the_stack_may_vanish() {
    let _turn = take_turn();
    let page = map_page() as u64;
    let mut checker = checker();
    let calls = (0..4).map(|call| {
        protect(
            page,
            if call < 2 {
                libc::PROT_READ
            } else {
                libc::PROT_NONE
            },
        );
        page as i64
    });
    assert!(
        checker
            .run(shape(c"lying_table"), calls)
            .iter()
            .all(|sample| sample.cached.cut)
    );
    assert_eq!(checker.cache.walks(), 3);
}

#[test]
fn damaged_tables_never_fault() {
    let _turn = take_turn();
    let entry = build("tests/programs/shapes.c", &["-Wl,-z,separate-code"])
        .load()
        .entry(c"tree");
    let (start, bytes) = unwind_tables(entry as usize as u64);
    for page in (start & !4095..start + bytes).step_by(4096) {
        protect(page, libc::PROT_READ | libc::PROT_WRITE);
    }
    let mut random = seeded(11);
    // A damaged table may read the probe's own variables, so two captures need not agree.
    let mut lean = Lean::default();
    for _ in 0..20_000 {
        let places = [(); 3].map(|()| (start + random() % bytes) as *mut u8);
        // SAFETY: the tables are now writable, and only the capture below reads them.
        let originals = places.map(|place| unsafe { place.replace(random() as u8) });
        forget_code();
        entry(capture_only, (&raw mut lean).cast(), 0x7654_3218);
        for (place, original) in places.into_iter().zip(originals).rev() {
            // SAFETY: as above.
            unsafe { place.write(original) };
        }
    }
    assert!(
        (1000..19_000).contains(&lean.whole),
        "{} stacks were whole",
        lean.whole
    );
}

/// The range from `.eh_frame_hdr` to the end of its segment, in the module that holds `address`.
fn unwind_tables(address: u64) -> (u64, u64) {
    let module = find_module(address).unwrap();
    // SAFETY: the fixture's first page holds its ELF header and program headers.
    let headers: &[libc::Elf64_Phdr] = unsafe {
        let elf = &*(module.start as *const libc::Elf64_Ehdr);
        std::slice::from_raw_parts((module.start + elf.e_phoff) as *const _, elf.e_phnum.into())
    };
    let index = headers
        .iter()
        .find(|h| h.p_type == libc::PT_GNU_EH_FRAME)
        .unwrap()
        .p_vaddr;
    let end = headers
        .iter()
        .map(|h| h.p_vaddr + h.p_memsz)
        .find(|&end| end > index)
        .unwrap();
    (module.bias + index, end - index)
}
