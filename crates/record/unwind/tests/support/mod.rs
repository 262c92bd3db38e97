//! Captures each stack three ways, and holds them against each other.

pub mod library;

use std::collections::HashMap;
use std::ffi::c_void;

use library::Entry;
use wakeline_unwind::{MAX_FRAMES, Registers, StackCache};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stack {
    pub frames: Vec<u64>,
    pub cut: bool,
}

pub struct Sample {
    pub cached: Stack,
    pub tag: u64,
    fresh: Stack,
    /// From glibc's `backtrace`, unless that is switched off.
    pub reference: Option<Vec<u64>>,
    errno_kept: bool,
}

#[derive(Default)]
pub struct Checker {
    pub cache: StackCache,
    /// For stacks on which `backtrace` would crash or is known to differ.
    pub without_reference: bool,
    fresh: StackCache,
    samples: Vec<Sample>,
    tagged: HashMap<u64, Stack>,
    last_tag: u64,
}

pub extern "C" fn probe(data: *mut c_void) {
    let registers = Registers::here();
    // SAFETY: `data` is the checker that `run` passed, and this frame outlives the captures.
    unsafe {
        let checker = &mut *data.cast::<Checker>();
        *libc::__errno_location() = libc::EDOM;
        let found = checker.cache.capture(&registers).unwrap();
        let errno_kept = *libc::__errno_location() == libc::EDOM;
        if found.tag == 0 {
            checker.last_tag += 1;
            found.tag = checker.last_tag;
        }
        let (tag, cached) = (
            found.tag,
            Stack {
                frames: found.frames().to_vec(),
                cut: found.cut(),
            },
        );

        checker.fresh.reset();
        let found = checker.fresh.capture(&registers).unwrap();
        let fresh = Stack {
            frames: found.frames().to_vec(),
            cut: found.cut(),
        };

        let mut reference = None;
        if !checker.without_reference {
            let mut frames = vec![0u64; 2 * MAX_FRAMES];
            let depth = libc::backtrace(frames.as_mut_ptr().cast(), frames.len() as i32);
            frames.truncate(depth as usize);
            reference = Some(frames);
        }
        checker.samples.push(Sample {
            cached,
            tag,
            fresh,
            reference,
            errno_kept,
        });
    }
}

impl Checker {
    /// Calls `entry` with each argument from one place, and checks every stack that it probes.
    #[inline(never)]
    pub fn run(&mut self, entry: Entry, arguments: impl IntoIterator<Item = i64>) -> Vec<Sample> {
        self.call_each(entry, &mut arguments.into_iter());
        let samples = std::mem::take(&mut self.samples);
        assert!(!samples.is_empty(), "the fixture never called the probe");
        for sample in &samples {
            sample.check();
            let first = self
                .tagged
                .entry(sample.tag)
                .or_insert_with(|| sample.cached.clone());
            assert_eq!(*first, sample.cached, "two stacks share a tag");
        }
        samples
    }

    /// The opaque iterator keeps the compiler from unrolling the loop into several call sites.
    #[inline(never)]
    fn call_each(&mut self, entry: Entry, arguments: &mut dyn Iterator<Item = i64>) {
        for argument in std::hint::black_box(arguments) {
            entry(probe, (&raw mut *self).cast(), argument);
        }
    }
}

impl Sample {
    fn check(&self) {
        assert!(self.errno_kept);
        assert_eq!(
            self.cached, self.fresh,
            "the cache disagrees with a full walk"
        );
        let Some(reference) = &self.reference else {
            return;
        };
        let Stack { frames, cut } = &self.cached;
        // The reference stops where it has no table, as in AArch64's PLT. The program's own frames lie beyond.
        if let [.., signal, _] = reference[..]
            && is_signal_return(signal)
        {
            return assert!(!cut && frames.len() > reference.len() + 3, "{frames:x?}");
        }
        assert_eq!(
            *cut,
            reference.len() > MAX_FRAMES,
            "{frames:x?} against {reference:x?}"
        );
        assert_eq!(frames.len(), reference.len().min(MAX_FRAMES));
        // The first frames are at different places in `probe`.
        for index in 1..frames.len() {
            let exact = is_signal_return(reference[index - 1]);
            assert_eq!(
                frames[index],
                reference[index] - u64::from(!exact),
                "frame {index}"
            );
        }
    }
}

fn is_signal_return(address: u64) -> bool {
    // mov rax, SYS_rt_sigreturn; syscall
    #[cfg(target_arch = "x86_64")]
    let code = [0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05];
    // mov x8, SYS_rt_sigreturn; svc 0
    #[cfg(target_arch = "aarch64")]
    let code = [0x68, 0x11, 0x80, 0xd2, 1, 0, 0, 0xd4];
    // SAFETY: the address is in code, and the comparison stops at the first byte that differs.
    (address..)
        .zip(code)
        .all(|(at, byte)| unsafe { *(at as *const u8) } == byte)
}
