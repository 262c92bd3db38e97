//! Rust's runtime gives each thread a small signal stack, to report overflows on.

fn spin() -> u64 {
    (0..1_000_000_000u64).fold(0, |sum, step| std::hint::black_box(sum ^ step))
}

fn main() {
    let other = std::thread::spawn(spin);
    println!("{}", spin() + other.join().unwrap());
}
