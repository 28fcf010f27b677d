//! Operators and casts. They take the types that Rust's take, and integer arithmetic wraps.

use super::bind::{Bound, Names, Place};
use super::evaluate::{Position, Term};
use super::parse::Syntax;
use crate::ir::{Axis, Binary, Compare, Scalar, Spelling, Type, Unary};
use crate::tools::debug::Answer;

pub(super) type Typed = (Scalar, Spelling, Term);

pub(super) fn scalar_type(name: &str) -> Option<(Scalar, Spelling)> {
    match name {
        "usize" => Some((Scalar::U64, Spelling::Size)),
        "isize" => Some((Scalar::I64, Spelling::Size)),
        "char" => Some((Scalar::U32, Spelling::Char)),
        _ => Scalar::ALL.into_iter().find(|ty| ty.to_string() == name).zip(Some(Spelling::Plain)),
    }
}

pub(super) fn truth(term: Term) -> Bound {
    Bound::Scalar(Scalar::Bool, Spelling::Plain, term)
}

fn comparison(sign: &str) -> Option<Compare> {
    use Compare::{Eq, Ge, Gt, Le, Lt, Ne};
    let all = [("==", Eq), ("!=", Ne), ("<", Lt), ("<=", Le), (">", Gt), (">=", Ge)];
    all.into_iter().find(|(own, _)| *own == sign).map(|(_, op)| op)
}

fn arithmetic(sign: &str) -> Binary {
    match sign {
        "+" => Binary::Add,
        "-" => Binary::Sub,
        "*" => Binary::Mul,
        "/" => Binary::Div,
        "%" => Binary::Rem,
        "&" => Binary::And,
        "|" => Binary::Or,
        "^" => Binary::Xor,
        "<<" => Binary::Shl,
        _ => Binary::Shr,
    }
}

/// The result for two literals, which is a literal again.
fn fold(op: Binary, a: i128, b: i128) -> Option<i128> {
    match op {
        Binary::Add => a.checked_add(b),
        Binary::Sub => a.checked_sub(b),
        Binary::Mul => a.checked_mul(b),
        Binary::Div => a.checked_div(b),
        Binary::Rem => a.checked_rem(b),
        Binary::And => Some(a & b),
        Binary::Or => Some(a | b),
        Binary::Xor => Some(a ^ b),
        Binary::Shl => a.checked_mul(2_i128.checked_pow(b.try_into().ok()?)?),
        _ => a.checked_shr(b.try_into().ok()?),
    }
}

impl Bound {
    fn is_literal(&self) -> bool {
        matches!(self, Self::Integer(_) | Self::Complement(_) | Self::Float(_))
    }

    /// The value of an integer literal in a signed type.
    fn signed(&self) -> Option<i128> {
        match *self {
            Self::Integer(integer) => Some(integer),
            Self::Complement(integer) => Some(!integer),
            _ => None,
        }
    }

    pub(super) fn with_suffix(self, suffix: &str) -> Answer<Self> {
        if suffix.is_empty() {
            return Ok(self);
        }
        let (ty, spelling) =
            scalar_type(suffix).ok_or_else(|| format!("a number cannot end in `{suffix}`"))?;
        Ok(Self::Scalar(ty, spelling, self.literal_as(ty)?))
    }

    fn literal_as(&self, ty: Scalar) -> Answer<Term> {
        let (least, most) = ty.range();
        Ok(Term::Constant(match (self, ty) {
            (&Self::Integer(integer), Scalar::F32) => (integer as f32).to_bits().into(),
            (&Self::Integer(integer), Scalar::F64) => (integer as f64).to_bits(),
            (&Self::Float(float), Scalar::F32) => (float as f32).to_bits().into(),
            (&Self::Float(float), Scalar::F64) => float.to_bits(),
            (&Self::Integer(integer) | &Self::Complement(integer), _) if ty.is_integer() => {
                if !(least..=most).contains(&integer) {
                    return Err(format!("{integer} is not between {least} and {most}"));
                }
                self.signed().unwrap_or(integer) as u64 & ty.mask()
            }
            _ => return Err(format!("`{}` cannot stand for a `{ty}`", self.type_name())),
        }))
    }

    /// The number that it is or refers to. One of 16 bits becomes an `f32`.
    pub(super) fn scalar(self) -> Answer<Typed> {
        let (name, plain) = (self.type_name(), Spelling::Plain);
        let ty = match self {
            Self::Scalar(ty, spelling, term) => return Ok((ty, spelling, term)),
            Self::Integer(integer) | Self::Complement(integer) => match integer {
                _ if i32::try_from(integer).is_ok() => Scalar::I32,
                ..0 => Scalar::I64,
                _ => Scalar::U64,
            },
            Self::Float(_) => Scalar::F64,
            Self::Position(_) => return Err("choose `.x`, `.y` or `.z` of a position".to_owned()),
            Self::Place(place) => {
                let place = place.peeled();
                let bits = Box::new(place.load(0, Scalar::U16));
                let widened = match &place.ty {
                    &Type::Scalar(ty, spelling) => return Ok((ty, spelling, place.load(0, ty))),
                    Type::Record(it) if it.name == "std::f16" => {
                        Term::Unary(Unary::FromHalf, Scalar::U16, bits)
                    }
                    Type::Record(it) if it.name == "std::bf16" => {
                        let wide = Term::Cast(Scalar::U16, Scalar::U32, bits);
                        Term::binary(Binary::Shl, Scalar::U32, wide, Term::Constant(16))
                    }
                    _ => return Err(format!("the debugger cannot compute with a `{name}`")),
                };
                return Ok((Scalar::F32, plain, widened));
            }
        };
        Ok((ty, plain, self.literal_as(ty)?))
    }

