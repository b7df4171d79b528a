//! The loops of a directed graph: that of a function's blocks, or of the functions that a kernel reaches.
//!
//! Where each loop has one way in, these are the natural loops that LLVM notes in its assembly. A cycle with several
//! ways in is a loop too, whose header is the node that a depth-first search meets first (Havlak, 1997).

use std::ops::Range;

/// Its nodes are numbered from 0.
pub(super) struct Graph {
    pub(super) successors: Vec<Vec<usize>>,
    pub(super) predecessors: Vec<Vec<usize>>,
}

/// Where a node lies among the loops.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Nesting {
    /// How many loops hold it.
    pub(super) depth: u32,
    /// The header of the innermost of them.
    pub(super) header: Option<usize>,
}

/// A depth-first search. It leaves out the nodes that no root leads to.
pub(super) struct Search {
    preorder: Vec<usize>,
    pub(super) postorder: Vec<usize>,
    /// For each node, the part of `preorder` that has it and its descendants.
    subtrees: Vec<Option<Range<usize>>>,
}

impl Search {
    fn descends_from(&self, node: usize, ancestor: usize) -> bool {
        let subtrees = self.subtrees[node].as_ref().zip(self.subtrees[ancestor].as_ref());
        subtrees.is_some_and(|(own, ancestors)| ancestors.contains(&own.start))
    }
}

impl Graph {
    pub(super) fn new(successors: Vec<Vec<usize>>) -> Self {
        let mut predecessors = vec![Vec::new(); successors.len()];
        for (node, targets) in successors.iter().enumerate() {
            for &target in targets {
                predecessors[target].push(node);
            }
        }
        Self { successors, predecessors }
    }

    pub(super) fn search(&self, roots: impl IntoIterator<Item = usize>) -> Search {
        let mut preorder = Vec::new();
        let mut postorder = Vec::new();
        let mut subtrees = vec![None::<Range<usize>>; self.successors.len()];
        let mut roots = roots.into_iter();
        let mut path: Vec<(usize, std::slice::Iter<usize>)> = Vec::new();
        loop {
            let next = match path.last_mut() {
                Some((_, successors)) => successors.next().copied(),
                None => roots.next(),
            };
            if let Some(node) = next {
                if subtrees[node].is_none() {
                    subtrees[node] = Some(preorder.len()..preorder.len());
                    preorder.push(node);
                    path.push((node, self.successors[node].iter()));
                }
            } else if let Some((node, _)) = path.pop() {
                subtrees[node] = subtrees[node].take().map(|subtree| subtree.start..preorder.len());
                postorder.push(node);
            } else {
                return Search { preorder, postorder, subtrees };
            }
        }
    }

    /// One for each node.
    pub(super) fn nesting(&self, search: &Search) -> Vec<Nesting> {
        let count = self.successors.len();
        let mut is_header = vec![false; count];
        // The header of the innermost loop around a node, other than its own.
        let mut enclosing = vec![None; count];
        // Inner loops are found first, and each then stands as one node: its header, with all the ways into the loop.
        let mut merged_into: Vec<_> = (0..count).collect();
        let mut ways_in = self.predecessors.clone();
        for &header in search.preorder.iter().rev() {
            let (mut waiting, mut outside): (Vec<_>, Vec<_>) =
                ways_in[header].iter().partition(|&&node| search.descends_from(node, header));
            is_header[header] = !waiting.is_empty();
            while let Some(node) = waiting.pop() {
                if !search.descends_from(node, header) {
                    outside.push(node);
                    continue;
                }
                let member = representative(&mut merged_into, node);
                if member != header {
                    merged_into[member] = header;
                    enclosing[member] = Some(header);
                    waiting.append(&mut ways_in[member]);
                }
            }
            ways_in[header] = outside;
        }
        let mut nesting = vec![Nesting::default(); count];
        for &node in &search.preorder {
            let outer = enclosing[node].map_or(Nesting::default(), |header: usize| nesting[header]);
            nesting[node] =
                if is_header[node] { Nesting { depth: outer.depth + 1, header: Some(node) } } else { outer };
        }
        nesting
    }
}

fn representative(merged_into: &mut [usize], mut node: usize) -> usize {
    while merged_into[node] != node {
        merged_into[node] = merged_into[merged_into[node]];
        node = merged_into[node];
    }
    node
}
