//! The types of floats, and which of their bits are not finite.

use crate::ir::{Element, MatrixFormat, Scalar};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    Nan,
    Infinity,
}

impl Class {
    pub const ALL: [Self; 2] = [Self::Nan, Self::Infinity];

    pub fn name(self) -> &'static str {
        match self {
            Self::Nan => "a NaN",
            Self::Infinity => "an infinity",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Format {
    F64,
    F32,
    F16,
    Bf16,
    E5m2,
    E4m3,
}

impl Format {
    #[inline]
    pub fn of(ty: Scalar) -> Option<Self> {
        match ty {
            Scalar::F32 => Some(Self::F32),
            Scalar::F64 => Some(Self::F64),
            _ => None,
        }
    }

    /// The floats that the IR keeps in this integer type.
    pub fn held_in(ty: Scalar) -> &'static [Self] {
        match ty {
            Scalar::U8 => &[Self::E5m2, Self::E4m3],
            Scalar::U16 => &[Self::F16, Self::Bf16],
            _ => &[],
        }
    }

    pub fn of_factor(format: MatrixFormat) -> Option<Self> {
        match format {
            MatrixFormat::F16 => Some(Self::F16),
            MatrixFormat::Bf16 => Some(Self::Bf16),
            MatrixFormat::Tf32 => Some(Self::F32),
            MatrixFormat::F64 => Some(Self::F64),
            MatrixFormat::E4m3 | MatrixFormat::GroupE4m3 => Some(Self::E4m3),
            MatrixFormat::E5m2 | MatrixFormat::GroupE5m2 => Some(Self::E5m2),
            _ => None,
        }
    }

    /// The float that starts at a byte offset of a slice of these elements, if one does.
    pub fn at(element: &Element, offset: usize) -> Option<Self> {
        let offset = offset.checked_rem(element.size())?;
        let format = match element {
            Element::Scalar(ty) => Self::of(*ty)?,
            Element::Array(item, _) => return Self::at(item, offset),
            Element::Struct { name, fields, .. } => match name.as_str() {
                "f16" => Self::F16,
                "bf16" => Self::Bf16,
                "F8E5M2" => Self::E5m2,
                "F8E4M3" => Self::E4m3,
                _ => {
                    let mut fields = fields.iter();
                    let (_, start, field) =
                        fields.find(|(_, at, ty)| (*at..at + ty.size()).contains(&offset))?;
                    return Self::at(field, offset - start);
                }
            },
        };
        (offset == 0).then_some(format)
    }

    #[inline]
    pub fn bytes(self) -> usize {
        match self {
            Self::F64 => 8,
            Self::F32 => 4,
            Self::F16 | Self::Bf16 => 2,
            Self::E5m2 | Self::E4m3 => 1,
        }
    }

    /// `None` if the float in the low bits is finite.
    #[inline]
    pub fn class(self, bits: u64) -> Option<Class> {
        let size = bits & u64::MAX >> (65 - 8 * self.bytes());
        let infinity = match self {
            Self::F64 => 0x7ff << 52,
            Self::F32 => 0xff << 23,
            Self::F16 => 0x7c00,
            Self::Bf16 => 0x7f80,
            Self::E5m2 => 0x7c,
            Self::E4m3 => return (size == 0x7f).then_some(Class::Nan),
        };
        (size >= infinity).then_some(if size == infinity { Class::Infinity } else { Class::Nan })
    }

    /// The float in the low bits, as Rust prints it.
    pub fn show(self, bits: u64) -> String {
        match self {
            Self::F64 => format!("{:?}", f64::from_bits(bits)),
            Self::F32 => format!("{:?}", f32::from_bits(bits as u32)),
            Self::F16 => format!("{:?}", half::f16::from_bits(bits as u16)),
            Self::Bf16 => format!("{:?}", half::bf16::from_bits(bits as u16)),
            Self::E5m2 => format!("{:?}", crate::tensor::F8E5M2::from_bits(bits as u8)),
            Self::E4m3 => format!("{:?}", crate::tensor::F8E4M3::from_bits(bits as u8)),
        }
    }
}
