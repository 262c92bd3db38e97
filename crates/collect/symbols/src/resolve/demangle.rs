//! Function names as their source spells them.

use cpp_demangle::DemangleOptions;

/// The readable form of a Rust, C++ or Fortran module name; `None` if `name` is none of those.
/// Hashes, parameters and return types are left out: file and line tell overloads apart.
pub(super) fn demangle(name: &str) -> Option<String> {
    if name.starts_with("_Z") || name.starts_with("_R") {
        // Rust's older scheme is a subset of C++'s, so it has to be tried first.
        if let Ok(rust) = rustc_demangle::try_demangle(name) {
            return Some(format!("{rust:#}"));
        }
        let options = DemangleOptions::new().no_params().no_return_type();
        let symbol = cpp_demangle::Symbol::new(without_clone_suffix(name)).ok()?;
        return symbol.demangle_with_options(&options).ok();
    }
    let (module, procedure) = name.strip_prefix("__")?.split_once("_MOD_")?;
    Some(format!("{module}::{}", without_clone_suffix(procedure)))
}

/// Drops what compilers add to the parts and specialised copies of a function, such as `.cold`.
pub(super) fn without_clone_suffix(name: &str) -> &str {
    match name.split_once('.') {
        Some((function, suffix))
            if ["cold", "constprop", "isra", "part", "lto_priv", "llvm"]
                .contains(&suffix.split('.').next().unwrap_or_default()) =>
        {
            function
        }
        _ => name,
    }
}

#[cfg(test)]
mod tests {
    use super::demangle;

    #[test]
    fn each_language_reads_as_its_source() {
        for (name, expected) in [
            ("_ZN2io6Writer5flushEi", Some("io::Writer::flush")),
            ("_ZN2io6Writer5flushEi.cold", Some("io::Writer::flush")),
            ("_ZSt4swapIiEvRT_S1_", Some("std::swap<int>")),
            ("_ZN3app4save17h0123456789abcdefE", Some("app::save")),
            ("_RNvCs1234_3app4save", Some("app::save")),
            ("__grid_MOD_dump", Some("grid::dump")),
            ("__grid_MOD_dump.constprop.0", Some("grid::dump")),
            ("_Zap", None),
            ("__libc_start_main", None),
        ] {
            assert_eq!(demangle(name).as_deref(), expected, "{name}");
        }
    }
}
