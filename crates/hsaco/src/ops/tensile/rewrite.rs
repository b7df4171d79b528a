//! A catalogue for another GPU. All that does not concern the GPU keeps its bytes.
//!
//! A test for the old processor does not become one for the new processor, but one that always holds. The host has one
//! list of the names that a catalogue may use, and another of the devices that it recognises. rocBLAS 7.2 has gfx1031
//! only in the first: the test would fail, and it would take its slow fallback kernels. A name in neither list makes it
//! refuse the catalogue. The test is not needed either, since the host has chosen the file by the GPU's name.

use hsaco_note::{Node, Value};

use super::catalogue::{Catalogue, Mapping, Solutions, Stop, file_name, get};
use super::predicate;
use crate::files::per_gpu;
use crate::support::error::Result;

/// From the name of one processor to that of another.
#[derive(Clone, Debug)]
pub(crate) struct Renaming {
    pub(crate) old: String,
    pub(crate) new: String,
}

/// New values for some of those in a document, none of which lies within another.
#[derive(Default)]
struct Replacements<'a>(Vec<(Node<'a>, Value)>);

impl Renaming {
    pub(crate) fn of_name(&self, name: &str) -> String {
        per_gpu::renamed(name, &self.old, &self.new)
    }

    pub(crate) fn of_catalogue(&self, catalogue: &Catalogue) -> Result<Vec<u8>> {
        let mut replacements = Replacements::default();
        catalogue.walk(&mut |stop| {
            match stop {
                Stop::Test(test) => self.settle(test, &mut replacements)?,
                Stop::Link(name) => self.rename(name, &mut replacements)?,
            }
            Ok(true)
        })?;
        let solutions = catalogue.each_solution()?;
        match catalogue.solutions {
            Solutions::Listed(_) => {
                solutions.into_iter().try_for_each(|solution| self.settle_solution(solution, &mut replacements))?;
            }
            Solutions::Indexed { index, blob } => {
                let mut new_index = Vec::new();
                let mut new_blob = Vec::new();
                for (number, solution) in index.items().step_by(3).zip(solutions) {
                    let mut own = Replacements::default();
                    self.settle_solution(solution, &mut own)?;
                    let bytes = own.applied_to(solution.as_msgpack());
                    new_index.extend([number.to_value()?, (new_blob.len() as u64).into(), (bytes.len() as u64).into()]);
                    new_blob.extend(bytes);
                }
                if blob.as_bytes() != Some(&new_blob) {
                    replacements.0.extend([(index, Value::Array(new_index)), (blob, Value::Bytes(new_blob))]);
                }
            }
        }
        Ok(replacements.applied_to(catalogue.bytes))
    }

    pub(crate) fn of_mapping(&self, mapping: &Mapping) -> Result<Vec<u8>> {
        let mut replacements = Replacements::default();
        Node::new(mapping.bytes).entries().try_for_each(|(_, name)| self.rename(name, &mut replacements))?;
        Ok(replacements.applied_to(mapping.bytes))
    }

    fn rename<'a>(&self, node: Node<'a>, replacements: &mut Replacements<'a>) -> Result<()> {
        let name = file_name(node)?;
        if per_gpu::names(name, &self.old) {
            replacements.0.push((node, Value::Text(self.of_name(name))));
        }
        Ok(())
    }

    fn settle<'a>(&self, test: Node<'a>, replacements: &mut Replacements<'a>) -> Result<()> {
        let always = |part| (part, Value::map([("type", "TruePred".into())]));
        replacements.0.extend(predicate::asking_for(test, &self.old, 0)?.into_iter().map(always));
        Ok(())
    }

    fn settle_solution<'a>(&self, solution: Node<'a>, replacements: &mut Replacements<'a>) -> Result<()> {
        get(solution, "hardwarePredicate").map_or(Ok(()), |test| self.settle(test, replacements))
    }
}

impl Replacements<'_> {
    fn applied_to(self, document: &[u8]) -> Vec<u8> {
        let place = |(node, value): (Node, Value)| {
            let old = node.as_msgpack();
            let start = old.first().and_then(|first| document.element_offset(first)).expect("a part of the document");
            (start..start + old.len(), value)
        };
        let mut places: Vec<_> = self.0.into_iter().map(place).collect();
        places.sort_by_key(|(range, _)| range.start);
        let mut out = Vec::with_capacity(document.len());
        let mut done = 0;
        for (range, value) in places {
            out.extend_from_slice(&document[done..range.start]);
            value.append_msgpack(&mut out);
            done = range.end;
        }
        out.extend_from_slice(&document[done..]);
        out
    }
}
