//! The page's fixed parts, put together.

macro_rules! modules {
    ($($name:literal)*) => {
        [$(include_str!(concat!("../../page/src/", $name, ".js"))),*]
    };
}

const TEMPLATE: &str = include_str!("../../page/page.html");
const STYLE: &str = include_str!("../../page/page.css");
/// Each comes after those that it imports.
const COMMON: &[&str] = &modules![
    "unpack" "format" "dom" "address" "command" "frame" "search" "columns" "table" "plot" "heat"
    "bandwidth" "frames" "flame" "opening" "finding" "gaps"
];
pub(super) const REPORT: &[&str] = &modules![
    "report/data" "report/selection" "report/query" "report/estimates" "report/totals"
    "report/findings" "report/heatmap" "report/leaders" "report/timeline" "report/costs"
    "report/members" "report/ranks" "report/calls" "report/paths" "report/offsets" "report/sizes"
    "report/sheets" "report/tasks" "report/main"
];
pub(super) const DIFF: &[&str] =
    &modules!["diff/data" "diff/changes" "diff/paths" "diff/rates" "diff/main"];

/// The text before and after the data.
pub(super) fn around_data(modules: &[&str]) -> (String, String) {
    let (before, after) = (TEMPLATE.split_once("/*DATA*/")).expect("the template has this mark");
    // Joined, the modules are one, so their top-level names must differ and imports fall away.
    let lines = COMMON
        .iter()
        .chain(modules)
        .flat_map(|module| module.split_inclusive('\n'));
    let script: String = lines.filter(|line| !line.starts_with("import ")).collect();
    (
        before.replace("/*STYLE*/", STYLE),
        after.replace("/*SCRIPT*/", &script),
    )
}
