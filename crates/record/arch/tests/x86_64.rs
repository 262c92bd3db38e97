//! The decoder against another one, and where jumps are put.

#![cfg(target_arch = "x86_64")]

use std::ops::Range;

use iced_x86::{Decoder, DecoderOptions};
use wakeline_arch::Instruction;
use wakeline_arch::sites::{self, Image, Site};

#[test]
fn lengths_are_those_of_another_decoder() {
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    let libc = maps.split_whitespace().find(|word| word.contains("/libc"));
    // Its data serves as arbitrary bytes.
    let bytes = std::fs::read(libc.unwrap()).unwrap();
    let (mut known, mut unknown) = (0, 0);
    for other in Decoder::new(64, &bytes, DecoderOptions::NONE) {
        let code = &bytes[other.ip() as usize..];
        match Instruction::decode(code) {
            _ if other.is_invalid() => {}
            Some(own) => {
                assert_eq!(
                    usize::from(own.length),
                    other.len(),
                    "{:02x?}",
                    &code[..other.len()]
                );
                known += 1;
            }
            None => unknown += 1,
        }
    }
    assert!(
        known > 100_000 && unknown < known / 1000,
        "{known}, {unknown}"
    );
}

const ADDRESS: usize = 0x40_0000;

/// Bytes that begin with one function of this length.
struct Function<'a>(&'a [u8], usize);

impl Image for Function<'_> {
    fn function_at(&self, address: usize) -> Option<Range<usize>> {
        Some(ADDRESS..ADDRESS + self.1).filter(|it| it.contains(&address))
    }

    fn data_from(&self, address: usize) -> &[u8] {
        self.0
            .get(address.wrapping_sub(ADDRESS)..)
            .unwrap_or_default()
    }
}

/// The function in `text` ends at a bar. Gives each site's number, and the offset of its jump.
fn found(text: &str) -> Vec<(Option<i64>, Option<usize>)> {
    let words = text
        .split(|letter: char| !letter.is_ascii_hexdigit())
        .collect::<String>();
    let byte = |at| u8::from_str_radix(&words[at..at + 2], 16).unwrap();
    let code = Vec::from_iter((0..words.len()).step_by(2).map(byte));
    let length = text
        .split('|')
        .next()
        .unwrap()
        .matches(char::is_alphanumeric)
        .count()
        / 2;
    let mut out = [Site::default(); 4];
    let count = sites::find(&code, ADDRESS, &Function(&code, length), |_| true, &mut out);
    let describe = |site: &Site| {
        assert_eq!(Site::from_bits(site.to_bits()), *site);
        let rewrite = sites::rewrite(*site, &code, ADDRESS, ADDRESS - 4096, 1, Some(-8));
        assert_eq!(rewrite.is_some(), site.can_be_rewritten());
        (site.number(), rewrite.map(|it| it.offset))
    };
    out[..count].iter().map(describe).collect()
}

#[test]
fn a_jump_replaces_one_instruction_where_it_can() {
    // mov eax, 1; mov edi, ebx; mov rsi, r14; syscall; ret
    assert_eq!(
        found("b801000000 89df 4c89f6 0f05 c3"),
        [(Some(1), Some(0))]
    );
    // mov r8d, 3; mov eax, r8d; syscall; ret
    assert_eq!(found("41b803000000 4489c0 0f05 c3"), [(Some(3), Some(0))]);
    // xor eax, eax; syscall; ret
    assert_eq!(found("31c0 0f05 c3"), [(Some(0), Some(0))]);
}

#[test]
fn bytes_that_only_look_like_a_call_are_no_site() {
    // In a constant, outside any function, in one that does not decode to its end, and in glibc's
    // signal return, taken from a byte too early as its unwind table has it.
    for text in [
        "b80f050000 c3",
        "c3 | b801000000 0f05 c3",
        "b801000000 0f05 c3 06",
        "0048c7 c00f00 0000 0f05",
    ] {
        assert_eq!(found(text), []);
    }
}

#[test]
fn no_jump_is_put_where_another_leads_into_it() {
    // push rbx; mov rax, rdi; mov rdi, rsi; syscall; pop rbx; ret
    let function = "53 4889f8 4889f7 0f05 5b c3";
    assert_eq!(found(function), [(None, Some(1))]);
    // A jump to the third instruction leaves room only from there, and one to the call none.
    assert_eq!(found(&format!("{function} ebf7")), [(None, Some(4))]);
    assert_eq!(found(&format!("{function} ebfa")), [(None, None)]);
    // The same from a cold part, and from a table.
    assert_eq!(found(&format!("{function} | e9f4ffffff")), [(None, None)]);
    assert_eq!(
        found(&format!("{function} 488d0502000000 ffe0 | f3ffffff")),
        [(None, None)]
    );
}

#[test]
fn code_that_has_changed_since_is_left_alone() {
    let code = [0xb8, 1, 0, 0, 0, 0x0f, 0x05, 0xc3];
    let mut site = [Site::default()];
    sites::find(
        &code,
        ADDRESS,
        &Function(&code, code.len()),
        |_| true,
        &mut site,
    );
    let rewrite =
        |code: &[u8], stub| sites::rewrite(site[0], code, ADDRESS, stub, 1, None).is_some();
    assert!(rewrite(&code, 0) && !rewrite(&code, 1 << 32));
    for (at, byte) in [(0, 0xcc), (0, 0xe9), (5, 0xcc)] {
        let mut changed = code;
        changed[at] = byte;
        assert!(!rewrite(&changed, 0));
    }
}
