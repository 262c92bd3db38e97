//! Which micro-op wrote each register last, and how many physical registers are taken.

use crate::{Config, MicroOp, Register};

const UNWRITTEN: u64 = u64::MAX;
/// For each file, the registers that Scarab leaves unused. It renames only while 4 integer and 2
/// vector registers are free for each slot, which then takes about one. It also keeps a register
/// for names that x86 code without AVX-512 never writes.
const SCARAB_RESERVES: [(u32, u32); 2] = [(3, 5), (1, 16)];

pub(super) struct Renamer {
    writers: Box<[u64; Register::COUNT]>,
    /// For each [`Register::file`].
    used: [u32; 2],
    capacity: [u32; 2],
    /// What the wrong path has overwritten.
    undo: Vec<(Register, u64)>,
}

impl Renamer {
    pub fn new(config: &Config) -> Self {
        let parameters = &config.back_end;
        let mut capacity = [parameters.integer_registers, parameters.vector_registers];
        if config.run.as_scarab {
            for (capacity, (spare, idle)) in capacity.iter_mut().zip(SCARAB_RESERVES) {
                *capacity = capacity.saturating_sub(spare * parameters.rename_width + idle);
            }
        }
        Self {
            writers: Box::new([UNWRITTEN; _]),
            used: [0; 2],
            capacity,
            undo: Vec::new(),
        }
    }

    /// The position of the register's last writer. If the reorder buffer does not hold that, the
    /// register is ready.
    #[inline]
    pub fn writer(&self, register: Register) -> u64 {
        self.writers[register.index()]
    }

    #[inline]
    pub fn has_room(&self, micro_op: &MicroOp) -> bool {
        let fits = |file: usize| {
            let needed = u32::from(micro_op.physical_registers[file]);
            needed <= self.capacity[file].saturating_sub(self.used[file])
        };
        fits(0) & fits(1)
    }

    /// Returns how many registers of each file the micro-op's retirement will free.
    #[inline]
    pub fn write(&mut self, micro_op: &MicroOp, position: u64, wrong_path: bool) -> [u8; 2] {
        let mut frees = micro_op.physical_registers;
        self.used[0] += u32::from(frees[0]);
        self.used[1] += u32::from(frees[1]);
        for &register in micro_op.destinations() {
            let previous = std::mem::replace(&mut self.writers[register.index()], position);
            if previous == UNWRITTEN {
                frees = [0, 1].map(|file| frees[file] - u8::from(register.file() == Some(file)));
            }
            if wrong_path {
                self.undo.push((register, previous));
            }
        }
        frees
    }

    #[inline]
    pub fn free(&mut self, registers: [u8; 2]) {
        self.used[0] -= u32::from(registers[0]);
        self.used[1] -= u32::from(registers[1]);
    }

    pub fn undo_wrong_path(&mut self) {
        while let Some((register, writer)) = self.undo.pop() {
            self.writers[register.index()] = writer;
            if let Some(file) = register.file() {
                self.used[file] -= 1;
            }
        }
    }
}
