//! Addresses, and the loads and stores that need no instruction of their own.

use std::ops::RangeInclusive;

use rustc_hash::FxHashMap;

use super::control::{Motion, Nest};
use super::cost::{Class, Cost};
use super::linear::{Linear, Terms};
use super::select::Values;
use super::{Code, Id, Rate, Role};
use crate::ir::{Address, Inst, Reg, RegionId, Space, Stmt, UnitOp, walk};
use crate::tools::profile::observe::Route;

/// The widest access.
const WIDEST: i64 = 16;
/// The largest offset that an access can add itself.
const MOST_OFFSET_BITS: u32 = 23;

/// An address, give or take a constant.
type Base = (RegionId, Terms);

/// An access that later ones can share.
#[derive(Clone, Copy)]
struct Earlier {
    id: Id,
    /// The register that has its value.
    value: Option<Reg>,
    width: i64,
    /// The [`Accesses::versions`] of its region after it.
    version: u32,
    scope: usize,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Key {
    /// A buffer's address is in a register.
    Pointer(RegionId),
    /// An address is, with these upper bits of its constant.
    Address(Base, i64),
    Value(Base, i64),
    /// A load or a store of shared memory among these 16 or 8 bytes.
    Run {
        base: Base,
        start: i64,
        bytes: i64,
        stores: bool,
    },
}

pub(super) struct Accesses<'a> {
    values: &'a Values<'a>,
    /// For each region.
    may_alias: &'a [bool],
    earlier: FxHashMap<Key, Earlier>,
    /// Whether each body that has been entered is still open, and the innermost that is.
    open: Vec<bool>,
    scope: usize,
    /// For each region, a count of what may have changed it.
    versions: Vec<u32>,
    /// For each region, the last stores in a row whose addresses differ only by constants: those
    /// addresses, and the versions from before the first to after the last.
    rows: Vec<(Terms, RangeInclusive<u32>)>,
    /// The same as `versions` for what other threads may have done to it, and loads of it.
    orders: Vec<u32>,
    /// For each region, whether the last loop to be entered has one address for it, or only reads it.
    is_settled: Vec<bool>,
}

impl<'a> Accesses<'a> {
    pub fn new(values: &'a Values<'a>, may_alias: &'a [bool]) -> Self {
        let regions = values.kernel.regions.len();
        Self {
            values,
            may_alias,
            earlier: FxHashMap::default(),
            open: vec![true],
            scope: 0,
            versions: vec![0; regions],
            rows: vec![(Terms::new(), 0..=0); regions],
            orders: vec![0; regions],
            is_settled: vec![false; regions],
        }
    }

    /// Gives what [`Self::leave`] needs at the end of the body.
    pub fn enter(&mut self) -> usize {
        self.open.push(true);
        std::mem::replace(&mut self.scope, self.open.len() - 1)
    }

    pub fn leave(&mut self, outer: usize) {
        self.open[self.scope] = false;
        self.scope = outer;
    }

    /// Forgets what the loop may change.
    pub fn enter_loop(&mut self, body: &[Inst]) {
        let regions = self.versions.len();
        let (mut first, mut is_single) = (vec![None; regions], vec![true; regions]);
        let (before, mut synchronises) = (self.versions.clone(), false);
        walk(body, &mut |Inst { stmt, .. }| {
            synchronises |= self.note_effects(stmt);
            if let Some(address) = stmt.access().map(|access| &access.address) {
                let region = address.region.index();
                is_single[region] &= *first[region].get_or_insert(address) == address;
            }
        });
        let aliases = (0..regions).filter(|&it| self.may_alias[it] && first[it].is_some()).count();
        for region in 0..regions {
            let is_alone = is_single[region] && (!self.may_alias[region] || aliases == 1);
            self.is_settled[region] =
                self.versions[region] == before[region] || (is_alone && !synchronises);
        }
    }

