//! Traces paths through a scene of spheres: glam's vectors, a struct of buffers, a tree that is
//! walked by recursion, and a sky that the host writes as a closure.
//!
//! `cargo run --release --example path_tracer -- [OUTPUT.png] [WIDTH] [SAMPLES]`

mod shared;

use std::path::PathBuf;

use glam::{Vec3, vec3};
use gpu_runtime::prelude::*;

const BOUNCES: u32 = 6;
/// The rows of one launch.
const BAND: usize = 8;

#[derive(Clone, Copy, DeviceCopy)]
enum Material {
    Matte(Vec3),
    Metal { colour: Vec3, roughness: f32 },
}

#[derive(Clone, Copy, DeviceCopy)]
struct Sphere {
    centre: Vec3,
    radius: f32,
    material: Material,
}

/// A node of the bounding volume hierarchy.
#[derive(Clone, Copy, DeviceCopy)]
enum Node {
    Leaf(Sphere),
    Branch { low: Vec3, high: Vec3, children: [u32; 2] },
}

#[derive(Clone, Copy, DeviceCopy)]
struct Ray {
    origin: Vec3,
    direction: Vec3,
}

#[device]
struct Scene<'a> {
    nodes: &'a [Node],
    root: u32,
    eye: Vec3,
}

/// A permuted congruential generator.
#[device]
struct Random(u32);

#[device]
impl Random {
    /// From 0 up to 1.
    fn fraction(&mut self) -> f32 {
        self.0 = self.0.wrapping_mul(747_796_405).wrapping_add(2_891_336_453);
        let word = ((self.0 >> ((self.0 >> 28) + 4)) ^ self.0).wrapping_mul(277_803_737);
        ((word ^ (word >> 22)) >> 8) as f32 / (1 << 24) as f32
    }

    fn direction(&mut self) -> Vec3 {
        loop {
            let point = Vec3::from_array(std::array::from_fn(|_| self.fraction() * 2.0 - 1.0));
            if (0.001..1.0).contains(&point.length_squared()) {
                return point.normalize();
            }
        }
    }
}

#[device]
impl Sphere {
    fn distance(&self, ray: Ray) -> Option<f32> {
        let to_centre = self.centre - ray.origin;
        let along = to_centre.dot(ray.direction);
        let inside = self.radius * self.radius - to_centre.length_squared() + along * along;
        (inside > 0.0).then(|| along - inside.sqrt()).filter(|&distance| distance > 0.001)
    }
}

#[device]
impl Scene<'_> {
    /// The first sphere below `node` that the ray meets within `limit`, and how far away.
    fn hit(&self, node: u32, ray: Ray, limit: f32) -> Option<(f32, Sphere)> {
        match self.nodes[node as usize] {
            Node::Leaf(sphere) => {
                sphere.distance(ray).filter(|&it| it < limit).map(|it| (it, sphere))
            }
            Node::Branch { low, high, children: [left, right] } => {
                let [a, b] = [low, high].map(|corner| (corner - ray.origin) / ray.direction);
                if a.min(b).max_element().max(0.0) > a.max(b).min_element().min(limit) {
                    return None;
                }
                let first = self.hit(left, ray, limit);
                self.hit(right, ray, first.map_or(limit, |(distance, _)| distance)).or(first)
            }
        }
    }

    fn light(&self, mut ray: Ray, sky: &impl Fn(Vec3) -> Vec3, random: &mut Random) -> Vec3 {
        let mut tint = Vec3::ONE;
        for _ in 0..BOUNCES {
            let Some((distance, sphere)) = self.hit(self.root, ray, f32::INFINITY) else {
                return tint * sky(ray.direction);
            };
            let origin = ray.origin + distance * ray.direction;
            let normal = (origin - sphere.centre) / sphere.radius;
            let (colour, direction) = match sphere.material {
                Material::Matte(colour) => (colour, normal + random.direction()),
                Material::Metal { colour, roughness } => {
                    (colour, ray.direction.reflect(normal) + roughness * random.direction())
                }
            };
            tint *= colour;
            ray = Ray { origin, direction: direction.normalize_or(normal) };
        }
        Vec3::ZERO
    }

    fn pixel(
        &self,
        [x, y, width]: [usize; 3],
        samples: usize,
        sky: &impl Fn(Vec3) -> Vec3,
    ) -> [u8; 3] {
        let mut random = Random(((y * width + x) as u32).wrapping_mul(0x9E37_79B9));
        let rays = (0..samples).map(|_| {
            let [across, down] = [x, y].map(|at| (at as f32 + random.fraction()) / width as f32);
            let direction = vec3(across - 0.5, 0.13 - down, -1.1).normalize();
            self.light(Ray { origin: self.eye, direction }, sky, &mut random)
        });
        let mean = rays.sum::<Vec3>() / samples as f32;
        mean.to_array().map(|channel| (channel.sqrt() * 255.0) as u8)
    }
}

