//! Products of fragments as PTX's `mma`, each instruction of which does a part of the tile.

use super::text::Text;
use crate::backend::cuda::writer::function::Function;
use crate::backend::cuda::writer::tree::Expr;
use crate::backend::cuda::writer::types::scalar;
use crate::ir::{MatrixFormat, Scalar};

/// Older compilers lack the faster form, which needs each pair of positions to rise.
const SPARSE: &str = "\
#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1205
#define MMA_SPARSE \"mma.sp::ordered_metadata\"
#else
#define MMA_SPARSE \"mma.sp\"
#endif
";

/// One product as it is being written.
struct Product {
    format: MatrixFormat,
    sum: Scalar,
}

impl Product {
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
        let factor = match self.format {
            MatrixFormat::I8 => "s8".to_owned(),
            other => format!("{other:?}").to_lowercase(),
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
            "asm volatile({name}.sync.aligned.{shape}.row.col.{sum}.{factor}.{factor}.{sum} \
             {d}, {a}, {b}, {d}{rest};\"\n        : {} : {});",
            outputs.join(", "),
            inputs.join(", ")
        )
    }

    /// Two instructions of 16 × 8 over the whole depth.
    fn halves(&self, sparse: bool) -> Vec<String> {
        let shape = format!("m16n8k{}", self.format.depth() * (1 + usize::from(sparse)));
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
            MatrixFormat::I8 | MatrixFormat::U8 => {
                Some(self.quarters("m8n8k16", |name, half| format!("{name}{}", k + half)))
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
                [test, usual, directive("#else"), turing, directive("#endif")].concat()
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
