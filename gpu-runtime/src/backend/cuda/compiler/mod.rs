//! From generated source to PTX and machine code.

mod cache;
mod locate;
mod nvrtc;
mod saved;
mod saver;

use std::sync::Arc;

use gpu_codegen::cuda::writer::{self, Source};

use self::cache::Cache;
use self::nvrtc::{Nvrtc, Product};
pub(crate) use self::saved::Saved;
pub(crate) use self::saver::Saver;
use crate::backend::cuda::write;
use crate::error::{Error, ErrorKind};
use crate::ir::Kernel;
use crate::launch::needs::latest_feature;
use crate::model::Capability;

/// A compiled kernel, as the driver loads it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Image {
    /// A cubin, or PTX that ends in a zero byte.
    pub bytes: Vec<u8>,
    /// For each thread; 0 for PTX.
    pub registers: usize,
}

/// The NVRTC that suits a card and this machine's driver best.
fn nvrtc(card: Capability) -> Result<&'static Nvrtc, Error> {
    locate::find(super::card::driver_version(), card)
}

/// The launch bound that makes a kernel fit a block of `threads`, if without one its registers
/// allow only `most`. A block gets registers for four warps at a time, so finer bounds give the
/// same code.
pub(super) fn bound(kernel: &Kernel, threads: usize, most: usize) -> Option<usize> {
    let is_fixed = kernel.options.registers.is_some() && kernel.options.min_blocks.is_none();
    (threads > most && !is_fixed).then(|| threads.next_multiple_of(128))
}

/// Checks that there is a compiler whose output this driver and card can run.
pub(super) fn require(driver: (u32, u32), card: Capability) -> Result<(), Error> {
    let nvrtc = nvrtc(card)?;
    compatible(nvrtc.version, driver)?;
    target(&nvrtc.architectures, card).map(drop)
}

fn compatible(nvrtc: (u32, u32), driver: (u32, u32)) -> Result<(), Error> {
    if nvrtc.0 <= driver.0 {
        return Ok(());
    }
    let title = format!(
        "the NVIDIA driver supports CUDA {}.{}, which is too old for NVRTC {}.{}",
        driver.0, driver.1, nvrtc.0, nvrtc.1
    );
    Err(Error::new(ErrorKind::DeviceUnavailable, title).help(format!(
        "update the driver, or install an older NVRTC with `pip install {}`",
        locate::package(driver.0)
    )))
}

/// Machine code for a card that the compiler knows. A newer one gets PTX for the newest known
/// architecture, which the driver compiles.
fn target(known: &[Capability], card: Capability) -> Result<(Capability, Product), Error> {
    match known.iter().copied().filter(|&known| known <= card).max() {
        Some(best) if best == card => Ok((card, Product::Cubin)),
        Some(best) => Ok((best, Product::Ptx)),
        None => Err(unknown_architecture(known, card)),
    }
}

fn architecture(Capability { major, minor }: Capability) -> String {
    format!("sm_{major}{minor}")
}

fn unknown_architecture(known: &[Capability], asked: Capability) -> Error {
    let names: Vec<_> = known.iter().copied().map(architecture).collect();
    let title = format!("the installed NVRTC cannot compile for {}", architecture(asked));
    let error = Error::new(ErrorKind::Unsupported, title)
        .note(format!("it compiles for {}", names.join(", ")));
    if (5..=7).contains(&asked.major) {
        let package = locate::package(12);
        error.help(format!("NVRTC 12 goes back to sm_50: `pip install {package}`"))
    } else {
        error
    }
}

/// Compiles for a card, unless an earlier run has.
pub(super) fn for_card(
    kernel: &Kernel,
    program: &Source,
    card: Capability,
) -> Result<Image, Error> {
    let (capability, product) = target(&nvrtc(card)?.architectures, card)?;
    build(kernel, program, capability, product)
}

