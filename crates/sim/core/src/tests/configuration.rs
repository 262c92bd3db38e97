use super::*;
use crate::ConfigError;

/// Why these settings cannot be simulated on this many cores.
fn refusal(settings: &str, cores: u64) -> Option<ConfigError> {
    let mut config = Config::golden_cove();
    for setting in settings.split_whitespace() {
        let (parameter, value) = setting.split_once('=').unwrap();
        if let Err(error) = config.set(parameter, value) {
            return Some(error);
        }
    }
    Simulation::new(
        &config,
        (0..cores)
            .map(|space| Program::new().workload(space))
            .collect(),
    )
    .err()
}

fn parameters() -> Vec<(String, toml::Value)> {
    let sections: toml::Table = Config::golden_cove().to_toml().unwrap().parse().unwrap();
    let mut parameters = Vec::new();
    for (section, keys) in sections {
        let keys = keys.as_table().unwrap().clone();
        parameters.extend(
            keys.into_iter()
                .map(|(key, value)| (format!("{section}.{key}"), value)),
        );
    }
    parameters
}

#[test]
fn a_document_overrides_only_what_it_names() {
    let mut config = Config::golden_cove();
    config
        .apply_toml("l1d.ways = 6\n[run]\nwhen_finished = \"end_run\"")
        .unwrap();
    assert_eq!(
        config,
        with(
            Config::golden_cove(),
            "l1d.ways=6 run.when_finished=end_run"
        )
    );
    config
        .apply_toml(&Config::sunny_cove().to_toml().unwrap())
        .unwrap();
    assert_eq!(config, Config::preset("sunny_cove").unwrap());
    assert_eq!((config.back_end.rob_entries, config.l1d.ways), (352, 12));
}

#[test]
fn a_bad_document_changes_nothing() {
    let mut config = Config::golden_cove();
    assert_eq!(
        config
            .apply_toml("l1d.ways = 6\nl2.wayz = 1")
            .unwrap_err()
            .parameter,
        "l2.wayz"
    );
    assert_eq!(config.apply_toml("ways = 6").unwrap_err().parameter, "ways");
    assert!(
        config
            .apply_toml("l1d.ways = 6\n[l2")
            .unwrap_err()
            .problem
            .contains("line 2")
    );
    assert_eq!(config, Config::golden_cove());
}

#[test]
fn each_refusal_names_the_parameter_and_the_way_out() {
    let cases = [
        (
            "l1d.size=1",
            1,
            "l1d.size: no such parameter; l1d has banks, bytes,",
        ),
        (
            "cache.ways=1",
            1,
            "cache.ways: no such parameter; a name is SECTION.KEY",
        ),
        (
            "l1d.ways=-1",
            1,
            "expected a whole number from 0 to 4294967295",
        ),
        (
            "perfect.l2=1",
            1,
            "perfect.l2: invalid type: integer `1`, expected a boolean",
        ),
        (
            "run.when_finished=loop",
            1,
            "expected one of `stop`, `keep_running`, `end_run`",
        ),
        (
            "back_end.rob_entries=0",
            1,
            "back_end.rob_entries: 0 is out of range; choose from 1 to 16384",
        ),
        (
            "l2.bytes=100",
            1,
            "l2.bytes: 100 is less than one set of 8 lines; raise it to 512",
        ),
        (
            "btb_l0.entries=3",
            1,
            "btb_l0.entries: 3 is less than one set of 4; raise it, or lower btb_l0.ways",
        ),
        (
            "back_end.scheduler_entries=[9]",
            1,
            "back_end.ports: a port is fed by scheduler 1",
        ),
        (
            "back_end.ports=[{scheduler=0,executes=['integer']}]",
            1,
            "no port executes \"shift\"; add it to one",
        ),
        ("dram.refi=500", 1, "dram.refi: 500 leaves too little time"),
        (
            "branch.predictor=x",
            1,
            "branch.predictor: \"x\" is unknown; choose one of bimodal, gshare, tage",
        ),
        (
            "l2.prefetcher=x",
            1,
            "l2.prefetcher: \"x\" is unknown; choose one of best_offset, feedback_stream, ip_stride, next_line, none, stream",
        ),
        (
            "llc.replacement=oracle",
            1,
            "llc.replacement: \"oracle\" looks into the future; set run.lookahead",
        ),
        (
            "l2.bytes=1073741824",
            64,
            "l2.bytes: the caches of 64 cores come to",
        ),
        ("", 0, "cores: 0 is out of range; choose from 1 to 64"),
        ("", 65, "cores: 65 is out of range"),
    ];
    for (settings, cores, expected) in cases {
        let message = refusal(settings, cores).expect(settings).to_string();
        assert!(message.contains(expected), "{message}");
    }
    assert!(
        Config::preset("zen")
            .unwrap_err()
            .problem
            .contains("golden-cove or sunny-cove")
    );
}

#[test]
fn every_number_at_either_extreme_is_refused_by_name_or_runs() {
    let program = random::program(&mut fastrand::Rng::with_seed(1), 100);
    for (parameter, _) in parameters().iter().filter(|(_, value)| value.is_integer()) {
        for value in ["0", "4294967295"] {
            let config = golden_cove(&format!("{parameter}={value}"));
            if config
                .llc
                .bytes
                .max(config.l2.bytes)
                .max(config.l1d.bytes)
                .max(config.l1i.bytes)
                > 1 << 30
            {
                // Allowed, but too large for a test.
                continue;
            }
            match Simulation::new(&config, vec![program.workload(0)]) {
                Err(error) => assert_eq!(&error.parameter, parameter),
                Ok(simulation) => {
                    let core = &simulation.run(|_| {}).unwrap().cores[0];
                    assert_eq!(
                        core.instructions + core.warm_up_instructions,
                        100,
                        "{parameter}"
                    );
                }
            }
        }
    }
}

#[test]
fn the_manual_names_every_parameter() {
    let manual = include_str!("../../../../../docs/reference/core-model.md");
    for (parameter, _) in parameters() {
        let (section, key) = parameter.split_once('.').unwrap();
        assert!(
            manual.contains(&format!("`{section}`")) && manual.contains(&format!("`{key}`")),
            "{parameter}"
        );
    }
}
