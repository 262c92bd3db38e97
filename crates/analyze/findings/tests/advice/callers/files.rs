use std::fs::{self, File};
use std::io::{BufReader, BufWriter, Read, Result, Write};
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::time::Instant;

const MIB: usize = 1 << 20;

fn write(mut out: impl Write, piece: usize, count: usize) -> Result<u64> {
    let piece = vec![1; piece];
    (0..count).try_for_each(|_| out.write_all(&piece))?;
    out.flush()?;
    Ok(fs::metadata("out")?.len())
}

fn read(mut from: impl Read, piece: usize) -> Result<u64> {
    let (mut piece, mut sum) = (vec![0; piece], 0);
    while from.read_exact(&mut piece).is_ok() {
        sum += u64::from(piece[0]);
    }
    Ok(sum)
}

// @advice Use BufWriter::with_capacity
fn default_write_buffer(way: u8) -> Result<u64> {
    match (way, File::create("out")?) {
        (0, file) => write(BufWriter::new(file), 3000, 10000),
        (_, file) => write(BufWriter::with_capacity(1 << 20, file), 3000, 10000),
    }
}

// @advice Use BufReader::with_capacity
fn default_read_buffer(way: u8) -> Result<u64> {
    let pass = |_| match (way, File::open("in")?) {
        (0, file) => read(BufReader::new(file), 1000),
        (_, file) => read(BufReader::with_capacity(1 << 20, file), 1000),
    };
    (0..40).map(pass).sum()
}

// @advice Wrap the file, or the locked stdout
fn raw_writes(way: u8) -> Result<u64> {
    match (way, File::create("out")?) {
        (0, file) => write(file, 16, 40000),
        (_, file) => write(BufWriter::new(file), 16, 40000),
    }
}

// @advice(2) Wrap the file in a std::io::BufReader
fn raw_reads(way: u8) -> Result<u64> {
    match way {
        0 => read(File::open("in")?, 64),
        1 => read(BufReader::new(File::open("in")?), 64),
        _ => read(&fs::read("in")?[..], 64),
    }
}

// @advice Wrap the pipe or socket
fn pipe_reads(way: u8) -> Result<u64> {
    let child = Command::new("seq")
        .arg("20000")
        .stdout(Stdio::piped())
        .spawn()?;
    match (way, child.stdout.unwrap()) {
        (0, pipe) => read(pipe, 1),
        (_, pipe) => read(BufReader::new(pipe), 1),
    }
}

// @advice Read it once and keep the result, for example in a OnceLock
fn rereads(way: u8) -> Result<u64> {
    static KEPT: OnceLock<Vec<u8>> = OnceLock::new();
    let load = || fs::read("in").unwrap();
    let byte = |n: usize| {
        if way == 0 {
            load()[n]
        } else {
            KEPT.get_or_init(load)[n]
        }
    };
    Ok((0..50).map(|n| u64::from(byte(n))).sum())
}

// @advice Open the File once
fn reopens(way: u8) -> Result<u64> {
    let kept = File::create("out")?;
    for _ in 0..10000 {
        match way {
            0 => File::options()
                .append(true)
                .open("out")?
                .write_all(b"step\n")?,
            _ => (&kept).write_all(b"step\n")?,
        }
    }
    Ok(kept.metadata()?.len())
}

// @advice Call metadata() once
fn lookups(way: u8) -> Result<u64> {
    let kept = fs::metadata("in")?;
    let size = |_| {
        Ok(if way == 0 {
            fs::metadata("in")?.len()
        } else {
            kept.len()
        })
    };
    (0..30000).map(size).sum()
}

// @advice Call sync_all or sync_data once
fn syncs(way: u8) -> Result<u64> {
    let mut file = File::create("out")?;
    for n in 1..=200 {
        file.write_all(b"step\n")?;
        if way == 0 || n % 100 == 0 {
            file.sync_data()?;
        }
    }
    Ok(file.metadata()?.len())
}

// @advice Call flush() once
fn flushes(way: u8) -> Result<u64> {
    let mut out = BufWriter::new(File::create("out")?);
    for n in 0..40000 {
        writeln!(out, "{n}")?;
        if way == 0 {
            out.flush()?;
        }
    }
    out.flush()?;
    Ok(fs::metadata("out")?.len())
}

fn main() -> Result<()> {
    let arguments = Vec::from_iter(std::env::args());
    let caller = match &*arguments[1] {
        "default_write_buffer" => default_write_buffer,
        "default_read_buffer" => default_read_buffer,
        "raw_writes" => raw_writes,
        "raw_reads" => raw_reads,
        "pipe_reads" => pipe_reads,
        "rereads" => rereads,
        "reopens" => reopens,
        "lookups" => lookups,
        "syncs" => syncs,
        "flushes" => flushes,
        other => panic!("no caller {other}"),
    };
    fs::write("in", vec![1; 4 * MIB])?;
    let began = Instant::now();
    let result = caller(arguments[2].parse().unwrap())?;
    let seconds = began.elapsed().as_secs_f64();
    println!(r#"{{"seconds": {seconds}, "result": {result}}}"#);
    Ok(())
}
