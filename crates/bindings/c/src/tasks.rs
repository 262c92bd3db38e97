//! The collector of tasks.

use wakeline_sdk::tasks::{self, Builder, Range, Task, Token};

use crate::argument::{Array, Output, Text, unknown};
use crate::boundary::{Handle, Status, handle, or_default, status};

/// `wakeline_access`.
#[repr(C)]
struct Access {
    address: u64,
    length: u64,
    stride: i64,
    count: u64,
    mode: u32,
}

#[unsafe(no_mangle)]
extern "C" fn wakeline_task_submit(
    name: Text,
    accesses: Array<Access>,
    access_count: usize,
    after: Array<Handle>,
    after_count: usize,
    task: Output,
) -> Status {
    let submit = || {
        let name = name.get("name")?;
        let mut builder = Builder::new(&*name);
        // SAFETY: the count is the caller's.
        for access in unsafe { accesses.get(access_count, "accesses") }? {
            let range = Range::strided(access.address, access.length, access.stride, access.count);
            builder = match access.mode {
                1 => builder.reads(range),
                2 => builder.writes(range),
                3 => builder.updates(range),
                mode => return Err(unknown("a mode of access", mode)),
            };
        }
        // SAFETY: likewise.
        for earlier in unsafe { after.get(after_count, "after") }? {
            builder = builder.after(Task::from_bits(earlier.0));
        }
        Ok(builder.submit()?.to_bits())
    };
    status(|| task.fill("task", submit))
}

#[unsafe(no_mangle)]
extern "C" fn wakeline_task_number(task: Handle) -> u64 {
    or_default(|| Task::from_bits(task.0).number())
}

#[unsafe(no_mangle)]
extern "C" fn wakeline_task_begin(task: Handle) -> Handle {
    handle(|| Ok(Task::from_bits(task.0).begin().to_bits()))
}

#[unsafe(no_mangle)]
extern "C" fn wakeline_task_end(run: Handle) -> Status {
    status(|| Ok(tasks::end(Token::from_bits(run.bits()?))?))
}
