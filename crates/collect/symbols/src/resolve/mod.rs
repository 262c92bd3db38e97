//! From an address to its frames.

mod demangle;
mod discarded;
mod dwarf;
mod go;
mod sections;
mod split;
mod symbol_table;

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use object::elf::{SHT_DYNSYM, SHT_SYMTAB};
use wakeline_model::{Frame, Module, Origin};

use crate::binary::debug_files::{DebugLink, Fetch, fetched};
use crate::elf::Elf;
use crate::{Binary, Unavailable, origin, paths};
use demangle::{demangle, without_clone_suffix};
use dwarf::{DebugInfo, SourceFrame};
use go::GoTable;
use split::SplitFiles;
use symbol_table::SymbolTable;

/// One module's symbols and debug information, in memory.
pub struct Symbols {
    tables: Tables,
    split: SplitFiles,
    module_origin: Origin,
    /// Set if CPython is linked into the module: the folder of its sources, if they are named.
    python_sources: Option<Option<String>>,
    /// Set if libc is linked into the module: where its code starts, and the folder of its sources.
    libc: Option<(u64, Option<String>)>,
    /// The folder of Go's standard library.
    go_sources: String,
    /// By the debug information's spelling: the normalised path and whose file it is.
    files: RefCell<HashMap<String, (Arc<str>, Origin)>>,
}

impl Symbols {
    /// Reads the binary's symbols and debug sections, or its separate debug file's, and lets go
    /// of the file. Damaged debug information is passed over. libc's is never read, as its frames
    /// are never a site: they have function names only.
    ///
    /// # Errors
    ///
    /// If the file was overwritten since it was opened, or could not be pinned and is gone, and no
    /// other has its identity.
    pub fn load(binary: Binary) -> Result<Symbols, Unavailable> {
        Self::load_with(&binary, &|_| None)
    }

    /// Opens and loads a module, long after it ran. `fetch` is asked for each debug file that is not
    /// on this machine, and what it gives is checked like any other.
    ///
    /// # Errors
    ///
    /// If neither the binary nor its debug file is found.
    pub fn find(module: &Module, fetch: Fetch) -> Result<Symbols, Unavailable> {
        let binary = Binary::open(module, &[])
            .or_else(|why| Binary::open(module, &[fetched(&module.build_id, fetch).ok_or(why)?]))?;
        Self::load_with(&binary, fetch)
    }

    fn load_with(binary: &Binary, fetch: Fetch) -> Result<Symbols, Unavailable> {
        let module = binary.module();
        let (tables, has_own_debug_info) = binary.read(|path, elf| {
            // A separate debug file has no code.
            let has_own = elf.has_dwarf() && elf.section(".text").is_some();
            (Tables::read(module, path, elf, fetch), has_own)
        })?;
        let mut symbols = Symbols {
            go_sources: (tables.go.as_ref().and_then(GoTable::standard_library))
                .unwrap_or_default(),
            libc: None,
            tables,
            split: SplitFiles::new(binary),
            module_origin: origin::of_binary(module, has_own_debug_info),
            python_sources: None,
            files: RefCell::default(),
        };
        symbols.python_sources = symbols.find_python();
        symbols.libc = symbols.find_libc().filter(|_| !origin::is_libc(module));
        Ok(symbols)
    }

    /// Linkers keep the order of their inputs, and libc is the last. Its first member to be needed is
    /// the one that starts the program.
    fn find_libc(&self) -> Option<(u64, Option<String>)> {
        let start = self
            .tables
            .symbols
            .as_ref()?
            .start_of("__libc_start_main")?;
        let file = self.resolve(start).pop()?.file.unwrap_or_default();
        let folder = ["csu/libc-start.c", "src/env/__libc_start_main.c"]
            .iter()
            .find_map(|it| file.strip_suffix(it));
        Some((start, folder.map(str::to_owned)))
    }

    fn find_python(&self) -> Option<Option<String>> {
        let table = self.tables.symbols.as_ref()?;
        let table = (self.module_origin < Origin::Library).then_some(table)?;
        let file = self.resolve(table.start_of("Py_GetVersion")?).pop()?.file;
        Some(file.and_then(|file| Some(file.strip_suffix("Python/getversion.c")?.to_owned())))
    }

