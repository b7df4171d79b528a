//! Finding each kernel's counterpart in the other build.
//!
//! Most kernels are the only ones of their target and name. Namesakes are told apart by the ends of their paths, and
//! within one file by the numbers of their objects. Those that are left are paired by a guess, which is recorded.
//! Kernels without a counterpart are then tried again, without the [versions] in their names, and last
//! without the features of their targets.

use std::collections::VecDeque;
use std::hash::Hash;
use std::sync::Arc;

use foldhash::{HashMap, HashMapExt};

use super::{Snapshot, figures, versions};

/// How many parts of two paths are compared, from their ends.
const DEEPEST: usize = 16;

/// Where a kernel lies.
#[derive(Debug)]
pub(super) struct Place {
    /// The file, with the member as if the archive were a folder.
    pub(super) path: Arc<str>,
    pub(super) object: Option<usize>,
    /// The file that it was read from, which may be a baseline, and the member of that.
    pub(super) file: Arc<str>,
    pub(super) member: Option<Arc<str>>,
}

/// Of each old kernel, and of each new one.
type Places<'a> = [&'a [Arc<Place>]; 2];

impl Place {
    fn last_parts(&self, count: usize) -> &str {
        let slashes = self.path.rmatch_indices(['/', '\\']).map(|(slash, _)| slash + 1);
        &self.path[std::iter::once(self.path.len()).chain(slashes).nth(count).unwrap_or(0)..]
    }
}

type TargetOf = fn(&Snapshot) -> Option<&str>;

/// Positions of old kernels, and of new ones.
pub(super) type Group = [Vec<usize>; 2];

pub(super) struct Pairing<'a> {
    sides: [&'a [Snapshot]; 2],
    /// The figures that every kernel has recorded.
    shared: figures::Set,
    /// For each new kernel, the old one.
    pub(super) old_of: Vec<Option<usize>>,
    /// Namesakes that were paired by a guess, and that differ so that it matters.
    pub(super) guesses: Vec<Group>,
}

/// Sorts the members of a group into smaller ones.
fn split<K: Hash + Eq>(group: Group, key: impl Fn(usize, usize) -> K) -> impl Iterator<Item = Group> {
    let mut groups = HashMap::<K, Group>::default();
    for (side, members) in group.into_iter().enumerate() {
        members.into_iter().for_each(|member| groups.entry(key(side, member)).or_default()[side].push(member));
    }
    groups.into_values()
}

