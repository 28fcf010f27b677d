//! Chooses what the optimiser may assume of a launch, and keeps the few variants that this gives.
//!
//! | a launch whose inputs | runs code that is proved for |
//! | --- | --- |
//! | are among the first few sets seen | exactly those values |
//! | are new after that | a range around each input that has varied, and the values of the others |
//! | have kept their values over many launches | those values, with the code holding them as constants |
//! | would need one variant too many | any launch |
//!
//! Proofs put no values into the code, so different assumptions mostly give the same variant. A
//! launch that earlier assumptions admit needs no proof: it costs one comparison for each input.

use std::sync::{Arc, Mutex};

use smallvec::SmallVec;

use super::cache;
use crate::Dim3;
use crate::error::{Error, ErrorKind};
use crate::ir::analysis::ranges::Interval;
use crate::ir::passes::Divisor;
use crate::ir::pipeline::optimise;
use crate::ir::{Assumption, Assumptions, Builtin, Input, Kernel, Space, Target};
use crate::launch::Argument;
use crate::sync::{lock, on_large_stack};

/// How many sets of values are proved one by one.
const MOST_EXACT: usize = 8;
/// Values become constants once they have been the same over this many launches and threads. Each
/// time that has happened to a kernel, it takes twice as many.
const STEADY_LAUNCHES: usize = 16;
const STEADY_THREADS: usize = 1 << 20;

/// An optimised kernel.
#[derive(Debug)]
pub(crate) struct Variant {
    pub kernel: Arc<Kernel>,
    divisors: Vec<Divisor>,
}

/// What a launch gives its kernel.
#[derive(Debug)]
pub(crate) struct Inputs<'a, M> {
    pub grid: Dim3,
    pub block: Dim3,
    pub dynamic_shared: usize,
    /// Whether values that stay the same may become constants, which takes new code.
    pub may_fold: bool,
    /// Gets those for the parameters that the variant adds.
    pub arguments: &'a mut Vec<Argument<M>>,
}

/// The variant of a kernel for one launch.
pub(crate) fn variant<M>(
    kernel: &Arc<Kernel>,
    target: Target,
    inputs: Inputs<'_, M>,
) -> Result<Arc<Variant>, Error> {
    // The native engine's code is for one shape of block anyway.
    let block = (target == Target::Cpu).then_some(inputs.block);
    let make = || Arc::new(Mutex::new(Variants::new(Arc::clone(kernel), target, block)));
    let variants = cache::get(kernel, (target, block, inputs.may_fold), make);
    let mut variants = lock(&variants);
    let all = variants.general.0.iter();
    let values: SmallVec<[_; 32]> = all.map(|it| inputs.value(kernel, it.input)).collect();
    let threads = inputs.grid.count().saturating_mul(inputs.block.count());
    let variant = variants.choose(&values, if inputs.may_fold { threads } else { 0 })?;
    let added = variant.divisors.iter().map(|divisor| Argument::Value(divisor.argument(&values)));
    inputs.arguments.extend(added);
    Ok(variant)
}

/// The variant that a launch comes to if it is repeated: its values are constants.
///
/// That takes a run of the optimiser for each set of values. So after many of them, a kernel gets
/// the variants of launches whose values never settle.
pub(crate) fn settled<M>(
    kernel: &Arc<Kernel>,
    target: Target,
    inputs: Inputs<'_, M>,
) -> Result<Arc<Variant>, Error> {
    const MOST_SETS: usize = 64;
    #[derive(PartialEq)]
    struct Sets;
    let general = Assumptions::none(kernel).0;
    let values: Vec<_> = general.iter().map(|it| inputs.value(kernel, it.input)).collect();
    let sets = cache::get(kernel, Sets, Arc::<Mutex<Vec<Vec<i128>>>>::default);
    let mut sets = lock(&sets);
    if !sets.contains(&values) {
        if sets.len() == MOST_SETS {
            return variant(kernel, target, Inputs { may_fold: false, ..inputs });
        }
        sets.push(values.clone());
    }
    drop(sets);
    let variant = cache::get(kernel, (target, values.clone()), || {
        let folded = |(it, &value)| Assumption { is_folded: true, ..exactly(it, value) };
        let assumptions = Assumptions(general.into_iter().zip(&values).map(folded).collect());
        Variant::new(kernel, &assumptions, target).map(Arc::new)
    })?;
    let added = variant.divisors.iter().map(|divisor| Argument::Value(divisor.argument(&values)));
    inputs.arguments.extend(added);
    Ok(variant)
}

