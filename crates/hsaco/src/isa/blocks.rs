//! A function as blocks of instructions that run one after another, and the loops among them.

use std::ops::Range;

use super::function::Function;
use super::graph::{Graph, Nesting};

/// A way from one instruction to another, by their positions.
#[derive(Clone, Copy, Debug)]
pub(super) struct Edge {
    pub(super) from: usize,
    pub(super) to: usize,
}

pub(super) struct Blocks {
    /// The instructions of each, in the order of the code.
    pub(super) ranges: Vec<Range<usize>>,
    pub(super) graph: Graph,
}

impl Blocks {
    /// The blocks that the function's branches give, together with some `more` edges. A call is no branch.
    pub(super) fn of(function: &Function, more: &[Edge]) -> Self {
        let edges: Vec<_> = branches(function).chain(more.iter().copied()).collect();
        let ends = (0..function.length).filter(|&index| !function.steps[index].goes_on).map(|index| index + 1);
        let mut cuts: Vec<_> = edges.iter().flat_map(|edge| [edge.from + 1, edge.to]).chain(ends).collect();
        cuts.extend(function.starts());
        cuts.extend(local_calls(function).map(|call| call.to));
        cuts.push(function.length);
        cuts.sort_unstable();
        cuts.dedup();
        let ranges: Vec<_> = cuts.windows(2).map(|pair| pair[0]..pair[1]).collect();
        let mut successors = vec![Vec::new(); ranges.len()];
        for (block, range) in ranges.iter().enumerate() {
            if function.steps[range.end - 1].goes_on && range.end < function.length {
                successors[block].push(block + 1);
            }
        }
        for edge in edges {
            successors[containing(&ranges, edge.from)].push(containing(&ranges, edge.to));
        }
        Self { ranges, graph: Graph::new(successors) }
    }

    /// The block that holds an instruction.
    pub(super) fn containing(&self, index: usize) -> usize {
        containing(&self.ranges, index)
    }
}

fn containing(ranges: &[Range<usize>], index: usize) -> usize {
    ranges.partition_point(|range| range.end <= index)
}

fn inner_edges(function: &Function) -> impl Iterator<Item = Edge> {
    (0..function.length).filter_map(|from| Some(Edge { from, to: function.inner_target(from)? }))
}

fn branches(function: &Function) -> impl Iterator<Item = Edge> {
    inner_edges(function).filter(|edge| !function.steps[edge.from].is_call)
}

/// Hand-written kernels keep their subroutines under their own symbol. A call of the function's start is recursion.
pub(super) fn local_calls(function: &Function) -> impl Iterator<Item = Edge> {
    inner_edges(function).filter(|edge| function.steps[edge.from].is_call && edge.to > 0)
}

/// The loops of one function. Each list has an item for each instruction.
pub(super) struct Loops {
    /// A header is given by the position of its first instruction.
    pub(super) nesting: Vec<Nesting>,
    /// Whether it lies in a loop, or in a subroutine of this function that a loop calls.
    pub(super) is_repeated: Vec<bool>,
}

impl Loops {
    pub(super) fn of(function: &Function) -> Self {
        let mut nesting = vec![Nesting::default(); function.length];
        if branches(function).any(|edge| edge.to <= edge.from) {
            let blocks = Blocks::of(function, &[]);
            let subroutines = local_calls(function).filter(|call| function.is_reached[call.from]).map(|call| call.to);
            let roots = function.starts().into_iter().chain(subroutines).map(|index| blocks.containing(index));
            let of_blocks = blocks.graph.nesting(&blocks.graph.search(roots));
            for (range, Nesting { depth, header }) in blocks.ranges.iter().zip(of_blocks) {
                nesting[range.clone()].fill(Nesting { depth, header: header.map(|block| blocks.ranges[block].start) });
            }
        }
        let called = local_calls(function).filter(|call| nesting[call.from].depth > 0).map(|call| call.to);
        let mut is_repeated = function.reached_from(called.collect());
        is_repeated.truncate(function.length);
        for (is_repeated, nesting) in is_repeated.iter_mut().zip(&nesting) {
            *is_repeated |= nesting.depth > 0;
        }
        Self { nesting, is_repeated }
    }
}
