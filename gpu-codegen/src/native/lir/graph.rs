//! Blocks, branches and loops, and which block dominates which.

use super::known::Known;
use super::{Block, BlockId, Builder, Class, Cond, End, Function, Int, Op, Value};

const DEEPEST_CONJUNCTION: u32 = 8;

/// A block's place in the dominator tree.
#[derive(Clone, Copy, Debug)]
pub(super) struct Dominance {
    pub parent: BlockId,
    /// A further ancestor. These form a skew-binary list, so any is found in logarithmic time.
    leap: BlockId,
    depth: u32,
}

/// A loop whose body is being built. All blocks from `header` on that still matter are in it.
#[derive(Clone, Copy, Debug)]
pub(super) struct OpenLoop {
    preheader: BlockId,
    header: BlockId,
}

/// How often a condition holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Odds {
    Even,
    Mostly,
    Seldom,
}

impl Block {
    pub(super) fn entry() -> Self {
        Self::new(Dominance { parent: BlockId::ENTRY, leap: BlockId::ENTRY, depth: 0 }, false)
    }

    fn new(dominance: Dominance, cold: bool) -> Self {
        let (params, insts) = (Vec::new(), Vec::new());
        Self { params, insts, end: End::Return, cold, dominance, placed: false }
    }
}

impl Function {
    fn add_block(&mut self, parent: BlockId, cold: bool) -> BlockId {
        let of = |block| self.block(block).dominance;
        let (near, far) = (of(parent), of(of(parent).leap));
        let even = near.depth - far.depth == far.depth - of(far.leap).depth;
        let leap = if even { far.leap } else { parent };
        self.blocks.push(Block::new(Dominance { parent, leap, depth: near.depth + 1 }, cold));
        BlockId(self.blocks.len() as u32 - 1)
    }

    /// The nearest dominator of `block`, or itself, for which `high_enough` holds. That must
    /// hold for all above it too.
    fn ascend(&self, mut block: BlockId, high_enough: impl Fn(BlockId) -> bool) -> BlockId {
        while !high_enough(block) {
            let Dominance { parent, leap, .. } = self.block(block).dominance;
            block = if high_enough(leap) { parent } else { leap };
        }
        block
    }

    pub(super) fn dominates(&self, above: BlockId, block: BlockId) -> bool {
        // A block is made after its dominators.
        self.ascend(block, |ancestor| ancestor <= above) == above
    }
}

impl Builder {
    pub fn current(&self) -> BlockId {
        self.current.get()
    }

    /// Goes on at the end of `block`.
    pub fn switch(&self, block: BlockId) {
        self.current.set(block);
    }

    pub fn is_cold(&self) -> bool {
        self.function.borrow().block(self.current()).cold
    }

    /// A block is laid out when it first gets contents, so an empty one on the way out of a loop
    /// comes after the loop.
    pub(super) fn place(&self, block: BlockId) {
        let mut function = self.function.borrow_mut();
        if !std::mem::replace(&mut function.blocks[block.index()].placed, true) {
            function.order.push(block);
        }
    }

    fn end(&self, block: BlockId, end: End) {
        self.place(block);
        self.function.borrow_mut().blocks[block.index()].end = end;
    }

    pub fn ret(&self) {
        self.end(self.current(), End::Return);
    }

    fn successors(&self, odds: Odds) -> [BlockId; 2] {
        let cold = self.is_cold();
        let mut function = self.function.borrow_mut();
        [Odds::Seldom, Odds::Mostly]
            .map(|unlikely| function.add_block(self.current(), cold || odds == unlikely))
    }

    /// Branches on a value that is 0 or 1. Gives the blocks where it holds and where it does not;
    /// `None` for one that cannot be reached.
    pub fn fork(&self, condition: Value, odds: Odds) -> [Option<BlockId>; 2] {
        if let Some(holds) = self.decided(condition) {
            return [holds, !holds].map(|reached| reached.then(|| self.current()));
        }
        let reversed = match odds {
            Odds::Even => Odds::Even,
            Odds::Mostly => Odds::Seldom,
            Odds::Seldom => Odds::Mostly,
        };
        if let Some(opposite) = self.negated(condition) {
            let [otherwise, then] = self.fork(opposite, reversed);
            return [then, otherwise];
        }
        let mut conjuncts = Vec::new();
        self.take_conjunction_apart(condition, DEEPEST_CONJUNCTION, &mut conjuncts);
        if conjuncts.len() == 1 {
            return self.branch(condition, odds).map(Some);
        }
        let odds = if odds == Odds::Mostly { odds } else { Odds::Even };
        let mut failed = Vec::from_iter(self.test_invariants(&conjuncts, odds));
        let mut passed = Some(self.current());
        for conjunct in conjuncts {
            let Some(block) = passed else { break };
            self.switch(block);
            let [then, otherwise] = self.fork(conjunct, odds);
            failed.extend(otherwise);
            passed = then;
        }
        [passed, if failed.len() > 1 { Some(self.join(&failed)) } else { failed.first().copied() }]
    }

