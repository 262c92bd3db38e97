//! Functions, lines and inlined calls for each compiler.

use wakeline_model::{Frame, Origin};
use wakeline_symbols::{Symbols, is_libc};

use crate::support::{Call, Project, named};

fn user_frames(stack: &[Call]) -> Vec<Frame> {
    let frames = stack.iter().flat_map(Call::frames);
    frames.filter(|f| f.origin == Origin::User).collect()
}

#[test]
fn c_inlined_calls_are_expanded() {
    let project = Project::new();
    let mut expected = project.c_frames();
    expected.push(project.frame("main", "main.c", "main"));
    for flags in ["-fPIE -pie", "-fno-PIE -no-pie", "-gdwarf-4", "-gdwarf64"] {
        project.build_c(flags);
        assert_eq!(user_frames(&project.run()), expected, "{flags}");
    }
}

#[test]
fn shared_object_built_in_another_folder_has_normal_paths() {
    let project = Project::new();
    project.sh("mkdir build; cd build
         gcc -O2 -g -shared -fPIC .././save.c ../probe.o -o libsave.so
         gcc -O2 -g ../main.c -L. -lsave -Wl,-rpath,$PWD -o ../app");
    let stack = project.run();
    assert!(stack[0].module.path.ends_with(b"libsave.so"));
    assert_eq!(stack[0].frames(), project.c_frames());
}

#[test]
fn code_that_the_linker_discarded_lends_no_lines() {
    let project = Project::new();
    let body = "calls++;\n".repeat(2000);
    let unused = format!("extern volatile int calls;\nvoid unused(void) {{\n{body}}}\n");
    std::fs::write(project.path("unused.c"), unused).unwrap();
    let mut expected = project.c_frames();
    expected.push(project.frame("main", "main.c", "main"));
    for sources in ["unused.c save.c", "save.c unused.c", "ab.c", "ba.c"] {
        project.sh(&format!(
            r#"printf '#include "%s"\n' unused.c save.c > ab.c; tac ab.c > ba.c
            gcc -O2 -g -ffunction-sections -Wl,--gc-sections main.c {sources} probe.o -o app"#
        ));
        assert_eq!(user_frames(&project.run()), expected, "{sources}");
    }
}

#[test]
fn discarded_code_that_ends_inside_a_real_function_lends_no_lines() {
    let project = Project::new();
    let build = |size: u64| {
        project.sh(&format!(
            r#"echo 'void unused(void) {{ __asm__(".skip {size} - 1"); }}' > unused.c
            gcc -O2 -g -ffunction-sections -Wl,--gc-sections unused.c main.c save.c probe.o -o app"#
        ));
        project.run().remove(0)
    };
    let address = build(1).address;
    assert_eq!(build(address).frames(), project.c_frames());
    assert_eq!(build(address + 2).frames(), [named("save")]);
    assert_eq!(build(address + 4096).frames(), project.c_frames());
}

#[test]
fn cpp_names_are_qualified_and_system_headers_passed_over() {
    let project = Project::new();
    project.sh("g++ -O2 -g writer.cpp probe.o -o app");
    let stack = project.run();
    let flush = "store::(anonymous namespace)::flush";
    assert_eq!(
        user_frames(&stack),
        [
            project.frame("store::Writer::operator()", "writer.cpp", "call"),
            project.frame(flush, "writer.cpp", "flush"),
            project.frame("main", "writer.cpp", "main"),
        ]
    );
    let for_each = &stack[0].frames()[1];
    assert!(for_each.function.as_ref().unwrap().contains("for_each"));
    assert_eq!(for_each.origin, Origin::Library);
}

#[test]
fn fortran_names_read_as_in_the_source() {
    let project = Project::new();
    project.sh("gfortran -O2 -g -fno-inline grid.f90 probe.o -o app");
    assert_eq!(
        user_frames(&project.run())[..3],
        [
            project.frame("grid::dump", "grid.f90", "dump"),
            project.frame("checkpoint", "grid.f90", "checkpoint"),
            project.frame("model", "grid.f90", "model"),
        ]
    );
}

#[test]
fn rust_standard_library_is_passed_over() {
    let project = Project::new();
    for flags in [
        "",
        "-Csymbol-mangling-version=v0",
        "-Csplit-debuginfo=unpacked",
        "-Csplit-debuginfo=packed",
        "-Csplit-debuginfo=packed -Cdwarf-version=5",
    ] {
        project.sh(&format!(
            "rm -f *.dwo; rustc --edition 2024 -Copt-level=2 -g {flags} -Clink-arg=probe.o app.rs"
        ));
        let mut expected = ["put_row", "save", "main"]
            .map(|name| project.frame(&format!("app::{name}"), "app.rs", name))
            .to_vec();
        expected.push(named("main"));
        assert_eq!(user_frames(&project.run()), expected, "{flags}");
    }
}

#[test]
fn without_lines_the_standard_libraries_are_known_by_name() {
    let project = Project::new();
    project.sh("rustc --edition 2024 -Cstrip=debuginfo -Clink-arg=probe.o app.rs");
    let expected = ["app::save", "app::main", "main"].map(named);
    assert_eq!(user_frames(&project.run()), expected);

    project.sh("g++ writer.cpp probe.o -o app");
    let stack = project.run();
    let for_each = &stack[0].frames()[0];
    let name = for_each.function.as_ref().unwrap();
    assert!(name.starts_with("std::for_each<"), "{name}");
    assert_eq!(for_each.origin, Origin::Library);
}

#[test]
fn libc_and_start_up_code_have_names_and_no_lines() {
    let project = Project::new();
    project.build_c("");
    let stack = project.run();
    let [.., start_main, start] = stack.as_slice() else {
        panic!("the stack is too short");
    };
    assert!(is_libc(&start_main.module) && !is_libc(&start.module));
    for (call, name) in [(start_main, "__libc_start_main"), (start, "_start")] {
        let origin = Origin::Libc;
        assert_eq!(
            call.frames(),
            [Frame {
                origin,
                ..named(name)
            }]
        );
    }
}

#[test]
fn a_symbol_names_only_the_addresses_inside_it() {
    let project = Project::new();
    project.build_c("-Wl,--export-dynamic-symbol=save");
    let listing = project.sh("nm -S app | grep ' save$'");
    let mut numbers = listing.split(' ').map(|n| u64::from_str_radix(n, 16));
    let mut next = || numbers.next().unwrap().unwrap();
    let (start, size) = (next(), next());

    project.sh("strip --strip-debug app");
    assert_eq!(project.run()[1].frames(), [named("main")]);

    project.sh("strip app");
    let stack = project.run();
    assert_eq!(stack[1].frames(), [Frame::default()]);
    let symbols = Symbols::load(stack[0].open()).unwrap();
    for inside in [start, start + size - 1] {
        assert_eq!(symbols.resolve(inside), [named("save")]);
    }
    for outside in [0, start - 1, start + size, u64::MAX] {
        assert_eq!(symbols.resolve(outside), [Frame::default()]);
    }
}
