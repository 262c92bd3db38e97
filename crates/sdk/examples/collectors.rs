//! Smooths the halves of a grid on two threads, with all four collectors watching.
//!
//! ```text
//! cargo run -p wakeline-sdk --example collectors
//! wakeline inspect tasks collectors.wake
//! ```

use std::error::Error;
use std::thread;

use wakeline_sdk::scopes::{self, Gauge};
use wakeline_sdk::tasks::{self, Range, Task};
use wakeline_sdk::tensors::{self, View};
use wakeline_sdk::{CollectorError, Session, counters};

const WIDTH: usize = 16;
const ROWS: usize = 8;
const SHAPE: [u64; 2] = [ROWS as u64, WIDTH as u64];

fn main() -> Result<(), Box<dyn Error>> {
    // Under `wakeline run` a session does nothing, and the records go to the run's log.
    let session = Session::open("collectors.wake")?;
    let scratch = Gauge::per_thread("scratch bytes", Some(1024))?;
    let busy = Gauge::shared("busy workers", Some(2))?;
    let mut grid: Vec<_> = (0..ROWS * WIDTH).map(|cell| (cell % 7) as f32).collect();

    for step in 0..2 {
        let _step = scopes::enter("step");
        thread::scope(|threads| {
            for half in grid.chunks_mut(ROWS * WIDTH / 2) {
                let task = tasks::Builder::new("smooth")
                    .updates(Range::of(half))
                    .submit()?;
                busy.add(1);
                threads.spawn(move || {
                    smooth(task, half, scratch);
                    busy.sub(1);
                });
            }
            Ok::<_, CollectorError>(())
        })?;
        rescale_first_column(&mut grid, step)?;
    }

    if let Some(log) = session.close()? {
        println!(
            "Now try: wakeline inspect counters|tasks|tensors|scopes {}",
            log.display()
        );
    }
    Ok(())
}

fn smooth(task: Task, cells: &mut [f32], scratch: Gauge) {
    let (_scope, _counted, _running) = (
        scopes::enter("smooth"),
        counters::measure("smooth"),
        task.run(),
    );
    let old = cells.to_vec();
    scratch.add(size_of_val(cells) as u64);
    for (cell, around) in cells[1..].iter_mut().zip(old.windows(3)) {
        *cell = around.iter().sum::<f32>() / 3.0;
    }
    scratch.sub(size_of_val(cells) as u64);
}

/// Has a bug for `wakeline inspect tensors --first-nan` to find: the second step divides 0 by 0.
fn rescale_first_column(grid: &mut [f32], step: u8) -> Result<(), CollectorError> {
    let _scope = scopes::enter("rescale");
    let column = Range::strided(
        grid.as_ptr().addr() as u64,
        4,
        4 * WIDTH as i64,
        ROWS as u64,
    );
    let task = tasks::Builder::new("rescale").updates(column).submit()?;
    let dump = tensors::Builder::new("grid");
    dump.before(task)
        .statistics_only()
        .dump(&View::new(grid, &SHAPE))?;
    let running = task.run();
    grid.iter_mut()
        .step_by(WIDTH)
        .for_each(|cell| *cell /= f32::from(1 - step));
    drop(running);
    dump.after(task).dump(&View::new(grid, &SHAPE))
}
