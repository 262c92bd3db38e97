//! Corrupt files.

use std::fs;

use wakeline_symbols::{Binary, Symbols, inspect_program};

use crate::support::{Project, named};

#[test]
fn corrupt_debug_sections_degrade_to_symbols() {
    let project = Project::new();
    for section in [".debug_info", ".debug_abbrev", ".debug_line"] {
        project.build_c("");
        project.sh(&format!(
            "yes | head -c 999 > junk; objcopy --update-section {section}=junk app"
        ));
        assert_eq!(project.run()[0].frames(), [named("save")], "{section}");
    }
}

#[test]
fn no_changed_byte_or_cut_panics() {
    let project = Project::new();
    for flags in ["", "-gz"] {
        project.build_c(&format!("{flags} -Wl,-z,noseparate-code"));
        let call = project.run().remove(0);
        let path = project.path("app");
        let whole = fs::read(&path).unwrap();
        let expected = project.c_frames();
        let flipped = (0..whole.len()).map(|at| {
            let mut bytes = whole.clone();
            bytes[at] ^= [0xff, 0x80, 0x01][at % 3];
            bytes
        });
        let cut = (0..whole.len()).step_by(61).map(|at| whole[..at].to_vec());
        let (mut intact, mut degraded, mut refused) = (0, 0, 0);
        for bytes in flipped.chain(cut) {
            fs::remove_file(&path).unwrap();
            fs::write(&path, bytes).unwrap();
            inspect_program(&path).unwrap();
            let loaded = Binary::open(&call.module, &[]).and_then(Symbols::load);
            match loaded.map(|symbols| symbols.resolve(call.address)) {
                Ok(frames) if frames == expected => intact += 1,
                Ok(frames) => {
                    assert!(!frames.is_empty());
                    degraded += 1;
                }
                Err(_) => refused += 1,
            }
        }
        assert!(intact > 0 && degraded > 0 && refused > 0);
    }
}
