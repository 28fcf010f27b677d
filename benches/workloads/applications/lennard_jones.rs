//! SHOC's molecular dynamics: Lennard-Jones forces in `f64`, over a list of each atom's neighbours.

use std::ops::{AddAssign, Mul, Sub};

use super::prelude::*;

const BLOCK: usize = 256;

#[derive(Clone, Copy, Default, DeviceCopy)]
#[repr(C)]
pub struct Vec3 {
    x: f64,
    y: f64,
    z: f64,
}

#[device]
impl Sub for Vec3 {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { x: self.x - other.x, y: self.y - other.y, z: self.z - other.z }
    }
}

#[device]
impl Mul<f64> for Vec3 {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Self { x: self.x * factor, y: self.y * factor, z: self.z * factor }
    }
}

#[device]
impl AddAssign for Vec3 {
    fn add_assign(&mut self, other: Self) {
        self.x += other.x;
        self.y += other.y;
        self.z += other.z;
    }
}

#[derive(Clone, Copy, DeviceCopy)]
pub struct Potential {
    cutoff_squared: f64,
    repulsion: f64,
    attraction: f64,
}

#[device]
impl Potential {
    /// The force between two atoms, unless they are too far `apart`.
    fn force(&self, apart: Vec3) -> Option<Vec3> {
        let r2 = apart.x * apart.x + apart.y * apart.y + apart.z * apart.z;
        if r2 >= self.cutoff_squared {
            return None;
        }
        let inverse2 = 1.0 / r2;
        let inverse6 = inverse2 * inverse2 * inverse2;
        Some(apart * (inverse2 * inverse6 * (self.repulsion * inverse6 - self.attraction)))
    }
}

kernels!(
    /// `neighbours` has `count` rows, with one column for each atom.
    pub fn lennard_jones(
        count: usize,
        potential: Potential,
        positions: &[Vec3],
        neighbours: &[u32],
        forces: &mut [Vec3],
    ) {
        let atoms = positions.len();
        let i = blockIdx.x * blockDim.x + threadIdx.x;
        if i < atoms {
            let position = positions[i];
            let mut total = Vec3::default();
            for j in 0..count {
                let other = positions[neighbours[j * atoms + i] as usize];
                if let Some(force) = potential.force(position - other) {
                    total += force;
                }
            }
            forces[i] = total;
        }
    }
);

pub const WORKLOAD: Workload = Workload {
    name: "lennard_jones",
    sizes: Sizes { test: 300, cpu: 30_000, gpu: Some(500_000) },
    prepare,
};

/// Atoms lie near the points of a lattice, with neighbours up to two steps away on each axis.
fn prepare(gpu: &Device, atoms: usize) -> Result<Job, Error> {
    const SIDE: usize = 32;
    let count = 64;
    let position = |i: usize| {
        let near = |at: usize, stream| at as f64 + 0.3 * f64::from(fraction(hash(i, stream)));
        Vec3 { x: near(i % SIDE, 1), y: near(i / SIDE % SIDE, 2), z: near(i / (SIDE * SIDE), 3) }
    };
    let neighbour = |at: usize| {
        let (atom, h, side) = (at % atoms, hash(at, 4) as isize, SIDE as isize);
        let offset = (h % 5 - 2) + (h / 5 % 5 - 2) * side + (h / 25 % 5 - 2) * side * side;
        let other = (atom as isize + offset).rem_euclid(atoms as isize) as usize;
        (if other == atom { (atom + 1) % atoms } else { other }) as u32
    };
    let potential = Potential { cutoff_squared: 8.0, repulsion: 1.5, attraction: 2.0 };
    job!(gpu, lennard_jones[atoms.div_ceil(BLOCK), BLOCK](
        count, potential;
        positions = tabulated(atoms, &position), neighbours = tabulated(count * atoms, &neighbour);
        forces = zeros(atoms)
    ), lengths = [atoms], reference = reference)
}

fn reference(count: usize, potential: Potential, at: &[Vec3], near: &[u32], forces: &mut [Vec3]) {
    forces.fill(Vec3::default());
    for row in near.chunks(at.len()).take(count) {
        for (i, &other) in row.iter().enumerate() {
            if let Some(force) = potential.force(at[i] - at[other as usize]) {
                forces[i] += force;
            }
        }
    }
}

impl Element for Vec3 {
    fn numbers(values: Vec<Self>) -> Numbers {
        Numbers::F64(values.iter().flat_map(|it| [it.x, it.y, it.z]).collect())
    }
}

impl Element for Potential {
    fn numbers(values: Vec<Self>) -> Numbers {
        let fields = |it: Self| [it.cutoff_squared, it.repulsion, it.attraction];
        Numbers::F64(values.into_iter().flat_map(fields).collect())
    }
}