    fn branch(&self, condition: Value, odds: Odds) -> [BlockId; 2] {
        let (cond, args) = self.as_test(condition);
        let targets = self.successors(odds);
        self.end(self.current(), End::Branch(cond, args, targets));
        self.learn_truth(targets[0], condition, true);
        self.learn_truth(targets[1], condition, false);
        targets
    }

    fn learn_truth(&self, block: BlockId, condition: Value, holds: bool) {
        if let Some(opposite) = self.negated(condition) {
            return self.learn_truth(block, opposite, !holds);
        }
        let (cond, args) = self.as_test(condition);
        self.learn(block, condition, Known::exactly(holds.into()));
        self.learn_from_test(block, cond, args, holds);
    }

    /// A tree that is too deep stays one condition.
    fn take_conjunction_apart(&self, condition: Value, depth: u32, conjuncts: &mut Vec<Value>) {
        match self.pair(condition, Op::Int(Int::And)) {
            Some((a, b))
                if self.is_flag(a) && self.is_flag(b) && self.is_shallow(condition, depth) =>
            {
                self.take_conjunction_apart(a, depth, conjuncts);
                self.take_conjunction_apart(b, depth, conjuncts);
            }
            _ => conjuncts.push(condition),
        }
    }

    /// Whether a tree of conjunctions is small enough to be tested one by one.
    fn is_shallow(&self, condition: Value, depth: u32) -> bool {
        self.pair(condition, Op::Int(Int::And)).is_none_or(|(a, b)| {
            depth > 0 && self.is_shallow(a, depth - 1) && self.is_shallow(b, depth - 1)
        })
    }

    /// Tests at once the conjuncts that the innermost loop leaves alone, if there are several. It goes
    /// on where they hold, and gives the block where they do not.
    fn test_invariants(&self, conjuncts: &[Value], odds: Odds) -> Option<BlockId> {
        let is_open = |&it: &Value| self.is_invariant(it) && self.decided(it).is_none();
        let mut invariants = Vec::from_iter(conjuncts.iter().copied().filter(is_open));
        tiny_sort::stable::sort_by_key(&mut invariants, |&it| (self.level(it), it));
        invariants.dedup();
        if invariants.len() < 2 || self.is_cold() {
            return None;
        }
        let all = invariants.iter().copied().reduce(|all, one| self.and(all, one))?;
        let [passed, failed] = self.branch(all, odds);
        invariants.into_iter().for_each(|it| self.learn_truth(passed, it, true));
        self.switch(passed);
        Some(failed)
    }

    /// The comparison that a value of 0 or 1 stands for.
    pub(super) fn as_test(&self, condition: Value) -> (Cond, [Value; 2]) {
        match self.op(condition) {
            Op::Test(cond) => (cond, [self.args(condition)[0], self.args(condition)[1]]),
            _ => (Cond::Equal, [condition, self.constant(1)]),
        }
    }

    /// Takes fuel. Gives the blocks for when some is left, and for when none is.
    pub fn spend(&self, fuel: u16) -> [BlockId; 2] {
        let targets = self.successors(Odds::Mostly);
        self.end(self.current(), End::Spend(fuel, targets));
        targets
    }

    /// Whether a value is defined on every way to the current block.
    pub fn reaches(&self, value: Value) -> bool {
        let function = self.function.borrow();
        function.dominates(function.inst(value).block, self.current())
    }

    /// Ends these blocks with jumps to a new one, and goes on there. If there are none, what is
    /// built next never runs.
    pub fn join(&self, from: &[BlockId]) -> BlockId {
        let mut function = self.function.borrow_mut();
        let common =
            from.iter().fold(from.first().copied().unwrap_or(self.current()), |common, &block| {
                function.ascend(common, |above| function.dominates(above, block))
            });
        let cold = from.iter().all(|&block| function.block(block).cold);
        let target = function.add_block(common, cold);
        drop(function);
        for &block in from {
            self.end(block, End::Jump(target, Vec::new()));
        }
        self.switch(target);
        target
    }

