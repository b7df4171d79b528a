//! Decoding the kernels that are asked for, and whatever they call.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use hsaco_target::TargetId;

use super::function::Function;
use super::image::{Image, Role};
use super::instruction::Instruction;
use super::llvm::{Llvm, Piece, Tools};
use super::{reference, vgpr_msb};
use crate::support::error::Result;
use crate::{CodeObject, Kernel, Observer};

/// Each step down a chain of calls starts LLVM anew. After so many, it is cheaper to decode all functions at once.
const MOST_ROUNDS: usize = 6;

/// An object with AMD's instructions, and what it takes to read them.
pub(crate) struct Code<'a> {
    pub(crate) object: &'a CodeObject<'a>,
    /// As a compiler would name it.
    pub(crate) target: TargetId,
    pub(crate) llvm: &'a Llvm,
    pub(crate) progress: Option<Progress<'a>>,
}

/// Who hears how far the decoding has come, and where the object starts in its file.
pub(crate) struct Progress<'a> {
    pub(crate) observer: &'a dyn Observer,
    pub(crate) offset: u64,
}

pub(super) struct Reader<'a> {
    pub(super) code: &'a Code<'a>,
    pub(super) image: Image<'a>,
    pub(super) tools: Tools<'a>,
    /// Bytes decoded so far.
    done: Cell<u64>,
}

/// What has been made of each function, by its address, and the functions that it leads to.
pub(super) struct Explored<T>(BTreeMap<u64, (T, BTreeSet<u64>)>);

impl<'a> Reader<'a> {
    pub(super) fn new(code: &'a Code<'a>) -> Result<Self> {
        let mut reader = Self {
            code,
            image: Image::read(code.object)?,
            tools: code.llvm.for_target(&code.target)?,
            done: Cell::new(0),
        };
        // Without their symbols, neighbouring functions would count as one.
        if reader.image.is_stripped() {
            for address in reader.referred_addresses()? {
                reader.image.cut_gap(address);
            }
        }
        Ok(reader)
    }

    /// The addresses that any code of the object works out, or that its pointers hold.
    pub(super) fn referred_addresses(&self) -> Result<BTreeSet<u64>> {
        let image = &self.image;
        let code = image.parts.values().filter(|part| part.role != Role::Data);
        let pieces: Vec<_> = code.flat_map(|part| reference::candidates(part.piece)).collect();
        let target = |_: &Piece<'a>, decoded: Vec<Instruction<'a>>| {
            decoded.first().filter(|first| reference::reads_pc(first))?;
            reference::follow(image, &decoded, 0)?.target
        };
        let targets = if pieces.is_empty() { Vec::new() } else { self.tools.decode(&pieces, target, |_| Ok(()))? };
        let pointers = image.relocations.iter().filter(|(address, _)| image.part_at(**address).is_none());
        Ok(targets.into_iter().chain(pointers.map(|(_, pointer)| pointer.target)).flatten().collect())
    }

    /// `None` if the kernel does not start in the code. An empty one at the very end does not.
    pub(super) fn entry(&self, kernel: &Kernel) -> Option<u64> {
        self.image.entry(kernel).filter(|entry| self.image.parts.contains_key(entry))
    }

    /// Calls `work` on any thread with the function at each of these addresses.
    pub(super) fn decode<T: Send>(&self, addresses: &[u64], work: impl Fn(Function<'a>) -> T + Sync) -> Result<Vec<T>> {
        let image = &self.image;
        let pieces: Vec<_> = addresses.iter().map(|address| image.parts[address].piece).collect();
        let tools = &self.tools;
        let work = |piece: &Piece<'a>, decoded| {
            let mut function = Function::new(image, image.parts[&piece.address], decoded);
            vgpr_msb::resolve(&mut function, tools)?;
            Ok(work(function))
        };
        tools.decode(&pieces, work, |size| self.advance(size))?.into_iter().collect()
    }

    /// As [`decode`](Self::decode), for these kernels and all that they can run.
    pub(super) fn explore<T: Send>(
        &self,
        kernels: &[Kernel],
        work: impl Fn(&Function<'a>) -> T + Sync,
    ) -> Result<Explored<T>> {
        self.explore_from(kernels.iter().filter_map(|kernel| self.entry(kernel)).collect(), work)
    }

    /// As [`explore`](Self::explore), from the functions at these addresses.
    pub(super) fn explore_from<T: Send>(
        &self,
        mut wanted: BTreeSet<u64>,
        work: impl Fn(&Function<'a>) -> T + Sync,
    ) -> Result<Explored<T>> {
        let image = &self.image;
        let mut explored = BTreeMap::new();
        for round in 1.. {
            if round == MOST_ROUNDS {
                wanted.extend(image.parts.values().filter(|it| it.role != Role::Data).map(|it| it.piece.address));
            }
            let addresses: Vec<_> = wanted.into_iter().filter(|address| !explored.contains_key(address)).collect();
            let results = self.decode(&addresses, |function| (work(&function), function.links(image)))?;
            wanted = results.iter().flat_map(|(_, links)| links).copied().collect();
            explored.extend(addresses.into_iter().zip(results));
            wanted.retain(|address| !explored.contains_key(address));
            if wanted.is_empty() {
                break;
            }
        }
        Ok(Explored(explored))
    }

    /// The walk reports whole objects, which says nothing while a single large one is read.
    fn advance(&self, size: u64) -> Result<()> {
        self.done.set(self.done.get() + size);
        let done = self.done.get().min(self.code.object.bytes().len() as u64);
        match self.code.progress.as_ref().filter(|_| self.code.llvm.is_asked_by_this_thread()) {
            Some(progress) => progress.observer.advance(progress.offset + done),
            None => Ok(()),
        }
    }
}

impl<T> Explored<T> {
    pub(super) fn get(&self, address: u64) -> Option<&T> {
        self.0.get(&address).map(|function| &function.0)
    }

    pub(super) fn remove(&mut self, address: u64) -> Option<T> {
        self.0.remove(&address).map(|function| function.0)
    }

    /// How many functions this one leads to directly.
    pub(super) fn link_count(&self, address: u64) -> usize {
        self.0.get(&address).map_or(0, |function| function.1.len())
    }

    /// These addresses, and then those of all functions that they lead to, each once.
    pub(super) fn reached_from(&self, entries: impl IntoIterator<Item = u64>) -> Vec<u64> {
        let mut seen = BTreeSet::new();
        let mut all: Vec<_> = entries.into_iter().filter(|&entry| seen.insert(entry)).collect();
        let mut next = 0;
        while let Some(address) = all.get(next) {
            all.extend(self.0[address].1.iter().filter(|&&link| seen.insert(link)));
            next += 1;
        }
        all
    }
}