    /// Two operands of one type.
    pub(super) fn paired(self, other: Self) -> Answer<(Typed, Term)> {
        let leads = |it: &Self| (!it.is_literal(), matches!(it, Self::Float(_)));
        if leads(&other) > leads(&self) {
            let ((ty, spelling, second), first) = other.paired(self)?;
            return Ok(((ty, spelling, first), second));
        }
        let (ty, spelling, first) = self.scalar()?;
        if other.is_literal() {
            return Ok(((ty, spelling, first), other.literal_as(ty)?));
        }
        match other.scalar()? {
            (same, _, second) if same == ty => Ok(((ty, spelling, first), second)),
            (other, its, _) => {
                let (a, b) = (Type::Scalar(ty, spelling), Type::Scalar(other, its));
                Err(format!("`{a}` and `{b}` are different types; convert one with `as`"))
            }
        }
    }

    pub(super) fn unary(self, sign: &str) -> Answer<Self> {
        match (sign, &self) {
            ("-", Self::Integer(integer)) => return Ok(Self::Integer(integer.wrapping_neg())),
            ("!", &Self::Integer(integer)) => return Ok(Self::Complement(integer)),
            ("!", &Self::Complement(integer)) => return Ok(Self::Integer(integer)),
            ("-", Self::Float(float)) => return Ok(Self::Float(-float)),
            _ => {}
        }
        let (op, (ty, spelling, term)) =
            (if sign == "-" { Unary::Neg } else { Unary::Not }, self.scalar()?);
        op.meaning(ty, (0, 0)).ok_or_else(|| format!("`{sign}` does not apply to a `{ty}`"))?;
        Ok(Self::Scalar(ty, spelling, Term::Unary(op, ty, Box::new(term))))
    }

    pub(super) fn cast(self, name: &str) -> Answer<Self> {
        let (to, spelling) = scalar_type(name)
            .ok_or_else(|| format!("`as` takes a type of numbers, and `{name}` is none"))?;
        let (from, _, term) = self.scalar()?;
        crate::ir::cast(from, to, (0, 0))
            .ok_or_else(|| format!("a `{from}` cannot be cast to `{name}`"))?;
        Ok(Self::Scalar(to, spelling, Term::Cast(from, to, Box::new(term))))
    }

    pub(super) fn compared(self, op: Compare, other: Self) -> Answer<Term> {
        let ((ty, _, a), b) = self.paired(other)?;
        Ok(Term::compare(op, ty, a, b))
    }

    pub(super) fn combined(self, op: Binary, other: Self) -> Answer<Self> {
        // The low bits of these results are the same in every type, so a complement stays untyped.
        if let (Some(a), Some(b)) = (self.signed(), other.signed())
            && (matches!(self, Self::Complement(_)) || matches!(other, Self::Complement(_)))
            && !matches!(op, Binary::Div | Binary::Rem | Binary::Shr | Binary::Min | Binary::Max)
        {
            let result = fold(op, a, b).ok_or("this overflows")?;
            return Ok(if result < 0 { Self::Complement(!result) } else { Self::Integer(result) });
        }
        let other = match (&self, other) {
            (&Self::Integer(a), Self::Integer(b)) if !matches!(op, Binary::Min | Binary::Max) => {
                let result = fold(op, a, b).ok_or("this divides by zero or overflows")?;
                return Ok(Self::Integer(result));
            }
            // The amount of a shift may have any type.
            (_, amount) if matches!(op, Binary::Shl | Binary::Shr) && !amount.is_literal() => {
                let ((to, ..), (from, _, term)) = (self.clone().scalar()?, amount.scalar()?);
                Self::Scalar(to, Spelling::Plain, Term::Cast(from, to, Box::new(term)))
            }
            (_, other) => other,
        };
        let are_literals = self.is_literal() && other.is_literal();
        let ((ty, spelling, a), mut b) = self.paired(other)?;
        op.meaning(ty, (0, 1))
            .ok_or_else(|| format!("this operator does not apply to a `{ty}`"))?;
        let may_be_zero = !matches!(b, Term::Constant(1..));
        if matches!(op, Binary::Div | Binary::Rem) && ty.is_integer() && may_be_zero {
            let is_zero = Term::compare(Compare::Eq, ty, b.clone(), Term::Constant(0));
            b = Term::choice(is_zero, Term::Fail("this divides by zero".to_owned(), Vec::new()), b);
        }
        let may_be_minus_one = !matches!(b, Term::Constant(bits) if bits != ty.mask());
        if op == Binary::Div && ty.is_integer() && ty.is_signed() && may_be_minus_one {
            // The least value wraps to itself.
            let is_minus_one = Term::compare(Compare::Eq, ty, b.clone(), Term::Constant(ty.mask()));
            let negated = Term::binary(Binary::Sub, ty, Term::Constant(0), a.clone());
            let quotient = Term::choice(is_minus_one, negated, Term::binary(op, ty, a, b));
            return Ok(Self::Scalar(ty, spelling, quotient));
        }
        Ok(match Term::binary(op, ty, a, b) {
            Term::Constant(bits) if are_literals && ty.is_float() => {
                Self::Float(f64::from_bits(bits))
            }
            term => Self::Scalar(ty, spelling, term),
        })
    }
}