/// The variant that is right for any launch. It has the parameters that the user wrote.
pub(crate) fn general(kernel: &Arc<Kernel>, target: Target) -> Result<Arc<Kernel>, Error> {
    let make = || Variant::new(kernel, &Assumptions::none(kernel), target).map(|it| it.kernel);
    cache::get(kernel, target, make)
}

impl<M> Inputs<'_, M> {
    pub(super) fn value(&self, kernel: &Kernel, input: Input) -> i128 {
        let window = |param: usize| match &self.arguments[param] {
            Argument::Buffer(window) => window.as_ref(),
            Argument::Value(_) => None,
        };
        let value = match input {
            Input::Builtin(Builtin::BlockDim(axis)) => self.block.to_array()[axis as usize],
            Input::Builtin(Builtin::GridDim(axis)) => self.grid.to_array()[axis as usize],
            Input::Builtin(Builtin::Misalignment(region)) => match kernel.region(region).space {
                // Every allocation starts at a multiple of 16 bytes.
                Space::Global { param, .. } => window(param).map_or(0, |it| it.offset % 16),
                _ => 0,
            },
            Input::Builtin(_) => self.dynamic_shared,
            Input::Len { param, .. } => window(param).map_or(0, |window| window.len),
            Input::Present { param, .. } => window(param).is_some().into(),
            Input::Scalar { param, offset, reg } => {
                let ty = kernel.ty(reg);
                return ty.integer(self.arguments[param].bits(offset, ty));
            }
        };
        value as i128
    }
}

impl Variant {
    fn new(kernel: &Kernel, assumptions: &Assumptions, target: Target) -> Result<Self, Error> {
        let optimised = on_large_stack("gpu-optimiser", || optimise(kernel, assumptions, target));
        let optimised = optimised.map_err(|why| {
            Error::new(ErrorKind::Internal, format!("cannot optimise kernel `{}`", kernel.name))
                .note(why)
        })?;
        Ok(Self { kernel: Arc::new(optimised.kernel), divisors: optimised.divisors })
    }

    fn has_code_of(&self, other: &Self) -> bool {
        let (own, theirs) = (&self.kernel, &other.kernel);
        (&own.body, &own.regs, &own.regions) == (&theirs.body, &theirs.regs, &theirs.regions)
            && self.divisors == other.divisors
    }
}

/// How assumptions came about. An earlier kind says more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Folded,
    Exact,
    Ranges,
    General,
}

impl Kind {
    fn most_variants(self) -> usize {
        match self {
            Self::Folded | Self::Exact => 4,
            Self::Ranges => 3,
            Self::General => 1,
        }
    }
}

#[derive(Debug)]
struct Proof {
    kind: Kind,
    assumptions: Assumptions,
    variant: Arc<Variant>,
    /// The launches that it has admitted lately.
    recent: Seen,
}

/// Some launches.
#[derive(Debug, Default)]
struct Seen {
    /// For each input.
    ranges: Vec<Interval>,
    launches: usize,
    threads: usize,
}

impl Seen {
    fn add(&mut self, values: &[i128], threads: usize) {
        let points = values.iter().copied().map(Interval::point);
        if self.launches == 0 {
            self.ranges = points.collect();
        } else {
            self.ranges.iter_mut().zip(points).for_each(|(range, it)| *range = range.hull(it));
        }
        self.count(threads);
    }

    fn count(&mut self, threads: usize) {
        self.launches += 1;
        self.threads = self.threads.saturating_add(threads);
    }
}

/// Those of one kernel for one target.
#[derive(Debug)]
struct Variants {
    kernel: Arc<Kernel>,
    target: Target,
    general: Assumptions,
    /// In the order of their kinds, and of one kind the latest first.
    proofs: Vec<Proof>,
    made: Vec<(Kind, Arc<Variant>)>,
    /// The launches that have needed a new proof.
    missed: Seen,
    folds: usize,
    /// The values of the last launch, and the position of its proof.
    last: Option<(Vec<i128>, usize)>,
}

/// The assumption that an input has just this value. The shape of the block is always a constant.
fn exactly(assumed: Assumption, value: i128) -> Assumption {
    let is_folded = matches!(assumed.input, Input::Builtin(Builtin::BlockDim(_)));
    Assumption { range: Interval::point(value), is_folded, ..assumed }
}

/// A range around one that an input has filled so far, with room to grow.
fn widened(seen: Interval) -> Interval {
    let beyond =
        |magnitude: i128| (magnitude.max(1).unsigned_abs() * 2).next_power_of_two() as i128;
    let low = if seen.low >= 0 { seen.low.min(1) } else { -beyond(-seen.low) };
    Interval::new(low, beyond(seen.high))
}

