//! lines unbuffered SCALE

use std::io::Write;

fn main() {
    let scale: u64 = std::env::args().nth(2).unwrap().parse().unwrap();
    let mut out = std::fs::File::create("out").unwrap();
    for n in 0..20000 * scale {
        out.write_all(&n.to_le_bytes()).unwrap(); // @unbuffered
    }
}
