//! Settings from environment variables. An empty variable counts as unset.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use super::builder::position;
use super::{Kernels, MAX_WORKERS, Settings, Target};
use crate::backend::native::InstructionSet;
use crate::error::Error;
use crate::host::dispatch::Engine;
use crate::host::invalid;
use crate::model::Capability;
use crate::tools::check::Exploration;
use crate::tools::debug::{Followed, Frontend};
use crate::tools::profile::Destination;

/// Looks a variable up.
pub(super) struct Environment<'a>(pub &'a dyn Fn(&str) -> Option<OsString>);

impl Environment<'_> {
    pub fn target(&self) -> Result<Target, Error> {
        let name = self.text("GPU_DEVICE").unwrap_or_else(|| "h100".to_owned());
        Target::named(&name).map_err(|error| error.note("the name comes from `GPU_DEVICE`"))
    }

    pub fn settings(&self) -> Result<Settings, Error> {
        let workers = |text: &str| text.parse().ok().filter(|n| (1..=MAX_WORKERS).contains(n));
        let switches = "1, on or true; 0, off or false";
        let engines = "auto, interpreter, native, avx2, avx512 or neon";
        let threads =
            "a block and a thread or a range of them, such as `0:5`, `1,2:3,4` or `0:0-31`";
        let (profile, profile_to) = self.profile();
        Ok(Settings {
            profile,
            profile_to,
            checks: self.get("GPU_CHECK", switches, switch)?,
            strict: self.get("GPU_STRICT", switches, switch)?,
            check_nans: self.get("GPU_CHECK_NANS", switches, switch)?,
            allow_infinities: self.get("GPU_ALLOW_INFINITIES", switches, switch)?,
            work_limit: self.get(
                "GPU_WORK_LIMIT",
                "a count such as `2_500_000` or `1e9`",
                count,
            )?,
            explain: self.get("GPU_EXPLAIN", switches, switch)?,
            compare_ptx: self.get("GPU_COMPARE_PTX", switches, switch)?,
            workers: self.get("GPU_WORKERS", &format!("1 to {MAX_WORKERS}"), workers)?,
            seed: self.get("GPU_SEED", "a whole number below 2^64", |text| text.parse().ok())?,
            explore: self.get(
                "GPU_EXPLORE",
                "off, on, all, or a factor such as 10",
                exploration,
            )?,
            timeout: self.get(
                "GPU_TIMEOUT",
                "a time such as `10`, `2.5s`, `500ms` or `3m`",
                time,
            )?,
            engine: self.get("GPU_ENGINE", engines, engine)?.flatten(),
            follow: self.get("GPU_FOLLOW", threads, followed)?,
            debug: self.get("GPU_DEBUG", switches, frontend)?,
            shadow_budget: self.get("GPU_SHADOW_BUDGET", "a size such as `512M` or `8G`", size)?,
            compile_for: self.get(
                "GPU_COMPILE",
                "architectures such as `sm_80,sm_90`",
                architectures,
            )?,
            save_kernels: self.path("GPU_SAVE_KERNELS"),
            kernels: self.path("GPU_KERNELS").map(Kernels::File),
        })
    }

    fn path(&self, name: &str) -> Option<PathBuf> {
        self.text(name).and_then(|_| (self.0)(name)).map(PathBuf::from)
    }

    /// Whatever is not a switch is a path, which keeps its case and is checked when it is opened.
    fn profile(&self) -> (Option<bool>, Option<Destination>) {
        match self.text("GPU_PROFILE").map(|text| switch(&text.to_ascii_lowercase())) {
            None => (None, None),
            Some(Some(on)) => (Some(on), on.then_some(Destination::StandardError)),
            Some(None) => {
                (Some(true), (self.0)("GPU_PROFILE").map(|it| Destination::File(it.into())))
            }
        }
    }

    fn text(&self, name: &str) -> Option<String> {
        let text = (self.0)(name)?.to_string_lossy().trim().to_owned();
        (!text.is_empty()).then_some(text)
    }

    fn get<T>(
        &self,
        name: &str,
        choices: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>, Error> {
        let Some(text) = self.text(name) else { return Ok(None) };
        parse(&text.to_ascii_lowercase()).map(Some).ok_or_else(|| {
            invalid(format!("`{name}` cannot be `{text}`")).help(format!("it takes {choices}"))
        })
    }
}

fn switch(text: &str) -> Option<bool> {
    match text {
        "1" | "on" | "true" | "yes" => Some(true),
        "0" | "off" | "false" | "no" => Some(false),
        _ => None,
    }
}

fn exploration(text: &str) -> Option<Exploration> {
    Some(match switch(text) {
        Some(false) => Exploration::Off,
        Some(true) => Exploration::Default,
        None if text == "all" => Exploration::All,
        None => Exploration::Times(count(text.trim_end_matches(['x', '×']))?.try_into().ok()?),
    })
}

fn architectures(text: &str) -> Option<Vec<Capability>> {
    let names = text.split([',', ';', ' ']).filter(|name| !name.is_empty());
    let all: Vec<_> = names.map(|name| name.parse().ok()).collect::<Option<_>>()?;
    (!all.is_empty()).then_some(all)
}

/// The inner `None` leaves the choice to each launch.
fn engine(text: &str) -> Option<Option<Engine>> {
    Some(match text {
        "auto" => None,
        "interpreter" => Some(Engine::Interpreter),
        "native" => InstructionSet::available().first().copied().map(Engine::Native),
        "avx2" => Some(Engine::Native(InstructionSet::Avx2)),
        "avx512" | "avx-512" => Some(Engine::Native(InstructionSet::Avx512)),
        "neon" => Some(Engine::Native(InstructionSet::Neon)),
        _ => return None,
    })
}