impl<'a> Pairing<'a> {
    pub(super) fn new(sides: [&'a [Snapshot]; 2], places: Places) -> Self {
        let shared = sides.into_iter().flatten().fold(figures::Set::MAX, |shared, it| shared & it.figures.recorded);
        let mut pairing = Self { sides, shared, old_of: vec![None; sides[1].len()], guesses: Vec::new() };
        pairing.within(Snapshot::target, places);
        pairing.within(Snapshot::processor, places);
        pairing.guesses.sort();
        pairing.guesses.dedup();
        pairing
    }

    /// Pairs the kernels that are still alone, among those for which `target` gives the same.
    fn within(&mut self, target: TargetOf, places: Places) {
        let sides = self.sides;
        let alone = [removed(&self.old_of, sides[0].len()).collect(), added(&self.old_of).collect()];
        let mut rest = self.by_name(alone, places, target, Snapshot::name_id);
        for respell in [versions::mangled_without, versions::demangled_without] {
            if rest.iter().all(|members| !members.is_empty()) {
                // A name recurs for each target, and demangling is slow.
                let mut spellings = HashMap::default();
                for name in [0, 1].into_iter().flat_map(|side| rest[side].iter().map(move |&it| sides[side][it].name()))
                {
                    spellings.entry(name).or_insert_with(|| respell(name));
                }
                rest = self.by_name(rest, places, target, |kernel| &spellings[kernel.name()]);
            }
        }
    }

    /// Pairs the kernels of one target and key. Returns those whose key the other side lacks, for a target that it has.
    fn by_name<K: Hash + Eq>(
        &mut self,
        all: Group,
        places: Places,
        target: TargetOf,
        key: impl Fn(&'a Snapshot) -> K,
    ) -> Group {
        let (sides, mut rest) = (self.sides, Group::default());
        let has_both_sides = |group: &Group| group.iter().all(|members| !members.is_empty());
        let targets = split(all, |side, member| target(&sides[side][member])).filter(has_both_sides);
        let key = |side: usize, member: usize| key(&sides[side][member]);
        for group in targets {
            for namesakes in split(self.pair_unique(group, key), key) {
                if has_both_sides(&namesakes) {
                    self.by_place(namesakes, places);
                } else {
                    rest.iter_mut().zip(namesakes).for_each(|(rest, members)| rest.extend(members));
                }
            }
        }
        rest.iter_mut().for_each(|members| members.sort_unstable());
        rest
    }

    /// Pairs the kernels whose key each side has once, as nearly all are. Returns the others.
    fn pair_unique<K: Hash + Eq>(&mut self, mut group: Group, key: impl Fn(usize, usize) -> K) -> Group {
        // For each key and side: how many have it, and the last of them.
        let mut holders = HashMap::<K, [(usize, usize); 2]>::with_capacity(group[0].len());
        for (side, members) in group.iter().enumerate() {
            for &member in members {
                let holder = &mut holders.entry(key(side, member)).or_default()[side];
                *holder = (holder.0 + 1, member);
            }
        }
        for (side, members) in group.iter_mut().enumerate() {
            members.retain(|&member| {
                let [(1, old), (1, new)] = holders[&key(side, member)] else { return true };
                self.old_of[new] = Some(old);
                false
            });
        }
        group
    }

    fn in_order(&mut self, [old, new]: &Group) {
        old.iter().zip(new).for_each(|(&old, &new)| self.old_of[new] = Some(old));
    }

    fn by_place(&mut self, mut rest: Group, places: Places) {
        let paths =
            [0, 1].into_iter().flat_map(|side| rest[side].iter().map(move |&member| &places[side][member].path));
        let most_parts = paths.map(|path| path.split(['/', '\\']).count()).max().unwrap_or(0);
        for depth in (0..=DEEPEST.min(most_parts)).rev() {
            for group in split(std::mem::take(&mut rest), |side, member| places[side][member].last_parts(depth)) {
                let of = |side: usize| group[side].iter().map(move |&member| &places[side][member]);
                let is_one_file = |side| of(side).next().is_some_and(|first| of(side).all(|it| it.path == first.path));
                if !is_one_file(0) || !is_one_file(1) {
                    rest.iter_mut().zip(group).for_each(|(rest, members)| rest.extend(members));
                } else if of(0).map(|it| it.object).eq(of(1).map(|it| it.object)) {
                    self.in_order(&group);
                } else {
                    self.guess(group);
                }
            }
            if rest.iter().all(Vec::is_empty) {
                return;
            }
            rest.iter_mut().for_each(|members| members.sort_unstable());
        }
        self.guess(rest);
    }

    /// Kernels that have not changed are paired first, and the others in order.
    fn guess(&mut self, group: Group) {
        let (sides, shared) = (self.sides, self.shared);
        let figures = |side: usize, member: usize| sides[side][member].figures_key(shared);
        let sizes = group.each_ref().map(Vec::len);
        if !sizes.contains(&0) && sizes != [1, 1] && split(group.clone(), figures).count() > 1 {
            self.guesses.push(group.clone());
        }
        let rest = self.alike(group, |side, member| Some((figures(side, member), sides[side][member].details_key()?)));
        let rest = self.alike(rest, |side, member| Some(figures(side, member)));
        self.in_order(&rest);
    }

    /// Pairs, in order, the kernels that have the same key, and returns the others.
    fn alike<K: Hash + Eq>(&mut self, [old, mut new]: Group, key: impl Fn(usize, usize) -> Option<K>) -> Group {
        let mut free = HashMap::<_, VecDeque<_>>::default();
        old.into_iter().for_each(|member| free.entry(key(0, member)).or_default().push_back(member));
        new.retain(|&member| {
            self.old_of[member] = key(1, member).and_then(|key| free.get_mut(&Some(key))?.pop_front());
            self.old_of[member].is_none()
        });
        let mut old: Vec<_> = free.into_values().flatten().collect();
        old.sort_unstable();
        [old, new]
    }
}

pub(super) fn removed(old_of: &[Option<usize>], old_count: usize) -> impl Iterator<Item = usize> + use<> {
    let mut is_taken = vec![false; old_count];
    old_of.iter().flatten().for_each(|&index| is_taken[index] = true);
    (0..old_count).filter(move |&index| !is_taken[index])
}

fn added(old_of: &[Option<usize>]) -> impl Iterator<Item = usize> {
    (0..old_of.len()).filter(|&index| old_of[index].is_none())
}
