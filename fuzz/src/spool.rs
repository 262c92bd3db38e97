//! The spool of a run that was killed. The pieces are the manifest, the length of the records file,
//! and then stretches of that file, each after its offset. An offset of [`SEGMENT`] makes the piece
//! a segment in the overflow, where its length is always right.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::process::Command;
use std::ptr::NonNull;

use wakeline_spool_format::{Control, SegmentHeader};
use wakeline_testing::in_repository;

use crate::pieces;
use crate::reading::read_all;

const SEGMENT: [u8; 3] = [0xff; 3];

pub fn seeds(wakeline: &Path) -> Vec<Vec<u8>> {
    let compile = |name| format!("cc -pthread \"$0/{name}.c\" -o program");
    let programs = [
        (compile("format-1"), "./program"),
        (compile("unseen-1"), "./program"),
        (
            ":".into(),
            "/usr/bin/python3 -IS -c 'open(\"file\", \"w\").write(\"text\")'",
        ),
    ];
    let spools = programs.map(|(build, command)| killed_run(wakeline, &build, command));
    spools.concat()
}

/// The spool with its segments in their slots, and with them in the overflow.
fn killed_run(wakeline: &Path, build: &str, command: &str) -> [Vec<u8>; 2] {
    let folder = tempfile::tempdir().unwrap();
    // `wakeline run` is stopped meanwhile, so that it seals nothing.
    let script = format!(
        "{build} && \"$1\" run -q --spool spools --spool-limit 4M -o log -- sh -c \"$2\"
         cp spools/*/manifest spools/*/records ."
    );
    let mut shell = Command::new("sh");
    shell
        .args(["-c", &script])
        .arg(in_repository("tests/fixtures"))
        .arg(wakeline);
    shell.arg(format!("kill -STOP $PPID; {command}; kill -KILL $PPID"));
    let output = shell
        .current_dir(&folder)
        .env("TMPDIR", folder.path())
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    let manifest = fs::read(folder.path().join("manifest")).unwrap();
    let mut records = fs::read(folder.path().join("records")).unwrap();
    // Reading real binaries' symbols would take nearly all of the fuzzer's time.
    for at in Vec::from_iter(memchr::memmem::find_iter(&records, b"/usr/")) {
        records[at + 1] = b'_';
    }

    let first = [manifest, (records.len() as u32).to_le_bytes()[..3].to_vec()];
    let (control_bytes, segments) = segments(&records);
    let segments = segments.iter().map(|it| [&SEGMENT, *it].concat());
    let control = stretches(&records[..control_bytes]);
    [
        pieces::join(first.clone().into_iter().chain(stretches(&records))),
        pieces::join(first.into_iter().chain(control).chain(segments)),
    ]
}

/// The stretches that are not all zeros, each after its offset.
fn stretches(file: &[u8]) -> Vec<Vec<u8>> {
    const STEP: usize = 64;
    let (mut stretches, mut end) = (Vec::<Vec<u8>>::new(), None);
    for (at, bytes) in (0..).step_by(STEP).zip(file.chunks(STEP)) {
        if *bytes != [0; STEP] {
            if end.replace(at + STEP) != Some(at) {
                stretches.push(at.to_le_bytes()[..3].to_vec());
            }
            stretches.last_mut().unwrap().extend(bytes);
        }
    }
    stretches
}

/// The size of the control area, and the records of each segment.
fn segments(file: &[u8]) -> (usize, Vec<&[u8]>) {
    let mut map = memmap2::MmapMut::map_anon(file.len()).unwrap();
    map.copy_from_slice(file);
    let base = NonNull::new(map.as_mut_ptr()).unwrap();
    // SAFETY: the mapping is a copy of a whole records file, and outlives the control.
    let control = unsafe { Control::at(base.cast()) };
    let segments = control.segments().map(|slot| {
        let start = control.geometry().extent(slot).start as usize;
        // SAFETY: a slot is inside the mapping, and starts with an aligned header.
        let header = unsafe { base.add(start).cast::<SegmentHeader>().as_ref() };
        &file[start + SegmentHeader::BYTES..][..header.describe(slot, control.state(slot)).bytes]
    });
    (control.geometry().control_bytes(), segments.collect())
}

pub fn parse(input: &[u8], folder: &Path) -> usize {
    let pieces = pieces::split(input);
    let [manifest, &[a, b, c], ref stretches @ ..] = pieces[..] else {
        return 0;
    };
    let number = |[a, b, c]: [u8; 3]| u64::from(u32::from_le_bytes([a, b, c, 0]));
    let (records, mut overflow) = (File::create(folder.join("records")).unwrap(), Vec::new());
    for (index, piece) in (1..).zip(stretches) {
        match piece.split_first_chunk() {
            Some((&SEGMENT, bytes)) => {
                overflow.extend(
                    [index, bytes.len() as u64]
                        .map(u64::to_le_bytes)
                        .as_flattened(),
                );
                overflow.extend(bytes);
            }
            Some((&offset, bytes)) => records.write_all_at(bytes, number(offset)).unwrap(),
            None => {}
        }
    }
    records.set_len(number([a, b, c])).unwrap();
    fs::write(folder.join("manifest"), manifest).unwrap();
    fs::create_dir(folder.join("overflow")).unwrap();
    fs::write(folder.join("overflow/segments"), overflow).unwrap();

    let path = folder.join("recovered");
    if wakeline_seal::recover(folder, &mut File::create(&path).unwrap(), &|_| ()).is_err() {
        return 0;
    }
    let log = wakeline_wake::Reader::open(File::open(&path).unwrap()).unwrap();
    assert!(log.is_whole(), "recovery wrote a damaged log");
    assert_eq!(log.verify(), []);
    read_all(&path)
}
