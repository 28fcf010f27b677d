//! From what the macros emit to the IR.

#[allow(missing_docs)]
pub(crate) mod form;
pub(crate) mod lower;
