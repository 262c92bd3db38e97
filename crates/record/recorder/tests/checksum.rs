//! A path that is replaced while it is read, under `loom`.

use std::sync::Arc;

use loom::sync::atomic::{AtomicU64, AtomicUsize};

#[path = "../src/shared_path/checksum.rs"]
mod subject;

const PATHS: [&[u8]; 3] = [b"/first/one", b"/the/second/path", b"/3rd"];

#[derive(Default)]
struct Shared(subject::Checksum, [AtomicU64; 2]);

impl Shared {
    fn write(&self, index: usize) {
        self.0.write(&self.1, PATHS[index], || index as u64);
    }

    /// Which path it holds, as both the bytes and the key say.
    fn read(&self) -> Option<usize> {
        let mut room = [0; 2];
        let (length, key) = self.0.read(|_| &self.1, &mut room)?;
        let (bytes, index) = (room.map(u64::to_ne_bytes), usize::from(key as u16));
        assert_eq!(&bytes.as_flattened()[..length], PATHS[index]);
        Some(index)
    }
}

fn while_replaced(work: fn(&Shared)) {
    loom::model(move || {
        let shared = Arc::new(Shared::default());
        shared.write(0);
        let other = loom::thread::spawn({
            let shared = Arc::clone(&shared);
            move || work(&shared)
        });
        shared.write(1);
        other.join().unwrap();
    });
}

#[test]
fn a_reader_gets_no_mixture_and_the_path_of_a_new_key_at_once() {
    while_replaced(|shared| {
        let is_new = shared.0.key() as u16 == 1;
        let read = shared.read();
        assert!(!is_new || read == Some(1));
    });
}

#[test]
fn nor_do_two_writers_leave_a_mixture_that_passes() {
    while_replaced(|shared| {
        shared.write(2);
        assert_ne!(shared.read(), Some(0));
    });
}
