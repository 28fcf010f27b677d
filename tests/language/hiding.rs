//! Methods of one name on the host and on the device. A kernel calls Rust's choice, or is refused.

use gpu_runtime::prelude::*;

use crate::harness::outputs;
use crate::support::{assert_error, each_engine};

#[device]
pub trait Weigh {
    fn weight(&self) -> usize;

    fn doubled(&self) -> usize {
        self.weight() * 2
    }

    fn scaled(&self, by: impl Fn(usize) -> usize) -> usize {
        by(self.weight())
    }
}

/// Each of the trait's methods is hidden by a host method.
#[derive(Clone, Copy, DeviceCopy)]
struct Hidden(usize);

/// One is hidden by a device method, and a generic one at that.
#[derive(Clone, Copy, DeviceCopy)]
struct Open(usize);

#[device]
struct Crate<T: Number, const N: usize>([T; N]);

#[device]
impl Weigh for Hidden {
    fn weight(&self) -> usize {
        self.0
    }
}

#[device]
impl Weigh for Open {
    fn weight(&self) -> usize {
        self.0
    }
}

#[device]
impl<T: Number, const N: usize> Weigh for Crate<T, N> {
    fn weight(&self) -> usize {
        N
    }
}

#[device]
impl From<Hidden> for usize {
    fn from(hidden: Hidden) -> usize {
        hidden.0
    }
}

#[device]
impl Iterator for Hidden {
    type Item = usize;

    fn next(&mut self) -> Option<usize> {
        None
    }
}

impl Hidden {
    fn weight(&self) -> usize {
        1000
    }

    fn doubled(&self) -> usize {
        2000
    }

    fn into(self) -> usize {
        3000
    }

    fn count(self) -> usize {
        4000
    }
}

impl<T: Number, const N: usize> Crate<T, N> {
    fn weight(&self) -> usize {
        self.0.len() + 1000
    }
}

#[device]
impl Open {
    fn scaled<F: Fn(usize) -> usize>(&self, by: F) -> usize {
        by(self.0 + 1)
    }
}

#[device]
fn through_bound<T: Weigh>(thing: &T) -> usize {
    thing.weight() + T::doubled(thing)
}

#[device]
trait Nudge: Number {
    fn abs_sub(self, other: Self) -> Self {
        self - other
    }
}

#[device]
impl<T: Number> Nudge for T {}

same_as_rust! {
    fn a_bound_or_a_trait_s_path_reaches_a_hidden_method(t) -> [usize; 4] {
        let hidden = Hidden(t);
        let by_path = Weigh::weight(&hidden) + <Hidden as Weigh>::doubled(&hidden);
        [through_bound(&hidden), through_bound(&Crate([0_u8; 3])), by_path, Nudge::abs_sub(t + 1, 1)]
    }

    fn a_device_method_comes_before_a_trait_s(t) -> [usize; 4] {
        let open = &mut Open(t);
        [open.scaled(|n| n * 3), Weigh::scaled(open, |n| n * 3), open.doubled(), Open::weight(open)]
    }
}

/// A call of such a method does not build, as the example in the runtime's `form::hiding` shows.
#[test]
fn an_impl_finds_the_host_methods_that_hide_its_own() {
    let names = |search: gpu_runtime::__private::hiding::Search| -> Vec<_> {
        search.found.iter().filter(|(_, is_found)| *is_found).map(|(name, _)| *name).collect()
    };
    assert_eq!(names(<Hidden as Weigh>::HOST_METHODS), ["doubled", "weight"]);
    assert_eq!(names(<Open as Weigh>::HOST_METHODS), [""; 0]);
    assert_eq!(names(<Crate<u64, 2> as Weigh>::HOST_METHODS), ["weight"]);
    assert_eq!(Crate([1_u64; 2]).weight(), 1002);
    assert_eq!(names(<f64 as Nudge>::HOST_METHODS), ["abs_sub"]);
    assert_eq!(
        names(<Hidden as gpu_runtime::__private::mirror::Iterator>::HOST_METHODS),
        ["count"]
    );
}

#[test]
fn a_host_method_is_never_replaced_by_that_of_a_blanket_impl() {
    #[kernel]
    fn run(out: &mut [usize]) {
        out[0] = Hidden(1).into();
    }
    each_engine(|gpu| {
        assert_error(outputs(gpu, 1, run), ErrorKind::Unsupported, &["`into` is a host method"]);
    });
}

mod depot {
    use gpu_runtime::prelude::*;

    #[device]
    pub struct Parcel;

    impl Parcel {
        fn weight(&self) -> usize {
            1000
        }
    }

    #[kernel]
    pub fn weigh(out: &mut [usize]) {
        #[allow(unused_imports)]
        use super::Weigh;
        out[0] = Parcel::weight(&Parcel);
    }

    #[kernel]
    pub fn weigh_by_method(out: &mut [usize]) {
        #[allow(unused_imports)]
        use super::Weigh;
        out[0] = Parcel.weight();
    }
}

#[device]
impl Weigh for depot::Parcel {
    fn weight(&self) -> usize {
        1
    }
}

#[test]
fn a_private_host_method_is_never_replaced_either() {
    each_engine(|gpu| {
        let refused = outputs(gpu, 1, depot::weigh_by_method);
        assert_error(refused, ErrorKind::Unsupported, &["private to", "depot` may hide"]);
    });
}

#[test]
#[allow(deprecated)]
fn a_path_to_a_host_function_is_never_taken_for_a_trait_s() {
    #[kernel]
    fn run<const WAY: u8>(out: &mut [usize]) {
        out[0] = match WAY {
            0 => Hidden::weight(&Hidden(1)),
            1 => Some(&Hidden(1)).map_or(0, Hidden::doubled),
            2 => Hidden::count(Hidden(1)),
            _ => f32::abs_sub(2.0, 1.0) as usize,
        };
    }
    each_engine(|gpu| {
        for kernel in [run::<0>, run::<1>, run::<2>, run::<3>, depot::weigh] {
            assert_error(outputs(gpu, 1, kernel), ErrorKind::Unsupported, &["a host function"]);
        }
    });
}

#[test]
fn a_device_method_of_one_instance_does_not_vouch_for_the_others() {
    #[device]
    struct Box<T>(T);
    #[device]
    impl<T> Weigh for Box<T> {
        fn weight(&self) -> usize {
            1
        }
    }
    #[device]
    impl Box<f32> {
        fn weight(&self) -> usize {
            self.0 as usize
        }
    }
    impl Box<f64> {
        fn weight(&self) -> usize {
            self.0 as usize
        }
    }
    assert_eq!((Box(2_f32).weight(), Box(3_f64).weight()), (2, 3));
    assert!(<Box<f64> as Weigh>::HOST_METHODS.found.contains(&("weight", true)));
}

#[device]
trait Twice {
    fn twice(self) -> Self;
}

#[device]
impl Twice for usize {
    fn twice(self) -> Self {
        self * 2
    }
}

same_as_rust! {
    fn a_trait_that_takes_self_need_not_say_sized(t) -> usize {
        t.twice()
    }
}