impl Names<'_> {
    pub(super) fn binary(&self, sign: &str, left: &Syntax, right: &Syntax) -> Answer<Bound> {
        Ok(truth(match (sign, comparison(sign)) {
            ("&&", _) => self.truth(left)?.and(self.truth(right)?),
            ("||", _) => Term::choice(self.truth(left)?, Term::Constant(1), self.truth(right)?),
            ("==", _) => self.sides_equal(left, right)?,
            ("!=", _) => self.sides_equal(left, right)?.negated(),
            (_, Some(op)) => self.bind(left)?.compared(op, self.bind(right)?)?,
            (_, None) => return self.bind(left)?.combined(arithmetic(sign), self.bind(right)?),
        }))
    }

    /// Either side may be a tuple.
    fn sides_equal(&self, left: &Syntax, right: &Syntax) -> Answer<Term> {
        match (left, right) {
            (Syntax::Tuple(left), Syntax::Tuple(right)) => {
                if left.len() != right.len() {
                    return Err(format!(
                        "the tuples have {} and {} items",
                        left.len(),
                        right.len()
                    ));
                }
                let mut all = Term::Constant(1);
                for (left, right) in left.iter().zip(right) {
                    all = all.and(self.sides_equal(left, right)?);
                }
                Ok(all)
            }
            (Syntax::Tuple(_), _) => self.equals(self.bind(right)?, left),
            _ => self.equals(self.bind(left)?, right),
        }
    }

    /// A `z` that is left out is 0 in an index, and 1 in an extent.
    fn position_equals(&self, position: Position, items: &[Syntax]) -> Answer<Term> {
        if !(2..=3).contains(&items.len()) {
            return Err(format!("a position has 2 or 3 items, and not {}", items.len()));
        }
        let is_extent =
            matches!(position, Position::BlockSize | Position::GridSize | Position::ClusterSize);
        let mut all = Term::Constant(1);
        for (index, axis) in Axis::ALL.into_iter().enumerate() {
            let own = Bound::Scalar(Scalar::U64, Spelling::Size, Term::Position(position, axis));
            let given = items
                .get(index)
                .map_or(Ok(Bound::Integer(is_extent.into())), |it| self.bind(it))?;
            all = all.and(own.compared(Compare::Eq, given)?);
        }
        Ok(all)
    }

    /// The right side may also be a tuple or a variant, such as `Some(3)`.
    fn equals(&self, left: Bound, right: &Syntax) -> Answer<Term> {
        if let (&Bound::Position(position), Syntax::Tuple(items)) = (&left, right) {
            return self.position_equals(position, items);
        }
        if let Bound::Place(place) = &left {
            let place = place.clone().peeled();
            let (shape, items) = match (right, &place.ty) {
                (Syntax::Name(path), _) => (place.variant(path), &[][..]),
                (Syntax::Call(path, items), _) => (place.variant(path), &items[..]),
                (Syntax::Tuple(items), Type::Record(record)) if record.tag.is_none() => {
                    (Some((&record.variants[0], Term::Constant(1))), &items[..])
                }
                _ => (None, &[][..]),
            };
            if let Some((variant, is_it)) = shape {
                return self.parts_equal(&place, &variant.fields, items).map(|it| is_it.and(it));
            }
        }
        left.compared(Compare::Eq, self.bind(right)?)
    }

    /// With no items, any fields will do.
    fn parts_equal(
        &self,
        place: &Place,
        fields: &[crate::ir::Field],
        items: &[Syntax],
    ) -> Answer<Term> {
        if !items.is_empty() && items.len() != fields.len() {
            return Err(format!("this has {} fields, and not {}", fields.len(), items.len()));
        }
        let mut all = Term::Constant(1);
        for (field, item) in fields.iter().zip(items) {
            all = all.and(self.equals(Bound::Place(place.part(&field.ty, field.offset)), item)?);
        }
        Ok(all)
    }
}