#[kernel]
fn render(
    scene: &Scene,
    sky: &impl Fn(Vec3) -> Vec3,
    samples: usize,
    band: &mut [[u8; 3]],
    width: usize,
    top: usize,
) {
    let (x, y) = (blockIdx.x * blockDim.x + threadIdx.x, threadIdx.y);
    if x < width && y * width < band.len() {
        band[y * width + x] = scene.pixel([x, top + y, width], samples, sky);
    }
}

fn spheres() -> Vec<Sphere> {
    let on_ground =
        |x, z, radius, material| Sphere { centre: vec3(x, radius, z), radius, material };
    let mut spheres = vec![
        Sphere {
            centre: vec3(0.0, -100.0, 0.0),
            radius: 100.0,
            material: Material::Matte(Vec3::splat(0.5)),
        },
        on_ground(-1.2, -1.5, 1.0, Material::Metal { colour: Vec3::splat(0.85), roughness: 0.0 }),
        on_ground(1.2, -1.5, 1.0, Material::Matte(vec3(0.8, 0.25, 0.1))),
    ];
    let mut random = Random(1);
    for at in 0..27 {
        let colour = random.direction().abs();
        let metal = Material::Metal { colour, roughness: 0.2 };
        let material = if at % 4 == 0 { metal } else { Material::Matte(colour * colour) };
        let [x, z] = [at % 9, at / 9].map(|step| 0.7 * step as f32 + 0.3 * random.fraction());
        spheres.push(on_ground(x - 3.0, z, 0.18, material));
    }
    spheres
}

/// Adds a tree of the spheres to `nodes`, and gives its root.
fn build_tree(spheres: &mut [Sphere], nodes: &mut Vec<Node>) -> u32 {
    let node = if let [only] = spheres {
        Node::Leaf(*only)
    } else {
        let low = spheres.iter().fold(Vec3::MAX, |low, it| low.min(it.centre - it.radius));
        let high = spheres.iter().fold(Vec3::MIN, |high, it| high.max(it.centre + it.radius));
        let axis = (high - low).max_position();
        spheres.sort_by(|a, b| a.centre[axis].total_cmp(&b.centre[axis]));
        let (left, right) = spheres.split_at_mut(spheres.len() / 2);
        Node::Branch { low, high, children: [build_tree(left, nodes), build_tree(right, nodes)] }
    };
    nodes.push(node);
    nodes.len() as u32 - 1
}

fn run() -> Result<(), shared::Failure> {
    let path = std::env::args_os().nth(1).map_or("path_tracer.png".into(), PathBuf::from);
    let width = shared::number(2, "WIDTH", if cfg!(debug_assertions) { 64 } else { 800 })?;
    let samples = shared::number(3, "SAMPLES", if cfg!(debug_assertions) { 2 } else { 32 })?;
    let height = (width * 9).div_ceil(16);

    let (mut nodes, eye) = (Vec::new(), vec3(0.0, 1.8, 6.5));
    let root = build_tree(&mut spheres(), &mut nodes);
    let (horizon, zenith) = (vec3(1.0, 0.95, 0.85), vec3(0.35, 0.55, 1.0));
    let sky = device_closure!(|towards: Vec3| horizon.lerp(zenith, towards.y.abs().sqrt()));

    let gpu = Device::new()?;
    let tree = gpu.upload(&nodes)?;
    let scene = OnHost::<Scene> { nodes: &tree, root, eye };
    let mut image = gpu.uninit::<[u8; 3]>(width * height)?;
    for (n, mut band) in image.chunks_mut(BAND * width)?.enumerate() {
        let call = render(&scene, &sky, samples, &mut band, width, n * BAND);
        gpu.launch(width.div_ceil(8), (8, BAND), call)?;
        shared::progress("path_tracer", n + 1, height.div_ceil(BAND));
    }

    let (pixels, scene) = (image.to_vec()?, Scene { nodes: &nodes, root, eye });
    for i in (0..pixels.len()).step_by(37) {
        assert_eq!(pixels[i], scene.pixel([i % width, i / width, width], samples, &sky.on_host()));
    }
    let (bytes, format) = (pixels.as_flattened(), image::ColorType::Rgb8);
    image::save_buffer(&path, bytes, width as u32, height as u32, format)
        .map_err(|cause| format!("error: cannot write {}: {cause}", path.display()))?;
    println!("wrote {}, {width} × {height}", path.display());
    Ok(())
}

fn main() -> std::process::ExitCode {
    shared::exit(run())
}
