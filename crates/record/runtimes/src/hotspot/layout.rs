//! Noticing HotSpot, and where its version keeps what a walk reads.

use core::ptr;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize};

use wakeline_unwind::{Exports, find_module, first_module_where, heap};

use super::tables::{FIELDS, Tables};

/// The tables say where a field is, not what it means, so a later version could mislead.
const LAST_VERSION: u32 = 25;

/// An address in HotSpot's module, or 0 if there is none that can be read.
static MODULE: AtomicU64 = AtomicU64::new(0);
static GET_SPECIFIC: AtomicUsize = AtomicUsize::new(0);
static LAYOUT: AtomicPtr<Layout> = AtomicPtr::new(ptr::null_mut());

/// To be called for each module that is loaded. Takes the loader's lock.
pub fn notice_module(exports: &Exports) {
    let Some(address) = exports.lookup(FIELDS, "") else {
        return;
    };
    // Linking to it would demand libpthread, or else glibc 2.34.
    let find = |module: &wakeline_unwind::LoadedModule| {
        module.exports()?.lookup("pthread_getspecific", "")
    };
    if let Some(function) = first_module_where(&|it| find(it).is_some()).and_then(|it| find(&it)) {
        GET_SPECIFIC.store(function, Relaxed);
        LAYOUT.store(ptr::null_mut(), Relaxed);
        MODULE.store(address as u64, Release);
    }
}

/// Offsets within HotSpot's classes, unless a comment says otherwise.
pub(super) struct Layout {
    pub(super) version: u32,
    pub(super) get_specific: extern "C" fn(u32) -> u64,
    pub(super) thread: Thread,
    pub(super) heaps: Heaps,
    pub(super) blob: Blob,
    pub(super) method: Method,
}

pub(super) struct Thread {
    pub(super) stack_base: u64,
    pub(super) stack_size: u64,
    pub(super) anchor: u64,
    /// Within an anchor.
    pub(super) sp: u64,
    pub(super) fp: u64,
    pub(super) pc: u64,
    /// The address of a variable, with where a call from native code to Java returns to.
    pub(super) entry_return: u64,
    /// From the wrapper of such a call to the former anchor.
    pub(super) wrapper_anchor: u64,
}

pub(super) struct Heaps {
    /// The address of a variable, which points to the one heap or to an array of them.
    pub(super) root: u64,
    /// The array's length and data.
    pub(super) array: Option<(u64, u64)>,
    pub(super) low: u64,
    pub(super) high: u64,
    pub(super) map: u64,
    pub(super) segment_shift: u64,
    /// Within a block's header, and the size of that.
    pub(super) is_used: u64,
    pub(super) header_bytes: u64,
}

/// An address within or beside a blob: a pointer, or else the blob itself, plus some of its fields.
#[derive(Clone, Copy)]
pub(super) struct Section {
    pub(super) pointer: Option<u64>,
    /// Each with whether it has 16 bits, not 32.
    pub(super) addends: [Option<(u64, bool)>; 2],
}

pub(super) struct Blob {
    pub(super) name: u64,
    pub(super) frame_words: u64,
    pub(super) method: u64,
    pub(super) compile_id: u64,
    pub(super) original_pc: u64,
    pub(super) code: Section,
    pub(super) stubs: Section,
    pub(super) points: [Section; 2],
    pub(super) scopes: Section,
    pub(super) metadata: Section,
    /// The size of a point, and its members.
    pub(super) point_bytes: u64,
    pub(super) point_pc: u64,
    pub(super) point_scope: u64,
}

pub(super) struct Method {
    /// Leads to the method's constant part, which the next are in. Its bytecodes follow it.
    pub(super) constant: u64,
    pub(super) constant_bytes: u64,
    pub(super) flags: u64,
    pub(super) code_size: u64,
    pub(super) name_index: u64,
    /// Leads to the class's constant pool, whose entries follow it.
    pub(super) pool: u64,
    pub(super) pool_bytes: u64,
    pub(super) holder: u64,
    pub(super) class_name: u64,
    /// Whether that is in the pool, not in the class.
    pub(super) file_index: (u64, bool),
    pub(super) symbol_length: u64,
    pub(super) symbol_body: u64,
}

impl Layout {
    /// That of the process's HotSpot. There is none before it has started.
    pub(super) fn get() -> Option<&'static Self> {
        let module = Some(MODULE.load(Acquire)).filter(|address| *address != 0)?;
        // SAFETY: the pointer is null, or leads to a block that is filled and never freed.
        unsafe { LAYOUT.load(Acquire).as_ref() }.or_else(|| Self::create(module))
    }

    #[cold]
    #[inline(never)]
    fn create(module: u64) -> Option<&'static Self> {
        let tables = Tables::of(&find_module(module)?.exports()?)?;
        // Java 8 has one heap, and calls its virtual machine 25. The variable is 0 at first.
        let version = match tables.address("CodeCache", "_heap") {
            Some(_) => 8,
            // SAFETY: it is the address of an `int`.
            None => unsafe {
                let version = tables.address("Abstract_VM_Version", "_vm_major_version")?;
                Some((version as *const u32).read_volatile()).filter(|it| *it != 0)?
            },
        };
        let Some(layout) = Self::of(&tables, version).filter(|_| version <= LAST_VERSION) else {
            MODULE.store(0, Relaxed);
            return None;
        };
        let block = heap::allocate::<Self>(1)?;
        // SAFETY: the block is new and never freed. A thread that loses the race keeps its own.
        unsafe {
            block.write(layout);
            let _ = LAYOUT.compare_exchange(ptr::null_mut(), block.as_ptr(), AcqRel, Acquire);
            Some(block.as_ref())
        }
    }

    fn of(tables: &Tables, version: u32) -> Option<Self> {
        Some(Self {
            version,
            // SAFETY: it is `pthread_getspecific`, which accepts any key.
            get_specific: unsafe {
                core::mem::transmute::<usize, extern "C" fn(u32) -> u64>(GET_SPECIFIC.load(Relaxed))
            },
            thread: Thread::of(tables)?,
            heaps: Heaps::of(tables)?,
            blob: Blob::of(tables)?,
            method: Method::of(tables)?,
        })
    }
}