fn build(
    kernel: &Kernel,
    program: &Source,
    capability: Capability,
    product: Product,
) -> Result<Image, Error> {
    let nvrtc = nvrtc(capability)?;
    if !nvrtc.architectures.contains(&capability) {
        return Err(unknown_architecture(&nvrtc.architectures, capability));
    }
    let kind = if product == Product::Cubin { "sm" } else { "compute" };
    let mut options = writer::options(kernel);
    let is_exclusive = latest_feature(kernel).is_some_and(|feature| feature.is_exclusive);
    let (Capability { major, minor }, suffix) = (capability, if is_exclusive { "a" } else { "" });
    options.push(format!("--gpu-architecture={kind}_{major}{minor}{suffix}"));
    options.extend(["--generate-line-info", "--disable-warnings"].map(String::from));
    options.push("--ptxas-options=--verbose".to_owned());
    if nvrtc.version >= (12, 9) {
        // A hit in NVRTC's own cache comes without the log, which has the register count.
        options.push("--no-cache".to_owned());
    }

    let cache = Cache::from_environment();
    let key = cache::key(&nvrtc.identity, &options, &program.text);
    if let Some(image) = cache.as_ref().and_then(|cache| cache.get(&key)) {
        return Ok(image);
    }
    let (bytes, log) = nvrtc.compile(&program.text, &options, product).map_err(|log| {
        let title = format!("NVRTC could not compile kernel `{}`", kernel.name);
        let error = Error::new(ErrorKind::Driver, title)
            .note(log)
            .help("`cuda_source()` on the call gives the code that it was handed");
        match nvrtc.version {
            (major, minor) if nvrtc.version < locate::COMPLETE => error.help(format!(
                "this is NVRTC {major}.{minor}, and FP8 or over 4,096 bytes of parameters need a \
                 newer one: `pip install {}`",
                locate::package(major)
            )),
            _ => error,
        }
    })?;
    let image = Image { bytes, registers: register_count(&log).unwrap_or(0) };
    if let Some(cache) = cache {
        cache.put(&key, &image);
    }
    Ok(image)
}

fn register_count(log: &str) -> Option<usize> {
    log.split_once(": Used ")?.1.split_once(" registers")?.0.parse().ok()
}

/// The kernel as PTX for an architecture.
pub(crate) fn ptx(kernel: &Kernel, capability: Capability) -> Result<String, Error> {
    let image = build(kernel, &write(kernel, None)?, capability, Product::Ptx)?;
    Ok(String::from_utf8_lossy(&image.bytes).trim_end_matches('\0').to_owned())
}

/// The registers that the compiler gives each thread on an architecture.
pub(crate) fn registers(kernel: &Kernel, capability: Capability) -> Result<usize, Error> {
    match build(kernel, &write(kernel, None)?, capability, Product::Cubin)?.registers {
        0 => Err(Error::new(ErrorKind::Driver, "NVRTC did not report a register count")),
        count => Ok(count),
    }
}

/// Compiles the kernel to machine code, to show that it can be.
pub(crate) fn compile_check(kernel: &Arc<Kernel>, capability: Capability) -> Result<(), Error> {
    crate::launch::cache::get(kernel, capability, || registers(kernel, capability)).map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_driver_older_than_the_compiler_is_refused_with_both_versions() {
        assert!(compatible((12, 9), (12, 0)).is_ok());
        assert!(compatible((12, 4), (13, 0)).is_ok());
        let error = compatible((13, 0), (12, 8)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::DeviceUnavailable);
        for part in ["CUDA 12.8", "NVRTC 13.0", "pip install nvidia-cuda-nvrtc-cu12"] {
            assert!(error.to_string().contains(part), "{error}");
        }
    }

    #[test]
    fn a_card_newer_than_the_compiler_gets_ptx_and_an_older_one_an_error() {
        let [pascal, turing, ampere, hopper, blackwell] =
            ["6.1", "7.5", "8.0", "9.0", "10.0"].map(|text| text.parse().unwrap());
        let known = [turing, ampere, hopper];
        assert_eq!(target(&known, ampere).unwrap(), (ampere, Product::Cubin));
        assert_eq!(target(&known, blackwell).unwrap(), (hopper, Product::Ptx));
        assert!(target(&known, pascal).unwrap_err().to_string().contains("sm_61"));
    }
}
