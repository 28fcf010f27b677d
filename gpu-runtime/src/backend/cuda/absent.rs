//! What stands in for the compiler and the card when the `cuda` feature is off, so that callers
//! need no conditions of their own. No value of these types can exist.

use std::sync::Arc;
use std::time::Duration;

use super::{Finished, Launch};
use crate::error::{Error, ErrorKind};
use crate::ir::Kernel;
use crate::model::{Capability, Properties};

type Result<T> = std::result::Result<T, Error>;

fn refuse<T>() -> Result<T> {
    Err(Error::new(ErrorKind::DeviceUnavailable, "this program was built without CUDA support")
        .help("turn on the `cuda` feature of `gpu-runtime`; building it needs no toolkit"))
}

pub(crate) fn cards() -> Result<Vec<Properties>> {
    Ok(Vec::new())
}

pub(crate) fn ptx(_: &Kernel, _: Capability) -> Result<String> {
    refuse()
}

pub(crate) fn registers(_: &Kernel, _: Capability) -> Result<usize> {
    refuse()
}

pub(crate) fn compile_check(_: &Arc<Kernel>, _: Capability) -> Result<()> {
    refuse()
}

/// Declares a type without values, and methods that can therefore never be called.
macro_rules! uninhabited {
    ($name:ident { $(fn $method:ident($receiver:ty $(, $parameter:ty)*) -> $result:ty;)* }) => {
        #[derive(Clone, Copy, Debug)]
        pub(crate) enum $name {}

        impl $name {$(
            pub fn $method(self: $receiver $(, _: $parameter)*) -> $result {
                match *self {}
            }
        )*}
    };
}

impl Gpu {
    pub fn open(_ordinal: usize) -> Result<Self> {
        refuse()
    }
}

uninhabited!(Gpu {
    fn properties(&Self) -> &Properties;
    fn memory(&Self) -> Result<(usize, usize)>;
    fn allocate(&Self, usize) -> Result<Arc<Allocation>>;
    fn allocate_pinned(&Self, usize) -> Result<Arc<Allocation>>;
    fn function(&Self, &Arc<Kernel>, usize) -> Result<Arc<Function>>;
    fn stream(&Self) -> Result<Stream>;
});

uninhabited!(Allocation {});

uninhabited!(Function {
    fn registers(&Self) -> usize;
});

uninhabited!(Event {
    fn synchronize(&Self) -> Result<()>;
    fn since(&Self, &Self) -> Result<Duration>;
});

uninhabited!(Stream {
    fn launch(&mut Self, &Arc<Function>, &Launch<'_>) -> Result<()>;
    fn copy(&mut Self, &Arc<Allocation>, usize, &Arc<Allocation>, usize, usize) -> Result<()>;
    fn fill(&mut Self, &Arc<Allocation>, usize, &[u8], usize) -> Result<()>;
    fn record(&mut Self) -> Result<Event>;
    fn wait(&mut Self, &Event) -> Result<()>;
    fn write(&mut Self, &Arc<Allocation>, usize, &[u8]) -> Result<()>;
    fn read(&mut Self, &Arc<Allocation>, usize, &mut [u8]) -> Result<()>;
    fn finish(&mut Self) -> Result<Vec<Finished>>;
});
