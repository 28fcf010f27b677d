//! The blocks of one cluster, which start together and take turns on one worker.
//!
//! A launch that asks for no clusters has one block in each.

use std::mem::swap;

use super::account::Account;
use super::block::{Block, Halt, Outcome, ROUNDS};
use super::observer::Observer;
use super::setup::Setup;
use super::{barrier, stall};
use crate::ir::Reach;

pub(super) struct Cluster<'s, 'a> {
    /// By rank.
    pub blocks: Vec<Block<'s, 'a>>,
    pub account: Account,
    /// Empty, except while it lends the others' memory to the block that runs.
    memories: Vec<Vec<u64>>,
}

/// Why a cluster cannot go on, with the linear number of the block that is the cause.
pub(super) type Failure = (usize, Halt);

impl<'s, 'a> Cluster<'s, 'a> {
    pub fn new(setup: &'s Setup<'a>, observers: &[&'a dyn Observer]) -> Self {
        let size = setup.launch.cluster.count();
        let blocks = (0..size).map(|_| Block::new(setup, observers)).collect();
        Self { blocks, account: Account::default(), memories: vec![Vec::new(); size] }
    }

    /// The linear number of its lowest block.
    pub fn first(&self) -> usize {
        self.blocks[0].common.index
    }

    pub fn start(&mut self, number: usize, observers: &[&dyn Observer]) -> Result<(), Failure> {
        self.account = Account::default();
        let mut leader = None;
        for (rank, block) in self.blocks.iter_mut().enumerate() {
            let index = block.setup.launch.block_of(number, rank);
            (block.common.rank, block.common.leader) = (rank, *leader.get_or_insert(index));
            if observers.iter().any(|observer| observer.omits(index)) {
                (block.common.index, block.outcome) = (index, Outcome::Finished);
            } else {
                block.start(index).map_err(|halt| (index, halt))?;
            }
        }
        Ok(())
    }

    /// Runs until all blocks have ended, or wait for something outside the cluster.
    pub fn turn(&mut self) -> Result<Outcome, Failure> {
        self.account.start_turn(self.blocks[0].setup);
        let outcome = self.take_turns();
        self.account.end_turn();
        outcome
    }

    fn take_turns(&mut self) -> Result<Outcome, Failure> {
        let mut rounds = 0;
        loop {
            let size = self.blocks.len();
            let backwards = size > 1 && self.blocks[0].common.coin(2);
            for rank in (0..size).map(|turn| if backwards { size - 1 - turn } else { turn }) {
                if self.blocks[rank].outcome == Outcome::Yielded {
                    self.run(rank).map_err(|halt| (self.blocks[rank].common.index, halt))?;
                }
            }
            match self.blocks.iter().map(|block| block.outcome).max() {
                Some(Outcome::Gathered(Reach::Cluster)) => {
                    barrier::release(&mut self.blocks.iter_mut().collect::<Vec<_>>())?;
                    rounds += usize::from(self.blocks.iter().any(stall::is_waiting));
                    if rounds == ROUNDS {
                        return Ok(Outcome::Yielded);
                    }
                }
                outcome => return Ok(outcome.unwrap_or(Outcome::Finished)),
            }
        }
    }

    fn run(&mut self, rank: usize) -> Result<(), Halt> {
        let changes = self.blocks[rank].common.changes;
        self.swap_others(rank);
        let block = &mut self.blocks[rank];
        swap(&mut block.common.others, &mut self.memories);
        swap(&mut block.common.account, &mut self.account);
        let outcome = block.turn();
        swap(&mut block.common.account, &mut self.account);
        if matches!(outcome, Ok(Outcome::Finished)) {
            block.setup.queue.count_finished(1);
        }
        swap(&mut block.common.others, &mut self.memories);
        self.swap_others(rank);
        self.blocks[rank].outcome = outcome?;
        if self.blocks[rank].common.changes != changes {
            let others = self.blocks.iter_mut().filter(|other| other.common.rank != rank);
            others.for_each(Block::wake);
        }
        Ok(())
    }

    fn swap_others(&mut self, rank: usize) {
        let pairs = self.blocks.iter_mut().zip(&mut self.memories);
        for (block, memory) in pairs.filter(|(block, _)| block.common.rank != rank) {
            swap(&mut block.common.own, memory);
        }
    }
}
