//! What a kernel takes beyond values and single buffers: structs and lists of buffers, and closures.

use gpu_runtime::prelude::*;

use crate::support::{assert_error, checked, each_engine};

#[device]
struct Particles<'a> {
    position: &'a mut [f32],
    velocity: &'a [f32],
    dt: f32,
}

#[device]
impl Particles<'_> {
    fn step(&mut self, i: usize) {
        self.position[i] += self.velocity[i] * self.dt;
    }
}

#[device]
struct Table<'a, T>(&'a [T], usize);

#[device]
struct World<'a, 'b, F: Fn(f32) -> f32> {
    particles: Particles<'a>,
    walls: [Table<'b, f32>; 2],
    steps: &'a mut u32,
    drag: Option<&'b [f32]>,
    force: F,
}

#[test]
fn a_struct_of_slices_is_one_argument_by_value_or_by_reference() {
    #[kernel]
    fn by_value(mut p: Particles) {
        p.step(threadIdx.x);
    }

    #[kernel]
    fn by_reference(p: &mut Particles<'_>) {
        p.step(threadIdx.x);
    }

    #[kernel]
    fn only_reading(p: &Particles, out: &mut f32) {
        *out = p.position[1] + p.dt;
    }

    each_engine(|gpu| {
        let (mut position, velocity) =
            (gpu.upload(&[1.0, 2.0]).unwrap(), gpu.unified(&[4.0, 8.0]).unwrap());
        let (mut p, mut out) = (
            OnHost::<Particles> { position: &mut position, velocity: &velocity, dt: 0.5 },
            gpu.zeros(1).unwrap(),
        );
        gpu.launch(1, 2, by_reference(&mut p)).unwrap();
        gpu.launch(1, 1, only_reading(&p, &mut out)).unwrap();
        p.dt = 1.0;
        gpu.launch(1, 2, by_value(p)).unwrap();
        assert_eq!(
            (position.to_vec().unwrap(), out.to_vec().unwrap()),
            (vec![7.0, 14.0], vec![6.5])
        );
    });
}

#[test]
fn structs_nest_and_hold_arrays_options_and_closures() {
    #[kernel]
    fn advance<F: Fn(f32) -> f32>(mut world: World<F>) {
        let t = threadIdx.x;
        world.particles.step(t);
        let Table(wall, at) = world.walls[t];
        world.particles.position[t] +=
            (world.force)(wall[at]) + world.drag.map_or(0.0, |drag| drag[t]);
        atomic_add(world.steps, 1);
    }

    each_engine(|gpu| {
        let (mut position, mut steps) = (gpu.zeros(2).unwrap(), gpu.zeros(1).unwrap());
        let (a, b, gain) = (gpu.upload(&[1.0, 2.0]).unwrap(), gpu.upload(&[5.0]).unwrap(), 10.0);
        let world = OnHost::<World<_>> {
            particles: OnHost::<Particles> { position: &mut position, velocity: &a, dt: 1.0 },
            walls: [OnHost::<Table<f32>> { 0: &a, 1: 1 }, OnHost::<Table<f32>> { 0: &b, 1: 0 }],
            steps: &mut steps,
            drag: None,
            force: device_closure!(|x: f32| x * gain),
        };
        gpu.launch(1, 2, advance(world)).unwrap();
        assert_eq!(
            (position.to_vec().unwrap(), steps.to_vec().unwrap()),
            (vec![21.0, 52.0], vec![2])
        );
    });
}

#[test]
fn a_slice_of_buffers_may_have_any_length_up_to_its_limit() {
    #[kernel]
    fn totals(parts: &[&[u32]], sums: &mut [&mut [u32]]) {
        if let Some(part) = parts.get(threadIdx.x) {
            sums[threadIdx.x % 2][threadIdx.x / 2] = part.iter().sum();
        }
    }

    each_engine(|gpu| {
        let buffers = Vec::from_iter((0..129).map(|len| gpu.upload(&vec![3; len]).unwrap()));
        let parts = Vec::from_iter(&buffers);
        for count in [0, 1, 5] {
            let (mut even, mut odd) = (gpu.zeros(3).unwrap(), gpu.zeros(3).unwrap());
            gpu.launch(1, 6, totals(&parts[..count], &mut [&mut even, &mut odd])).unwrap();
            let sum = |at: usize| if at < count { 3 * at as u32 } else { 0 };
            assert_eq!(
                [even.to_vec().unwrap(), odd.to_vec().unwrap()],
                [[0, 2, 4].map(sum), [1, 3, 5].map(sum)]
            );
        }
        assert_error(
            gpu.launch(1, 1, totals(&parts, &mut [])),
            ErrorKind::OutOfResources,
            &["128"],
        );
        let mut out = gpu.zeros(1).unwrap();
        assert_error(
            gpu.launch(1, 2, totals(&parts[..2], &mut [&mut out])),
            ErrorKind::OutOfBounds,
            &["`sums`"],
        );
    });
}

#[device]
struct Mesh {
    heights: Unified<f32>,
    layers: [Unified<u32>; 2],
    scale: f32,
}

#[device]
impl Mesh {
    fn height(&self, at: usize) -> f32 {
        self.heights[at] * self.scale + self.layers[at % 2][..].iter().sum::<u32>() as f32
    }
}

#[test]
fn host_and_kernels_use_one_struct_of_unified_buffers() {
    #[kernel]
    fn raise(mesh: &mut Mesh) {
        if threadIdx.x < mesh.heights.len() {
            mesh.heights[threadIdx.x] = mesh.height(threadIdx.x);
        }
    }

    #[kernel]
    fn rescale(mesh: &mut Mesh) {
        mesh.scale += 1.0;
    }

    each_engine(|gpu| {
        let layers = [&[1, 2][..], &[7]].map(|layer| gpu.unified(layer).unwrap());
        let mut mesh = Mesh { heights: gpu.unified(&[1.0, 2.0, 3.0]).unwrap(), layers, scale: 2.0 };
        mesh.heights[0] = 10.0;
        let expected = [0, 1, 2].map(|at| mesh.height(at));
        gpu.launch(1, 8, raise(&mut mesh)).unwrap();
        assert_eq!(mesh.heights[..], expected);
        assert_error(
            gpu.launch(1, 1, rescale(&mut mesh)),
            ErrorKind::Unsupported,
            &["changes a field", "mesh.scale += 1.0"],
        );
    });
}

#[kernel]
fn add_next(a: &[i32], b: &[i32], offset: usize, out: &mut [i32]) {
    let i = threadIdx.x;
    out[i] = a[i] + b[(i + offset) % b.len()];
    out[i] += a[i];
}

#[test]
fn a_kernel_runs_in_place_and_reads_what_it_has_written() {
    each_engine(|gpu| {
        let (mut x, other) = (gpu.upload(&[2, 3]).unwrap(), gpu.upload(&[10, 20]).unwrap());
        let (from, mut to) = x.in_place();
        gpu.launch(1, 2, add_next(&from, &from, 0, &mut to)).unwrap();
        gpu.launch(1, 2, add_next(&other, &from, 0, &mut to)).unwrap();
        let shifted = from.view(1..).unwrap();
        assert_error(
            gpu.launch(1, 1, add_next(&shifted, &other, 0, &mut to)),
            ErrorKind::InvalidConfiguration,
            &["overlap"],
        );
        assert_eq!(x.to_vec().unwrap(), [28, 52]);
    });
}

#[test]
fn reading_a_neighbour_in_place_is_a_race() {
    let gpu = checked();
    let mut x = gpu.zeros(64).unwrap();
    let (from, mut to) = x.in_place();
    assert_error(gpu.launch(1, 64, add_next(&from, &from, 33, &mut to)), ErrorKind::DataRace, &[]);
}

#[test]
fn a_closure_of_the_hosts_brings_what_it_captures() {
    #[device]
    fn twice(x: f32) -> f32 {
        2.0 * x
    }

    #[device]
    macro_rules! squared {
        ($x:expr) => {
            $x * $x
        };
    }

    #[kernel]
    fn apply<T: Number>(first: impl Fn(T) -> T, then: &impl Fn(T, usize) -> T, x: &mut [T]) {
        x[threadIdx.x] = then(first(x[threadIdx.x]), threadIdx.x);
    }

    each_engine(|gpu| {
        let mut x = gpu.upload(&[1.0_f32, 2.0]).unwrap();
        for (gain, table) in [(3.0, [0.5, 0.25]), (1.0, [0.0, 1.0])] {
            let then = device_closure!(|v: f32, at| {
                let gain = table.iter().map(|w| w * gain).sum::<f32>();
                if at == 0 {
                    return gain;
                }
                squared!(v + table[at])
            });
            let before = x.to_vec().unwrap();
            gpu.launch(1, 2, apply(device_closure!(move |v| twice(v) * gain), &then, &mut x))
                .unwrap();
            assert_eq!(
                x.to_vec().unwrap(),
                [0, 1].map(|at| then.on_host()(2.0 * before[at] * gain, at))
            );
        }
    });
}

#[test]
fn aliases_name_slices_and_references() {
    type Samples = [f32];
    type Output<'a> = &'a mut [f32];
    #[allow(non_camel_case_types)]
    type real = f32;

    #[kernel(crate = "gpu_runtime")]
    fn floor_at(x: &Samples, least: real, out: Output<'_>) {
        out[threadIdx.x] = real::max(x[threadIdx.x], least);
    }

    each_engine(|gpu| {
        let (x, mut out) = (gpu.upload(&[1.0, -2.0]).unwrap(), gpu.zeros(2).unwrap());
        gpu.launch(1, 2, floor_at(&x, 0.5, &mut out)).unwrap();
        assert_eq!(out.to_vec().unwrap(), [1.0, 0.5]);
    });
}
