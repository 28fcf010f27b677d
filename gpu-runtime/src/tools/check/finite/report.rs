//! A NaN or an infinity in global memory, in words.

use super::NanTracer;
use super::format::{Class, Format};
use super::marks::{Maker, Origin, Source};
use crate::error::{ErrorKind, Finding, Place};
use crate::ir::{RegionId, Scalar};
use crate::tools::check::log::{Key, Log};

/// A scalar that a thread writes to a buffer.
pub(super) struct Arrival {
    pub by: Maker,
    pub region: RegionId,
    pub offset: usize,
    pub ty: Scalar,
    pub bits: u64,
}

impl NanTracer<'_> {
    /// Reports the floats in a scalar that are not finite, unless they came with the input. What an
    /// integer holds follows from the buffer's type.
    pub(super) fn judge(&self, log: &mut Log, arrival: &Arrival, source: &dyn Fn(Class) -> Source) {
        let &Arrival { by, region, offset, ty, bits } = arrival;
        let region = self.program.kernel.region(region);
        for skip in 0..if ty.is_float() { 1 } else { ty.bytes() } {
            let format = Format::of(ty).or_else(|| Format::at(&region.element, offset + skip));
            let Some(format) = format.filter(|it| skip + it.bytes() <= ty.bytes()) else {
                continue;
            };
            let Some(class) = format.class(bits >> (8 * skip)) else { continue };
            let Source::Made(origin) = source(class) else { continue };
            if class == Class::Infinity && !self.reports_infinities {
                continue;
            }
            let key = Key::NotFinite { made: origin.maker.site, is_nan: class == Class::Nan };
            log.record(key, by.block, 1, || {
                // The bits of a small float are no field of the user's.
                let path = self.launch.path(region, offset + skip);
                let element = match path.rsplit_once('.').filter(|_| format.bytes() < 4) {
                    Some((float, _)) => float.to_owned(),
                    None => path,
                };
                self.describe(class, &origin, by, element)
            });
        }
    }

    fn describe(&self, class: Class, origin: &Origin, by: Maker, element: String) -> Finding {
        let scene = self.scene();
        let what = format!("{} reaches global `{element}`", class.name());
        let mut finding =
            scene.finding(ErrorKind::NotFinite, &what, by.block).at(self.making(class, origin));
        finding.element = Some(element);
        match &origin.infinity {
            Some(Source::Made(earlier)) if earlier.maker.site != origin.maker.site => {
                finding = finding.at(self.making(Class::Infinity, earlier));
            }
            Some(Source::Input) => finding = finding.note("the infinity came with the input"),
            _ => {}
        }
        if by.site != origin.maker.site {
            let label = format!("{} stores it", scene.thread(by.thread));
            finding = finding.at(scene.place(by.site, by.block, by.thread, label));
        }
        if origin.is_constant && class == Class::Infinity {
            finding = finding.help(
                "a start value or a mask is still there: handle the case in which nothing replaces \
                 it, or set `allow_infinities` if it is the result that you mean",
            );
        }
        finding
    }

    fn making(&self, class: Class, origin: &Origin) -> Place {
        let (scene, Maker { site, block, thread, .. }) = (self.scene(), origin.maker);
        let (who, what) = (scene.thread(thread), class.name());
        let shown: Vec<_> = origin.arguments.iter().map(|&(it, bits)| it.show(bits)).collect();
        let label = if origin.is_constant {
            format!("{who} gets {what} from a constant here")
        } else if shown.is_empty() {
            format!("{who} makes {what} here")
        } else {
            format!("{who} makes {what} here, from {}", shown.join(" and "))
        };
        scene.place(site, block, thread, label)
    }
}