    /// The functions at `address`, innermost inlined call first; never empty. The address lies
    /// inside the calling instruction and is numbered as in the file's own headers.
    pub fn resolve(&self, address: u64) -> Vec<Frame> {
        if let Some(frames) = self.tables.go.as_ref().and_then(|go| go.frames(address)) {
            return frames
                .into_iter()
                .map(|frame| self.present_go(frame))
                .collect();
        }
        let mut frames = match &self.tables.debug_info {
            Some(debug_info) => debug_info.frames(address, &self.split),
            None => Vec::new(),
        };
        let mut outermost = frames.pop().unwrap_or_default();
        // Where DWARF has only a bare name, as for a C++ function with internal linkage, the
        // symbol has the qualified one.
        let is_qualified = |name: &str| demangle(name).is_some();
        if !outermost.name.as_deref().is_some_and(is_qualified)
            && let Some(symbol) = self.tables.symbols.as_ref().and_then(|s| s.find(address))
            && (outermost.name.is_none() || is_qualified(&symbol))
        {
            outermost.name = Some(symbol.into_owned());
        }
        let frames = frames.into_iter().chain([outermost]);
        frames.map(|frame| self.present(frame, address)).collect()
    }

    fn present_go(&self, frame: SourceFrame) -> Frame {
        let origin = (frame.file.as_ref()).map(|file| origin::of_go_source(&self.go_sources, file));
        Frame {
            origin: self.module_origin.max(origin.unwrap_or(Origin::Library)),
            function: frame.name.map(Arc::from),
            file: frame.file.map(|file| self.file(file).0),
            line: frame.line,
            ..Frame::default()
        }
    }

    fn present(&self, frame: SourceFrame, address: u64) -> Frame {
        let function: Option<Arc<str>> = frame.name.map(|name| match demangle(&name) {
            Some(readable) => readable.into(),
            None => without_clone_suffix(&name).into(),
        });
        let (file, file_origin) = frame.file.map(|file| self.file(file)).unzip();
        let is_libc = |(start, folder): &(u64, Option<String>)| {
            let is_beneath =
                |file: &Arc<str>| folder.as_ref().is_some_and(|it| file.starts_with(it));
            address >= *start && file.as_ref().is_none_or(is_beneath)
        };
        let module_origin = match (&self.python_sources, &file) {
            _ if self.libc.as_ref().is_some_and(is_libc) => Origin::Libc,
            // Code without a source file cannot be told from the interpreter's, which is most of it.
            (Some(_), None) => Origin::Library,
            (Some(Some(folder)), Some(file)) if origin::is_in_python_tree(folder, file) => {
                Origin::Library
            }
            _ => self.module_origin,
        };
        Frame {
            origin: origin::of_frame(module_origin, file_origin, function.as_deref()),
            function,
            file,
            line: frame.line,
            ..Frame::default()
        }
    }

    fn file(&self, spelling: String) -> (Arc<str>, Origin) {
        let mut files = self.files.borrow_mut();
        let entry = files.entry(spelling).or_insert_with_key(|spelling| {
            let path = paths::normalise(spelling);
            (path.as_str().into(), origin::source_origin(&path))
        });
        entry.clone()
    }
}

struct Tables {
    symbols: Option<SymbolTable>,
    debug_info: Option<DebugInfo>,
    go: Option<GoTable>,
}

impl Tables {
    /// Takes each table from the binary, or failing that from a debug file.
    fn read(module: &Module, path: &Path, binary: &Elf, fetch: Fetch) -> Self {
        let link = || DebugLink::of_binary(module, binary);
        let go = GoTable::read(binary);
        let is_all_go = go.is_some() && binary.section(".eh_frame").is_none();
        let debug_info = if origin::is_libc(module) || is_all_go {
            None
        } else {
            let read = |path: &Path, elf: &Elf| DebugInfo::read(path, elf, fetch);
            read(path, binary).or_else(|| link().read(fetch, read))
        };
        let symbols = SymbolTable::read(binary, SHT_SYMTAB)
            .or_else(|| link().read(fetch, |_, debug| SymbolTable::read(debug, SHT_SYMTAB)))
            .or_else(|| SymbolTable::read(binary, SHT_DYNSYM));
        Self {
            symbols,
            debug_info,
            go,
        }
    }
}
