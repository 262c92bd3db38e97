//! What recording adds to an `H5Dwrite` that makes no system call, with Debian's library.

use std::process::Command;

use anyhow::Result;
use serde::Deserialize;

use crate::figure::{Figures, Target};
use crate::harness::Harness;

#[derive(Deserialize)]
struct Timed {
    call_ns: f64,
}

pub fn run(harness: &Harness, figures: &mut Figures) -> Result<()> {
    let calls = harness.size(200_000, 20_000).to_string();
    let folder = harness.data_folder()?;
    for _ in 0..harness.size(7, 3) {
        for selection in ["all", "slab", "strided"] {
            let mut workload = Command::new(harness.program("hdf5_writes")?);
            workload
                .arg("libhdf5_serial.so")
                .arg(folder.path().join("data.h5"));
            workload.args([selection, &calls]);
            let untraced: Timed = harness.measure(&workload)?.json()?;
            let traced: Timed = harness.measure_traced(&workload)?.json()?;
            let added_ns = traced.call_ns - untraced.call_ns;
            figures.sample(
                format!("{selection}: added, ns"),
                Target::AtMost(300.0),
                added_ns,
            );
            figures.sample(
                format!("{selection}: untraced, ns"),
                Target::Unset,
                untraced.call_ns,
            );
        }
    }
    Ok(())
}
