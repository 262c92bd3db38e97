//! What `inspect_program` says of real executables and scripts.

use std::io::ErrorKind;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use wakeline_symbols::{Program, inspect_program};

use crate::support::{Project, in_own_process};

#[test]
fn linkage_and_platform() {
    let project = Project::new();
    project.sh(r"gcc secure.c -o pie; gcc -no-pie secure.c -o fixed
        gcc -static secure.c -o static; gcc -static-pie secure.c -o static-pie
        cp /lib64/ld-linux-x86-64.so.2 loader
        gcc secure.c -Wl,--dynamic-linker=/lib/ld-musl-x86_64.so.1 -o musl
        cp pie arm; printf '\267' | dd of=arm bs=1 seek=18 conv=notrunc
        echo nop | as --32 -o i386.o; ld -m elf_i386 i386.o -o i386
        objcopy --add-section .go.buildinfo=secure.c pie go");
    for (name, is_static, is_foreign, is_go) in [
        ("pie", false, false, false),
        ("fixed", false, false, false),
        ("loader", false, false, false),
        ("static", true, false, false),
        ("static-pie", true, false, false),
        ("musl", false, true, false),
        ("arm", false, true, false),
        ("i386", false, true, false),
        ("go", false, false, true),
    ] {
        let expected = Program {
            is_static,
            is_foreign,
            is_go,
            ..Program::default()
        };
        let found = inspect_program(&project.path(name)).unwrap();
        assert_eq!(found, expected, "{name}");
    }
}

#[test]
fn scripts_are_followed_to_their_interpreter() {
    let project = Project::new();
    project.sh(r##"gcc -static secure.c -o static
        echo "#! $PWD/static -x" > inner; printf "#!$PWD/inner" > outer
        echo true > plain; echo "#!$PWD/loop" > loop; echo "#!$PWD/absent" > broken; mkfifo fifo"##);
    let inspect = |name| inspect_program(&project.path(name));
    let outer = inspect("outer").unwrap();
    assert!(outer.is_static);
    assert_eq!(outer.interpreter, Some(project.path("static")));
    let plain = inspect("plain").unwrap();
    assert_eq!(plain.interpreter.as_deref(), Some(Path::new("/bin/sh")));
    assert_eq!(inspect("broken").unwrap_err().kind(), ErrorKind::NotFound);
    assert_eq!(inspect("fifo").unwrap_err().kind(), ErrorKind::InvalidInput);
    let too_deep = rustix::io::Errno::LOOP.raw_os_error();
    assert_eq!(inspect("loop").unwrap_err().raw_os_error(), Some(too_deep));
}

/// Only root can make the files that change ids, and then checks them as another user too.
#[test]
fn secure_mode_agrees_with_the_kernel() {
    const FOLDER: &str = "SYMBOLS_TEST_FOLDER";
    const OTHER_ID: u32 = 65534;
    let check = |folder: &Path| {
        for entry in folder.read_dir().unwrap() {
            let path = entry.unwrap().path();
            let is_secure = Command::new(&path).status().unwrap().code() == Some(1);
            let program = inspect_program(&path).unwrap();
            assert_eq!(program.is_setuid, is_secure, "{path:?}");
        }
    };
    if let Some(folder) = std::env::var_os(FOLDER) {
        return check(Path::new(&folder));
    }
    let project = Project::new();
    project.sh(
        r##"mkdir bin; chmod 755 . bin; cd bin; gcc ../secure.c -o plain; chmod 755 plain
        install -m 4755 plain own; echo "#!$PWD/plain" > script; chmod 4755 script"##,
    );
    if rustix::process::getuid().is_root() {
        project.sh(&format!(
            "cd bin; install -m 4711 plain unreadable
             install -o {OTHER_ID} -m 4755 plain user; install -g {OTHER_ID} -m 2755 plain group
             install plain capable; setcap cap_net_bind_service=ep capable"
        ));
        let folder = project.path("bin");
        in_own_process(|child| _ = child.env(FOLDER, folder).uid(OTHER_ID).gid(OTHER_ID));
    }
    check(&project.path("bin"));
}
