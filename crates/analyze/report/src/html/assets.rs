//! The page's fixed parts, put together.

macro_rules! modules {
    ($($name:literal)*) => {
        [$(include_str!(concat!("../../page/src/", $name, ".js"))),*]
    };
}

const TEMPLATE: &str = include_str!("../../page/page.html");
const STYLE: &str = include_str!("../../page/page.css");
/// Each comes after those that it imports.
const MODULES: &[&str] = &modules![
    "data" "format" "dom" "choice" "plot" "table" "header" "findings" "flame" "heat" "offsets"
    "sizes" "costs" "sheets" "tasks" "gaps" "main"
];

/// The text before and after the data.
pub(super) fn around_data() -> (String, String) {
    let (before, after) = (TEMPLATE.split_once("/*DATA*/")).expect("the template has this mark");
    // Joined, the modules are one, so their top-level names must differ and imports fall away.
    let lines = MODULES
        .iter()
        .flat_map(|module| module.split_inclusive('\n'));
    let script: String = lines.filter(|line| !line.starts_with("import ")).collect();
    (
        before.replace("/*STYLE*/", STYLE),
        after.replace("/*SCRIPT*/", &script),
    )
}
