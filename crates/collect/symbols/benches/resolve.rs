//! The cost of each step for whole files: `cargo bench -p wakeline-symbols -- FILE…`.

use std::error::Error;
use std::hint::black_box;
use std::path::Path;
use std::time::Instant;

use object::{Object, ObjectSection};
use wakeline_model::Module;
use wakeline_symbols::{Binary, Symbols, inspect_program};

const ROUNDS: usize = 15;
const ADDRESSES: u64 = 1000;
const DEFAULT_FILE: &str = "/lib/x86_64-linux-gnu/libc.so.6";

fn main() -> Result<(), Box<dyn Error>> {
    let arguments = std::env::args().skip(1);
    let mut paths: Vec<_> = arguments.filter(|a| !a.starts_with("--")).collect();
    if paths.is_empty() {
        paths.push(DEFAULT_FILE.into());
    }
    println!("Median ms of {ROUNDS} rounds; {ADDRESSES} addresses spread over .text");
    println!("  inspect     open     load  resolve  named  lines  file");
    paths.iter().try_for_each(|path| measure(path))
}

fn measure(path: &str) -> Result<(), Box<dyn Error>> {
    let bytes = std::fs::read(path)?;
    let file = object::File::parse(bytes.as_slice())?;
    let text = file.section_by_name(".text").ok_or("no .text section")?;
    let module = Module {
        path: path.into(),
        build_id: file.build_id()?.ok_or("no build id")?.to_vec(),
        stamp: None,
    };
    let mut steps: [Vec<f64>; 4] = Default::default();
    let mut innermost = Vec::new();
    for _ in 0..ROUNDS {
        black_box(timed(&mut steps[0], || inspect_program(Path::new(path)))?);
        let binary = timed(&mut steps[1], || Binary::open(&module, &[]))?;
        let symbols = timed(&mut steps[2], || Symbols::load(binary))?;
        let addresses = (0..ADDRESSES).map(|n| text.address() + text.size() * n / ADDRESSES);
        innermost = timed(&mut steps[3], || {
            addresses.map(|at| symbols.resolve(at).remove(0)).collect()
        });
    }
    for mut times in steps {
        times.sort_by(f64::total_cmp);
        print!("{:9.3}", times[ROUNDS / 2]);
    }
    let named = innermost.iter().filter(|f| f.function.is_some()).count();
    let lines = innermost.iter().filter(|f| f.line.is_some()).count();
    println!("{named:7}{lines:7}  {path}");
    Ok(())
}

fn timed<T>(times_ms: &mut Vec<f64>, step: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = step();
    times_ms.push(start.elapsed().as_secs_f64() * 1e3);
    result
}
