//! Processes that give up descriptors, files, privileges or address space.

use std::fs;
use std::path::Path;

use wakeline_testing::require_root;

use super::{assert_every_byte_is_a_write, unchanged};
use crate::support::{Scratch, Trace};

fn check(scratch: &Scratch, arguments: &[&str]) -> Trace {
    let job = scratch.job(scratch.compile("harmless/confined.c", &[]));
    let trace = unchanged(&job.args(arguments));
    assert_every_byte_is_a_write(scratch, &trace);
    trace
}

#[test]
fn closing_and_replacing_descriptors_that_it_does_not_own() {
    check(&Scratch::in_memory(), &["close"]);
}

#[test]
fn a_full_descriptor_table() {
    check(&Scratch::in_memory(), &["full"]);
}

#[test]
fn a_limit_on_address_space_takes_no_descriptor_either() {
    check(&Scratch::in_memory(), &["address_space"]);
}

#[test]
fn mlockall_does_not_lock_the_spool() {
    if require_root() {
        check(&Scratch::in_memory(), &["mlockall"]);
    }
}

#[test]
fn a_change_of_user() {
    if require_root() {
        check(&Scratch::in_memory(), &["setuid"]);
    }
}

#[test]
fn programs_in_a_chroot_do_not_complain_of_the_missing_library() {
    if !require_root() {
        return;
    }
    let scratch = Scratch::in_memory();
    let root = scratch.path("root");
    let needed = scratch.job("ldd").arg("/bin/sh").succeed();
    let needed = needed.split_whitespace().chain(["/bin/sh"]);
    for file in needed.filter_map(|word| word.strip_prefix('/')) {
        fs::create_dir_all(root.join(file).parent().unwrap()).unwrap();
        fs::copy(Path::new("/").join(file), root.join(file)).unwrap();
    }
    let trace = check(&scratch, &["chroot", root.to_str().unwrap()]);
    let gaps = trace.report().gaps;
    assert!(gaps.iter().any(|gap| gap.reason == "untraced"), "{gaps:#?}");
}
