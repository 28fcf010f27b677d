//! Gives names their variables, and each part of an expression its type.

use super::evaluate::{Position, Term};
use super::operators::scalar_type;
use super::parse::Syntax;
use crate::ir::{
    Axis, Binary, Compare, Field, Home, Record, Scalar, Space, Spelling, Type, VariableId, Variant,
};
use crate::tools::debug::debuggee::{Debuggee, Store};
use crate::tools::debug::value::{Object, Outcome};
use crate::tools::debug::view::{Frame, View};
use crate::tools::debug::{Answer, suggestion};

/// Checks repeat the terms that they check, so nested indices make large ones.
const MOST_OPERATIONS: usize = 20_000;

/// The variables that an expression can name.
pub(in crate::tools::debug) struct Names<'n> {
    pub debuggee: &'n Debuggee<'n>,
    /// Its own frame, and then the callers.
    pub frames: &'n [Frame],
    pub reach: Reach,
}

/// Which variables of the callers count, where the frame has none of a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::tools::debug) enum Reach {
    /// The kernel's buffers.
    Buffers,
    All,
}

#[derive(Clone, Debug)]
pub(super) enum Bound {
    /// A literal that will take the type of what it meets.
    Integer(i128),
    /// `!` of such a literal, which is taken in that type.
    Complement(i128),
    Float(f64),
    Scalar(Scalar, Spelling, Term),
    Place(Place),
    Position(Position),
}

#[derive(Clone, Debug)]
pub(super) struct Place {
    pub ty: Type,
    store: Term,
    offset: Term,
    /// Of a slice.
    len: Term,
}

fn size(value: usize) -> Term {
    Term::Constant(value as u64)
}

fn add(a: Term, b: Term) -> Term {
    Term::binary(Binary::Add, Scalar::U64, a, b)
}

impl Place {
    pub fn part(&self, ty: &Type, offset: usize) -> Self {
        let offset = add(self.offset.clone(), size(offset));
        Self { ty: ty.clone(), store: self.store.clone(), offset, len: size(0) }
    }

    pub fn load(&self, offset: usize, ty: Scalar) -> Term {
        Term::Load(ty, Box::new([self.store.clone(), add(self.offset.clone(), size(offset))]))
    }

    /// What the reference here points at.
    fn follow(&self, target: &Type) -> Self {
        let [offset, len] = [8, 16].map(|at| self.load(at, Scalar::U64));
        Self { ty: target.clone(), store: self.load(0, Scalar::U32), offset, len }
    }

    pub fn peeled(mut self) -> Self {
        while let Type::Ref { target, .. } = &self.ty {
            self = self.follow(target);
        }
        self
    }

    /// The type and the number of the items of an array or a slice.
    pub fn items(&self) -> Answer<(&Type, Term)> {
        match &self.ty {
            Type::Array(item, len) => Ok((item, size(*len))),
            Type::Slice(item) => Ok((item, self.len.clone())),
            other => Err(format!("`{other}` is neither an array nor a slice")),
        }
    }

    /// The same place, but an error unless `cond` holds.
    fn provided(self, cond: Term, message: String, values: Vec<Term>) -> Self {
        Self { offset: Term::choice(cond, self.offset, Term::Fail(message, values)), ..self }
    }

    fn advanced(&self, ty: Type, item: &Type, index: Term) -> Self {
        let bytes = Term::binary(Binary::Mul, Scalar::U64, index, size(item.size()));
        let offset = add(self.offset.clone(), bytes);
        Self { ty, store: self.store.clone(), offset, len: size(0) }
    }

