//! The few methods of `std` that an expression can call.

use super::bind::{Bound, Names};
use super::evaluate::Term;
use super::operators::truth;
use super::parse::Syntax;
use crate::ir::{Binary, Compare, Scalar, Spelling, Unary};
use crate::tools::debug::Answer;

const METHODS: &str = "len, is_empty, is_some, is_none, is_ok, is_err, unwrap, abs, sqrt, min, \
    max, is_nan, is_finite, is_infinite, is_multiple_of and contains";

impl Names<'_> {
    pub(super) fn method(
        &self,
        receiver: &Syntax,
        name: &str,
        arguments: &[Syntax],
    ) -> Answer<Bound> {
        if let (Syntax::Range { start, end, is_inclusive }, "contains", [value]) =
            (receiver, name, arguments)
        {
            let (value, mut inside) = (self.bind(value)?, Term::Constant(1));
            let below = if *is_inclusive { Compare::Le } else { Compare::Lt };
            for (op, limit) in [(Compare::Ge, start), (below, end)] {
                if let Some(limit) = limit {
                    inside = inside.and(value.clone().compared(op, self.bind(limit)?)?);
                }
            }
            return Ok(truth(inside));
        }
        let (value, zero) = (self.bind(receiver)?, Bound::Integer(0));
        let is_variant = |variant: &str| {
            let place = value.clone().place()?;
            let missing = || format!("`{}` has no method `{name}`", place.ty);
            Ok(truth(place.variant(variant).ok_or_else(missing)?.1))
        };
        let len = || -> Answer<Bound> {
            Ok(Bound::Scalar(Scalar::U64, Spelling::Size, value.clone().place()?.items()?.1))
        };
        let of_float = |op: Unary| match value.clone().scalar()? {
            (ty, spelling, term) if ty.is_float() => {
                Ok(Bound::Scalar(ty, spelling, Term::Unary(op, ty, Box::new(term))))
            }
            _ => Err(format!("`{}` has no method `{name}`", value.type_name())),
        };
        let infinity = Bound::Float(f64::INFINITY);
        match (name, arguments) {
            ("len", []) => len(),
            ("is_empty", []) => len()?.compared(Compare::Eq, zero).map(truth),
            ("is_some", []) => is_variant("Some"),
            ("is_none", []) => is_variant("None"),
            ("is_ok", []) => is_variant("Ok"),
            ("is_err", []) => is_variant("Err"),
            ("unwrap", []) => {
                let place = value.place()?;
                let variant = if place.variant("Ok").is_some() { "Ok" } else { "Some" };
                place.payload(variant, "0").map(Bound::Place)
            }
            ("abs", []) if value.clone().scalar()?.0.is_signed() => {
                value.clone().combined(Binary::Max, value.unary("-")?)
            }
            ("abs", []) => of_float(Unary::Abs),
            ("sqrt", []) => of_float(Unary::Sqrt),
            ("is_nan", []) => {
                of_float(Unary::Abs)?.compared(Compare::Ne, of_float(Unary::Abs)?).map(truth)
            }
            ("is_finite", []) => of_float(Unary::Abs)?.compared(Compare::Lt, infinity).map(truth),
            ("is_infinite", []) => of_float(Unary::Abs)?.compared(Compare::Eq, infinity).map(truth),
            ("min", [other]) => value.combined(Binary::Min, self.bind(other)?),
            ("max", [other]) => value.combined(Binary::Max, self.bind(other)?),
            ("is_multiple_of", [other]) => {
                let rest = value.combined(Binary::Rem, self.bind(other)?)?;
                rest.compared(Compare::Eq, zero).map(truth)
            }
            _ => Err(format!("the debugger cannot call `{name}` so; it knows {METHODS}")),
        }
    }
}
