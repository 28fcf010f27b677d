//! The driver's steps for each command.

use std::sync::Arc;

use gpu_codegen::cuda::bank::BANK;
use gpu_codegen::cuda::maps::Map;
use gpu_codegen::cuda::textures::Sampled;
use smallvec::smallvec;

use super::Gpu;
use super::driver::{Code, Parameter, Steps};
use super::record::Record;
use crate::backend::cuda::interface::Argument;
use crate::backend::cuda::{Command, Launch, Place};
use crate::error::{Error, ErrorKind};
use crate::ir::{Kernel, ParamKind, RegionId, Space};
use crate::launch::TextureShape;

/// What runs a command's steps.
#[derive(Clone, Copy)]
pub(super) enum Carrier<'a> {
    /// The stream with this handle, once.
    Stream(usize),
    /// A node of a graph, at any later time. That of a launch has its code.
    Node(Option<&'a Arc<Code>>),
}

impl Command {
    pub(super) fn record(&self, gpu: Gpu) -> Result<Option<Arc<Record>>, Error> {
        match self {
            Self::Launch(launch) => Record::new(gpu, &launch.function, launch.shape),
            _ => Ok(None),
        }
    }

    /// Its steps, after those that are given.
    pub(super) fn steps(
        &self,
        gpu: Gpu,
        carrier: Carrier<'_>,
        record: Option<&Arc<Record>>,
        mut steps: Steps,
    ) -> Result<Steps, Error> {
        match self {
            Self::Nothing => {}
            Self::Launch(Launch { function, shape, arguments, .. }) => {
                let mut parameters = parameters(&mut steps, &function.kernel, arguments)?;
                for &map in &function.maps {
                    parameters.push(tensor_map(gpu, &mut steps, &function.kernel, map, arguments)?);
                }
                for &sampled in &function.textures {
                    let object = texture(gpu, carrier, &function.kernel, sampled, arguments)?;
                    parameters.push(smallvec![object]);
                }
                if let Some(record) = record {
                    parameters.push(smallvec![record.prepare(&mut steps)?]);
                }
                let code = match carrier {
                    Carrier::Stream(stream) => function.code_for_stream(gpu, stream)?,
                    Carrier::Node(code) => code.unwrap_or(&function.code).clone(),
                };
                if let Some(bank) = &function.bank {
                    let range = |&region| range(&function.kernel, region, arguments);
                    let ranges: Vec<_> = bank.regions.iter().filter_map(range).collect();
                    steps.fill_variable((&code, BANK), &ranges)?;
                }
                steps.launch(&code, *shape, parameters);
            }
            Self::Copy { to, from, bytes } => steps.copy(to, from, *bytes)?,
            Self::Fill { to, element, count } => fill(gpu, &mut steps, to, element, *count)?,
        }
        Ok(steps)
    }
}

fn fill(
    gpu: Gpu,
    steps: &mut Steps,
    to: &Place,
    element: &[u8],
    count: usize,
) -> Result<(), Error> {
    let bytes = element.len().saturating_mul(count);
    if bytes == 0 {
        return Ok(());
    }
    if element.iter().all(|&byte| byte == element[0]) {
        return steps.set(to, [element[0]; 4], bytes);
    }
    if let (Ok(pattern), 0) = (element.try_into(), to.offset % 4) {
        return steps.set(to, pattern, bytes);
    }
    let memory = gpu.stage(element.len(), &mut |staged| staged.copy_from_slice(element))?;
    steps.copy(to, &Place { memory, offset: 0 }, element.len())?;
    let mut done = element.len();
    while done < bytes {
        let more = done.min(bytes - done);
        steps.copy(&to.moved(done), to, more)?;
        done += more;
    }
    Ok(())
}

/// The start and the bytes of the buffer that a launch has for a region, unless that is `None`.
fn range(kernel: &Kernel, region: RegionId, arguments: &[Argument]) -> Option<(Place, usize)> {
    let region = kernel.region(region);
    let Space::Global { param, .. } = region.space else { return None };
    let Argument::Buffer(Some(window)) = &arguments[param] else { return None };
    let start = Place { memory: window.memory.clone(), offset: window.offset };
    Some((start, window.len * region.element.size()))
}

/// The texture's object, or 0 if the kernel must sample it by itself.
fn texture(
    gpu: Gpu,
    carrier: Carrier<'_>,
    kernel: &Kernel,
    sampled: Sampled,
    arguments: &[Argument],
) -> Result<u64, Error> {
    let region = kernel.region(sampled.region);
    // The unit would not see what the kernel itself writes.
    if let Space::Global { param, writable: false } = region.space
        && let [Argument::Buffer(Some(window)), shape, ..] = &arguments[param..]
        && let Ok(shape) = bytemuck::try_pod_read_unaligned::<TextureShape>(shape.bytes())
    {
        let may_copy = shape.is_written == 0 && matches!(carrier, Carrier::Stream(_));
        let size = region.element.size();
        return gpu.0.context.texture_object(&window.memory, size, (shape, sampled), may_copy);
    }
    Ok(0)
}

fn tensor_map(
    gpu: Gpu,
    steps: &mut Steps,
    kernel: &Kernel,
    map: Map,
    arguments: &[Argument],
) -> Result<Parameter, Error> {
    let region = kernel.region(map.region);
    if let Space::Global { param, .. } = region.space
        && let [Argument::Buffer(Some(window)), shape, ..] = &arguments[param..]
        && let Ok(shape) = bytemuck::try_pod_read_unaligned(shape.bytes())
    {
        let size = region.element.size();
        let address = steps.hold(&window.memory, window.offset, window.len.saturating_mul(size))?;
        return gpu.0.context.tensor_map(address, size, shape, map);
    }
    Err(Error::new(ErrorKind::Internal, format!("`{}` is no tensor map", region.name)))
}

/// The parameters of the generated entry, except its tensor maps, its texture objects and its status.
fn parameters(
    steps: &mut Steps,
    kernel: &Kernel,
    arguments: &[Argument],
) -> Result<Vec<Parameter>, Error> {
    // Most are a pointer and a length, and the status comes last.
    let mut all = Vec::with_capacity(2 * arguments.len() + 1);
    for (index, param) in kernel.params.iter().enumerate() {
        match (&param.kind, arguments.get(index)) {
            (ParamKind::Value { size, scalars, .. }, Some(value @ Argument::Value(bytes)))
                if bytes.len() == *size =>
            {
                all.extend(
                    scalars.iter().map(|&(at, reg)| smallvec![value.bits(at, kernel.ty(reg))]),
                );
                if kernel.parameter_region(index).is_some() {
                    // Its struct may be padded to 16 bytes.
                    all.push(value.words().chain([0]).collect());
                }
            }
            (ParamKind::Buffer { region, present, .. }, Some(Argument::Buffer(window))) => {
                let size = kernel.region(*region).element.size();
                let (address, len) = match window {
                    Some(it) => {
                        (steps.hold(&it.memory, it.offset, it.len.saturating_mul(size))?, it.len)
                    }
                    None => (0, 0),
                };
                all.extend([smallvec![address], smallvec![len as u64]]);
                all.extend(present.map(|_| smallvec![window.is_some().into()]));
            }
            _ => {
                let title = format!("the argument for `{}` has the wrong type", param.name);
                return Err(Error::new(ErrorKind::Internal, title));
            }
        }
    }
    Ok(all)
}
