//! Removes what cannot run or is not used, and moves what only cold code uses into that code.
//!
//! The vectoriser relies on both: it builds the general form of a value beside the cheap one.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{BlockId, End, Function, Op, Value};

/// The most copies that are made of an instruction to take it out of hot code.
const COPIES: usize = 24;

/// The stretches of cold code that use a value, each named by its first block. `None` if the value
/// has to stay where it is.
type Users = Option<SmallVec<[BlockId; 2]>>;

impl Function {
    pub(super) fn tidy(&mut self) {
        self.drop_unreachable();
        self.drop_unused();
        self.sink();
    }

    fn drop_unreachable(&mut self) {
        let mut reached = vec![false; self.blocks.len()];
        let mut pending = vec![BlockId::ENTRY];
        while let Some(block) = pending.pop() {
            if !std::mem::replace(&mut reached[block.index()], true) {
                assert!(self.block(block).placed, "a block was left without an end");
                pending.extend(self.block(block).end.successors());
            }
        }
        self.order.retain(|block| reached[block.index()]);
    }

    fn drop_unused(&mut self) {
        let mut incoming: FxHashMap<Value, Vec<Value>> = FxHashMap::default();
        let mut pending = Vec::new();
        for block in self.order.iter().map(|&block| self.block(block)) {
            pending.extend(block.insts.iter().filter(|&&inst| self.inst(inst).op.has_effect()));
            match &block.end {
                End::Jump(target, args) => {
                    for (&param, &arg) in self.block(*target).params.iter().zip(args) {
                        incoming.entry(param).or_default().push(arg);
                    }
                }
                end => pending.extend(end.args()),
            }
        }
        let mut used = vec![false; self.insts.len()];
        while let Some(value) = pending.pop() {
            if !std::mem::replace(&mut used[Value::index(value)], true) {
                pending.extend(&self.inst(value).args);
                pending.extend(incoming.remove(&value).unwrap_or_default());
            }
        }
        for block in &self.order {
            if let End::Jump(target, args) = &self.block(*block).end {
                let passed = self.block(*target).params.iter().zip(args);
                let args = passed.filter(|(param, _)| used[param.index()]).map(|(_, &arg)| arg);
                self.blocks[block.index()].end = End::Jump(*target, args.collect());
            }
        }
        for block in &mut self.blocks {
            block.params.retain(|param| used[param.index()]);
            block.insts.retain(|inst| used[inst.index()]);
        }
    }

    fn sink(&mut self) {
        let mut stretch = vec![None; self.blocks.len()];
        for &id in &self.order {
            let block = self.block(id);
            if block.cold {
                stretch[id.index()] = stretch[block.dominance.parent.index()].or(Some(id));
            }
        }
        let users = self.cold_users(&stretch);
        let mut copies: FxHashMap<(BlockId, Value), Value> = FxHashMap::default();
        let mut arrivals: FxHashMap<BlockId, Vec<Value>> = FxHashMap::default();
        for id in self.order.clone() {
            let mut insts = std::mem::take(&mut self.blocks[id.index()].insts);
            if let Some(home) = stretch[id.index()] {
                insts.splice(..0, arrivals.remove(&id).unwrap_or_default());
                let redirect = |arg: &mut Value| *arg = *copies.get(&(home, *arg)).unwrap_or(arg);
                for inst in &insts {
                    self.insts[inst.index()].args.iter_mut().for_each(redirect);
                }
                self.blocks[id.index()].end.args_mut().iter_mut().for_each(redirect);
            } else {
                insts.retain(|&inst| {
                    for &home in users[inst.index()].iter().flatten() {
                        let copy = Value(self.insts.len() as u32);
                        self.insts.push(self.inst(inst).clone());
                        copies.insert((home, inst), copy);
                        arrivals.entry(home).or_default().push(copy);
                    }
                    users[inst.index()].is_none()
                });
            }
            self.blocks[id.index()].insts = insts;
        }
    }

    fn cold_users(&self, stretch: &[Option<BlockId>]) -> Vec<Users> {
        let movable = |op: Op| op.is_pure().then(SmallVec::new);
        let mut users: Vec<Users> = self.insts.iter().map(|inst| movable(inst.op)).collect();
        let note = |users: &mut [Users], args: &[Value], by: &Users| {
            for arg in args {
                let of_arg = &mut users[arg.index()];
                *of_arg = of_arg.take().zip(by.as_ref()).and_then(|(mut homes, more)| {
                    homes.extend_from_slice(more);
                    tiny_sort::stable::sort(&mut homes);
                    homes.dedup();
                    (homes.len() <= COPIES).then_some(homes)
                });
            }
        };
        for &id in self.order.iter().rev() {
            let block = self.block(id);
            let here: Users = stretch[id.index()].map(|home| [home].into_iter().collect());
            note(&mut users, block.end.args(), &here);
            for &inst in block.insts.iter().rev() {
                let by = if block.cold { here.clone() } else { users[inst.index()].clone() };
                note(&mut users, &self.inst(inst).args, &by);
            }
        }
        users
    }
}