    /// A plane or a row of a pitched buffer. As in the kernel, a plane has its number for a length.
    fn pitched(&self, record: &Record, index: Term) -> Answer<Self> {
        let (elements, shape) =
            (self.field(record, "elements")?.peeled(), self.field(record, "shape")?);
        let [width, height, depth, pitch] = [0, 8, 16, 24].map(|at| shape.load(at, Scalar::U64));
        let times = |a, b| Term::binary(Binary::Mul, Scalar::U64, a, b);
        let (part, count, side) = if record.name == "std::Slice3D" {
            let field = |it: &Field| Field { name: it.name.clone(), ty: it.ty.clone(), ..*it };
            let fields = record.variants[0].fields.iter().map(field).collect();
            let variants = vec![Variant { name: "", fields }];
            let ty = Type::Record(Record { name: "std::Slice2D", variants, ..*record }.into());
            (Self { ty, len: index.clone(), ..self.clone() }, depth, "depth")
        } else {
            let row = add(times(self.len.clone(), height.clone()), index.clone());
            let start =
                elements.advanced(elements.ty.clone(), elements.items()?.0, times(row, pitch));
            (Self { len: width, ..start }, height, "height")
        };
        let is_inside = Term::compare(Compare::Lt, Scalar::U64, index.clone(), count.clone());
        let message = format!("index {{}} is out of bounds: the {side} is {{}}");
        Ok(part.provided(is_inside, message, vec![index, count]))
    }

    /// The variant of an enum that a path ends with, and whether the value is that.
    pub fn variant(&self, path: &str) -> Option<(&Variant, Term)> {
        let Type::Record(record) = &self.ty else { return None };
        let (name, tag) = (path.rsplit("::").next()?, record.tag?);
        let number = record.variants.iter().position(|variant| variant.name == name)?;
        let is_it = Term::compare(Compare::Eq, tag, self.load(0, tag), size(number));
        Some((&record.variants[number], is_it))
    }

    /// A field of the variant with this name.
    pub fn payload(&self, variant: &str, name: &str) -> Answer<Self> {
        let unknown = || format!("`{}` has no variant `{variant}`", self.ty);
        let (variant, is_it) = self.variant(variant).ok_or_else(unknown)?;
        let message = format!("the value is not a `{}`", variant.name);
        Ok(self.field_of(variant, name)?.provided(is_it, message, Vec::new()))
    }

    fn field_of(&self, variant: &Variant, name: &str) -> Answer<Self> {
        let Some(field) = variant.fields.iter().find(|field| field.name == name) else {
            let names = Vec::from_iter(variant.fields.iter().map(|it| format!("`{}`", it.name)));
            let known = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
            return Err(format!("`{}` has no field `{name}`; it has {known}", self.ty));
        };
        Ok(self.part(&field.ty, field.offset))
    }

    fn field(&self, record: &Record, name: &str) -> Answer<Self> {
        if record.tag.is_none() {
            return self.field_of(&record.variants[0], name);
        }
        let has_it = |variant: &&Variant| variant.fields.iter().any(|field| field.name == name);
        match Vec::from_iter(record.variants.iter().filter(has_it))[..] {
            [only] => self.payload(only.name, name),
            [first, ..] => Err(format!("name the variant, as in `(x as {}).{name}`", first.name)),
            [] => Err(format!("no variant of `{}` has a field `{name}`", self.ty)),
        }
    }
}

impl Bound {
    pub fn type_name(&self) -> String {
        match self {
            Self::Integer(_) | Self::Complement(_) => "{integer}".to_owned(),
            Self::Float(_) => "{float}".to_owned(),
            &Self::Scalar(ty, spelling, _) => Type::Scalar(ty, spelling).to_string(),
            Self::Place(place) => place.ty.to_string(),
            Self::Position(_) => "Dim3".to_owned(),
        }
    }

    /// What it refers to, if it is anything but a number that was computed.
    pub fn place(self) -> Answer<Place> {
        match self {
            Self::Place(place) => Ok(place.peeled()),
            other => Err(format!("`{}` has no parts", other.type_name())),
        }
    }

