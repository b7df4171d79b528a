//! The registers and the stack that a kernel needs for the functions that it can reach.
//!
//! Any reference may become a call, and a variable may be a table of functions. So the graph has a node for each
//! function and each variable, and an edge for each reference.

use std::collections::HashMap;

use super::{Function, Kernel, Module, Reference, ensure};
use crate::Error;
use crate::support::error::error;

/// What some code needs, with all that it calls.
#[derive(Clone, Copy, Default)]
struct Needs<'a> {
    vgprs: u32,
    agprs: u32,
    sgprs: u32,
    uses_vcc: bool,
    uses_flat_scratch: bool,
    /// Bytes of the deepest chain of calls, with each frame of a recursion once.
    stack: u64,
    /// A function with a frame that may call itself.
    recursive: Option<&'a str>,
}

impl Needs<'_> {
    fn of(function: &Function) -> Self {
        let &Function { vgprs, agprs, sgprs, uses_vcc, uses_flat_scratch, private_segment_size, .. } = function;
        Self { vgprs, agprs, sgprs, uses_vcc, uses_flat_scratch, stack: private_segment_size.into(), recursive: None }
    }

    /// Enough for either.
    fn max(self, other: Self) -> Self {
        Self {
            vgprs: self.vgprs.max(other.vgprs),
            agprs: self.agprs.max(other.agprs),
            sgprs: self.sgprs.max(other.sgprs),
            uses_vcc: self.uses_vcc || other.uses_vcc,
            uses_flat_scratch: self.uses_flat_scratch || other.uses_flat_scratch,
            stack: self.stack.max(other.stack),
            recursive: self.recursive.or(other.recursive),
        }
    }
}

pub(super) struct CallGraph<'a> {
    /// The functions have the first numbers, in their order in the module.
    nodes: HashMap<&'a str, usize>,
    needs: Vec<Needs<'a>>,
}

impl<'a> CallGraph<'a> {
    /// The names in the module must differ.
    pub(super) fn new(module: &'a Module) -> Self {
        let functions = module.functions.iter().map(|it| (it.name.as_str(), &it.references));
        let variables = module.variables.iter().map(|it| (it.name.as_str(), &it.references));
        let all: Vec<_> = functions.chain(variables).collect();
        let nodes = all.iter().enumerate().map(|(node, &(name, _))| (name, node)).collect();
        let mut graph = Self { nodes, needs: vec![Needs::default(); all.len()] };
        let edges: Vec<_> = all.iter().map(|(_, references)| graph.targets(references)).collect();

        for component in components(&edges) {
            // The members' own entries are still empty, so this counts only what lies beyond them.
            let beyond = component.iter().flat_map(|&node| &edges[node]).map(|&node| graph.needs[node]);
            let mut needs = beyond.fold(Needs::default(), Needs::max);
            let is_cycle = component.len() > 1 || edges[component[0]].contains(&component[0]);
            for function in component.iter().filter_map(|&node| module.functions.get(node)) {
                let own = Needs::of(function);
                needs = Needs { stack: needs.stack + own.stack, ..needs.max(own) };
                if is_cycle && own.stack > 0 {
                    needs.recursive = Some(&function.name);
                }
            }
            for node in component {
                graph.needs[node] = needs;
            }
        }
        graph
    }

    fn targets(&self, references: &[Reference]) -> Vec<usize> {
        references.iter().filter_map(|reference| self.nodes.get(reference.symbol.as_str()).copied()).collect()
    }

    /// Raises the kernel's counts to what its calls need.
    pub(super) fn provide_for(&self, kernel: &mut Kernel) -> Result<(), Error> {
        let targets = self.targets(&kernel.references).into_iter();
        let needs = targets.map(|node| self.needs[node]).fold(Needs::default(), Needs::max);
        let program = &mut kernel.program;
        if let Some(name) = needs.recursive {
            ensure!(
                program.uses_dynamic_stack,
                "the function {name:?} may call itself, so its stack has no fixed size: set uses_dynamic_stack"
            );
        }
        program.vgprs = program.vgprs.max(needs.vgprs);
        program.agprs = program.agprs.max(needs.agprs);
        program.sgprs = program.sgprs.max(needs.sgprs);
        program.uses_vcc |= needs.uses_vcc;
        program.uses_flat_scratch |= needs.uses_flat_scratch;
        let stack = u64::from(program.private_segment_size) + needs.stack;
        program.private_segment_size =
            u32::try_from(stack).map_err(|_| error!(Invalid, "its calls need {stack} bytes of scratch"))?;
        Ok(())
    }
}

/// The sets of nodes that all reach each other, by Kosaraju's method. A set comes after those that it leads to.
fn components(edges: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let mut reversed = vec![Vec::new(); edges.len()];
    for (source, targets) in edges.iter().enumerate() {
        for &target in targets {
            reversed[target].push(source);
        }
    }
    let mut seen = vec![false; edges.len()];
    let order: Vec<_> = (0..edges.len()).flat_map(|root| post_order(root, &reversed, &mut seen)).collect();
    seen.fill(false);
    let sets = order.into_iter().rev().map(|root| post_order(root, edges, &mut seen));
    sets.filter(|set| !set.is_empty()).collect()
}

/// The nodes that the root reaches and that are not seen yet. A chain of calls may be too long for recursion.
fn post_order(root: usize, edges: &[Vec<usize>], seen: &mut [bool]) -> Vec<usize> {
    let mut order = Vec::new();
    let mut path = Vec::new();
    if !std::mem::replace(&mut seen[root], true) {
        path.push((root, edges[root].iter()));
    }
    while let Some((node, targets)) = path.last_mut() {
        if let Some(&next) = targets.find(|&&target| !seen[target]) {
            seen[next] = true;
            path.push((next, edges[next].iter()));
        } else {
            order.push(*node);
            path.pop();
        }
    }
    order
}
