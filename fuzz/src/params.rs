//! The simulator's settings: Scarab's PARAMS files, and TOML. The input is the file itself.

use std::fs;
use std::path::Path;

use wakeline_sim::Config;
use wakeline_sim_driver::scarab::Parameters;
use wakeline_testing::in_repository;

/// Each of Scarab's names that the translation knows is a quoted word in its source.
pub fn seeds(_: &Path) -> Vec<Vec<u8>> {
    let read = |path| fs::read_to_string(in_repository("crates/sim").join(path)).unwrap();
    let source = read("driver/src/scarab/machine.rs") + &read("driver/src/scarab/run.rs");
    let is_name = |word: &&str| {
        word.bytes()
            .all(|it| it.is_ascii_alphanumeric() || it == b'_')
            && wakeline_sim_driver::scarab::is_option(word)
    };
    let names = source.split('"').filter(is_name);
    let mut seeds: Vec<_> = names.map(|name| format!("--{name} 1\n")).collect();
    seeds.push("# Café\n--dcache_assoc\t6 // ways\n--rs_sizes=9 8,7\n--cbp_trace_r0 a#b\n".into());
    seeds.push(read("core/src/config/sunny-cove.toml"));
    seeds.into_iter().map(String::into_bytes).collect()
}

pub fn parse(input: &[u8], _: &Path) -> usize {
    static PRESET: std::sync::LazyLock<Config> = std::sync::LazyLock::new(Config::golden_cove);
    let text = String::from_utf8_lossy(input);
    let (mut config, mut parameters) = (PRESET.clone(), Parameters::default());
    let is_read = match Parameters::is_file(&text) {
        true => parameters.read(&text).is_ok(),
        false => config.apply_toml(&text).is_ok(),
    };
    parameters.without_effect();
    _ = parameters.check(&Parameters::default());
    _ = parameters.run();
    if parameters.configure(&mut config, &parameters).is_ok()
        && let Err(error) = config.validate()
    {
        parameters.explain(&error);
    }
    is_read.into()
}
