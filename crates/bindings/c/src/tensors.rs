//! The collector of tensors.

use wakeline_sdk::tasks::Task;
use wakeline_sdk::tensors::{self, Builder, ElementType, View};

use crate::argument::{Array, Text, null, unknown};
use crate::boundary::{Handle, Outcome, Status, or_default, status, uncancellable};

const BEFORE_TASK: u32 = 1;
const AFTER_TASK: u32 = 2;
const STATISTICS_ONLY: u32 = 4;

/// In the order of `wakeline_type`, which starts at 1.
const TYPES: [ElementType; 15] = {
    use ElementType::*;
    [
        Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, Bf16, F32, F64, C64, C128,
    ]
};

/// Stands in for a shape too long to believe, so that the SDK refuses and counts it.
const TOO_MANY_DIMENSIONS: [u64; 65] = [1; 65];

/// `wakeline_tensor`.
#[repr(C)]
struct Tensor {
    first: *const u8,
    element: u32,
    dimensions: usize,
    shape: Array<u64>,
    strides: Array<i64>,
}

impl Tensor {
    fn view(&self) -> Outcome<View<'_>> {
        let element = TYPES.get((self.element as usize).wrapping_sub(1));
        let element = *element.ok_or_else(|| unknown("a type of element", self.element))?;
        if self.dimensions >= TOO_MANY_DIMENSIONS.len() {
            return Ok(View::of_bytes(&[], element, &TOO_MANY_DIMENSIONS));
        }
        // SAFETY: the caller gave both arrays this count, and vouches for the elements meanwhile.
        unsafe {
            let shape = self.shape.get(self.dimensions, "shape")?;
            let strides = match self.strides.is_null() {
                true => None,
                false => Some(self.strides.get(self.dimensions, "strides")?),
            };
            Ok(View::from_raw(self.first, element, shape, strides))
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn wakeline_tensor_dump(
    name: Text,
    tensor: Option<&Tensor>,
    task: Option<&Handle>,
    flags: u32,
) -> Status {
    status(|| {
        let name = name.get("name")?;
        let view = tensor.ok_or_else(|| null("tensor"))?.view()?;
        let task = || (task.map(|task| Task::from_bits(task.0))).ok_or_else(|| null("task"));
        let builder = Builder::new(&*name);
        let mut builder = match flags & !STATISTICS_ONLY {
            0 => builder,
            BEFORE_TASK => builder.before(task()?),
            AFTER_TASK => builder.after(task()?),
            _ => return Err(unknown("a possible set of flags", flags)),
        };
        if flags & STATISTICS_ONLY != 0 {
            builder = builder.statistics_only();
        }
        Ok(uncancellable(|| builder.dump(&view))?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn wakeline_tensor_set_budget(bytes: u64) {
    or_default(|| tensors::set_budget(bytes));
}
