//! A real program's table, damaged at random, gives answers or none, and never a panic.

use std::process::Command;

use wakeline_pclntab::Layout;

fn number(bytes: &[u8], at: usize, length: usize) -> usize {
    let digits = bytes[at..at + length].iter().rev();
    digits.fold(0, |sum, byte| sum << 8 | usize::from(*byte))
}

/// Go's own `gofmt` as it is in memory, and the addresses of its code and of its writable data.
fn gofmt() -> (Vec<u8>, [std::ops::Range<usize>; 2]) {
    let root = Command::new("go").args(["env", "GOROOT"]).output();
    let root = String::from_utf8(root.expect("`scripts/test` installs Go").stdout).unwrap();
    let file = std::fs::read(format!("{}/bin/gofmt", root.trim())).unwrap();
    let (mut memory, mut parts) = (Vec::new(), [0..0, 0..0]);
    for header in file[number(&file, 32, 8)..]
        .chunks(56)
        .take(number(&file, 56, 2))
    {
        let [offset, address, bytes] = [8, 16, 32].map(|at| number(header, at, 8));
        if number(header, 0, 4) == 1 {
            memory.resize(address, 0);
            memory.extend(&file[offset..][..bytes]);
            if let Some(part) = [5, 6].iter().position(|flags| *flags == header[4]) {
                parts[part] = address..address + bytes;
            }
        }
    }
    (memory, parts)
}

#[test]
fn damage_gives_no_panic() {
    let (mut memory, [code, data]) = gofmt();
    let find = |memory: &[u8]| {
        let magic_at = |at| {
            Some(u32::from_le_bytes(
                *memory.get(at as usize..)?.first_chunk()?,
            ))
        };
        Layout::find(&memory[data.clone()], magic_at)
    };
    let count_frames = |memory: &[u8]| {
        let (layout, from) = (find(memory)?, |at: u64| memory.get(at as usize..));
        let table = layout.open(from(layout.table.start)?, from(layout.function_data)?)?;
        let frames = code.clone().step_by(4001).filter_map(|address| {
            let function = table.function_at(address as u64)?;
            assert!(function.code.contains(&(address as u64)));
            _ = (
                function.is_go(),
                function.is_outermost(),
                function.frame_bytes(address as u64),
            );
            Some(function.frames(address as u64).flatten().count())
        });
        Some(frames.sum::<usize>())
    };
    let whole = count_frames(&memory).unwrap();
    assert!(whole >= code.len() / 4001 * 9 / 10);

    let table = find(&memory).unwrap().table;
    let table = table.start as usize..table.end as usize;
    let pointer = data
        .clone()
        .step_by(8)
        .rfind(|at| memory[*at..].starts_with(&table.start.to_le_bytes()));
    let variable = pointer.map(|at| at..at + 400).unwrap();
    let mut state = 1u64;
    let mut random = move || {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        (state >> 33) as usize
    };
    // The variable that leads to the table, its header, and all of it.
    for (part, changes) in [
        (variable, 4),
        (table.start..table.start + 72, 2),
        (table, 20_000),
    ] {
        let (intact, mut noticed) = (memory[part.clone()].to_vec(), 0);
        for _ in 0..100 {
            for _ in 0..changes {
                memory[part.start + random() % part.len()] =
                    [0, 0xff, random() as u8][random() % 3];
            }
            noticed += usize::from(count_frames(&memory) != Some(whole));
            memory[part.clone()].copy_from_slice(&intact);
        }
        assert!(noticed > 0);
    }
}
