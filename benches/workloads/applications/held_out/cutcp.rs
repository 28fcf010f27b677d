//! Parboil's Coulomb potential with a cutoff, on a lattice, from atoms that are sorted into bins.

use super::prelude::*;

/// A bin's side in lattice steps, which is also the cutoff.
const BIN: usize = 4;

#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
pub struct Atom {
    x: f32,
    y: f32,
    z: f32,
    charge: f32,
}

#[device]
impl Atom {
    fn potential_at(&self, x: usize, y: usize, z: usize) -> f32 {
        let cutoff2 = (BIN * BIN) as f32;
        let (dx, dy, dz) = (self.x - x as f32, self.y - y as f32, self.z - z as f32);
        let r2 = dx * dx + dy * dy + dz * dz;
        if r2 < cutoff2 {
            let fade = 1.0 - r2 / cutoff2;
            self.charge / r2.sqrt() * fade * fade
        } else {
            0.0
        }
    }
}

kernels!(
    /// The lattice has `n` points a side. A bin's atoms begin at its element of `starts`.
    pub fn cutcp(n: usize, starts: &[u32], atoms: &[Atom], potential: &mut [f32]) {
        let x = blockIdx.x * blockDim.x + threadIdx.x;
        let y = blockIdx.y * blockDim.y + threadIdx.y;
        let z = blockIdx.z * blockDim.z + threadIdx.z;
        if x >= n || y >= n || z >= n {
            return;
        }
        let bins = n / BIN;
        let near = |at: usize| (at / BIN).saturating_sub(1)..(at / BIN + 2).min(bins);
        let mut sum = 0.0;
        for bz in near(z) {
            for by in near(y) {
                for bx in near(x) {
                    let bin = (bz * bins + by) * bins + bx;
                    for atom in &atoms[starts[bin] as usize..starts[bin + 1] as usize] {
                        sum += atom.potential_at(x, y, z);
                    }
                }
            }
        }
        potential[(z * n + y) * n + x] = sum;
    }
);

pub const WORKLOAD: Workload =
    Workload { name: "cutcp", sizes: Sizes { test: 12, cpu: 44, gpu: Some(140) }, prepare };

fn prepare(gpu: &Device, n: usize) -> Result<Job, Error> {
    let bins = n / BIN;
    let (mut starts, mut atoms) = (vec![0], Vec::new());
    for (bin, h) in hashed(bins.pow(3), 1).enumerate() {
        for _ in 0..h % 8 {
            let [x, y, z, charge] = [2, 3, 4, 5].map(|stream| fraction(hash(atoms.len(), stream)));
            let place = |bin: usize, within: f32| ((bin % bins) as f32 + within) * BIN as f32;
            let (x, y, z) = (place(bin, x), place(bin / bins, y), place(bin / bins / bins, z));
            atoms.push(Atom { x, y, z, charge: charge - 0.4 });
        }
        starts.push(atoms.len() as u32);
    }
    job!(gpu, cutcp[(n.div_ceil(8), n.div_ceil(4), n.div_ceil(4)), (8, 4, 4)](
        n; starts = starts, atoms = atoms; potential = zeros(n * n * n)
    ), reference = reference)
}

/// Each atom adds to the points around it, which need no bins.
fn reference(n: usize, _starts: &[u32], atoms: &[Atom], potential: &mut [f32]) {
    let around = |at: f32| (at as usize).saturating_sub(BIN)..n.min(at as usize + BIN + 1);
    potential.fill(0.0);
    for atom in atoms {
        for z in around(atom.z) {
            for y in around(atom.y) {
                for x in around(atom.x) {
                    potential[(z * n + y) * n + x] += atom.potential_at(x, y, z);
                }
            }
        }
    }
}

impl Element for Atom {
    fn numbers(values: Vec<Self>) -> Numbers {
        Numbers::F32(values.iter().flat_map(|it| [it.x, it.y, it.z, it.charge]).collect())
    }
}
