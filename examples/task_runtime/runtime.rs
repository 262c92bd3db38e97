//! A parent hands tasks over pipes to 16 forked workers, for three rounds. The workers use the
//! logger and all four collectors. In the second round one is killed in the middle of its task.
//!
//!     cargo build -p wakeline-sdk --example runtime
//!     wakeline run -o runtime.wake -- target/debug/examples/runtime
//!     wakeline inspect tasks runtime.wake

use std::io::{self, PipeReader, PipeWriter, Read, Write};

use wakeline_sdk::scopes::{self, Gauge};
use wakeline_sdk::tasks::{self, Range, Task};
use wakeline_sdk::tensors::{self, View};
use wakeline_sdk::{Builder, Link, counters, info, span};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const WORKERS: u64 = 16;
const CELLS: usize = 64;
const ROW_BYTES: u64 = size_of::<[f32; CELLS]>() as u64;
/// The worker that is killed, and the round.
const VICTIM: (u64, u64) = (5, 1);

struct Worker {
    number: u64,
    pid: i32,
    orders: PipeWriter,
}

fn receive<const N: usize>(pipe: &mut PipeReader) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    pipe.read_exact(&mut bytes).map(|()| bytes)
}

/// Runs tasks until the pipe is closed. Halfway through each it reports, and waits for a word.
fn work(mut orders: PipeReader, mut reports: &PipeWriter) -> Result {
    let busy = Gauge::shared("busy workers", Some(WORKERS))?;
    let mut row = [0.0_f32; CELLS];
    while let Ok(link) = receive(&mut orders) {
        let task = Task::from_bytes(receive(&mut orders)?);
        {
            let _span = Builder::new("work").parent(Link::from_bytes(link)).enter();
            let _open = (task.run(), scopes::enter("job"), counters::measure("relax"));
            busy.add(1);
            info!("running task {}", task.number());
            reports.write_all(b"h")?;
            receive::<1>(&mut orders)?;
            row.iter_mut().for_each(|cell| *cell = (*cell + 1.0) / 2.0);
            let tensor = tensors::Builder::new("row").after(task);
            tensor.dump(&View::new(&row, &[CELLS as u64]))?;
            busy.sub(1);
        }
        reports.write_all(b"d")?;
    }
    Ok(())
}

fn reap(worker: Worker) {
    drop(worker.orders);
    // SAFETY: the status is not asked for.
    unsafe { libc::waitpid(worker.pid, std::ptr::null_mut(), 0) };
}

/// The parent.
pub fn main() -> Result {
    tensors::set_budget(40 * ROW_BYTES);
    let ((mut reports, reporter), mut workers) = (io::pipe()?, Vec::new());
    for number in 0..WORKERS {
        let (own_orders, orders) = io::pipe()?;
        // SAFETY: no other thread is at work, and the child does not return.
        match unsafe { libc::fork() } {
            -1 => return Err(io::Error::last_os_error().into()),
            0 => {
                drop((workers, orders));
                std::process::exit(work(own_orders, &reporter).is_err().into());
            }
            pid => workers.push(Worker {
                number,
                pid,
                orders,
            }),
        }
    }
    let busy = Gauge::shared("busy workers", Some(WORKERS))?;
    for round in 0..3 {
        let (step, _scope) = (span!("step", round = round), scopes::enter("dispatch"));
        for worker in &mut workers {
            let row = Range::bytes(worker.number * ROW_BYTES, ROW_BYTES);
            let task = tasks::Builder::new("relax").updates(row).submit()?;
            (worker.orders).write_all(&[&step.link().to_bytes()[..], &task.to_bytes()].concat())?;
        }
        reports.read_exact(&mut vec![0; workers.len()])?;
        if let Some(at) = workers.iter().position(|it| (it.number, round) == VICTIM) {
            // SAFETY: no pointers.
            unsafe { libc::kill(workers[at].pid, libc::SIGKILL) };
            reap(workers.remove(at));
            busy.sub(1);
        }
        (workers.iter_mut()).try_for_each(|worker| worker.orders.write_all(b"g"))?;
        reports.read_exact(&mut vec![0; workers.len()])?;
    }
    workers.into_iter().for_each(reap);
    Ok(())
}
