//! The ELF objects that are loaded in this process.

mod adopted;
mod exports;
mod find;
#[cfg(feature = "dwarf")]
mod index;
mod list;
mod loaded;

pub(crate) use adopted::has_adopted_modules;
pub use adopted::{adopt_go_table, adopt_modules, go_table};
pub use exports::{Exports, Symbol};
pub(crate) use find::is_known_loaded;
pub use find::{find_module, init, list_modules};
pub(crate) use list::after_fork;
pub use list::forget_unloaded;
pub use loaded::{LoadedModule, first_module_where};
