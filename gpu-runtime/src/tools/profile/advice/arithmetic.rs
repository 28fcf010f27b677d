//! Tips for slow arithmetic: division, and `f64` on a card with few units for it.

use super::{Evidence, Gain, Tip};
use crate::backend::interpreter::Pc;
use crate::ir::{Binary, Op, Stmt};
use crate::tools::profile::data::Bound;

const RELIEVES: &[Bound] = &[Bound::Issue, Bound::Latency];

pub(super) fn add_tips(evidence: &Evidence<'_>, tips: &mut Vec<Tip>) {
    tips.extend((0..evidence.by_step.len()).filter_map(|pc| division(evidence, pc)));
    tips.extend(doubles(evidence));
}

/// Only a divisor that is in truth a constant or a power of two has a fix.
fn division(evidence: &Evidence<'_>, pc: Pc) -> Option<Tip> {
    let program = evidence.work.program;
    let Stmt::Assign { op: Op::Binary(Binary::Div | Binary::Rem, _, by), .. } =
        *evidence.stmt(pc)?
    else {
        return None;
    };
    if by.as_reg().is_none() || !program.steps[pc].ty.is_integer() || evidence.tally(pc).runs == 0 {
        return None;
    }
    // The steps of one place share its instructions.
    let site = program.steps[pc].site;
    let place = (0..program.steps.len()).filter(|&at| program.steps[at].site == site);
    let share: f64 = place.clone().map(|at| evidence.timing.shares[at]).sum();
    let issued: u64 = place.map(|at| evidence.by_step[at].instructions.total()).sum();
    // A division by a constant takes fewer.
    if issued < 7 * evidence.tally(pc).runs {
        return None;
    }
    let sources = evidence.definitions.of_operand(pc, by);
    let fix = if evidence.definitions.is_power_of_two(by, evidence.profile.block) {
        "the divisor is a power of two, so use a mask or a shift"
    } else if sources.buffer && !sources.thread && !sources.block && !sources.changes {
        "all threads load the same divisor, so pass it as a parameter"
    } else {
        return None;
    };
    let problem = "dividing by a variable takes many instructions".to_owned();
    Some(Tip::at(pc, problem, fix, Gain::new(0.75 * share, RELIEVES)))
}

fn doubles(evidence: &Evidence<'_>) -> Option<Tip> {
    let (card, shares) = (&evidence.work.subject.card, &evidence.timing.shares);
    let slower = card.f32_lanes_per_sm / card.f64_lanes_per_sm.max(1);
    let steps = (0..shares.len()).filter(|&pc| evidence.by_step[pc].instructions.float64 > 0);
    let hottest = steps.clone().max_by(|&a, &b| shares[a].total_cmp(&shares[b]))?;
    let share = steps.map(|pc| shares[pc]).sum::<f64>() * (1.0 - 1.0 / slower.max(1) as f64);
    let problem = format!("this card does `f64` {slower} times slower than `f32`");
    let fix = "use `f32` where its precision will do";
    (slower >= 8).then(|| Tip::at(hottest, problem, fix, Gain::new(share, RELIEVES)))
}
