//! Opening the parts that the nodes of a job leave.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use wakeline_input::{Input, open};
use wakeline_model::{Catalog, Process};
use wakeline_wake::Writer;

fn part(rank: u32) -> Vec<u8> {
    let mut writer = Writer::create(Vec::new()).unwrap();
    let process = Process {
        rank: Some(rank),
        ..Process::default()
    };
    let catalog = Catalog {
        processes: vec![process],
        ..Catalog::default()
    };
    writer.write_catalog(&catalog).unwrap();
    writer.finish().unwrap()
}

/// Makes `job.wake.parts/NAME` in `root`, with one finished part for each rank.
fn job(root: &Path, name: &str, ranks: impl IntoIterator<Item = u32>) -> PathBuf {
    let folder = root.join("job.wake.parts").join(name);
    fs::create_dir_all(&folder).unwrap();
    for rank in ranks {
        fs::write(folder.join(format!("n{rank:03}.wake")), part(rank)).unwrap();
    }
    folder
}

fn ranks(input: &Input) -> Vec<u32> {
    let processes = input.source().catalog().processes.iter();
    processes.filter_map(|it| it.rank).collect()
}

#[test]
fn a_job_opens_by_any_of_its_names_until_its_log_exists() {
    let root = tempfile::tempdir().unwrap();
    let folder = job(root.path(), "7", 0..3);
    fs::write(folder.join("joiner"), part(9)).unwrap();
    fs::create_dir(folder.join("folder.wake")).unwrap();
    let log = root.path().join("job.wake");
    for name in [&folder, &folder.join("."), folder.parent().unwrap(), &log] {
        let input = open(name).unwrap();
        assert_eq!(ranks(&input), [0, 1, 2]);
        assert!(input.is_whole() && input.notice().is_none());
        assert_eq!(input.parts_folder(), Some(&*folder));
    }
    fs::write(&log, part(5)).unwrap();
    let input = open(&log).unwrap();
    assert_eq!((ranks(&input), input.parts_folder()), (vec![5], None));
}

#[test]
fn parts_in_progress_are_read_and_named_unless_they_are_finished_too() {
    let root = tempfile::tempdir().unwrap();
    let folder = job(root.path(), "7", 0..2);
    let unsealed = part(2);
    fs::write(folder.join("n000.partial"), part(0)).unwrap();
    fs::write(folder.join("n001.wake.partial"), part(1)).unwrap();
    for (name, length) in [("x", unsealed.len() - 40), ("y", 0), ("z\x1b", 5)] {
        fs::write(folder.join(format!("{name}.partial")), &unsealed[..length]).unwrap();
    }
    let input = open(&folder).unwrap();
    fs::remove_dir_all(&folder).unwrap();
    assert_eq!(ranks(&input), [0, 1, 2]);
    assert!(!input.is_whole() && input.verify().is_empty());
    let gaps = &input.source().catalog().gaps;
    assert_eq!(gaps.len(), 3);
    for (gap, name) in gaps.iter().zip(["x.partial", "y.partial", r"z\u{1b}"]) {
        assert!(
            gap.reason == "damaged" && gap.detail.contains(name),
            "{gap:?}"
        );
    }
}

#[test]
fn of_several_jobs_the_one_changed_last_is_read_and_named() {
    let root = tempfile::tempdir().unwrap();
    let folders = [("a", 0), ("b", 1), ("c", 2)].map(|(name, n)| job(root.path(), name, [n]));
    let touch = |path: &Path, hours| {
        let time = SystemTime::now() + Duration::from_secs(3600) * hours;
        File::open(path).unwrap().set_modified(time).unwrap();
    };
    touch(&folders[1], 1);
    let input = open(&root.path().join("job.wake")).unwrap();
    assert_eq!(ranks(&input), [1]);
    assert!(
        input
            .notice()
            .unwrap()
            .contains("parts/b\", the latest of 3")
    );
    touch(&folders[0].join("n000.wake"), 2);
    assert_eq!(ranks(&open(&root.path().join("job.wake")).unwrap()), [0]);
    assert_eq!(open(&folders[2]).unwrap().notice(), None);
}

#[test]
fn folders_that_give_no_log_say_why() {
    let root = tempfile::tempdir().unwrap();
    let message = |path: &Path| open(path).unwrap_err().to_string();
    fs::write(root.path().join("other.wake"), part(0)).unwrap();
    assert!(message(root.path()).contains("is a directory"));
    let folder = job(root.path(), "7", []);
    assert!(message(&folder).contains("holds no parts"));
    assert!(message(&root.path().join("job.wake")).contains("holds no parts"));
    std::os::unix::fs::symlink("nowhere", folder.join("gone.wake")).unwrap();
    assert!(message(&folder).contains("gone.wake\": there is no such file"));
}

#[test]
fn there_may_be_more_parts_than_descriptors() {
    const NAME: &str = "there_may_be_more_parts_than_descriptors";
    if let Some(folder) = std::env::var_os(NAME) {
        let input = open(folder.as_ref()).unwrap();
        println!("read {} ranks", ranks(&input).len());
        return;
    }
    // The limit is the whole process's, so the reading is done by another.
    let root = tempfile::tempdir().unwrap();
    let output = Command::new("sh")
        .args(["-c", r#"ulimit -n 16 && exec "$0" --nocapture "$1""#])
        .arg(std::env::current_exe().unwrap())
        .arg(NAME)
        .env(NAME, job(root.path(), "7", 0..200))
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&output.stdout);
    assert!(said.contains("read 200 ranks"), "{output:?}");
}
