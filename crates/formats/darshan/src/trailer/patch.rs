//! The stacks of Darshan's stack-trace patch: return addresses in each segment, and in the header
//! what `addr2line` said of those that lie in the executable.

use std::io;

use rustc_hash::FxHashMap;

use super::{Binary, Frame, Origin, SegmentStacks, Stack, Trailer};
use crate::{Extent, Log, Module};

/// `None` if no segment has a frame in the executable. Of a damaged trace, what is intact.
pub(super) fn stacks(log: &Log, line_maps: Extent) -> io::Result<Option<Trailer>> {
    let mut text = vec![0; line_maps.length as usize];
    log.read_at(line_maps.offset, &mut text)?;
    let program = log.job().command.split(|&byte| byte == b' ').next();
    let mut trailer = Trailer {
        binaries: vec![Binary {
            path: program.unwrap_or_default().into(),
            build_id: Vec::new(),
        }],
        ..Trailer::default()
    };
    // The maps keep only the low half of an address.
    let mut frame_at = FxHashMap::<u32, u32>::default();
    let maps = text.chunks(text.len() / 2);
    for map in maps.filter_map(|it| it.split(|&byte| byte == 0).next()) {
        let map = String::from_utf8_lossy(map);
        for (address, place) in map.lines().filter_map(entry) {
            (frame_at.entry(address as u32)).or_insert_with(|| trailer.add_frame(address, place));
        }
    }

    let mut known = FxHashMap::<Vec<u32>, u32>::default();
    let (mut segments, mut frames) = (Vec::new(), Vec::new());
    [trailer.posix, trailer.mpiio] = [Module::DxtPosix, Module::DxtMpiIo].map(|module| {
        let (mut dxt, mut all) = (log.dxt(module), SegmentStacks::default());
        while let Ok(Some(_)) = dxt.next_head() {
            while let Ok(Some(_)) = dxt.next_segments(&mut segments) {
                for (addresses, cut) in dxt.addresses() {
                    // Nothing says which library holds any other address, and each rank's differ.
                    let own = addresses
                        .iter()
                        .filter_map(|&it| frame_at.get(&(it as u32)));
                    frames.clear();
                    frames.extend(own);
                    if !frames.is_empty() && !known.contains_key(&frames) {
                        let frames = frames.clone();
                        known.insert(frames.clone(), trailer.stacks.len() as u32);
                        trailer.stacks.push(&Stack { frames, cut });
                    }
                    all.push(known.get(&frames).copied());
                }
            }
        }
        all
    });
    Ok((!known.is_empty()).then_some(trailer))
}

/// A line such as `0x40120c, /src/app.c:10 (discriminator 3)`, or with `??:?` for no place.
fn entry(line: &str) -> Option<(u64, Option<(&str, u32)>)> {
    let (address, place) = line.strip_prefix("0x")?.split_once(", ")?;
    let place = place
        .rsplit_once(" (discriminator ")
        .map_or(place, |it| it.0);
    let place = (place.rsplit_once(':')).and_then(|(file, line)| Some((file, line.parse().ok()?)));
    let place = place.filter(|&(file, line)| file != "??" && line > 0);
    Some((u64::from_str_radix(address, 16).ok()?, place))
}

impl Trailer {
    fn add_frame(&mut self, address: u64, place: Option<(&str, u32)>) -> u32 {
        self.frames.push(Frame {
            function: None,
            file: place.map(|_| self.texts.len() as u32),
            line: place.map(|it| it.1),
            binary: Some(0),
            address,
            origin: place.map_or(Origin::Library, |it| origin(it.0)),
        });
        self.texts.extend(place.map(|it| it.0.to_owned()));
        self.frames.len() as u32 - 1
    }
}

/// An executable also holds start-up code, system headers, and Darshan if that was linked in.
fn origin(file: &str) -> Origin {
    let name = file.rsplit('/').next().unwrap_or(file);
    let is_darshan = name.starts_with("darshan-") && name.ends_with(".c");
    match () {
        () if file.contains("/sysdeps/") || file.contains("/csu/") => Origin::Libc,
        () if is_darshan || file.starts_with("/usr/") && file.contains("/include/") => {
            Origin::Library
        }
        () => Origin::User,
    }
}
