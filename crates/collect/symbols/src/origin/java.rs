//! Whose code a Java frame is. The virtual machine does not say where a class came from, so its
//! package decides.

use wakeline_model::Origin;

use super::{matches_any, rules};

/// The name, file and origin of a method such as `java/io/Writer.write`. The file gets the folders
/// of its package, and there is none if its name is empty.
pub fn java_source(method: &str, file_name: &str) -> (String, Option<String>, Origin) {
    let origin = if matches_any(rules::JAVA_RUNTIME, method) {
        Origin::Library
    } else if matches_any(rules::JAVA_LIBRARIES, method) {
        Origin::Installed
    } else {
        Origin::User
    };
    let package = &method[..method.rfind('/').map_or(0, |slash| slash + 1)];
    let file = (!file_name.is_empty()).then(|| format!("{package}{file_name}"));
    (without_address(method).replace('/', "."), file, origin)
}

/// A lambda's class has its address in its name, which would differ between runs.
fn without_address(method: &str) -> String {
    match (method.split_once("+0x"), method.rsplit_once('.')) {
        (Some((class, _)), Some((_, name))) => format!("{class}.{name}"),
        _ => method.to_owned(),
    }
}
