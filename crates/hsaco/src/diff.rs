//! What has changed between two builds, kernel by kernel.
//!
//! ```
//! use hsaco::diff::{Snapshot, diff};
//!
//! # let old = hsaco_test_support::read(hsaco_test_support::testdata("v5-gfx90a.hsaco"));
//! # let mut edit = hsaco::Edit::new(&old);
//! # edit.set("gather", ".max_flat_workgroup_size", 512u32).save()?;
//! # let new = edit.into_bytes();
//! let [old, new] = [&old, &new].map(|bytes| Snapshot::all(&hsaco::File::new(bytes)));
//! let differences = diff(&old?, &new?);
//! assert_eq!(differences[0].changes[0].to_string(), "gather: max_flat_workgroup_size: 256 → 512");
//! # Ok::<(), hsaco::Error>(())
//! ```

use std::collections::VecDeque;
use std::hash::Hash;

use foldhash::HashMap;
use hsaco_descriptor::{Descriptor, Field};
use hsaco_note::{Fields, Step, Value};
use hsaco_target::{Occupancy, TargetId};

use crate::{Change, CodeObject, Error, File, Kernel};

type Read = fn(&Kernel, Option<Occupancy>) -> Option<Value>;

macro_rules! figures {
    ($($name:ident $(|$kernel:pat_param, $occupancy:pat_param| $read:expr)?,)*) => {
        [$((stringify!($name), figures!(@read $name $(|$kernel, $occupancy| $read)?))),*]
    };
    (@read $name:ident) => { |kernel, _| kernel.$name().map(Value::from) };
    (@read $name:ident $read:expr) => { $read };
}

const FIGURES: [(&str, Read); 15] = figures! {
    vgpr_count,
    agpr_count,
    sgpr_count,
    vgpr_spill_count,
    sgpr_spill_count,
    group_segment_fixed_size,
    private_segment_fixed_size,
    kernarg_segment_size,
    max_flat_workgroup_size,
    reqd_workgroup_size |kernel, _| Some(kernel.reqd_workgroup_size()?.into_iter().map(Value::from).collect()),
    wavefront_size,
    uses_dynamic_stack,
    code_size,
    occupancy |_, occupancy| Some(occupancy?.waves.into()),
    occupancy_limit |_, occupancy| Some(occupancy?.limit.name().into()),
};

/// What is compared of a kernel. It owns its data, so the file need not stay open.
#[derive(Clone, Debug)]
pub struct Snapshot {
    target: Option<String>,
    name: String,
    /// In the order of [`FIGURES`]. `None` is not recorded, and nil is recorded as absent.
    figures: Vec<Option<Value>>,
    details: Option<Box<Details>>,
}

#[derive(Clone, Debug)]
struct Details {
    /// In MessagePack.
    metadata: Vec<u8>,
    descriptor: Option<Descriptor>,
    /// Of a format without descriptors.
    fields: Vec<(&'static Field, i128)>,
}

impl Snapshot {
    /// A kernel of an object for `target`: its figures, arguments, other metadata and descriptor.
    pub fn of(target: Option<&TargetId>, kernel: &Kernel<'_>) -> Self {
        let occupancy = kernel.occupancy();
        let mut descriptor = kernel.descriptor();
        // The distance to the code changes whenever any other kernel grows.
        descriptor.iter_mut().for_each(|descriptor| descriptor.set_entry_offset(0));
        let metadata = kernel.metadata().map_or(Vec::new(), |metadata| metadata.node().as_msgpack().to_vec());
        Self {
            target: target.map(ToString::to_string),
            name: kernel.name().into(),
            figures: FIGURES.iter().map(|(_, read)| Some(read(kernel, occupancy).unwrap_or_default())).collect(),
            details: Some(Box::new(Details { metadata, descriptor, fields: kernel.fields.clone() })),
        }
    }

    /// Every kernel of a file.
    pub fn all(file: &File<'_>) -> Result<Vec<Self>, Error> {
        let mut snapshots = Vec::new();
        file.for_each(|entry| {
            let object = CodeObject::parse(entry.bytes)?;
            object.kernels().try_for_each(|kernel| kernel.map(|it| snapshots.push(Self::of(object.target(), &it))))
        })?;
        Ok(snapshots)
    }

    /// A kernel of which only some figures were saved.
    ///
    /// `figure` is asked for each by its name in `hsaco kernels`, such as `vgpr_count`. It answers nil for one that
    /// the kernel did not have, and `None` for one that was not saved and so cannot be compared.
    pub fn from_figures(target: Option<&str>, name: &str, mut figure: impl FnMut(&str) -> Option<Value>) -> Self {
        let figures = FIGURES.iter().map(|(name, _)| figure(name)).collect();
        Self { target: target.map(String::from), name: name.into(), figures, details: None }
    }

    /// The target id.
    pub fn target(&self) -> Option<&str> {
        self.target.as_deref()
    }

    /// The kernel's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether a figure is recorded, if only as absent.
    pub fn has_figure(&self, name: &str) -> bool {
        FIGURES.iter().zip(&self.figures).any(|((figure, _), value)| *figure == name && value.is_some())
    }

