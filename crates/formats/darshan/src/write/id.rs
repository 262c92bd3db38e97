//! The id under which Darshan files a name.

const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c13;
const BLOCK_BYTES: usize = 24;

/// The id of a record's name: Bob Jenkins's 64-bit "lookup8" hash, with seed 0.
pub fn record_id(name: &[u8]) -> u64 {
    let (blocks, rest) = name.as_chunks::<BLOCK_BYTES>();
    let start = [0, 0, GOLDEN_RATIO];
    let state = (blocks.iter()).fold(start, |state, block| absorb(state, words(block)));

    let mut last = [0; BLOCK_BYTES];
    last[..rest.len()].copy_from_slice(rest);
    let [a, b, c] = words(&last);
    absorb(state, [a, b, (c << 8).wrapping_add(name.len() as u64)])[2]
}

fn words(block: &[u8; BLOCK_BYTES]) -> [u64; 3] {
    let (words, _) = block.as_chunks();
    std::array::from_fn(|at| u64::from_le_bytes(words[at]))
}

fn absorb(state: [u64; 3], words: [u64; 3]) -> [u64; 3] {
    let [mut a, mut b, mut c] = std::array::from_fn(|at| state[at].wrapping_add(words[at]));
    for (p, q, r) in [(43, 9, 8), (38, 23, 5), (35, 49, 11), (12, 18, 22)] {
        a = a.wrapping_sub(b).wrapping_sub(c) ^ (c >> p);
        b = b.wrapping_sub(c).wrapping_sub(a) ^ (a << q);
        c = c.wrapping_sub(a).wrapping_sub(b) ^ (b >> r);
    }
    [a, b, c]
}

#[cfg(test)]
mod tests {
    use super::record_id;

    #[test]
    fn ids_are_darshans() {
        assert_eq!(record_id(b"<STDOUT>"), 15920181672442173319);
        assert_eq!(record_id(b"heatmap:POSIX"), 16592106915301738621);
        let long = b"/scratch/project/run-0001/output.dat";
        assert_eq!(record_id(long), 2552518076503493672);
    }
}
