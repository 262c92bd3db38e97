//! Turning `--include` and `--exclude` into the globs that the recorder matches.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use wakeline_summary::PathPattern;

use crate::filter_args::patterns;
use crate::messages::Failure;

pub fn absolute(texts: &[PathBuf]) -> Result<Vec<OsString>, Failure> {
    let patterns = patterns("the pattern", texts)?.into_iter();
    let globs = patterns.flat_map(PathPattern::into_globs);
    Ok(globs.map(OsString::from_vec).collect())
}
