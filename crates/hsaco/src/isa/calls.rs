//! What a function's loops and live registers mean for the functions that it calls.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::access::Bits;
use super::blocks::Loops;
use super::function::Function;
use super::graph::Graph;
use super::image::Image;
use super::pressure::Pressure;
use super::vector_set::{Live, VectorSet};

/// What is kept of a function's loops and registers.
#[derive(Debug)]
pub(super) struct Outline {
    /// By the address of each function that it calls or jumps to.
    calls: Vec<(u64, Calls)>,
    fullest: VectorSet,
    results: Vec<u16>,
}

/// All calls from one function to another.
#[derive(Debug)]
struct Calls {
    is_in_loop: bool,
    /// The most that is live after one of them.
    kept: VectorSet,
}

impl Outline {
    /// Without a `pressure`, no register counts as live.
    pub(super) fn of(image: &Image, function: &Function, loops: &Loops, pressure: Option<&Pressure>) -> Self {
        let mut calls = BTreeMap::new();
        let new = || Calls { is_in_loop: false, kept: VectorSet::EMPTY };
        for index in (0..function.length).filter(|&index| function.is_reached[index]) {
            let step = function.steps[index];
            let leaves = |_: &u64| function.inner_target(index).is_none_or(|target| step.is_call && target == 0);
            let Some(callee) = step.target.filter(leaves).and_then(|target| image.part_at(target)) else { continue };
            let own = calls.entry(callee.piece.address).or_insert_with(new);
            own.is_in_loop |= loops.is_repeated[index];
            if let Some(live) = pressure.and_then(|pressure| pressure.after_calls.get(&index)) {
                own.kept.keep_fuller(live);
            }
        }
        if let Some(next) = function.overrun().and(function.continuation(image)) {
            calls.entry(next.piece.address).or_insert_with(new);
        }
        Self {
            calls: calls.into_iter().collect(),
            fullest: pressure.map_or(VectorSet::EMPTY, |pressure| pressure.fullest.clone()),
            results: pressure.map_or(Vec::new(), |pressure| pressure.results.clone()),
        }
    }
}

/// Some functions, and the calls among them. Results come in the order of the functions.
pub(super) struct CallGraph<'o> {
    outlines: Vec<&'o Outline>,
    positions: HashMap<u64, usize>,
    graph: Graph,
}

impl<'o> CallGraph<'o> {
    /// Each function comes with its address.
    pub(super) fn new(functions: impl IntoIterator<Item = (u64, &'o Outline)>) -> Self {
        let (addresses, outlines): (Vec<_>, Vec<_>) = functions.into_iter().unzip();
        let positions: HashMap<_, _> = addresses.into_iter().zip(0..).collect();
        let callees =
            |outline: &&Outline| outline.calls.iter().filter_map(|(it, _)| positions.get(it).copied()).collect();
        let graph = Graph::new(outlines.iter().map(callees).collect());
        Self { outlines, positions, graph }
    }

    fn calls_from(&self, caller: usize) -> impl Iterator<Item = (usize, &'o Calls)> {
        let calls = self.outlines[caller].calls.iter();
        calls.filter_map(|(address, calls)| Some((*self.positions.get(address)?, calls)))
    }

    /// For each function, whether a loop leads to it. Recursion is a loop too.
    pub(super) fn repeated(&self) -> Vec<bool> {
        let all = 0..self.outlines.len();
        let nesting = self.graph.nesting(&self.graph.search(all.clone()));
        let recursive = all.clone().filter(|&function| nesting[function].depth > 0);
        let in_loops = all.flat_map(|caller| self.calls_from(caller)).filter(|(_, calls)| calls.is_in_loop);
        let mut is_repeated = vec![false; self.outlines.len()];
        for function in self.graph.search(in_loops.map(|(callee, _)| callee).chain(recursive)).postorder {
            is_repeated[function] = true;
        }
        is_repeated
    }

    /// The most that is live in the first function, or in one that it calls together with what the callers keep.
    pub(super) fn peak(&self) -> Live {
        let mut kept_by_callers = vec![VectorSet::EMPTY; self.outlines.len()];
        let mut peak = Live::default();
        let first = (!self.outlines.is_empty()).then_some(0);
        for caller in self.graph.search(first).postorder.into_iter().rev() {
            let with_callers = |own: &VectorSet| {
                let mut all = own.clone();
                all.add(&kept_by_callers[caller]);
                all
            };
            peak = peak.max(with_callers(&self.outlines[caller].fullest).count());
            let kept: Vec<_> = self.calls_from(caller).map(|(callee, it)| (callee, with_callers(&it.kept))).collect();
            for (callee, mut kept) in kept {
                self.outlines[callee].results.iter().for_each(|&register| kept.remove(register, Bits::All));
                kept_by_callers[callee].keep_fuller(&kept);
            }
        }
        peak
    }
}
