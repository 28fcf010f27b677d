//! A call's arguments, and what a launch asks of them.

use super::Call;
use crate::DeviceCopy;
use crate::error::Error;
use crate::host::allocation::Span;
use crate::host::buffer::{Buffer, Pitched, Texture};
use crate::host::context::Context;
use crate::host::dispatch::Argument;
use crate::host::invalid;
use crate::ir::{Kernel, Param, ParamKind};

/// One argument of a call: what it gives one of the IR's parameters, or two.
#[derive(Debug)]
pub struct Arg<'a>(Given<'a>, Option<Given<'a>>);

#[derive(Debug)]
pub(super) enum Given<'a> {
    /// In the device's layout.
    Value(Vec<u8>),
    Buffer(Option<&'a Span>, Rights),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Rights {
    Read,
    Write,
    Constant,
}

impl<'a> Arg<'a> {
    /// For a parameter that is passed by value.
    pub fn value<T: DeviceCopy>(value: T) -> Self {
        Self(Given::values(&[value]), None)
    }

    /// For a `&[T]` or a `&T`.
    pub fn buffer<T: DeviceCopy>(buffer: Option<&'a Buffer<T>>) -> Self {
        Self(Given::buffer(buffer, Rights::Read), None)
    }

    /// For a `&mut [T]` or a `&mut T`.
    pub fn buffer_mut<T: DeviceCopy>(buffer: Option<&'a mut Buffer<T>>) -> Self {
        Self(Given::buffer(buffer.map(|buffer| &*buffer), Rights::Write), None)
    }

    /// For a `#[constant]` parameter.
    pub fn constant<T: DeviceCopy>(buffer: Option<&'a Buffer<T>>) -> Self {
        Self(Given::buffer(buffer, Rights::Constant), None)
    }

    /// For a `&Slice2D<T>` or a `&Slice3D<T>`: its storage, then its shape.
    pub fn pitched<T: DeviceCopy, const D: usize>(buffer: &'a Pitched<T, D>) -> Self {
        Self(
            Given::buffer(Some(&buffer.storage), Rights::Read),
            Some(Given::values(&buffer.shape())),
        )
    }

    /// For a `&mut Slice2D<T>` or a `&mut Slice3D<T>`.
    pub fn pitched_mut<T: DeviceCopy, const D: usize>(buffer: &'a mut Pitched<T, D>) -> Self {
        Self(
            Given::buffer(Some(&buffer.storage), Rights::Write),
            Some(Given::values(&buffer.shape())),
        )
    }

    /// For a texture: its texels, then its description.
    pub fn texture<T: DeviceCopy, const D: usize>(texture: &'a Texture<T, D>) -> Self {
        let description = Given::values(&texture.description());
        Self(Given::buffer(Some(&texture.texels), Rights::Read), Some(description))
    }

    pub(super) fn into_parts(self) -> impl Iterator<Item = Given<'a>> {
        std::iter::once(self.0).chain(self.1)
    }
}

impl<'a> Given<'a> {
    fn values<T: DeviceCopy>(values: &[T]) -> Self {
        let mut bytes = vec![0; values.len() * T::SIZE];
        T::encode_slice(values, &mut bytes);
        Self::Value(bytes)
    }

    fn buffer<T>(buffer: Option<&'a Buffer<T>>, rights: Rights) -> Self {
        Self::Buffer(buffer.map(|buffer| &buffer.span), rights)
    }

    pub fn span(&self) -> Option<(&'a Span, Rights)> {
        match *self {
            Self::Buffer(span, rights) => span.map(|span| (span, rights)),
            Self::Value(_) => None,
        }
    }

    pub fn for_backend(&self) -> Argument {
        match self {
            Self::Value(bytes) => Argument::Value(bytes.clone()),
            Self::Buffer(span, _) => Argument::Buffer(span.map(|span| (span.start(), span.len))),
        }
    }
}

pub(super) fn check(context: &Context, kernel: &Kernel, call: &Call<'_>) -> Result<(), Error> {
    check_layout(kernel, call)?;
    for (param, span, writes) in call.buffers() {
        let (name, of) = (&kernel.params[param].name, kernel.name);
        context
            .require_own(span.context(), format_args!("the buffer `{name}` of kernel `{of}`"))?;
        span.intact()?;
        if let ParamKind::Buffer { region, single: true, .. } = kernel.params[param].kind
            && span.len != 1
        {
            let title = format!("`{name}` of kernel `{of}` got a buffer of {} elements", span.len);
            return Err(invalid(title)
                .at(kernel.site(kernel.region(region).site).location, "refers to one element")
                .help(
                    "pass a buffer of one element, or a view such as `&mut *buffer.view_mut(..1)?`",
                ));
        }
        let mut earlier = call.buffers().take_while(|&(other, ..)| other < param);
        if let Some((other, ..)) = earlier.find(|it| (writes || it.2) && span.overlaps(it.1)) {
            let other = &kernel.params[other].name;
            return Err(invalid(format!("`{other}` and `{name}` of kernel `{of}` overlap"))
                .note("a buffer that a kernel may write cannot be another of its arguments too"));
        }
    }
    Ok(())
}

/// The engines' memory safety rests on this, and the macro knows the kind of a parameter only by
/// its spelling.
fn check_layout(kernel: &Kernel, call: &Call<'_>) -> Result<(), Error> {
    let agrees = |(param, given): (&Param, &Given<'_>)| match (&param.kind, given) {
        (ParamKind::Value { size, .. }, Given::Value(bytes)) => *size == bytes.len(),
        (ParamKind::Buffer { region, .. }, Given::Buffer(Some(span), _)) => {
            span.element_bytes == kernel.region(*region).element.size()
        }
        (ParamKind::Buffer { present, .. }, Given::Buffer(None, _)) => present.is_some(),
        _ => false,
    };
    let mut pairs = kernel.params.iter().zip(&call.arguments);
    if kernel.params.len() == call.arguments.len() && pairs.all(agrees) {
        return Ok(());
    }
    Err(invalid(format!("the arguments of kernel `{}` do not have its layout", kernel.name))
        .help("give no type of your own the name of a view or a texture"))
}
