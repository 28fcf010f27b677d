//! Products of fragments as PTX's `mma`, each instruction of which does a part of the tile.

use super::text::Text;
use crate::cuda::writer::function::Function;
use crate::cuda::writer::tree::Expr;
use crate::cuda::writer::types::scalar;
use crate::ir::{MatrixFormat, Scalar};

/// Older compilers lack the faster form, which needs each pair of positions to rise.
const SPARSE: &str = "\
#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1205
#define MMA_SPARSE \"mma.sp::ordered_metadata\"
#else
#define MMA_SPARSE \"mma.sp\"
#endif
";

/// Capability 7.0 has four products of 8 × 8 × 4 side by side, each in eight lanes with a layout of
/// its own. They are the quarters of the tile here, and shuffles turn one layout into the other.
const VOLTA: &str = "\
u32 lane;
    asm(\"mov.u32 %0, %%laneid;\" : \"=r\"(lane));
    float v[8] = {};
    #pragma unroll
    for (int step = 0; step < 4; step++) {
        const auto word = [=](u32 upper, u32 lower, bool is_lower, u32 at) {
            const u32 from = (lane % 4 + lane / 16 * 4) * 4 + step % 2 * 2 + at;
            upper = __shfl_sync(0xffffffff, upper, from), lower = __shfl_sync(0xffffffff, lower, from);
            return is_lower ? lower : upper;
        };
        const auto a = [=](u32 at) { return word(step < 2 ? a0 : a2, step < 2 ? a1 : a3, lane & 4, at); };
        const auto b = [=](u32 at) { return word(step < 2 ? b0 : b2, step < 2 ? b1 : b3, lane & 8, at); };
        asm volatile(\"mma.sync.aligned.m8n8k4.row.col.f32.f16.f16.f32 {%0, %1, %2, %3, %4, %5, %6, %7}, \"
            \"{%8, %9}, {%10, %11}, {%0, %1, %2, %3, %4, %5, %6, %7};\"
            : \"+f\"(v[0]), \"+f\"(v[1]), \"+f\"(v[2]), \"+f\"(v[3]), \"+f\"(v[4]), \"+f\"(v[5]), \"+f\"(v[6]), \"+f\"(v[7])
            : \"r\"(a(0)), \"r\"(a(1)), \"r\"(b(0)), \"r\"(b(1)));
    }
    const u32 row = lane / 4, column = lane % 4 * 2;
    #pragma unroll
    for (int at = 0; at < 32; at++) {
        const int sum = at / 4, held = at % 4 * 2 + sum % 2;
        const float value = __shfl_sync(0xffffffff, v[held], sum / 2 * 4 + (row & 1) + (column & 2) + row / 4 * 16);
        if (held - sum % 2 == (row & 2) + (column & 4)) d.at[sum] += value;
    }";

/// One product as it is being written.
struct Product {
    format: MatrixFormat,
    sum: Scalar,
}

impl Product {
    /// In numbers.
    fn depth(&self) -> usize {
        self.format.depth() * self.format.packing()
    }

    /// An instruction that adds to some of the sums, with these registers of `A` and of `B`.
    fn instruction(
        &self,
        shape: &str,
        sums: &[usize],
        factors: [Vec<String>; 2],
        sparse: bool,
    ) -> String {
        let (sum, constraint) = match self.sum {
            Scalar::F32 => ("f32", 'f'),
            Scalar::F64 => ("f64", 'd'),
            _ => ("s32", 'r'),
        };
        let (factor, operation) = match self.format {
            MatrixFormat::I8 => ("s8".to_owned(), ""),
            MatrixFormat::I4x2 => ("s4".to_owned(), ""),
            MatrixFormat::U4x2 => ("u4".to_owned(), ""),
            MatrixFormat::BitsAnd => ("b1".to_owned(), ".and.popc"),
            MatrixFormat::BitsXor => ("b1".to_owned(), ".xor.popc"),
            other => (format!("{other:?}").to_lowercase(), ""),
        };
        let mut numbers = 0..;
        let [d, a, b] = [sums.len(), factors[0].len(), factors[1].len()].map(|count| {
            let names: Vec<_> = numbers.by_ref().take(count).map(|at| format!("%{at}")).collect();
            format!("{{{}}}", names.join(", "))
        });
        let mut inputs = factors.concat();
        let (name, rest) = if sparse {
            inputs.push("positions".to_owned());
            ("MMA_SPARSE \"", format!(", %{}, 0", numbers.start))
        } else {
            ("\"mma", String::new())
        };
        let kind = if self.sum == Scalar::F64 { 'd' } else { 'r' };
        let outputs: Vec<_> =
            sums.iter().map(|at| format!("\"+{constraint}\"(d.at[{at}])")).collect();
        let inputs: Vec<_> = inputs.iter().map(|input| format!("\"{kind}\"({input})")).collect();
        format!(
            "asm volatile({name}.sync.aligned.{shape}.row.col.{sum}.{factor}.{factor}.{sum}{operation} \
             {d}, {a}, {b}, {d}{rest};\"\n        : {} : {});",
            outputs.join(", "),
            inputs.join(", ")
        )
    }

    /// Two instructions of 16 × 8 over the whole depth.
    fn halves(&self, sparse: bool) -> Vec<String> {
        let shape = format!("m16n8k{}", self.depth() * (1 + usize::from(sparse)));
        let half = |n: usize| {
            let b = (n..if sparse { 8 } else { 4 }).step_by(2);
            let sums = Vec::from_iter(4 * n..4 * n + 4);
            self.instruction(&shape, &sums, [words('a', 0..4), words('b', b)], sparse)
        };
        (0..2).map(half).collect()
    }

    /// Instructions of 8 × 8. `factor` gives the register for a half of the lines of `a` or `b`.
    fn quarters(&self, shape: &str, factor: impl Fn(char, usize) -> String) -> Vec<String> {
        let quarter = |at: usize| {
            let factors = [vec![factor('a', at % 2)], vec![factor('b', at / 2)]];
            self.instruction(shape, &[2 * at, 2 * at + 1], factors, false)
        };
        (0..4).map(quarter).collect()
    }

    /// What capability 7.5 needs, whose instructions are half as deep.
    fn for_turing(&self) -> Option<Vec<String>> {
        let step = |k: usize| match self.format {
            MatrixFormat::F16 => {
                let half = |n: usize| {
                    let factors = [words('a', k..k + 2), words('b', [k + n])];
                    self.instruction("m16n8k8", &Vec::from_iter(4 * n..4 * n + 4), factors, false)
                };
                Some((0..2).map(half).collect())
            }
            MatrixFormat::I8
            | MatrixFormat::U8
            | MatrixFormat::I4x2
            | MatrixFormat::U4x2
            | MatrixFormat::BitsXor => {
                let shape = format!("m8n8k{}", self.depth() / 2);
                Some(self.quarters(&shape, |name, half| format!("{name}{}", k + half)))
            }
            _ => None,
        };
        Some([step(0)?, step(2)?].concat())
    }

    fn instructions(&self, sparse: bool) -> Vec<String> {
        if self.format == MatrixFormat::F64 {
            let join = |name, half| format!("__hiloint2double({name}{}, {name}{half})", half + 2);
            return self.quarters("m8n8k4", join);
        }
        let directive = |text: &str| vec![text.to_owned()];
        match self.for_turing().filter(|_| !sparse) {
            Some(turing) => {
                let (test, usual) = (directive("#if __CUDA_ARCH__ >= 800"), self.halves(false));
                let mut volta = Vec::new();
                if self.format == MatrixFormat::F16 {
                    volta = [directive("#elif __CUDA_ARCH__ < 750"), directive(VOLTA)].concat();
                }
                [test, usual, volta, directive("#else"), turing, directive("#endif")].concat()
            }
            None => self.halves(sparse),
        }
    }
}

fn words(name: char, numbers: impl IntoIterator<Item = usize>) -> Vec<String> {
    numbers.into_iter().map(|at| format!("{name}{at}")).collect()
}

impl Function<'_, '_> {
    /// `sum` is the type of the accumulator.
    pub(super) fn multiply(
        &mut self,
        format: MatrixFormat,
        sparse: bool,
        sum: Scalar,
        args: &[Expr<'_>],
    ) -> Text {
        let mut factors = [words('a', 0..4), words('b', 0..if sparse { 8 } else { 4 })].concat();
        if sparse {
            self.file.helpers.define("MMA_SPARSE", SPARSE.to_owned());
            factors.push("positions".to_owned());
        }
        let (sums, result) = (words('c', 0..8), self.vector(sum, 8));
        let params = factors.iter().map(|name| format!("u32 {name}"));
        let params =
            Vec::from_iter(params.chain(sums.iter().map(|name| format!("{} {name}", scalar(sum)))));
        let mut body = vec![format!("{result} d = {{{}}};", sums.join(", "))];
        body.extend(Product { format, sum }.instructions(sparse));
        body.push("return d;".to_owned());
        let name = format!("mma_{format:?}").to_lowercase();
        let body = Vec::from_iter(body.iter().map(String::as_str));
        self.file.helpers.function(&result, &name, &params.join(", "), &body);
        self.call(&name, args)
    }
}
