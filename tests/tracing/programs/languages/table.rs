use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::process::ExitCode;

fn save() {
    let mut table = BufWriter::new(File::create("table").unwrap()); // @open
    for row in 0..20000 {
        writeln!(table, "{row}").unwrap(); // @write
    }
    drop(table); // @close
}

fn load() -> usize {
    let mut table = BufReader::new(File::open("table").unwrap());
    let mut text = String::new();
    while table.read_line(&mut text).unwrap() > 0 {} // @read
    text.len()
}

fn main() -> ExitCode {
    save();
    println!("{}", load());
    ExitCode::from(3)
}