impl Thread {
    fn of(tables: &Tables) -> Option<Self> {
        let of_thread = |name| tables.offset("JavaThread", name);
        let of_anchor = |name| tables.offset("JavaFrameAnchor", name);
        Some(Self {
            stack_base: of_thread("_stack_base")?,
            stack_size: of_thread("_stack_size")?,
            anchor: of_thread("_anchor")?,
            sp: of_anchor("_last_Java_sp")?,
            fp: of_anchor("_last_Java_fp")?,
            pc: of_anchor("_last_Java_pc")?,
            entry_return: tables.address("StubRoutines", "_call_stub_return_address")?,
            wrapper_anchor: tables.offset("JavaCallWrapper", "_anchor")?,
        })
    }
}

impl Heaps {
    fn of(tables: &Tables) -> Option<Self> {
        let (root, array) = match tables.address("CodeCache", "_heaps") {
            Some(heaps) => {
                let length = (tables.offset("GrowableArrayBase", "_len"))
                    .or_else(|| tables.offset("GenericGrowableArray", "_len"))?;
                let data = tables.offset("GrowableArray<int>", "_data")?;
                (heaps, Some((length, data)))
            }
            None => (tables.address("CodeCache", "_heap")?, None),
        };
        let low = tables.offset("VirtualSpace", "_low")?;
        let memory = tables.offset("CodeHeap", "_memory")?;
        Some(Self {
            root,
            array,
            low: memory + low,
            high: memory + tables.offset("VirtualSpace", "_high")?,
            map: tables.offset("CodeHeap", "_segmap")? + low,
            segment_shift: tables.offset("CodeHeap", "_log2_segment_size")?,
            is_used: tables.offset("HeapBlock::Header", "_used")?,
            header_bytes: tables.size("HeapBlock")?,
        })
    }
}

impl Blob {
    fn of(tables: &Tables) -> Option<Self> {
        let find = |name| {
            let mut classes = ["nmethod", "CompiledMethod", "CodeBlob"].into_iter();
            classes.find_map(|it| Some((tables.offset(it, name)?, tables.is_short(it, name))))
        };
        let field = |name| Some(find(name)?.0);
        let section = |pointer: Option<&'static str>, names: &[&'static str]| {
            let mut addends = [None; 2];
            for (addend, name) in addends.iter_mut().zip(names) {
                *addend = Some(find(name)?);
            }
            let pointer = match pointer {
                Some(name) => Some(field(name)?),
                None => None,
            };
            Some(Section { pointer, addends })
        };
        // From Java 23 the points and scopes lie outside the blob, and from 25 the metadata too.
        let outside = Some("_immutable_data").filter(|name| field(name).is_some());
        let (points_end, metadata) = match outside {
            Some(_) => (
                "_scopes_data_offset",
                section(Some("_mutable_data"), &["_relocation_size"])
                    .or_else(|| section(None, &["_data_offset", "_metadata_offset"])),
            ),
            None => ("_dependencies_offset", section(None, &["_metadata_offset"])),
        };
        Some(Self {
            name: field("_name")?,
            frame_words: field("_frame_size")?,
            method: field("_method")?,
            compile_id: field("_compile_id")?,
            original_pc: field("_orig_pc_offset")?,
            code: section(Some("_code_begin"), &[]).or_else(|| section(None, &["_code_offset"]))?,
            stubs: section(None, &["_stub_offset"])?,
            points: [
                section(outside, &["_scopes_pcs_offset"])?,
                section(outside, &[points_end])?,
            ],
            scopes: section(Some("_scopes_data_begin"), &[])
                .or_else(|| section(outside, &["_scopes_data_offset"]))?,
            metadata: metadata?,
            point_bytes: tables.size("PcDesc")?,
            point_pc: tables.offset("PcDesc", "_pc_offset")?,
            point_scope: tables.offset("PcDesc", "_scope_decode_offset")?,
        })
    }
}

impl Method {
    fn of(tables: &Tables) -> Option<Self> {
        let of_constant = |name| tables.offset("ConstMethod", name);
        let file_index = |class| tables.offset(class, "_source_file_name_index");
        Some(Self {
            constant: tables.offset("Method", "_constMethod")?,
            constant_bytes: tables.size("ConstMethod")?,
            flags: of_constant("_flags").or_else(|| of_constant("_flags._flags"))?,
            code_size: of_constant("_code_size")?,
            name_index: of_constant("_name_index")?,
            pool: of_constant("_constants")?,
            pool_bytes: tables.size("ConstantPool")?,
            holder: tables.offset("ConstantPool", "_pool_holder")?,
            class_name: tables.offset("Klass", "_name")?,
            file_index: (file_index("ConstantPool").map(|offset| (offset, true)))
                .or_else(|| Some((file_index("InstanceKlass")?, false)))?,
            // Java 12 to 14 keep it in the upper half of a word.
            symbol_length: (tables.offset("Symbol", "_length"))
                .or_else(|| Some(tables.offset("Symbol", "_length_and_refcount")? + 2))?,
            symbol_body: tables.offset("Symbol", "_body")?,
        })
    }
}
