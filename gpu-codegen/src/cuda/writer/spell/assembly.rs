//! Inline PTX: the user's, and that of the library's routines.

use std::fmt::Write;

use super::text::Text;
use crate::cuda::instructions::{Instruction, Ptx};
use crate::cuda::writer::function::Function;
use crate::cuda::writer::tree::{Expr, Kind};
use crate::cuda::writer::types::scalar;
use crate::ir::{Assembly, Const, DeclaredEffects, Scalar, UnitCall};

/// The class of register that holds a type.
fn constraint(ty: Scalar) -> char {
    match (ty, ty.bytes()) {
        (Scalar::F32, _) => 'f',
        (Scalar::F64, _) => 'd',
        (_, 2) => 'h',
        (_, 8) => 'l',
        _ => 'r',
    }
}

/// A `bool` travels as a word.
fn register_type(ty: Scalar) -> Scalar {
    if ty == Scalar::Bool { Scalar::U32 } else { ty }
}

fn quoted(text: &str) -> String {
    let mut literal = String::from('"');
    for c in text.chars() {
        match c {
            // Two question marks would start a trigraph.
            '"' | '\\' | '?' => literal.extend(['\\', c]),
            '\n' => literal += "\\n\"\n        \"",
            _ if c.is_ascii_whitespace() => literal.push(' '),
            _ => literal.push(c),
        }
    }
    literal + "\""
}

/// Puts what `spell` gives in the place of each operand's number.
fn substituted(text: &str, spell: impl Fn(usize) -> String) -> String {
    let (mut result, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('%') {
        let operand = after.strip_prefix('[').and_then(|it| it.split_once(']'));
        let (spelt, after) =
            match operand.and_then(|(number, after)| Some((number.parse().ok()?, after))) {
                Some((number, after)) => (spell(number), after),
                None => ("%%".to_owned(), after.strip_prefix('%').unwrap_or(after)),
            };
        // CUDA would take a digit for a part of a register's number.
        let joins = spelt.starts_with('%')
            && spelt != "%%"
            && after.starts_with(|c: char| c.is_ascii_digit());
        result.extend([before, &spelt, if joins { " " } else { "" }]);
        rest = after;
    }
    result + rest
}

/// The body of a routine: the card's instruction where there is one, and else `portable`.
pub(in crate::cuda::writer) fn with_instruction(
    routine: &str,
    params: &[(String, Scalar)],
    result: Scalar,
    portable: String,
) -> String {
    let forms = match Instruction::of(routine) {
        Some(Instruction::Half(forms, _)) => forms,
        Some(Instruction::Ptx(form)) => vec![form],
        _ => return portable,
    };
    let inputs = params.iter().map(|(name, ty)| format!("\"{}\"({name})", constraint(*ty)));
    let operands =
        format!("\"={}\"(result) : {}", constraint(result), Vec::from_iter(inputs).join(", "));
    let mut body = String::new();
    for (at, Ptx { since, text }) in forms.iter().enumerate() {
        let _ = write!(
            body,
            "#{} __CUDA_ARCH__ >= {since}\n    {} result;\n    asm(\"{text}\" : {operands});\n    return result;\n",
            if at == 0 { "if" } else { "elif" },
            scalar(result)
        );
    }
    format!("{body}#else\n{portable}#endif\n")
}

impl Function<'_, '_> {
    /// Several outputs come in the lanes of a vector of `ty`, as bits unless that is their type.
    pub(super) fn assembly(
        &mut self,
        assembly: &Assembly,
        call: &UnitCall,
        ty: Scalar,
        args: &[Expr<'_>],
    ) -> Text {
        let (inputs, constants) = args.split_at(args.len() - assembly.constants);
        let outputs: Vec<Scalar> = call.dsts.iter().map(|&dst| self.file.kernel.ty(dst)).collect();
        let types: Vec<Scalar> =
            outputs.iter().copied().chain(inputs.iter().map(|it| it.ty)).collect();
        let text = substituted(assembly.text, |number| match types.get(number) {
            Some(Scalar::Bool) => format!("predicate_{number}"),
            Some(_) => format!("%{number}"),
            None => match constants[number - types.len()] {
                Expr { kind: Kind::Const(bits), ty, .. } => Const { ty, bits }.to_string(),
                _ => unreachable!("the macro makes a constant of it"),
            },
        });
        let (mut before, mut after) = (String::new(), String::new());
        for (at, _) in types.iter().enumerate().filter(|it| *it.1 == Scalar::Bool) {
            let _ = write!(before, " .reg .pred predicate_{at};");
            let _ = match at < outputs.len() {
                true => write!(after, "selp.u32 %{at}, 1, 0, predicate_{at}; "),
                false => write!(before, " setp.ne.u32 predicate_{at}, %{at}, 0;"),
            };
        }
        // The braces keep its labels and registers apart from those of its other copies.
        let text = quoted(&format!("{{{before}\n{text}\n{after}}}"));

        let declare = |at: usize| format!("{} r{at}", scalar(register_type(types[at])));
        let bind = |at: usize| {
            let mode = if at < outputs.len() { "=" } else { "" };
            format!("\"{mode}{}\"(r{at})", constraint(types[at]))
        };
        let list = |range: std::ops::Range<usize>, each: &dyn Fn(usize) -> String| {
            Vec::from_iter(range.map(each)).join(", ")
        };
        let (written, read) = (0..outputs.len(), outputs.len()..types.len());
        let (volatile, clobber) = match assembly.declared {
            DeclaredEffects::NONE => ("", ""),
            _ => (" volatile", " : \"memory\""),
        };
        let mut body: Vec<String> = written.clone().map(|at| declare(at) + ";").collect();
        let (bound_outputs, bound_inputs) =
            (list(written.clone(), &bind), list(read.clone(), &bind));
        body.push(format!(
            "asm{volatile}({text}\n        : {bound_outputs} : {bound_inputs}{clobber});"
        ));

        let lane = |at: usize| match (Text::primary(format!("r{at}")), register_type(types[at])) {
            (value, _) if ty == Scalar::Bool => value.cast("u8").to_string(),
            (value, own) if own == ty => value.to_string(),
            (value, own) => value.bitcast(own, own.unsigned()).to_string(),
        };
        let (result, value) = match outputs.len() {
            0 => ("void".to_owned(), String::new()),
            1 => (scalar(ty).to_owned(), " r0".to_owned()),
            lanes => (self.vector(ty, lanes), format!(" {{{{{}}}}}", list(written, &lane))),
        };
        body.push(format!("return{value};"));
        let name = self.file.helpers.numbered("inline_ptx_", &result, &list(read, &declare), &body);
        self.call(&name, inputs)
    }
}
