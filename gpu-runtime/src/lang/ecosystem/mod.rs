//! The device's side of other crates' types.

#[cfg(feature = "num-complex")]
pub mod complex;
#[cfg(feature = "glam")]
pub mod glam;

/// Every trait that has twins of their methods.
pub mod methods {
    #[cfg(feature = "num-complex")]
    pub use super::complex::{ComplexFloatMethods as _, ComplexMethods as _};
    #[cfg(feature = "glam")]
    pub use super::glam::methods::*;
}
