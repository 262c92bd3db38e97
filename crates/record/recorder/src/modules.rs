//! Naming the executables and libraries that a stack passes through.

use core::ptr::NonNull;

use wakeline_runtimes::{Code, Language};
use wakeline_spool_format::{
    CodeAddress, CodePoints, Encoder, Full, Module, RuntimeCode, Stamp, address_key,
};
use wakeline_unwind::{LoadedModule, heap};

use crate::text::Text;
use crate::{addresses, sys};

type Path = Text<{ libc::PATH_MAX as usize }>;

/// What the kernel appends to the name of a file that was deleted or replaced.
const DELETED: &[u8] = b" (deleted)";

/// With more modules than this, the search would cost more than defining them again.
const MAX_REMEMBERED: usize = 256;

#[derive(Clone, Copy)]
struct Defined {
    start: u64,
    end: u64,
    bias: u64,
    id: u32,
    key: u64,
}

/// The modules that the present segment has defined. All-zero bytes are an empty table.
#[repr(C)]
pub(crate) struct Modules {
    next_id: u32,
    generation: u32,
    count: usize,
    capacity: usize,
    defined: Option<NonNull<Defined>>,
}

impl Modules {
    /// Starts the numbering of a new segment.
    pub fn clear(&mut self) {
        (self.next_id, self.count) = (0, 0);
    }

    fn defined(&self) -> &[Defined] {
        // SAFETY: `add` has written that many.
        (self.defined).map_or(&[], |first| unsafe {
            core::slice::from_raw_parts(first.as_ptr(), self.count)
        })
    }

    /// `None` if there is no memory.
    fn add(&mut self, module: Defined) -> Option<()> {
        if self.count == self.capacity {
            let capacity = (4 * self.capacity).max(6);
            let larger = heap::allocate::<Defined>(capacity)?;
            // SAFETY: the block is new, and has room for more than that.
            unsafe { (larger.as_ptr()).copy_from(self.defined().as_ptr(), self.count) };
            (self.defined, self.capacity) = (Some(larger), capacity);
        }
        // SAFETY: the count is below the capacity.
        unsafe { self.defined?.add(self.count).write(module) };
        self.count += 1;
        Some(())
    }

    #[inline]
    fn holding(&self, address: u64) -> Option<&Defined> {
        let mut known = self.defined().iter();
        known.find(|module| (module.start..module.end).contains(&address))
    }

    /// The module and address of a frame whose module has been defined. Every frame that is
    /// recorded passes here, so this is also where addresses are collected.
    pub fn place(&self, address: u64) -> CodeAddress {
        let module = self.holding(address);
        if let Some(module) = module.filter(|_| addresses::are_wanted()) {
            addresses::add(address_key(module.key, address.wrapping_sub(module.bias)));
        }
        CodeAddress {
            module: module.map(|module| module.id),
            address: address.wrapping_sub(module.map_or(0, |module| module.bias)),
        }
    }

    /// Defines a runtime's function, which is numbered as a module, and returns its id.
    pub fn define_runtime_code(&mut self, code: &Code, encoder: &mut Encoder) -> Result<u32, Full> {
        let points = |wakeline_runtimes::Text { width, bytes }| CodePoints { width, bytes };
        encoder.runtime_code(&RuntimeCode {
            is_java: code.language == Language::Java,
            file: points(code.file()),
            function: points(code.function()),
        })?;
        self.next_id += 1;
        Ok(self.next_id - 1)
    }

    /// Defines the modules of `frames` that the segment lacks, and says whether there were any.
    pub fn define(
        &mut self,
        frames: impl Iterator<Item = u64>,
        encoder: &mut Encoder,
    ) -> Result<bool, Full> {
        let generation = wakeline_unwind::code_generation();
        if core::mem::replace(&mut self.generation, generation) != generation
            || self.count > MAX_REMEMBERED
        {
            self.count = 0;
        }
        let before = self.count;
        for address in frames {
            if self.holding(address).is_some() {
                continue;
            }
            let Some(loaded) = wakeline_unwind::find_module(address) else {
                continue;
            };
            let mut path = Path::new();
            let module = describe(&loaded, &mut path);
            encoder.module(&module)?;
            let defined = Defined {
                start: loaded.start,
                end: loaded.end,
                bias: loaded.bias,
                id: self.next_id,
                key: module.key(),
            };
            self.add(defined).ok_or(Full)?;
            self.next_id += 1;
        }
        Ok(self.count > before)
    }
}

/// The loader's name for a module may be empty or relative, and the file there may be a newer
/// build, so unless a build id settles it the kernel is asked which file is mapped.
fn describe<'a>(loaded: &'a LoadedModule, path: &'a mut Path) -> Module<'a> {
    let build_id = loaded.build_id();
    let mut module = Module {
        path: loaded.name,
        build_id,
        stamp: None,
    };
    if loaded.name.starts_with(b"/") && !build_id.is_empty() {
        return module;
    }
    let (start, end) = loaded.first_mapping();
    let mut link = Text::<64>::new();
    link.push(b"/proc/self/map_files/").push_number(start, 16);
    link.push(b"-").push_number(end, 16);
    let read = |link: &Text<64>, path: &mut Path| {
        path.truncate(0)
            .fill(|room| sys::read_link(link.as_c_str(), room))
    };
    if !read(&link, path) {
        link.truncate(0).push(b"/proc/self/exe");
        if !loaded.name.is_empty() || !read(&link, path) {
            return module;
        }
    }
    if build_id.is_empty() {
        module.stamp = stamp(path);
        // Read again, as the file may have been replaced just before `stat`.
        if !read(&link, path) || path.as_bytes().ends_with(DELETED) {
            module.stamp = None;
        }
    }
    let path = path.as_bytes();
    module.path = path.strip_suffix(DELETED).unwrap_or(path);
    module
}

fn stamp(path: &Path) -> Option<Stamp> {
    let stat = sys::stat_at(libc::AT_FDCWD, path.as_c_str())?;
    let changed_ns = (stat.st_ctime as u64).wrapping_mul(1_000_000_000);
    let changed_ns = changed_ns.wrapping_add(stat.st_ctime_nsec as u64);
    Some([stat.st_ino, stat.st_size as u64, changed_ns])
}
