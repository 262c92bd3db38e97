//! What cargo knows of the workspace.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

pub struct Package {
    pub name: String,
    /// The folder below `crates/` that holds it, or `tools`.
    pub group: String,
    /// The root files of its library and programs.
    pub roots: Vec<PathBuf>,
    /// What it may link, with any features and on any target.
    pub dependencies: Vec<String>,
}

pub fn cargo(arguments: &str) -> String {
    let mut command = Command::new(env!("CARGO"));
    let output = command.args(arguments.split(' ')).output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "cargo {arguments}: {errors}");
    String::from_utf8(output.stdout).unwrap()
}

pub fn packages() -> Vec<Package> {
    let metadata: Value =
        serde_json::from_str(&cargo("metadata --no-deps --format-version 1")).unwrap();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let list = |value: &Value| value.as_array().unwrap().clone().into_iter();
    let package = |package: Value| {
        let manifest = PathBuf::from(text(&package["manifest_path"]));
        let inside = manifest.strip_prefix(text(&metadata["workspace_root"]));
        let mut folders = inside.map(Path::iter).unwrap();
        let group = folders.find(|folder| *folder != "crates").unwrap();
        let is_product = |target: &Value| {
            let kind = text(&target["kind"][0]);
            kind == "bin" || kind.ends_with("lib")
        };
        Package {
            name: text(&package["name"]),
            group: group.to_string_lossy().into_owned(),
            roots: (list(&package["targets"]).filter(is_product))
                .map(|target| text(&target["src_path"]).into())
                .collect(),
            dependencies: list(&package["dependencies"])
                .filter(|dependency| dependency["kind"].is_null())
                .map(|dependency| text(&dependency["name"]))
                .collect(),
        }
    };
    list(&metadata["packages"]).map(package).collect()
}
