//! The jumps of `link::private`, and the plain versions.

/// The instruction that jumps to the operand.
macro_rules! jump {
    () => {
        "b {0}"
    };
}

/// The instructions that jump to the address that the operand holds.
macro_rules! jump_through {
    () => {
        "adrp x16, {0}; ldr x16, [x16, :lo12:{0}]; br x16"
    };
}

private! {
    memcpy | memmove = [
        // Backwards if the destination starts inside the source.
        "sub x3, x0, x1", "cmp x3, x2", "b.hs 3f",
        "2: subs x2, x2, 1", "ldrb w4, [x1, x2]", "strb w4, [x0, x2]", "b.ne 2b",
        "3: mov x3, x0",
        "4: cbz x2, 5f", "ldrb w4, [x1], 1", "strb w4, [x3], 1", "sub x2, x2, 1", "b 4b",
        "5:",
    ];
    memset = ["2: cbz x2, 3f", "sub x2, x2, 1", "strb w1, [x0, x2]", "b 2b", "3:"];
    memcmp | bcmp = [
        "mov x3, x0", "mov w0, 0",
        "2: cbz x2, 3f", "sub x2, x2, 1",
        "ldrb w0, [x3], 1", "ldrb w4, [x1], 1", "subs w0, w0, w4", "b.eq 2b",
        "3:",
    ];
    strlen = ["mov x1, x0", "mov x0, -1", "2: add x0, x0, 1", "ldrb w2, [x1, x0]", "cbnz w2, 2b"];
    clock_gettime = ["mov x8, {}", "svc 0"] with libc::SYS_clock_gettime;
}
