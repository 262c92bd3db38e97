//! Debug information that is compressed or kept outside the binary.

use std::{env, fs};

use tempfile::TempDir;
use wakeline_model::Frame;
use wakeline_symbols::Symbols;

use crate::support::{Project, in_own_process, named};

const SEPARATE: &str = "objcopy --only-keep-debug app app.debug; strip app";
const LINK: &str = "objcopy --add-gnu-debuglink=app.debug app";

#[test]
fn compressed_sections_are_inflated() {
    let project = Project::new();
    for (method, sign) in [("zlib", "ZLIB"), ("zstd", "ZSTD"), ("zlib-gnu", "zdebug")] {
        project.build_c("");
        project.sh(&format!(
            "objcopy --compress-debug-sections={method} app; readelf -tW app | grep -q {sign}"
        ));
        assert_eq!(project.run()[0].frames(), project.c_frames(), "{method}");
    }
}

#[test]
fn debuglink_is_followed_only_to_the_same_build() {
    for flags in ["-Wl,--build-id", "-Wl,--build-id=none"] {
        let project = Project::new();
        project.build_c(flags);
        project.sh(&format!("{SEPARATE}; {LINK}"));
        let call = project.run().remove(0);
        assert_eq!(call.frames(), project.c_frames(), "{flags}");

        project.sh("mkdir .debug; mv app.debug .debug");
        assert_eq!(call.frames(), project.c_frames(), "{flags}");

        project.shift_lines();
        project.sh(&format!(
            "gcc -O2 -g {flags} main.c save.c probe.o -o new
             objcopy --only-keep-debug new .debug/app.debug"
        ));
        assert_eq!(call.frames(), [Frame::default()], "{flags}");
    }
}

#[test]
fn debug_folders_are_searched_by_path_and_by_build_id() {
    let folder = TempDir::new().unwrap();
    let folders = format!("/nonexistent::{}", folder.path().display());
    if !in_own_process(|child| _ = child.env("WAKELINE_DEBUG_DIRS", folders)) {
        return;
    }
    let folders = env::var("WAKELINE_DEBUG_DIRS").unwrap();
    let root = folders.rsplit(':').next().unwrap();
    let project = Project::new();
    project.build_c("");
    project.sh(&format!(
        "{SEPARATE}; {LINK}; mkdir -p {root}$PWD; mv app.debug {root}$PWD"
    ));
    let call = project.run().remove(0);
    assert_eq!(call.frames(), project.c_frames());

    project.sh(&format!(
        "id=$(readelf -n app | sed -n 's/.*Build ID: //p'); rest=${{id#??}}
         folder={root}/.build-id/${{id%$rest}}
         mkdir -p $folder; mv {root}$PWD/app.debug $folder/$rest.debug"
    ));
    assert_eq!(call.frames(), project.c_frames());

    fs::remove_file(project.path("app")).unwrap();
    assert_eq!(call.frames(), project.c_frames());
}

#[test]
fn dwz_supplement_is_read() {
    let project = Project::new();
    project.build_c("");
    project.sh("cp app twin; dwz -m shared.debug -M shared.debug app twin");
    let call = project.run().remove(0);
    assert_eq!(call.frames(), project.c_frames());

    project.sh("rm shared.debug");
    let frames = call.frames();
    assert_ne!(frames, project.c_frames());
    assert_eq!(frames.last().unwrap().function, named("save").function);
}

#[test]
fn split_dwarf_is_read_loose_and_packaged() {
    let project = Project::new();
    project.build_c("-gsplit-dwarf -gdwarf-5");
    assert_eq!(project.run()[0].frames(), project.c_frames());

    // GNU dwp packages only version 4; the Rust test covers packages of version 5.
    project.build_c("-gsplit-dwarf -gdwarf-4");
    let call = project.run().remove(0);
    assert_eq!(call.frames(), project.c_frames());
    project.sh("dwp main.dwo save.dwo -o app.dwp; rm *.dwo");
    assert_eq!(call.frames(), project.c_frames());

    // The line table stays in the binary.
    project.sh("rm app.dwp");
    assert_eq!(call.frames(), [project.frame("save", "save.c", "put_row")]);
}

#[test]
fn split_dwarf_of_another_build_is_refused() {
    let project = Project::new();
    project.build_c("-gsplit-dwarf");
    let call = project.run().remove(0);
    let expected = [project.frame("save", "save.c", "put_row")];
    project.shift_lines();
    project.sh("gcc -O2 -g -gsplit-dwarf -c save.c");
    assert_eq!(call.frames(), expected);
}

#[test]
fn split_dwarf_written_after_opening_is_refused_whatever_its_id() {
    let project = Project::new();
    project.build_c("-gsplit-dwarf");
    let call = project.run().remove(0);
    let symbols = Symbols::load(call.open()).unwrap();
    project.sh("touch -d '1 second' save.dwo");
    let expected = [project.frame("save", "save.c", "put_row")];
    assert_eq!(symbols.resolve(call.address), expected);
}