    fn changes(&self, new: &Self) -> Vec<Change> {
        let mut changes = Vec::new();
        let mut add = |key: &str, old: Option<&Value>, new: Option<&Value>| {
            if old != new {
                let (kernel, key) = (Some(self.name.clone()), key.into());
                changes.push(Change { kernel, key, old: old.cloned(), new: new.cloned() });
            }
        };
        for (((name, _), old), new) in FIGURES.iter().zip(&self.figures).zip(&new.figures) {
            if let (Some(old), Some(new)) = (old, new) {
                let [old, new] = [old, new].map(|value| Some(value).filter(|value| **value != Value::Nil));
                add(name, old, new);
            }
        }
        if let (Some(old), Some(new)) = (&self.details, &new.details) {
            old.compare_metadata(new, &mut add);
            old.compare_descriptors(new, &mut add);
        }
        changes
    }
}

impl Details {
    fn compare_metadata(&self, new: &Self, add: &mut impl FnMut(&str, Option<&Value>, Option<&Value>)) {
        if self.metadata == new.metadata {
            return;
        }
        let [old, new] = [self, new].map(|it| Value::from_msgpack(&it.metadata).unwrap_or(Value::Map(Vec::new())));
        let is_figure = |key: &str| FIGURES.iter().any(|(name, _)| key.strip_prefix('.') == Some(name));
        for difference in old.differences(&new) {
            if !matches!(difference.path.steps(), [Step::Key(Value::Text(key)), ..] if is_figure(key)) {
                add(&difference.path.to_string(), difference.old, difference.new);
            }
        }
    }

    fn compare_descriptors(&self, new: &Self, add: &mut impl FnMut(&str, Option<&Value>, Option<&Value>)) {
        if self.descriptor == new.descriptor && self.fields == new.fields {
            return;
        }
        let [old, new] = [self, new].map(Self::descriptor_as_map);
        for difference in old.differences(&new) {
            if let [Step::Key(Value::Text(key))] = difference.path.steps() {
                add(key, difference.old, difference.new);
            }
        }
    }

    fn descriptor_as_map(&self) -> Value {
        let fields = self.descriptor.iter().flat_map(Descriptor::fields).chain(self.fields.iter().copied());
        let reserved: Vec<_> =
            self.descriptor.iter().flat_map(Descriptor::reserved_bits).map(|it| it.to_string()).collect();
        let reserved = (!reserved.is_empty()).then(|| ("reserved_bits", reserved.join(", ").into()));
        Value::map(fields.map(|(field, value)| (field.key(), Value::Int(value))).chain(reserved))
    }
}

/// A kernel that was added, removed or changed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    /// Its position among the old snapshots. `None` if it was added.
    pub old: Option<usize>,
    /// Its position among the new snapshots. `None` if it was removed.
    pub new: Option<usize>,
    /// Figures such as `vgpr_count`, then metadata such as `.args[2].size`, then descriptor fields.
    pub changes: Vec<Change>,
}

/// Matches kernels by target and name, and lists those that differ: the removed ones, then the rest in the new order.
///
/// Where a name occurs several times, kernels that have not changed are matched first, and the others in order.
pub fn diff(old: &[Snapshot], new: &[Snapshot]) -> Vec<Difference> {
    let all = || old.iter().chain(new);
    let shared: Vec<_> = (0..FIGURES.len()).filter(|&figure| all().all(|it| it.figures[figure].is_some())).collect();
    let figures =
        |it: &Snapshot| shared.iter().flat_map(|&n| &it.figures[n]).flat_map(Value::to_msgpack).collect::<Vec<_>>();

    let mut pairs = Pairs { old, new, old_of: vec![None; new.len()], is_taken: vec![false; old.len()] };
    pairs.match_by(|it| {
        let details = it.details.as_ref()?;
        let fields: Vec<_> = details.fields.iter().map(|&(field, value)| (field.key(), value)).collect();
        Some((it.target(), it.name(), figures(it), &details.metadata, &details.descriptor, fields))
    });
    pairs.match_by(|it| Some((it.target(), it.name(), figures(it))));
    pairs.match_by(|it| Some((it.target(), it.name())));

    let removed = (0..old.len()).filter(|&index| !pairs.is_taken[index]);
    let removed = removed.map(|index| Difference { old: Some(index), new: None, changes: Vec::new() });
    let rest = pairs.old_of.iter().enumerate().map(|(index, &before)| Difference {
        old: before,
        new: Some(index),
        changes: before.map_or(Vec::new(), |before| old[before].changes(&new[index])),
    });
    removed.chain(rest.filter(|it| it.old.is_none() || !it.changes.is_empty())).collect()
}

struct Pairs<'a> {
    old: &'a [Snapshot],
    new: &'a [Snapshot],
    old_of: Vec<Option<usize>>,
    is_taken: Vec<bool>,
}

impl<'a> Pairs<'a> {
    /// Pairs up, in order, the kernels that are still free and have the same key.
    fn match_by<K: Hash + Eq>(&mut self, key: impl Fn(&'a Snapshot) -> Option<K>) {
        let mut free = HashMap::<_, VecDeque<_>>::default();
        for (index, snapshot) in self.old.iter().enumerate().filter(|&(index, _)| !self.is_taken[index]) {
            key(snapshot).into_iter().for_each(|key| free.entry(key).or_default().push_back(index));
        }
        for (snapshot, partner) in self.new.iter().zip(&mut self.old_of).filter(|(_, partner)| partner.is_none()) {
            *partner = key(snapshot).and_then(|key| free.get_mut(&key)?.pop_front());
            partner.iter().for_each(|&index| self.is_taken[index] = true);
        }
    }
}
