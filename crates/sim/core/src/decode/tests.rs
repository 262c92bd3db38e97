use super::*;
use crate::Register;

/// Micro-ops as `Class sources>destinations`, with registers as `r0`, `v0`, `f0` and `t`.
fn describe(instruction: &Instruction) -> String {
    let name = |register: &Register| {
        let kinds: [(_, fn(_) -> _); 3] = [
            ("r", Register::integer),
            ("v", Register::vector),
            ("f", Register::flags),
        ];
        let mut named = kinds
            .iter()
            .flat_map(|kind| (0..=255).map(move |number| (kind, number)));
        let found = named.find(|(kind, number)| kind.1(*number) == *register);
        found.map_or("t".to_owned(), |(kind, number)| {
            format!("{}{number}", kind.0)
        })
    };
    let list = |registers: &[Register]| registers.iter().map(name).collect::<Vec<_>>().join(",");
    let ops = instruction.micro_ops.iter();
    let ops = ops.map(|op| {
        format!(
            "{:?} {}>{}{}",
            op.class(),
            list(op.sources()),
            list(op.destinations()),
            if op.zeroing { " zeroing" } else { "" }
        )
    });
    ops.collect::<Vec<_>>().join("; ")
}

fn check(set: InstructionSet, cases: &[(&str, &[u8], Option<BranchKind>, &str)]) {
    let found = |&(text, bytes, branch, _): &(&str, &[u8], _, _)| {
        let instruction = set.decode(bytes, branch);
        assert_eq!(
            (instruction.fallback, instruction.branch),
            (false, branch),
            "{text}"
        );
        format!("{text}: {}", describe(&instruction))
    };
    let wrong = cases
        .iter()
        .filter(|case| found(case) != format!("{}: {}", case.0, case.3));
    assert_eq!(wrong.map(found).collect::<Vec<_>>(), [""; 0]);
}

#[test]
#[rustfmt::skip]
fn x86_64_has_its_real_dependences() {
    use BranchKind::*;
    check(InstructionSet::X86_64, &[
        ("mov rax, [rbx+rcx*8]", b"\x48\x8b\x04\xcb", None, "Load r1,r3>r0"),
        ("mov rax, [rax]", b"\x48\x8b\x00", None, "Load r0>r0"),
        ("mov al, [rbx]", b"\x8a\x03", None, "Load r0,r3>r0"),
        ("mov [rbx], rax", b"\x48\x89\x03", None, "Store r0,r3>"),
        ("add rax, [rbx]", b"\x48\x03\x03", None, "Load r3>t; Integer r0,t>r0,f0,f1"),
        ("add rax, [rax]", b"\x48\x03\x00", None, "Load r0>t; Integer r0,t>r0,f0,f1"),
        ("add [rbx], rax", b"\x48\x01\x03", None, "Load r3>t; Integer r0,t>f0,f1,t; Store r3,t>"),
        ("lea rax, [rbx+rcx]", b"\x48\x8d\x04\x0b", None, "Integer r1,r3>r0"),
        ("xor eax, eax", b"\x31\xc0", None, "Integer r0>r0,f0,f1 zeroing"),
        ("vpxor xmm0, xmm1, xmm1", b"\xc5\xf1\xef\xc1", None, "Vector v1>v0 zeroing"),
        ("xor eax, ebx", b"\x31\xd8", None, "Integer r0,r3>r0,f0,f1"),
        ("inc rax", b"\x48\xff\xc0", None, "Integer r0>r0,f1"),
        ("cmovb rax, rbx", b"\x48\x0f\x42\xc3", None, "Integer r0,r3,f0>r0"),
        ("shl rax, 3", b"\x48\xc1\xe0\x03", None, "Shift r0>r0,f0,f1"),
        ("imul rax, rbx", b"\x48\x0f\xaf\xc3", None, "Multiply r0,r3>r0,f0,f1"),
        ("div rbx", b"\x48\xf7\xf3", None, "Divide r0,r2,r3>r0,r2,f0,f1"),
        ("push rbx", b"\x53", None, "Store r3,r4>; Integer r4>r4"),
        ("pop rbx", b"\x5b", None, "Load r4>r3; Integer r4>r4"),
        ("call rax", b"\xff\xd0", Some(IndirectCall), "Store r4>; Integer r4>r4; Branch r0>"),
        ("ret", b"\xc3", Some(Return), "Load r4>t; Integer r4>r4; Branch t>"),
        ("jne", b"\x75\x00", Some(Conditional), "Branch f1>"),
        ("rep stosb", b"\xf3\xaa", None, "Store r0,r7,f2>; Integer r7>r7; Integer r1>r1"),
        ("mulsd xmm0, [rax]", b"\xf2\x0f\x59\x00", None, "Load r0>t; FloatMultiply v0,t>v0"),
        ("vaddpd ymm0, ymm1, ymm2", b"\xc5\xf5\x58\xc2", None, "FloatAdd v1,v2>v0"),
        ("vfmadd231pd ymm0, ymm1, ymm2", b"\xc4\xe2\xf5\xb8\xc2", None, "FloatMultiply v0,v1,v2>v0"),
        ("sqrtpd xmm0, xmm1", b"\x66\x0f\x51\xc1", None, "FloatDivide v1>v0"),
        ("vpaddd zmm0{k1}, zmm1, zmm2", b"\x62\xf1\x75\x49\xfe\xc2", None, "Vector v0,v1,v2,v33>v0"),
        ("prefetcht0 [rax]", b"\x0f\x18\x08", None, "Prefetch r0>"),
        ("nop [rax]", b"\x0f\x1f\x00", None, "Nop >"),
    ]);
    assert!(InstructionSet::X86_64.decode(b"\x0f\x05", None).serializing);
    check(InstructionSet::X86, &[("inc eax", b"\x40", None, "Integer r0>r0,f1")]);
}

