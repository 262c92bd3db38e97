//! Modules, held against the kernel's list of mappings.

use std::os::unix::ffi::OsStrExt;

use wakeline_unwind::{LoadedModule, find_module};

use crate::support::library::build;
use crate::take_turn;

fn first_mapped_file(module: &LoadedModule) -> String {
    let (start, end) = module.first_mapping();
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    let line = maps
        .lines()
        .find(|line| line.starts_with(&format!("{start:08x}-{end:08x} ")));
    let line = line.unwrap_or_else(|| panic!("{start:x}-{end:x} is not in\n{maps}"));
    line[line.find('/').unwrap()..].to_owned()
}

#[test]
fn a_library_has_its_name_build_id_and_mapping() {
    let _turn = take_turn();
    let cases: [(&[&str], &[u8]); 3] = [
        (&["-Wl,--build-id=0x0102030405"], &[1, 2, 3, 4, 5]),
        (&["-Wl,--build-id=none"], &[]),
        (
            &["-Wl,--build-id=0xaabbccdd", "-Wl,-Ttext-segment=0x30000000"],
            &[0xaa, 0xbb, 0xcc, 0xdd],
        ),
    ];
    for (flags, build_id) in cases {
        let built = build("tests/programs/plugin.c", &[flags, &["-DFRAME=8"]].concat());
        let address = built.load().entry(c"enter") as usize as u64;
        let module = find_module(address).unwrap();
        assert!((module.start..module.end).contains(&address));
        assert_eq!(
            module.start - module.bias,
            if flags.len() == 2 { 0x3000_0000 } else { 0 }
        );
        assert_eq!(module.name, built.path.as_os_str().as_bytes());
        assert_eq!(module.build_id(), build_id);
        assert_eq!(
            first_mapped_file(&module),
            built
                .path
                .canonicalize()
                .unwrap()
                .as_os_str()
                .to_str()
                .unwrap()
        );
    }
}

#[test]
fn the_main_program_has_no_name_and_the_heap_no_module() {
    let _turn = take_turn();
    let module = find_module(take_turn as *const () as u64).unwrap();
    assert_eq!(module.name, b"");
    assert_eq!(
        first_mapped_file(&module),
        std::env::current_exe().unwrap().to_str().unwrap()
    );
    let heap = Box::new(0);
    assert!(find_module(&raw const *heap as u64).is_none());
    assert!(find_module(0).is_none());
}
