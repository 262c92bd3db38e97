//! The ELF objects that are loaded in this process.

mod exports;
mod find;
mod list;
mod loaded;

pub use exports::{Exports, Symbol};
pub(crate) use find::is_known_loaded;
pub use find::{find_module, init, list_modules};
pub(crate) use list::after_fork;
pub use list::forget_unloaded;
pub use loaded::{LoadedModule, first_module_where};
