//! Three epochs that load a file, compute on two threads, and save.
//!
//! ```sh
//! cargo run -p wakeline-sdk --example epochs -- epochs.wake   # writes its own log
//! wakeline run -- target/debug/examples/epochs                # the same spans, with the I/O
//! ```

use std::error::Error;
use std::{env, fs, thread};

use wakeline_sdk::{Builder, Name, Session, span};

fn main() -> Result<(), Box<dyn Error>> {
    let session = env::args_os().nth(1).map(Session::open).transpose()?;
    let folder = tempfile::tempdir()?;
    let weights = folder.path().join("weights");
    fs::write(&weights, vec![1; 1 << 20])?;

    for epoch in 0..3 {
        let _epoch = span!("epoch", round = epoch);
        let mut bytes = {
            let load = span!("load");
            let bytes = fs::read(&weights)?;
            load.set("bytes", bytes.len());
            bytes
        };

        let compute = Builder::new("compute").start();
        thread::scope(|scope| {
            for (number, half) in bytes.chunks_mut(1 << 19).enumerate() {
                let compute = &compute;
                scope.spawn(move || {
                    let _inside = compute.enter();
                    let _half = span!("half", number = number);
                    half.iter_mut().for_each(|byte| *byte *= 3);
                });
            }
        });
        compute.end();

        // A real program would ask its device for these times.
        let (start_ns, end_ns) = (epoch * 1_000_000, epoch * 1_000_000 + 250_000);
        Builder::new("kernel").record_on(Name::new("gpu0"), start_ns, end_ns, &[])?;

        let _save = span!("save", format = "raw");
        fs::write(&weights, bytes)?;
    }

    if let Some(log) = session.map(Session::close).transpose()?.flatten() {
        println!("try: wakeline events {}", log.display());
    }
    Ok(())
}