    /// In the block that [`Self::join`] made, the value that each predecessor brings.
    pub fn phi(&self, from: &[BlockId], values: &[Value]) -> Value {
        if values.iter().all(|&value| value == values[0]) {
            return values[0];
        }
        // The same step of a counter in each version of a loop's body stays a visible step.
        let sum = |&value: &Value| self.pair(value, Op::Int(Int::Add));
        if let Some((a, b)) = sum(&values[0]).filter(|&(a, b)| self.reaches(a) && self.reaches(b))
            && values.iter().all(|value| sum(value) == Some((a, b)))
        {
            return self.add(a, b);
        }
        let param = self.param(self.current(), self.class(values[0]));
        let known = values.iter().map(|&value| self.known(value)).reduce(Known::hull);
        self.assume(param, known.unwrap_or(Known::ANY));
        from.iter().zip(values).for_each(|(&block, &value)| self.pass(block, value));
        param
    }

    fn param(&self, block: BlockId, class: Option<Class>) -> Value {
        let param = self.push(Op::Param, class, &[], block);
        self.function.borrow_mut().blocks[block.index()].params.push(param);
        param
    }

    fn pass(&self, from: BlockId, value: Value) {
        if let End::Jump(_, args) = &mut self.function.borrow_mut().blocks[from.index()].end {
            args.push(value);
        }
    }

    /// Goes on in the header of a new loop, and gives the values that start as `initial`.
    pub fn open_loop(&self, initial: &[Value]) -> Vec<Value> {
        let preheader = self.current();
        let header = self.join(&[preheader]);
        self.place(header);
        self.loops.borrow_mut().push(OpenLoop { preheader, header });
        let carry = |&value| {
            self.pass(preheader, value);
            self.param(header, self.class(value))
        };
        initial.iter().map(carry).collect()
    }

    /// Ends the current block with a jump to the header of the innermost loop.
    pub fn repeat(&self, next: &[Value]) {
        let innermost = self.loops.borrow().last().copied().expect("a loop is open");
        self.end(self.current(), End::Jump(innermost.header, next.to_vec()));
    }

    pub fn close_loop(&self) {
        self.loops.borrow_mut().pop();
    }

    /// Closes a loop that repeats with `next` while `again` holds, and goes on after it.
    pub fn close_loop_while(&self, again: Value, next: &[Value]) {
        let [back, out] = self.fork(again, Odds::Even);
        if let Some(back) = back {
            self.switch(back);
            self.repeat(next);
        }
        self.close_loop();
        self.join(out.as_slice());
    }

    /// Runs `body` for each number below `count`, which is at least 1.
    pub fn counted(&self, count: usize, body: impl FnOnce(Value)) {
        if count == 1 {
            return body(self.constant(0));
        }
        let counter = self.open_loop(&[self.constant(0)])[0];
        self.assume(counter, Known::between(0, count as i64 - 1));
        body(counter);
        let next = self.offset(counter, 1);
        self.close_loop_while(self.test(Cond::Below, next, self.constant(count as i64)), &[next]);
    }

    /// Gives the values of `usual` if `condition` holds, and else those of `rare`.
    pub fn either(
        &self,
        condition: Value,
        usual: impl FnOnce() -> Vec<Value>,
        rare: impl FnOnce() -> Vec<Value>,
    ) -> Vec<Value> {
        match self.fork(condition, Odds::Mostly) {
            [Some(then), Some(otherwise)] => {
                self.switch(then);
                let first = usual();
                let then = self.current();
                self.switch(otherwise);
                let second = rare();
                let from = [then, self.current()];
                self.join(&from);
                first.into_iter().zip(second).map(|(a, b)| self.phi(&from, &[a, b])).collect()
            }
            [then, otherwise] => {
                self.switch(then.or(otherwise).expect("a branch goes somewhere"));
                if then.is_some() { usual() } else { rare() }
            }
        }
    }

    /// How many of the open loops hold the definition of a value.
    pub(super) fn level(&self, value: Value) -> usize {
        let block = self.function.borrow().inst(value).block;
        self.loops.borrow().partition_point(|open| open.header <= block)
    }

    /// Whether a value is defined outside the innermost loop.
    pub fn is_invariant(&self, value: Value) -> bool {
        self.level(value) < self.loops.borrow().len()
    }

    /// Where a pure instruction with these operands runs least often.
    pub(super) fn outermost(&self, args: &[Value]) -> BlockId {
        let level = args.iter().map(|&arg| self.level(arg)).max().unwrap_or(0);
        let (cold, function) = (self.is_cold(), self.function.borrow());
        let loops = self.loops.borrow();
        let mut preheaders = loops[level..].iter().map(|open| open.preheader);
        preheaders.find(|&block| !cold || function.block(block).cold).unwrap_or(self.current())
    }
}