    pub fn outcome(self, view: &View<'_>, thread: usize) -> Answer<Outcome> {
        let value = |term: &Term| term.value(view, thread);
        Ok(match self {
            Self::Position(position) => Outcome::Position(position.of(view, thread)),
            Self::Place(Place { ty, store, offset, len }) => Outcome::Object(Object {
                ty,
                store: Store(value(&store)?),
                offset: value(&offset)? as usize,
                len: value(&len)? as usize,
            }),
            number => {
                let (ty, spelling, term) = number.scalar()?;
                Outcome::Scalar(ty, spelling, value(&term)?)
            }
        })
    }
}

impl Names<'_> {
    pub(super) fn truth(&self, syntax: &Syntax) -> Answer<Term> {
        let bound = self.bind(syntax)?;
        let name = bound.type_name();
        match bound.scalar() {
            Ok((Scalar::Bool, _, term)) => Ok(term),
            _ => Err(format!("a condition must be a `bool`, and this is `{name}`")),
        }
    }

    pub(super) fn bind(&self, syntax: &Syntax) -> Answer<Bound> {
        let bound = match syntax {
            Syntax::Integer(integer, suffix) => Bound::Integer(*integer).with_suffix(suffix)?,
            Syntax::Float(float, suffix) => Bound::Float(*float).with_suffix(suffix)?,
            &Syntax::Char(letter) => {
                Bound::Scalar(Scalar::U32, Spelling::Char, Term::Constant(letter.into()))
            }
            Syntax::Name(name) => self.named(name)?,
            Syntax::Call(name, arguments) if name == "lane_id" && arguments.is_empty() => {
                Bound::Scalar(Scalar::U64, Spelling::Size, Term::Lane)
            }
            Syntax::Call(name, _) => return Err(format!("the debugger cannot call `{name}`")),
            Syntax::Tuple(_) => {
                return Err(
                    "a tuple can only stand in `==` or `!=`, with a tuple or a position".to_owned()
                );
            }
            Syntax::Range { .. } => {
                return Err("a range can only be an index, or stand before `.contains`".to_owned());
            }
            Syntax::Field(base, name) => self.field(base, name)?,
            Syntax::Method(receiver, name, arguments) => self.method(receiver, name, arguments)?,
            Syntax::Index(base, index) => {
                Bound::Place(self.index(self.bind(base)?.place()?, index)?)
            }
            Syntax::Unary("&", value) => self.bind(value)?,
            Syntax::Unary("*", reference) => match self.bind(reference)? {
                Bound::Place(ref place @ Place { ty: Type::Ref { ref target, .. }, .. }) => {
                    Bound::Place(place.follow(target))
                }
                other => return Err(format!("`{}` is not a reference", other.type_name())),
            },
            Syntax::Unary(sign, value) => self.bind(value)?.unary(sign)?,
            Syntax::Binary(sign, left, right) => self.binary(sign, left, right)?,
            Syntax::Cast(value, ty) => self.bind(value)?.cast(ty)?,
        };
        match &bound {
            Bound::Scalar(.., term) | Bound::Place(Place { offset: term, .. })
                if term.size(MOST_OPERATIONS) > MOST_OPERATIONS =>
            {
                Err("this expression is nested too deeply".to_owned())
            }
            _ => Ok(bound),
        }
    }

    fn field(&self, base: &Syntax, name: &str) -> Answer<Bound> {
        if let Syntax::Cast(value, variant) = base {
            return self.bind(value)?.place()?.payload(variant, name).map(Bound::Place);
        }
        let place = match self.bind(base)? {
            Bound::Position(position) => {
                let axis = ["x", "y", "z"].iter().position(|&axis| axis == name);
                let axis = axis
                    .ok_or_else(|| format!("a position has `x`, `y` and `z`, but no `{name}`"))?;
                let term = Term::Position(position, Axis::ALL[axis]);
                return Ok(Bound::Scalar(Scalar::U64, Spelling::Size, term));
            }
            other => other.place()?,
        };
        match &place.ty {
            Type::Record(record) => place.field(record, name).map(Bound::Place),
            other if name == "len" => Err(format!("the length of `{other}` is `.len()`")),
            other => Err(format!("`{other}` has no field `{name}`")),
        }
    }

    /// Unlike in Rust, it may have any integer type.
    fn position(&self, index: &Syntax) -> Answer<Term> {
        match self.bind(index)? {
            literal @ Bound::Integer(_) => literal.with_suffix("usize")?,
            other => other,
        }
        .scalar()
        .and_then(|(ty, _, term)| match ty.is_integer() {
            true => Ok(Term::Cast(ty, Scalar::U64, Box::new(term))),
            false => Err(format!("an index cannot be a `{ty}`")),
        })
    }

    fn index(&self, base: Place, index: &Syntax) -> Answer<Place> {
        if let Type::Record(record) = &base.ty
            && let "std::Slice2D" | "std::Slice3D" = record.name
        {
            return base.pitched(record, self.position(index)?);
        }
        let (item, len) = base.items()?;
        let less = |op, a: &Term, b: &Term| Term::compare(op, Scalar::U64, a.clone(), b.clone());
        let Syntax::Range { start, end, is_inclusive } = index else {
            let index = self.position(index)?;
            let message = "index {} is out of bounds: the length is {}".to_owned();
            let element = base.advanced(item.clone(), item, index.clone());
            return Ok(element.provided(
                less(Compare::Lt, &index, &len),
                message,
                vec![index, len],
            ));
        };
        let start = start.as_ref().map_or(Ok(size(0)), |start| self.position(start))?;
        let end = match end {
            Some(end) => add(self.position(end)?, size(usize::from(*is_inclusive))),
            None => len.clone(),
        };
        let part = Place {
            len: Term::binary(Binary::Sub, Scalar::U64, end.clone(), start.clone()),
            ..base.advanced(Type::Slice(item.clone().into()), item, start.clone())
        };
        let fits = less(Compare::Le, &start, &end).and(less(Compare::Le, &end, &len));
        let message = "the range {}..{} is out of bounds: the length is {}".to_owned();
        Ok(part.provided(fits, message, vec![start, end, len]))
    }

    fn variable(&self, id: VariableId, call: Option<usize>) -> Bound {
        let kernel = self.debuggee.kernel;
        let ty = &kernel.variable(id).ty;
        let at = |store: Store, offset| Place {
            ty: ty.clone(),
            store: Term::Constant(store.before_call(call).0),
            offset: size(offset),
            len: size(0),
        };
        match (kernel.variable(id).home, ty) {
            (Home::Constant(bits), &Type::Scalar(ty, spelling)) => {
                Bound::Scalar(ty, spelling, Term::Constant(bits))
            }
            (Home::Constant(_), _) => Bound::Place(at(Store(0), 0)),
            (Home::Copy(of), _) => Bound::Place(at(Store::of_copy(kernel, of), 0)),
            (Home::Behind(of), _) => Bound::Place(at(Store::of_copy(kernel, of), 0).follow(ty)),
            (Home::Memory(region, offset), _) => Bound::Place(at(Store::of_region(region), offset)),
        }
    }

    fn named(&self, name: &str) -> Answer<Bound> {
        let (kernel, bare) = (self.debuggee.kernel, name.trim_start_matches("r#"));
        let (plain, shadowed) = bare.split_once('#').unwrap_or((bare, "0"));
        let is_named =
            |&id: &VariableId| kernel.variable(id).name.trim_start_matches("r#") == plain;
        for (level, &frame) in self.frames.iter().enumerate() {
            let mut named = self.debuggee.variables(frame).filter(is_named);
            let Some(id) = shadowed.parse().ok().and_then(|skipped| named.nth(skipped)) else {
                continue;
            };
            let is_buffer = level + 1 == self.frames.len()
                && matches!(kernel.variable(id).ty, Type::Ref { .. })
                && kernel.params.iter().any(|param| param.name == plain);
            if level == 0 || self.reach == Reach::All || is_buffer {
                return Ok(self.variable(id, frame.call));
            }
        }
        if let Some(id) = self.outside_scopes(name)? {
            return Ok(self.variable(id, None));
        }
        if let Some(&(_, position)) = Position::NAMES.iter().find(|(own, _)| *own == name) {
            return Ok(Bound::Position(position));
        }
        builtin_constant(name).ok_or_else(|| self.unknown(name))
    }

    /// A shared variable, or a constant that the kernel uses. Those of the frame's function come first.
    fn outside_scopes(&self, name: &str) -> Answer<Option<VariableId>> {
        let kernel = self.debuggee.kernel;
        let ids = (0..kernel.variables.len() as u32).map(VariableId);
        let mut found = Vec::from_iter(ids.filter(|&id| {
            kernel.variable(id).name == name
                && match kernel.variable(id).home {
                    Home::Constant(_) => true,
                    Home::Memory(region, _) => kernel.region(region).space == Space::Shared,
                    Home::Copy(_) | Home::Behind(_) => false,
                }
        }));
        let call = self.frames.first().map(|frame| kernel.site(frame.site).caller);
        let is_own = |&id: &VariableId| Some(kernel.site(kernel.variable(id).site).caller) == call;
        if found.iter().any(is_own) {
            found.retain(is_own);
        }
        if found.iter().any(|&id| kernel.variable(id).home != kernel.variable(found[0]).home) {
            return Err(format!("`{name}` means several things in this kernel"));
        }
        Ok(found.first().copied())
    }

    fn unknown(&self, name: &str) -> String {
        let kernel = self.debuggee.kernel;
        let names = |frame| self.debuggee.variables(frame).map(|id| &kernel.variable(id).name[..]);
        let Some((&own, callers)) = self.frames.split_first() else {
            return format!("there is no `{name}`: the thread has not started");
        };
        let site = kernel.site(own.site);
        let is_elsewhere = |it: &crate::ir::Variable| {
            it.name == name && kernel.site(it.site).caller == site.caller
        };
        let hint = if let Some(frame) = callers.iter().find(|&&it| names(it).any(|it| it == name)) {
            format!("; `{}` has one, and `up` goes there", kernel.site(frame.site).function)
        } else if let Some(variable) = kernel.variables.iter().find(|it| is_elsewhere(it)) {
            format!("; line {} declares one", kernel.site(variable.site).location.line)
        } else {
            let known = names(own).chain(Position::NAMES.map(|(name, _)| name));
            suggestion(name, known).unwrap_or_else(|| "; `info locals` lists what is".to_owned())
        };
        format!("no `{name}` is in scope at the start of line {}{hint}", site.location.line)
    }
}

fn builtin_constant(name: &str) -> Option<Bound> {
    let truth = |bits| Some(Bound::Scalar(Scalar::Bool, Spelling::Plain, Term::Constant(bits)));
    match name {
        "true" => return truth(1),
        "false" => return truth(0),
        _ => {}
    }
    let (type_name, constant) = name.split_once("::")?;
    let (ty, _) = scalar_type(type_name)?;
    let literal = match (constant, ty) {
        ("MIN", _) if ty.is_integer() => Bound::Integer(ty.range().0),
        ("MAX", _) if ty.is_integer() => Bound::Integer(ty.range().1),
        ("MAX", Scalar::F32) => Bound::Float(f32::MAX.into()),
        ("MAX", _) => Bound::Float(f64::MAX),
        ("INFINITY", _) => Bound::Float(f64::INFINITY),
        ("NEG_INFINITY", _) => Bound::Float(f64::NEG_INFINITY),
        _ => return None,
    };
    literal.with_suffix(type_name).ok()
}
