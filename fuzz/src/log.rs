//! Wakeline's log. The first piece says whether it is sealed, and each other is a section: its
//! kind, its part, the length of its summary, the summary and the payload. An input of one piece is
//! the file itself.

#[allow(dead_code)]
#[path = "../../crates/formats/wake/tests/format/support/raw.rs"]
mod raw;

use std::fs::{self, File};
use std::io;
use std::path::Path;

use crate::pieces;
use crate::reading::{fixtures, read_all};

pub fn seeds(_: &Path) -> Vec<Vec<u8>> {
    let folders = ["tests/fixtures", "crates/formats/wake/tests/fixtures"];
    let mut seeds = Vec::new();
    for path in folders.iter().flat_map(|folder| fixtures(folder, "wake")) {
        let log = fs::read(path).unwrap();
        for is_sealed in [0, 1] {
            let sections = raw::body(&log).into_iter().map(|mut it| {
                it.edit(|_| ());
                let head = vec![it.kind as u8, it.part as u8, it.summary.len() as u8];
                [head, it.summary, it.stored].concat()
            });
            seeds.push(pieces::join([vec![is_sealed]].into_iter().chain(sections)));
        }
        seeds.push(log);
    }
    seeds
}

fn section(piece: &[u8]) -> Option<raw::Section> {
    let (&[kind, part, summary_bytes], rest) = piece.split_first_chunk()?;
    let (summary, payload) = rest.split_at_checked(summary_bytes.into())?;
    Some(raw::Section {
        part: part.into(),
        summary: summary.to_vec(),
        ..raw::Section::new(kind.into(), &[], payload.to_vec())
    })
}

pub fn parse(input: &[u8], folder: &Path) -> usize {
    let pieces = pieces::split(input);
    let sections: Vec<_> = pieces[1..].iter().filter_map(|it| section(it)).collect();
    let log = match pieces[..] {
        [file] => file.to_vec(),
        [[0], ..] => raw::join(&sections),
        _ => raw::seal(&sections),
    };
    let (path, joined) = (folder.join("log"), folder.join("joined"));
    fs::write(&path, log).unwrap();
    _ = wakeline_seal::recover_without_spool(&path, &mut io::sink(), &|_| ());
    if wakeline_wake::join(
        &[path.clone(), path.clone()],
        File::create(&joined).unwrap(),
    )
    .is_ok()
    {
        read_all(&joined);
    }
    read_all(&path)
}
