//! Functions as values: pointers, constructors, and closures of the host's.

use std::fmt;
use std::marker::PhantomData;

use super::slot::Signature;
use super::{
    Builder, Constant, Describe, DeviceCopy, Expr, Named, Node, Sampler, Slot, Ty, TyFn, Value,
};

/// Implements [`Value`] for the pointers to functions of these parameters. Each way to pass one, by
/// value or by either reference, makes another type.
macro_rules! pointers {
    ([$($generics:tt)*] [$($parameter:ty,)*]) => {
        impl<$($generics)* R> Named for fn($($parameter),*) -> R {}

        #[diagnostic::do_not_recommend]
        unsafe impl<$($generics)* R: Value> Value for fn($($parameter),*) -> R {
            fn ty() -> Ty {
                Ty::pointer(R::ty())
            }

            fn constant(&self) -> Constant {
                Constant::Unknown
            }
        }
    };
    ([$($generics:tt)*] [$($parameter:ty,)*] $next:ident $($rest:ident)*) => {
        pointers!([$($generics)* $next,] [$($parameter,)* $next,] $($rest)*);
        pointers!([$($generics)* $next: ?Sized,] [$($parameter,)* &$next,] $($rest)*);
        pointers!([$($generics)* $next: ?Sized,] [$($parameter,)* &mut $next,] $($rest)*);
    };
}

#[allow(coherence_leak_check)]
const _: () = {
    pointers!([] []);
    pointers!([] [] A);
    pointers!([] [] A B);
    pointers!([] [] A B C);
    pointers!([A, B, C, D,] [A, B, C, D,]);
    pointers!([A, B, C, D, E,] [A, B, C, D, E,]);
    pointers!([A, B, C, D, E, F,] [A, B, C, D, E, F,]);
};

/// The node for a path that is a constant. Called on `&&&slot`, the first of these traits that
/// applies wins, and the last is there for its error.
pub trait ConstantPath<T: Value> {
    fn path_node(&self, builder: &Builder, site: u64, _: &'static str, value: &T) -> Node {
        builder.known(site, value)
    }
}

impl<T: Value> ConstantPath<T> for &&Slot<T> {}

pub trait ConstructorPath<F: Constructor<Fields>, Fields> {
    fn path_node(&self, builder: &Builder, site: u64, name: &'static str, make: &F) -> Node {
        let variant = constructed_variant(&F::MADE(), name, &|round| make.try_out(round));
        builder.add(site, Expr::Constructor(F::MADE, variant.filter(|_| size_of::<F>() == 0)))
    }
}

impl<F: Constructor<Fields>, Fields> ConstructorPath<F, Fields> for &Slot<F> {}

pub trait OtherPath<T> {
    fn path_node(&self, builder: &Builder, site: u64, _: &'static str, value: &T) -> Node
    where
        T: Value,
    {
        builder.known(site, value)
    }
}

impl<T> OtherPath<T> for Slot<T> {}

/// A function that may be a tuple struct's or a variant's.
pub trait Constructor<Fields> {
    const MADE: TyFn;

    /// Some arguments, and what it makes of them.
    fn try_out(&self, round: u64) -> Option<(Constant, Constant)>;
}

macro_rules! constructor {
    ($($name:ident $at:tt),*) => {
        impl<Make: Fn($($name),*) -> R, R: Value, $($name: Value),*> Constructor<($($name,)*)> for Make {
            const MADE: TyFn = R::ty;

            fn try_out(&self, round: u64) -> Option<(Constant, Constant)> {
                let fields = *Sampler::value::<($($name,)*)>(round, None)?;
                Some((fields.constant(), self($(fields.$at),*).constant()))
            }
        }
    };
}

super::for_tuples!(constructor);

/// The variant that a function builds, if it only puts its arguments in. Under `use … as`, its `name`
/// may be that of another, so that counts only if no values can be made to try.
fn constructed_variant(
    made: &Ty,
    name: &str,
    try_out: &dyn Fn(u64) -> Option<(Constant, Constant)>,
) -> Option<usize> {
    let (adt, mut found) = (made.adt()?, None);
    for trial in (0..super::sample::ROUNDS).filter_map(try_out) {
        let (Constant::Fields(_, given), Constant::Fields(variant, kept)) = trial else {
            return None;
        };
        if given != kept || *found.get_or_insert(variant) != variant {
            return None;
        }
    }
    found.or_else(|| adt.variants.iter().position(|variant| variant.name == name || name == "Self"))
}

/// A closure that a kernel can call, which [`device_closure!`](crate::device_closure) makes.
///
/// ```
/// use gpu_runtime::prelude::*;
///
/// #[kernel]
/// fn apply(f: impl Fn(f32) -> f32, x: &mut [f32]) {
///     x[threadIdx.x] = f(x[threadIdx.x]);
/// }
///
/// let (gpu, gain) = (Device::new()?, 3.0);
/// let mut x = gpu.upload(&[1.0, 2.0])?;
/// let line = device_closure!(|v: f32| v * gain + 1.0);
/// gpu.launch(1, 2, apply(line.clone(), &mut x))?;
/// assert_eq!(x.to_vec()?, [1.0, 2.0].map(line.on_host()));
/// # Ok::<(), gpu_runtime::Error>(())
/// ```
#[derive(Clone)]
pub struct DeviceClosure<F> {
    plain: F,
    pub(crate) form: ClosureForm,
    /// What it has captured, as a tuple in the device's layout.
    pub(crate) captured: Vec<u8>,
}

impl<F> DeviceClosure<F> {
    /// The same closure, for the host to call.
    pub fn on_host(&self) -> &F {
        &self.plain
    }
}

impl<F> fmt::Debug for DeviceClosure<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DeviceClosure").finish_non_exhaustive()
    }
}

/// The warp form of a closure of the host's, and the tuple of its first parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(unpredictable_function_pointer_comparisons, reason = "a second copy only costs a lowering")]
pub(crate) struct ClosureForm {
    pub describe: Describe,
    pub captured: TyFn,
}

/// # Safety
///
/// `form` must build the warp form of `plain`, as a function of `captured` and its own parameters.
pub unsafe fn device_closure_of<Arguments, R, F, Captured, Form>(
    plain: F,
    captured: Captured,
    _form: Form,
) -> DeviceClosure<F>
where
    F: Signature<Arguments, R>,
    Captured: DeviceCopy,
    Form: Fn(&Builder, Slot<(Captured, Arguments, R)>) + Copy,
{
    const {
        assert!(
            size_of::<Form>() == 0,
            "a macro's own variable hides one that this closure captures"
        )
    };
    let describe: Describe = |builder| {
        // SAFETY: a `Form` has no bytes, one exists, and it is `Copy`.
        let form: Form = unsafe { std::mem::zeroed() };
        form(builder, Slot(PhantomData));
    };
    let mut bytes = vec![0; Captured::SIZE];
    captured.encode(&mut bytes);
    DeviceClosure { plain, form: ClosureForm { describe, captured: Captured::ty }, captured: bytes }
}
