//! Accesses that fill the caches and take no time.

use super::cache::{Block, State};
use super::{Memory, Request, Side};
use crate::line::Line;
use crate::policy::Lookahead;

impl Memory {
    pub fn warm(&mut self, core: usize, side: Side, line: Line, write: bool, paths: &[Lookahead]) {
        let private = &mut self.cores[core];
        let l1 = &mut private.l1[side as usize];
        let suffices = |block: &mut Block| !write || block.state == State::Modified;
        if l1.perfect || l1.cache.access(line).is_some_and(suffices) {
            return;
        }
        if !self.perfect.l2
            && !private
                .l2
                .cache
                .access(line)
                .is_some_and(|block| block.permits(write))
        {
            if self.llc.cache.access(line).is_none() {
                self.install_llc(line, Block::demanded(State::Shared), None, paths);
            }
            self.install_l2(
                Request {
                    core,
                    line,
                    pc: 0,
                    write,
                    demand: true,
                },
                None,
                paths,
            );
        }
        self.install_l1(core, side, line, write, false, paths);
    }
}
