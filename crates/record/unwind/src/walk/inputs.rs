//! The only way by which a walk learns anything, so that all it depends on is written down.

use core::mem::MaybeUninit;

use wakeline_arch::{Registers, thread_pointer};

use crate::MAX_FRAMES;
use crate::modules::is_known_loaded;
use crate::pages::{page_of, readable};

/// A realigned frame needs three inputs. A walk that needs more still ends, but is not remembered.
pub(crate) const MAX_INPUTS: usize = 3 * MAX_FRAMES + 32;

/// Something that a walk asked. Each question follows from the answers before it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Question {
    /// The word at this address.
    Slot(u64),
    /// The live value of the callee-saved register with this index.
    Register(u64),
    /// Whether a module holds this address. Loading one does not change the code generation.
    Loaded(u64),
}

/// One thing that a walk's result depends on.
#[derive(Clone, Copy)]
pub struct Input {
    /// What was read.
    pub question: Question,
    /// Its value.
    pub answer: u64,
}

#[derive(Clone, Copy)]
struct KnownPage {
    page: u64,
    /// The outermost stack pointer of the stack that the page is part of; zero for none.
    stack: u64,
}

/// The inputs of the current walk. All-zero bytes are a valid value.
#[repr(C)]
pub(crate) struct Inputs {
    /// Pages that `thread` has walked through to its first frame. They spare later walks of the
    /// same stack a system call for each page.
    known_pages: [KnownPage; 32],
    thread: u64,
    /// Which of the known stacks this walk began on; zero for none.
    stack: u64,
    readable_page: u64,
    count: usize,
    confirmed: usize,
    repeatable: bool,
    list: [MaybeUninit<Input>; MAX_INPUTS],
}

impl Inputs {
    pub(super) fn begin(&mut self, sp: u64) {
        let thread = thread_pointer();
        if self.thread != thread {
            self.forget_pages();
            self.thread = thread;
        }
        self.readable_page = page_of(sp);
        self.stack = self.stack_holding(self.readable_page);
        self.count = 0;
        self.confirmed = 0;
        self.repeatable = true;
    }

    pub(super) fn forget_pages(&mut self) {
        self.known_pages.fill(KnownPage { page: 0, stack: 0 });
    }

    /// Every input in order, or `None` if they do not decide the walk's result.
    pub(crate) fn all(&self) -> Option<&[Input]> {
        // SAFETY: `note` has written the first `count` items.
        let list = unsafe { self.list.get(..self.count)?.assume_init_ref() };
        self.repeatable.then_some(list)
    }

    /// How many of the inputs led to real code. Later ones may have come from beyond the stack.
    pub(crate) fn confirmed(&self) -> usize {
        self.confirmed
    }

    pub(super) fn confirm(&mut self) {
        self.confirmed = self.count;
    }

    #[inline]
    pub(super) fn slot(&mut self, address: u64) -> Option<u64> {
        if !address.is_multiple_of(8) {
            return None;
        }
        if page_of(address) != self.readable_page {
            self.enter_page(address)?;
        }
        // SAFETY: the word is aligned, and its page is readable.
        let value = unsafe { (address as *const u64).read_volatile() };
        Some(self.note(Question::Slot(address), value))
    }

    pub(super) fn register(&mut self, registers: &Registers, index: usize) -> Option<u64> {
        let value = *registers.callee_saved.get(index)?;
        Some(self.note(Question::Register(index as u64), value))
    }

    /// Notes that the walk stopped because `address` is in no module's code.
    pub(super) fn note_foreign(&mut self, address: u64) {
        self.note(Question::Loaded(address), is_known_loaded(address).into());
    }

    /// Notes that the walk went from `sp` to the thread's first frame, at `outermost_sp`.
    pub(super) fn note_whole_stack(&mut self, sp: u64, outermost_sp: u64) {
        let mut last_page = page_of(sp);
        self.learn_page(last_page, outermost_sp);
        for index in 0..self.count {
            if let Some(Question::Slot(address)) = self.question(index)
                && page_of(address) != last_page
            {
                last_page = page_of(address);
                self.learn_page(last_page, outermost_sp);
            }
        }
    }

    fn question(&self, index: usize) -> Option<Question> {
        Some(self.all()?.get(index)?.question)
    }

    fn learn_page(&mut self, page: u64, stack: u64) {
        self.known_pages[page as usize % self.known_pages.len()] = KnownPage { page, stack };
    }

    fn stack_holding(&self, page: u64) -> u64 {
        let known = self.known_pages[page as usize % self.known_pages.len()];
        if known.page == page { known.stack } else { 0 }
    }

    fn enter_page(&mut self, address: u64) -> Option<()> {
        let page = page_of(address);
        let known = self.stack != 0 && self.stack_holding(page) == self.stack;
        if !known && !readable(address as usize) {
            // The page may be there next time.
            self.repeatable = false;
            return None;
        }
        self.readable_page = page;
        Some(())
    }

    #[inline]
    fn note(&mut self, question: Question, answer: u64) -> u64 {
        match self.list.get_mut(self.count) {
            Some(item) => {
                item.write(Input { question, answer });
                self.count += 1;
            }
            None => self.repeatable = false,
        }
        answer
    }
}
