//! Declares each variable in the narrowest scope that keeps its value.

use std::collections::BTreeMap;
use std::mem;

use rustc_hash::FxHashMap;

use super::{Node, Nodes, Syntax};
use crate::ir::analysis::Liveness;
use crate::ir::{Label, Reg};

/// One level of the way to a node. Nodes are numbered in program order.
#[derive(Clone, Copy)]
struct Level {
    /// The number of the first node of the body.
    body: usize,
    node: usize,
    /// Its label, if the node is a loop.
    repeats: Option<Label>,
}

/// Where a variable is mentioned.
struct Extent {
    /// The way to the first mention, cut off at the body that holds them all.
    first: Vec<Level>,
    last: Vec<Level>,
}

#[derive(Default)]
struct Survey {
    extents: BTreeMap<Reg, Extent>,
    way: Vec<Level>,
    count: usize,
}

impl Survey {
    fn mention(&mut self, var: Reg) {
        let new = || Extent { first: self.way.clone(), last: Vec::new() };
        let extent = self.extents.entry(var).or_insert_with(new);
        let shared = extent.first.iter().zip(&self.way).take_while(|(a, b)| a.body == b.body);
        extent.first.truncate(shared.count());
        extent.last.clone_from(&self.way);
    }

    fn own_mentions(&mut self, node: &Node<'_>) {
        node.expr().into_iter().for_each(|expr| expr.vars(&mut |var| self.mention(var)));
        node.target().into_iter().for_each(|var| self.mention(var));
    }

    fn body(&mut self, nodes: &Nodes<'_>) {
        let body = self.count;
        for node in nodes {
            let repeats = if let Syntax::Loop(it) = &node.shape { Some(it.label) } else { None };
            self.way.push(Level { body, node: self.count, repeats });
            self.count += 1;
            self.own_mentions(node);
            if let Syntax::Loop(it) = &node.shape {
                it.init.iter().chain(&it.step).for_each(|part| self.own_mentions(part));
                self.body(&it.body);
            } else {
                node.bodies().for_each(|inner| self.body(inner));
            }
            self.way.pop();
        }
    }
}

/// A variable whose value can outlast an iteration stands outside that loop.
pub(super) fn declare(
    body: &mut Nodes<'_>,
    liveness: &Liveness,
    params: &[Reg],
    result: Option<Reg>,
) {
    let mut survey = Survey::default();
    survey.body(body);
    if let Some(result) = result {
        survey.way = vec![Level { body: 0, node: survey.count, repeats: None }];
        survey.mention(result);
    }
    for param in params {
        survey.extents.remove(param);
    }
    let mut due = Due::default();
    for (var, Extent { first, last }) in survey.extents {
        let keeps =
            |level: &Level| level.repeats.is_some_and(|it| liveness.at_start(it).contains(&var));
        let depth = first.iter().position(keeps).unwrap_or(first.len() - 1);
        let node = first[depth].node;
        due.entry(node).or_default().push((var, last[depth].node == node));
    }
    insert(body, &mut due, &mut 0);
}

/// For each node, the variables to declare there, and whether no later node needs them.
type Due = FxHashMap<usize, Vec<(Reg, bool)>>;

fn insert(body: &mut Nodes<'_>, due: &mut Due, count: &mut usize) {
    for mut node in mem::take(body) {
        let site = node.site;
        for (var, ends_here) in due.remove(count).unwrap_or_default() {
            let declared = match &mut node.shape {
                Syntax::Loop(it) if ends_here => it.init.iter_mut().any(|it| declare_in(it, var)),
                _ => declare_in(&mut node, var),
            };
            if !declared {
                body.push(Node { site, shape: Syntax::Declare(var) });
            }
        }
        *count += 1;
        match &mut node.shape {
            Syntax::Loop(it) => insert(&mut it.body, due, count),
            _ => node.bodies_mut().for_each(|inner| insert(inner, due, count)),
        }
        body.push(node);
    }
}

/// Makes the node the declaration, if it gives the variable its first value.
fn declare_in(node: &mut Node<'_>, wanted: Reg) -> bool {
    match &mut node.shape {
        Syntax::Set { var, value, declares } if *var == wanted && value.reads(wanted) == 0 => {
            *declares = true;
            true
        }
        _ => false,
    }
}