    /// Gives whether the statement shows what other threads have written.
    fn note_effects(&mut self, stmt: &Stmt) -> bool {
        match stmt {
            Stmt::Store { access, .. } => {
                let own = access.address.region.index();
                for (region, version) in self.versions.iter_mut().enumerate() {
                    *version +=
                        u32::from(region == own || self.may_alias[own] && self.may_alias[region]);
                }
            }
            Stmt::Load { access, .. } if !access.allow_race => {
                self.orders[access.address.region.index()] += 1;
            }
            Stmt::Unit(call) if matches!(call.op, UnitOp::Multiply { .. }) => {}
            Stmt::Load { .. }
            | Stmt::Atomic { .. }
            | Stmt::Barrier { .. }
            | Stmt::Fence(_)
            | Stmt::Warp { .. }
            | Stmt::Unit(_) => {
                for (index, region) in self.values.kernel.regions.iter().enumerate() {
                    if self.may_alias[index]
                        || region.space.is_writable() && region.space != Space::Local
                    {
                        self.versions[index] += 1;
                        self.orders[index] += 1;
                    }
                }
                return true;
            }
            _ => {}
        }
        false
    }

    fn find(&self, key: &Key) -> Option<Earlier> {
        self.earlier.get(key).copied().filter(|earlier| self.open[earlier.scope])
    }

    /// Gives whether it was there already. Unlike a load, an address can move out of a branch.
    fn note(&mut self, key: Key) -> bool {
        let is_known = self.find(&key).is_some();
        if !is_known {
            let earlier = Earlier { id: 0, value: None, width: 0, version: 0, scope: 0 };
            self.earlier.insert(key, earlier);
        }
        is_known
    }

    /// For any statement that holds no others.
    pub fn statement(&mut self, stmt: &Stmt, id: Id, code: &mut [Code], nest: Option<&mut Nest>) {
        self.note_effects(stmt);
        let Some(access) = stmt.access() else { return };
        let (kernel, address) = (self.values.kernel, &access.address);
        let sum = self.values.sums.address(address);
        let (value, width) = match stmt {
            Stmt::Load { dsts, .. } => (Some(dsts[0]), dsts.len() * kernel.ty(dsts[0]).bytes()),
            Stmt::Store { values, .. } => {
                (values[0].as_reg(), values.len() * kernel.ty(values[0]).bytes())
            }
            _ => (None, 0),
        };
        if matches!(stmt, Stmt::Store { .. }) {
            let version = self.versions[address.region.index()];
            let (terms, span) = &self.rows[address.region.index()];
            let goes_on = *terms == sum.terms && span.end() + 1 == version;
            let first = if goes_on { *span.start() } else { version - 1 };
            self.rows[address.region.index()] = (sum.terms.clone(), first..=version);
        }
        if width > 0 && !access.allow_race {
            let version = self.versions[address.region.index()];
            let own = Earlier { id, value, width: width as i64, version, scope: self.scope };
            let stores = matches!(stmt, Stmt::Store { .. });
            if let Some(role) = self.share(address.region, &sum, own, stores, code, nest.as_deref())
            {
                (code[id].cost, code[id].role) = (Cost::FREE, role);
                return;
            }
        }
        let arithmetic = self.address(address, sum, nest);
        code[id].cost += arithmetic;
    }