/// Splits `2.5 ms` into its positive number and its unit.
fn quantity(text: &str) -> Option<(f64, &str)> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    Some((number.trim().parse().ok().filter(|&number| number > 0.0)?, unit))
}

fn time(text: &str) -> Option<Duration> {
    let seconds = match quantity(text)? {
        (number, "ms") => number / 1000.0,
        (number, "" | "s") => number,
        (number, "m" | "min") => number * 60.0,
        (number, "h") => number * 3600.0,
        _ => return None,
    };
    Duration::try_from_secs_f64(seconds).ok().filter(|time| !time.is_zero())
}

fn size(text: &str) -> Option<usize> {
    let (number, unit) = quantity(text)?;
    let power = match unit {
        "" | "b" => 0,
        "k" | "kb" | "kib" => 1,
        "m" | "mb" | "mib" => 2,
        "g" | "gb" | "gib" => 3,
        _ => return None,
    };
    usize::try_from((number * 1024_f64.powi(power)) as u128).ok()
}

/// A whole number above 0, perhaps with its digits in groups or with an exponent.
fn count(text: &str) -> Option<u64> {
    let text = text.replace('_', "");
    let (number, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let zeros = exponent.parse::<u32>().ok()?.checked_sub(fraction.len().try_into().ok()?)?;
    let digits: u64 = format!("{whole}{fraction}").parse().ok()?;
    digits.checked_mul(10_u64.checked_pow(zeros)?).filter(|&count| count > 0)
}

/// `adapter` is what an editor's adapter sets.
fn frontend(text: &str) -> Option<Option<Frontend>> {
    match text {
        "adapter" => Some(Some(Frontend::Adapter)),
        _ => switch(text).map(|on| on.then_some(Frontend::Terminal)),
    }
}

fn followed(text: &str) -> Option<Followed> {
    let parse = |text: &str| {
        let numbers = text.trim().trim_matches(['(', ')']).split(',');
        let numbers: Vec<usize> = numbers.map(|n| n.trim().parse().ok()).collect::<Option<_>>()?;
        (numbers.len() <= 3).then(|| position(&numbers))
    };
    let (block, threads) = text.split_once(':')?;
    let (first, last) = threads.split_once('-').unwrap_or((threads, threads));
    let (block, first, last) = (parse(block)?, parse(first)?, parse(last)?);
    let is_in_order = (first.z, first.y, first.x) <= (last.z, last.y, last.x);
    is_in_order.then_some(Followed { block, first, last })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(name: &str, value: &str) -> Result<Settings, Error> {
        let lookup = |asked: &str| (asked == name).then(|| value.into());
        Environment(&lookup).target()?;
        Environment(&lookup).settings()
    }

    #[test]
    fn values_are_read_in_any_case_and_with_units() {
        let read = |name, value| with(name, value).unwrap();
        assert_eq!(read("GPU_CHECK", " Off ").checks, Some(false));
        assert_eq!(read("GPU_CHECK", ""), Settings::default());
        assert_eq!(read("GPU_SEED", "18446744073709551615").seed, Some(u64::MAX));
        assert_eq!(read("GPU_TIMEOUT", "2.5").timeout, Some(Duration::from_millis(2500)));
        assert_eq!(read("GPU_TIMEOUT", "500 ms").timeout, Some(Duration::from_millis(500)));
        assert_eq!(read("GPU_ENGINE", "Interpreter").engine, Some(Engine::Interpreter));
        assert_eq!(read("GPU_SHADOW_BUDGET", "1.5GiB").shadow_budget, Some(3 << 29));
        for text in ["2500000", "2_500_000", "2.5E6", "25e+5"] {
            assert_eq!(read("GPU_WORK_LIMIT", text).work_limit, Some(2_500_000));
        }
        assert_eq!(read("GPU_EXPLORE", "All").explore, Some(Exploration::All));
        assert_eq!(read("GPU_EXPLORE", "10x").explore, Some(Exploration::Times(10)));
        assert_eq!(read("GPU_EXPLORE", "0").explore, Some(Exploration::Off));
        let both = Some(vec![Capability::new(8, 0), Capability::new(9, 0)]);
        assert_eq!(read("GPU_COMPILE", "SM_80, sm_90;").compile_for, both);
        let [block, first, last] = [(1, 2, 0), (3, 0, 0), (31, 0, 0)].map(Into::into);
        let follow = |text| read("GPU_FOLLOW", text).follow;
        assert_eq!(follow("(1, 2):3"), Some(Followed { block, first, last: first }));
        assert_eq!(follow("1,2: 3 - 31"), Some(Followed { block, first, last }));
        assert_eq!(read("GPU_DEBUG", "On").debug, Some(Some(Frontend::Terminal)));
    }

    #[test]
    fn nonsense_is_refused_with_the_variable_the_value_and_the_choices() {
        let names = "DEVICE CHECK EXPLAIN WORKERS SEED TIMEOUT ENGINE FOLLOW SHADOW_BUDGET COMPILE \
                     DEBUG EXPLORE STRICT CHECK_NANS ALLOW_INFINITIES WORK_LIMIT";
        for name in names.split(' ').map(|name| format!("GPU_{name}")) {
            for value in ["maybe", "-1", "1e999", "nan", "é", "1,2,3,4:0", "cuda:x", "5 parsecs"] {
                let text = with(&name, value).unwrap_err().to_string();
                assert!(text.contains(&name) && text.contains(value), "{text}");
                assert!(text.contains("help: "), "{text}");
            }
        }
        for name in ["GPU_WORKERS", "GPU_TIMEOUT", "GPU_WORK_LIMIT"] {
            assert!(with(name, "0").is_err());
        }
    }
}
