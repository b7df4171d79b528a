//! What is compared of one kernel.

use std::hash::Hash;

use hsaco_descriptor::{Descriptor, Field};
use hsaco_note::{Fields, Step, Value};
use hsaco_target::TargetId;

use super::versions;
use crate::rows::{self, KernelRow};
use crate::{Change, CodeObject, Error, File, Kernel};

pub(super) const CODE_HASH: &str = "code_hash";

/// What is compared of a kernel. It owns its data, so the file need not stay open.
#[derive(Clone, Debug)]
pub struct Snapshot {
    target: Option<String>,
    name: String,
    /// In the order of [`rows::Field::figures`]. `None` is not recorded, and nil is recorded as absent.
    figures: Vec<Option<Value>>,
    /// A bit for each figure whose absence says that the kernel has none.
    known_absent: u64,
    /// `None` unless the code is compared, and nil if its bytes cannot be found.
    pub(super) code_hash: Option<Value>,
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
        Self::of_row(target, &KernelRow::without_place(kernel))
    }

    pub(super) fn of_row(target: Option<&TargetId>, row: &KernelRow) -> Self {
        let kernel = row.kernel();
        let is_read = |field: rows::Field| !field.needs_code() || kernel.usage.is_some();
        let figures: Vec<_> =
            rows::Field::figures().map(|field| is_read(field).then(|| row.get(field).to_value())).collect();
        let absent =
            rows::Field::figures().zip(&figures).map(|(field, value)| *value == Some(Value::Nil) && row.knows(field));
        let mut descriptor = kernel.descriptor();
        // The distance to the code changes whenever any other kernel grows.
        descriptor.iter_mut().for_each(|descriptor| descriptor.set_entry_offset(0));
        let metadata = kernel.metadata().map_or(Vec::new(), |metadata| metadata.node().as_msgpack().to_vec());
        Self {
            target: target.map(ToString::to_string),
            name: kernel.name().into(),
            known_absent: absent.enumerate().map(|(bit, is_set)| u64::from(is_set) << bit).sum(),
            figures,
            code_hash: None,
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
        let figures = rows::Field::figures().map(|field| figure(field.name())).collect();
        Self {
            target: target.map(String::from),
            name: name.into(),
            figures,
            known_absent: 0,
            code_hash: None,
            details: None,
        }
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
        rows::Field::figures().zip(&self.figures).any(|(field, value)| field.name() == name && value.is_some())
    }

    /// Whether it is a whole row from a release that worked out occupancy without reading Triton's files.
    pub(super) fn predates_launches(&self) -> bool {
        let is_whole =
            ["occupancy", "occupancy_limit", "code_size", "uses_dynamic_stack"].map(|it| self.has_figure(it));
        is_whole == [true; 4] && !self.has_figure("allocated_vgprs") && !self.has_figure("dynamic_lds")
    }

    /// A figure that can rise and fall, by its position among them. `None` if it is not known.
    pub(super) fn amount(&self, figure: usize) -> Option<u64> {
        let value = self.figures[figure].as_ref()?;
        value.as_u64().or(value.as_bool().map(u64::from)).or((self.known_absent >> figure & 1 == 1).then_some(0))
    }

    /// Equal for two kernels with the same code and figures, of those that `is_shared` marks as recorded for both.
    pub(super) fn figures_key<'s>(&'s self, is_shared: &[bool]) -> Vec<&'s Option<Value>> {
        let shared = self.figures.iter().zip(is_shared).filter(|(_, is_shared)| **is_shared);
        shared.map(|(value, _)| value).chain([&self.code_hash]).collect()
    }

    /// Equal for two kernels that have the same metadata and descriptor.
    pub(super) fn details_key(&self) -> Option<impl Hash + Eq> {
        let details = self.details.as_ref()?;
        let fields: Vec<_> = details.fields.iter().map(|&(field, value)| (field.key(), value)).collect();
        Some((&details.metadata, &details.descriptor, fields))
    }

    pub(super) fn changes(&self, new: &Self) -> Vec<Change> {
        let (mut changes, is_renamed) = (Vec::new(), self.name != new.name);
        let mut add = |key: &str, old: Option<&Value>, new: Option<&Value>| {
            // These only repeat a new inline namespace.
            if old != new && !(is_renamed && [".name", ".symbol"].contains(&key)) {
                let (kernel, key) = (Some(self.name.clone()), key.into());
                changes.push(Change { kernel, key, old: old.cloned(), new: new.cloned() });
            }
        };
        if is_renamed {
            let [old, new] = [self, new].map(|it| versions::listed(&it.name).map(Value::from));
            add("inline_namespace", old.as_ref(), new.as_ref());
        }
        let figures = rows::Field::figures().map(rows::Field::name).zip(&self.figures).zip(&new.figures);
        for ((field, old), new) in figures.chain([((CODE_HASH, &self.code_hash), &new.code_hash)]) {
            if let (Some(old), Some(new)) = (old, new) {
                let [old, new] = [old, new].map(|value| Some(value).filter(|value| **value != Value::Nil));
                add(field, old, new);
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
        let is_figure = |key: &str| rows::Field::figures().any(|field| key.strip_prefix('.') == Some(field.name()));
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