impl Variants {
    fn new(kernel: Arc<Kernel>, target: Target, block: Option<Dim3>) -> Self {
        let mut general = Assumptions::none(&kernel);
        for assumed in &mut general.0 {
            if let (Input::Builtin(Builtin::BlockDim(axis)), Some(block)) = (assumed.input, block) {
                *assumed = exactly(*assumed, block.to_array()[axis as usize] as i128);
            }
        }
        let (proofs, made, missed) = Default::default();
        Self { kernel, target, general, proofs, made, missed, folds: 0, last: None }
    }

    fn choose(&mut self, values: &[i128], threads: usize) -> Result<Arc<Variant>, Error> {
        let (mut last, before) = self.last.take().unwrap_or_default();
        let is_repeat = last == values;
        let admits = |proof: &Proof| proof.assumptions.admit(values);
        let at = match is_repeat.then_some(before).or_else(|| self.proofs.iter().position(admits)) {
            Some(at) => at,
            None => self.admit(values)?,
        };
        let at = self.fold(at, values, threads, is_repeat)?;
        values.clone_into(&mut last);
        self.last = Some((last, at));
        Ok(Arc::clone(&self.proofs[at].variant))
    }

    /// Makes a proof for values that none admits, and gives its position.
    fn admit(&mut self, values: &[i128]) -> Result<usize, Error> {
        self.missed.add(values, 0);
        let general = self.general.0.iter().copied();
        let exact = general.clone().zip(values).map(|(assumed, &value)| exactly(assumed, value));
        let ranges =
            general.zip(&self.missed.ranges).map(|(assumed, &seen)| match seen.as_point() {
                Some(value) => exactly(assumed, value),
                None => Assumption { range: assumed.range.meet(widened(seen)), ..assumed },
            });
        let (exact, ranges) = (Assumptions(exact.collect()), Assumptions(ranges.collect()));
        if self.missed.launches <= MOST_EXACT
            && let Some(at) = self.prove(Kind::Exact, exact)?
        {
            return Ok(at);
        }
        // The new ranges hold the old ones.
        self.proofs.retain(|proof| proof.kind != Kind::Ranges);
        match self.prove(Kind::Ranges, ranges)? {
            Some(at) => Ok(at),
            None => self.prove(Kind::General, self.general.clone()).map(Option::unwrap_or_default),
        }
    }

    /// Counts a launch that the proof at a position admits. Gives the position of the one to use.
    fn fold(
        &mut self,
        at: usize,
        values: &[i128],
        threads: usize,
        is_repeat: bool,
    ) -> Result<usize, Error> {
        let proof = &mut self.proofs[at];
        if self.folds == Kind::Folded.most_variants()
            || proof.assumptions.0.iter().all(|it| it.is_folded)
        {
            return Ok(at);
        }
        if is_repeat && proof.recent.launches > 0 {
            proof.recent.count(threads);
        } else {
            proof.recent.add(values, threads);
        }
        if proof.recent.launches < STEADY_LAUNCHES << self.folds
            || proof.recent.threads < STEADY_THREADS
        {
            return Ok(at);
        }
        let mut folded = proof.assumptions.clone();
        for (assumed, range) in folded.0.iter_mut().zip(std::mem::take(&mut proof.recent).ranges) {
            if range.as_point().is_some() {
                *assumed = Assumption { range, is_folded: true, ..*assumed };
            }
        }
        if folded == proof.assumptions {
            return Ok(at);
        }
        self.folds += 1;
        Ok(self.prove(Kind::Folded, folded)?.unwrap_or(at))
    }

    /// Gives the position of the new proof, unless it would take one variant too many.
    fn prove(&mut self, kind: Kind, assumptions: Assumptions) -> Result<Option<usize>, Error> {
        let new = Variant::new(&self.kernel, &assumptions, self.target)?;
        let variant = match self.made.iter().find(|(_, known)| known.has_code_of(&new)) {
            Some((_, known)) => Arc::clone(known),
            None if self.made.iter().filter(|it| it.0 == kind).count() < kind.most_variants() => {
                super::dump(&(self.target, kind), &new.kernel);
                let variant = Arc::new(new);
                self.made.push((kind, Arc::clone(&variant)));
                variant
            }
            None => return Ok(None),
        };
        let at = self.proofs.partition_point(|proof| proof.kind < kind);
        self.proofs.insert(at, Proof { kind, assumptions, variant, recent: Seen::default() });
        Ok(Some(at))
    }
}
