//! Arithmetic in lanes of 16 bits, from loads of small integers to a store of one.
//!
//! Values are built in words, like all others. Where a store takes only their low bits, the same
//! operations are built again for two parts at once, and the words then fall away as unused.

use rustc_hash::FxHashMap;

use super::{Builder, Class, Function, Logic, Op, Read, Relation, Shift, Value, Width, Word};

/// The most operations that are built again for one store.
const MOST_OPERATIONS: usize = 400;

/// The vectors of words of two neighbouring parts.
pub(crate) type Parts = [Value; 2];

/// The least and the greatest that some words can be, as signed numbers.
type Range = [i64; 2];

const ANY: Range = [i32::MIN as i64, i32::MAX as i64];

/// The low 16 bits of the words of two parts, in one vector.
#[derive(Clone, Copy, Debug)]
struct Shorts {
    vector: Value,
    range: Range,
}

impl Shorts {
    /// Whether its bits tell the whole words, if they are extended with their sign or without.
    fn fits(self, signed: bool) -> bool {
        let [least, most] = if signed { [-0x8000, 0x7FFF] } else { [0, 0xFFFF] };
        least <= self.range[0] && self.range[1] <= most
    }
}

/// The loads of small integers that were also built in lanes of 16 bits.
#[derive(Debug, Default)]
pub(crate) struct ShortLoads(FxHashMap<Parts, Shorts>);

impl ShortLoads {
    /// Right after the loads of `parts`, whose numbers of 1 or 2 bytes follow each other from `address`.
    pub fn add(&mut self, b: &Builder, parts: Parts, bytes: u8, address: Value) {
        let vector = b.load(if bytes == 1 { Read::Bytes } else { Read::Vector(4) }, address);
        self.0.insert(parts, Shorts { vector, range: [0, (1 << (8 * bytes)) - 1] });
    }

    /// The low 16 bits of two parts' words, if they come from such loads by operations that allow it.
    pub fn narrowed(&self, b: &Builder, parts: Parts) -> Option<Value> {
        let mut narrower = Narrower { b, loads: self, done: FxHashMap::default(), visited: 0 };
        narrower.shorts(parts).map(|shorts| shorts.vector)
    }

    /// Whether a finished function has both forms of some load, and so would read memory twice.
    pub fn are_repeated_in(&self, function: &Function) -> bool {
        let mut is_kept = vec![false; function.insts.len()];
        let insts = function.order.iter().flat_map(|&block| &function.block(block).insts);
        insts.for_each(|inst| is_kept[inst.index()] = true);
        let is_kept = |value: &Value| is_kept[value.index()];
        self.0.iter().any(|(parts, shorts)| is_kept(&shorts.vector) && parts.iter().any(is_kept))
    }
}

struct Narrower<'a> {
    b: &'a Builder,
    loads: &'a ShortLoads,
    done: FxHashMap<Parts, Shorts>,
    visited: usize,
}