#[test]
#[rustfmt::skip]
fn aarch64_has_its_real_dependences() {
    use BranchKind::*;
    let cases: &[(&str, u32, Option<BranchKind>, &str)] = &[
        ("add x0, x1, x2", 0x8b02_0020, None, "Integer r1,r2>r0"),
        ("cmp x0, x1", 0xeb01_001f, None, "Integer r0,r1>f0"),
        ("mov x0, xzr", 0xaa1f_03e0, None, "Integer >r0"),
        ("movk x0, #1", 0xf280_0020, None, "Integer r0>r0"),
        ("csel x0, x1, x2, eq", 0x9a82_0020, None, "Integer r1,r2,f0>r0"),
        ("madd x0, x1, x2, x3", 0x9b02_0c20, None, "Multiply r1,r2,r3>r0"),
        ("udiv x0, x1, x2", 0x9ac2_0820, None, "Divide r1,r2>r0"),
        ("ldr x0, [x1, x2]", 0xf862_6820, None, "Load r1,r2>r0"),
        ("ldr x0, [x1], #8", 0xf840_8420, None, "Load r1>r0; Integer r1>r1"),
        ("ldp x0, x1, [sp]", 0xa940_07e0, None, "Load r31>r0,r1"),
        ("stp x29, x30, [sp, #-16]!", 0xa9bf_7bfd, None, "Store r29,r30,r31>; Integer r31>r31"),
        ("stxr w2, x0, [x1]", 0xc802_7c20, None, "Store r0,r1>; Integer r0>r2"),
        ("ldadd x0, x2, [x1]", 0xf820_0022, None, "Load r1>t; Integer r0,t>r2,t; Store r1,t>"),
        ("fadd d0, d1, d2", 0x1e62_2820, None, "FloatAdd v1,v2>v0"),
        ("fmla v0.2d, v1.2d, v2.2d", 0x4e62_cc20, None, "FloatMultiply v0,v1,v2>v0"),
        ("ld1 {v0.16b, v1.16b}, [x0]", 0x4c40_a000, None, "Load r0>v0,v1"),
        ("prfm pldl1keep, [x0]", 0xf980_0000, None, "Prefetch r0>"),
        ("b.eq", 0x5400_0020, Some(Conditional), "Branch f0>"),
        ("cbz x3", 0xb400_0023, Some(Conditional), "Branch r3>"),
        ("blr x1", 0xd63f_0020, Some(IndirectCall), "Branch r1>r30"),
        ("ret", 0xd65f_03c0, Some(Return), "Branch r30>"),
        ("nop", 0xd503_201f, None, "Nop >"),
    ];
    let words: Vec<_> = cases.iter().map(|case| case.1.to_le_bytes()).collect();
    let cases: Vec<_> = cases.iter().zip(&words).map(|(case, word)| (case.0, &word[..], case.2, case.3)).collect();
    check(InstructionSet::Aarch64, &cases);
}

#[test]
#[rustfmt::skip]
fn listed_registers_become_dependences() {
    check(InstructionSet::RegisterDependences, &[
        ("load", b"\x11\x08\x00\x00\x06\x02\x03\xaa", None, "Load r3>r2"),
        ("add", b"\x21\x01\x04\x00\x06\x02\x02\x03", None, "Integer r2,r3>r2,f0"),
        ("float add", b"\x11\x04\x04\x00\x06\x28\x29\xaa", None, "FloatAdd r41>r40"),
        ("branch on flags", b"\x00\x22\x00\x00", Some(BranchKind::Conditional), "Branch f0>"),
    ]);
    let pop = ChampSimRecord { sources: &[6, 0], destinations: &[6, 3], loads: 1, ..Default::default() };
    assert_eq!(describe(&champsim(pop)), "Load r6>r3; Integer r6>r6");
    let branch = Some(BranchKind::Conditional);
    let jump = ChampSimRecord { sources: &[26, 25], destinations: &[26], branch, ..Default::default() };
    assert_eq!(describe(&champsim(jump)), "Branch f0>");
}

#[test]
fn an_unknown_opcode_is_a_fallback_that_keeps_its_branch() {
    let sve_add = 0x0420_0000_u32.to_le_bytes();
    for (set, bytes) in [
        (InstructionSet::X86_64, &b"\x06"[..]),
        (InstructionSet::X86_64, b"\x90\x90"),
        (InstructionSet::Aarch64, &sve_add),
        (InstructionSet::RegisterDependences, b"\xff\x00\x00\x00"),
    ] {
        let instruction = set.decode(bytes, Some(BranchKind::Jump));
        assert!(instruction.fallback, "{set:?} {bytes:x?}");
        assert_eq!(describe(&instruction), "Branch >");
    }
}

#[test]
fn any_bytes_give_micro_ops() {
    let mut state = 1_u128;
    for _ in 0..20_000 {
        state = state
            .wrapping_mul(0x2360_ed05_1fc6_5da4_4385_df64_9fcc_f645)
            .wrapping_add(1);
        let bytes = state.to_be_bytes().repeat(3);
        let x86 = iced_x86::Decoder::new(64, &bytes, 0).decode().len();
        for (set, length) in [
            (InstructionSet::X86_64, x86),
            (InstructionSet::Aarch64, 4),
            (InstructionSet::RegisterDependences, 36),
        ] {
            assert!(
                !set.decode(&bytes[..length], None).micro_ops.is_empty(),
                "{set:?} {bytes:x?}"
            );
        }
    }
}