    /// Gives the role of a load or a store that another instruction does too.
    fn share(
        &mut self,
        region: RegionId,
        sum: &Linear,
        own: Earlier,
        stores: bool,
        code: &mut [Code],
        nest: Option<&Nest>,
    ) -> Option<Role> {
        let declared = self.values.kernel.region(region);
        let (base, route) = ((region, sum.terms.clone()), Route::of(declared));
        if route == Route::Constant && sum.terms.is_empty() {
            return Some(Role::Repeats(None));
        }
        let key = Key::Value(base.clone(), sum.constant);
        let same = self.find(&key).filter(|earlier| earlier.width == own.width);
        let (terms, span) = &self.rows[region.index()];
        let is_current = |same: &Earlier| {
            same.version == own.version
                || (*terms == sum.terms
                    && span.contains(&same.version)
                    && span.contains(&own.version))
        };
        // A store may put back what is there.
        if let Some(same) = same.filter(is_current)
            && (!stores || (own.value.is_some() && own.value == same.value))
        {
            return Some(Role::Repeats(same.value));
        }
        self.earlier.insert(key, own);

        let motion = nest.and_then(|nest| nest.motion(&sum.terms));
        if let Some(nest) = nest
            && motion == Some(Motion::By(0))
            && self.is_settled[region.index()]
            && own.id <= nest.id + nest.certain
        {
            code[own.id].rate = Rate::Once;
            let loaded = same.filter(|same| stores && same.id > nest.id).and_then(|it| it.value);
            code[own.id].role = loaded.map_or(Role::Plain, Role::Feeds);
            return None;
        }
        // The compiler knows how only these are aligned.
        if !matches!(route, Route::Shared | Route::Constant) || own.width < 4 {
            return None;
        }
        if let Some(nest) = nest.filter(|nest| nest.factor > 1 && !stores)
            && motion == Some(Motion::By(own.width))
            && sum.terms.iter().all(|it| it.1 % WIDEST == 0 || !nest.is_invariant(it.0))
        {
            let count = nest.factor.min((WIDEST / own.width) as u8);
            code[own.id].rate = Rate::Every(count);
            code[own.id].widened = Some(count * own.width as u8);
            return None;
        }
        let is_aligned = |bytes: &i64| sum.terms.iter().all(|term| term.1 % bytes == 0);
        let bytes = [WIDEST, WIDEST / 2].into_iter().find(is_aligned)?;
        let key = Key::Run { base, start: sum.constant & -bytes, bytes, stores };
        // Loads cannot pass a store, nor stores a load.
        let version = if stores { self.orders[region.index()] } else { own.version };
        let Some(first) = self.find(&key).filter(|first| first.version == version) else {
            self.earlier.insert(key, Earlier { version, ..own });
            return None;
        };
        let so_far = code[first.id].widened.map_or(first.width, i64::from);
        code[first.id].widened = Some((2 * so_far).min(bytes) as u8);
        Some(Role::Repeats(first.value))
    }

    /// What it takes to get an address into a register.
    fn address(&mut self, address: &Address, sum: Linear, nest: Option<&mut Nest>) -> Cost {
        let space = &self.values.kernel.region(address.region).space;
        let is_long = matches!(space, Space::Global { .. } | Space::Table(_));
        let mut cost = Cost::FREE;
        if is_long && nest.is_none() && !self.note(Key::Pointer(address.region)) {
            cost += Cost::of(Class::Uniform, 1);
        }
        let motion = nest.as_ref().and_then(|nest| nest.motion(&sum.terms));
        let high = sum.constant.wrapping_add(1 << MOST_OFFSET_BITS) >> (MOST_OFFSET_BITS + 1);
        if sum.terms.is_empty() || self.note(Key::Address((address.region, sum.terms), high)) {
            return cost;
        }
        let step = Cost::addition(is_long);
        match (motion, nest) {
            (Some(Motion::By(0)), _) => {}
            (Some(Motion::By(_)), Some(nest)) => nest.stepping += step,
            (Some(_), _) => {
                cost += Cost::of(if is_long { Class::Wide } else { Class::Multiply }, 1)
            }
            (None, _) => {
                let Values { uses, .. } = self.values;
                for term in address.terms.iter().filter(|term| term.index.as_reg().is_some()) {
                    cost += match is_long {
                        true if uses.is_narrow(term.index) && term.stride > 1 => {
                            Cost::of(Class::Wide, 1)
                        }
                        _ => step,
                    };
                }
            }
        }
        cost
    }
}