impl Narrower<'_> {
    /// The operation that both parts are, with its operands.
    fn operation(&mut self, [first, second]: Parts) -> Option<(Op, Vec<Parts>)> {
        let (op, args) =
            (self.b.op(first), self.b.args(first).into_iter().zip(self.b.args(second)));
        self.visited += 1;
        (op == self.b.op(second) && self.visited <= MOST_OPERATIONS)
            .then(|| (op, args.map(Parts::from).collect()))
    }

    fn shorts(&mut self, parts: Parts) -> Option<Shorts> {
        if let Some(&known) = self.loads.0.get(&parts).or(self.done.get(&parts)) {
            return Some(known);
        }
        let Shorts { vector, range } = self.constant(parts).or_else(|| self.computed(parts))?;
        let [first, second] = parts.map(|part| self.b.known(part));
        let known = first.hull(second);
        let range = match (ANY[0] <= range[0] && range[1] <= ANY[1], known.most <= ANY[1]) {
            (true, true) => [range[0].max(known.least), range[1].min(known.most)],
            (true, false) => range,
            (false, true) => [known.least, known.most],
            (false, false) => ANY,
        };
        self.done.insert(parts, Shorts { vector, range });
        Some(Shorts { vector, range })
    }

    fn constant(&self, [first, second]: Parts) -> Option<Shorts> {
        let words = [self.b.as_vector(first)?, self.b.as_vector(second)?].concat();
        let signed = || words.iter().map(|&word| i64::from(word as i32));
        let vector = self.b.vector(|at| words[2 * at] & 0xFFFF | words[2 * at + 1] << 16);
        Some(Shorts { vector, range: [signed().min()?, signed().max()?] })
    }

    fn computed(&mut self, parts: Parts) -> Option<Shorts> {
        let (b, (op, args)) = (self.b, self.operation(parts)?);
        match op {
            Op::Splat(Width::Single) if parts[0] == parts[1] => {
                let (scalar, known) = (args[0][0], b.known(args[0][0]));
                let twice = b.scale(b.and(scalar, b.constant(0xFFFF)), 0x1_0001);
                Some(Shorts {
                    vector: b.splat(Width::Single, twice),
                    range: [known.least, known.most],
                })
            }
            Op::Word(op) => {
                let (x, y) = (self.shorts(args[0])?, self.shorts(args[1])?);
                self.binary(op, x, y)
            }
            Op::Shift(shift, by) => self.shifted(shift, by, args[0]),
            Op::Select(Width::Single) => {
                let (mask, x, y) =
                    (self.mask(args[0])?, self.shorts(args[1])?, self.shorts(args[2])?);
                let change = b.word(Word::And, mask, b.word(Word::Xor, x.vector, y.vector));
                let range = [x.range[0].min(y.range[0]), x.range[1].max(y.range[1])];
                Some(Shorts { vector: b.word(Word::Xor, y.vector, change), range })
            }
            _ => None,
        }
    }

    fn binary(&self, op: Word, x: Shorts, y: Shorts) -> Option<Shorts> {
        let ([x0, x1], [y0, y1]) = (x.range, y.range);
        let corners = [x0 * y0, x0 * y1, x1 * y0, x1 * y1];
        let both_fit = |signed| x.fits(signed) && y.fits(signed);
        // Numbers that are not negative have the same order with a sign and without.
        let order = |signed: bool| match both_fit(false) {
            true => Some(false),
            false => (signed && both_fit(true)).then_some(true),
        };
        let (op, range) = match op {
            Word::And | Word::Or | Word::Xor => {
                return Some(Shorts { vector: self.b.word(op, x.vector, y.vector), range: ANY });
            }
            Word::Add => (op, [x0 + y0, x1 + y1]),
            Word::Sub => (op, [x0 - y1, x1 - y0]),
            Word::Mul => (op, [corners.into_iter().min()?, corners.into_iter().max()?]),
            Word::Min { signed } => {
                (Word::Min { signed: order(signed)? }, [x0.min(y0), x1.min(y1)])
            }
            Word::Max { signed } => {
                (Word::Max { signed: order(signed)? }, [x0.max(y0), x1.max(y1)])
            }
            Word::MulHigh | Word::Shift(_) => return None,
        };
        Some(Shorts { vector: self.short(op, x.vector, y.vector), range })
    }

    fn shifted(&mut self, shift: Shift, by: u8, operand: Parts) -> Option<Shorts> {
        match (shift, self.operation(operand)) {
            // It extends the sign of a small integer.
            (Shift::Signed, Some((Op::Shift(Shift::Left, up), args))) if up == by && by >= 16 => {
                let raised =
                    self.shorts(args[0]).map(|it| self.shift(Shift::Left, it.vector, by - 16))?;
                let vector = self.shift(Shift::Signed, raised, by - 16);
                return Some(Shorts { vector, range: [ANY[0] >> by, ANY[1] >> by] });
            }
            (Shift::Right, Some((Op::Word(Word::MulHigh), args))) => {
                return self.quotient(&args, by);
            }
            _ => {}
        }
        let x = self.shorts(operand).filter(|_| by < 16)?;
        let (shift, range) = match shift {
            Shift::Left => (shift, x.range.map(|end| end << by)),
            _ if x.fits(false) => (Shift::Right, x.range.map(|end| end >> by)),
            Shift::Signed if x.fits(true) => (shift, x.range.map(|end| end >> by)),
            _ => return None,
        };
        Some(Shorts { vector: self.shift(shift, x.vector, by), range })
    }

    /// A division by a constant, if a reciprocal of 16 bits gives the same for every dividend.
    fn quotient(&mut self, factors: &[Parts], by: u8) -> Option<Shorts> {
        let x = self.shorts(factors[0]).filter(|it| it.fits(false) && by < 16)?;
        let [first, second] = factors[1].map(|part| self.b.as_all(part));
        let long = i64::from(first.filter(|_| first == second)?);
        let (short, exact) = ((long >> 16) + 1, |x: i64| (x * long) >> 32 >> by);
        let agrees = |x: i64| (x * short) >> 16 >> by == exact(x);
        (short <= 0xFFFF && (x.range[0]..=x.range[1]).all(agrees)).then(|| {
            let high = self.short(Word::MulHigh, x.vector, self.b.all(short as u32 * 0x1_0001));
            Shorts { vector: self.shift(Shift::Right, high, by), range: x.range.map(exact) }
        })
    }

    /// A vector with all 16 bits set in the lanes where two masks hold.
    fn mask(&mut self, masks: Parts) -> Option<Value> {
        let (b, (op, args)) = (self.b, self.operation(masks)?);
        match op {
            Op::Flags(bits) if bits.count_ones() as usize == b.words => Some(b.all(u32::MAX)),
            Op::Logic(logic) => {
                let op = match logic {
                    Logic::And => Word::And,
                    Logic::Or => Word::Or,
                    Logic::Xor => Word::Xor,
                };
                Some(b.word(op, self.mask(args[0])?, self.mask(args[1])?))
            }
            Op::Compare(relation @ (Relation::Equal | Relation::Greater)) => {
                let (x, y) = (self.shorts(args[0])?, self.shorts(args[1])?);
                let gap = self.binary(Word::Sub, y, x).filter(|gap| gap.fits(true))?.vector;
                let ones = b.all(0x1_0001);
                Some(match relation {
                    Relation::Greater => self.shift(Shift::Signed, gap, 15),
                    _ => self.short(
                        Word::Sub,
                        self.short(Word::Min { signed: false }, gap, ones),
                        ones,
                    ),
                })
            }
            _ => None,
        }
    }

    fn short(&self, op: Word, x: Value, y: Value) -> Value {
        self.b.pure(Op::Short(op), Class::Vector, &[x, y])
    }

    fn shift(&self, shift: Shift, x: Value, by: u8) -> Value {
        if by == 0 { x } else { self.b.pure(Op::ShortShift(shift, by), Class::Vector, &[x]) }
    }
}
