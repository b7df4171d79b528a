//! What is compared of one kernel.
//!
//! A library has a hundred thousand kernels, so a snapshot owns only its numbers and shares all else with others.

use std::hash::Hash;
use std::sync::Arc;

use hsaco_descriptor::{Descriptor, Field};
use hsaco_note::{Fields, Node, Step, Value};
use hsaco_target::TargetId;

use super::figures::{self, Amount, CODE_HASH, Figures, Recorder};
use super::versions;
use crate::Change;
use crate::object::outline;
use crate::rows::{self, KernelRow};
use crate::support::pool::Pool;

/// The key of a change of `xnack` or `sramecc`.
pub(super) const TARGET: &str = "target";

/// What is compared of a kernel. It owns its data, so the file need not stay open.
#[derive(Clone, Debug)]
pub(super) struct Snapshot {
    target: Option<Arc<str>>,
    name: Arc<str>,
    /// With the hashes only if the code is compared. They are nil if it cannot be found.
    pub(super) figures: Figures,
    details: Option<Details>,
    /// Whether an earlier release has saved it, which may have had other formulas.
    pub(super) is_from_earlier_release: bool,
}

/// Both parts come from the pools, so equal ones are the same.
#[derive(Clone, Debug)]
struct Details {
    /// The frame of the metadata, which the tail of the figures fills. Empty if there is none.
    frame: Arc<[u8]>,
    registers: Arc<Registers>,
}

impl PartialEq for Details {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.frame, &other.frame) && Arc::ptr_eq(&self.registers, &other.registers)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Registers {
    descriptor: Option<Descriptor>,
    /// Of a format without descriptors.
    fields: Vec<(&'static Field, i128)>,
}

/// What the snapshots of a comparison share.
#[derive(Default)]
pub(super) struct Pools {
    pub(super) texts: Pool<str>,
    frames: Pool<[u8]>,
    registers: Pool<Registers>,
}

/// Takes snapshots of the kernels of one object.
pub(super) struct Taker<'p> {
    pools: &'p Pools,
    target: Option<Arc<str>>,
    /// The figures, and the hashes if the code is compared.
    fields: Vec<rows::Field>,
    frame: Vec<u8>,
    /// Those of the kernel before, which are often the same, and then need not be looked up.
    last: Option<Details>,
}

impl<'p> Taker<'p> {
    pub(super) fn new(pools: &'p Pools, target: Option<&TargetId>, compares_code: bool) -> Self {
        let target = target.map(|target| pools.texts.share(&target.to_string()));
        let fields = rows::Field::figures().chain(rows::Field::hashes().filter(|_| compares_code)).collect();
        Self { pools, target, fields, frame: Vec::new(), last: None }
    }

    pub(super) fn take(&mut self, row: &KernelRow) -> Snapshot {
        let (kernel, mut figures) = (row.kernel(), Recorder::new());
        for &field in &self.fields {
            if field.needs_code() && row.usage.is_none() {
                figures.skip();
            } else {
                let value = row.get(field);
                figures.push(&value.to_value(), row.doubt(field, &value));
            }
        }

        self.frame.clear();
        if let Some(metadata) = kernel.metadata() {
            let args = kernel.stored_args().unwrap_or_default();
            let outcome = metadata.node().take_apart(kernel.name(), args, &mut self.frame, &mut figures.bytes);
            outcome.expect("a view has read its map through");
        }
        let mut registers = Registers { descriptor: kernel.descriptor(), fields: kernel.fields.clone() };
        // The distance to the code changes whenever any other kernel grows.
        registers.descriptor.iter_mut().for_each(|descriptor| descriptor.set_entry_offset(0));
        let (pools, last) = (self.pools, self.last.take().map(|last| (last.frame, last.registers)).unzip());
        self.last = Some(Details {
            frame: last.0.filter(|it| **it == *self.frame).unwrap_or_else(|| pools.frames.share(&self.frame)),
            registers: last.1.filter(|it| **it == registers).unwrap_or_else(|| pools.registers.share(&registers)),
        });
        let (target, name) = (self.target.clone(), pools.texts.share(kernel.name()));
        Snapshot { target, name, figures: figures.finish(), details: self.last.clone(), is_from_earlier_release: false }
    }
}

type Add<'a> = dyn FnMut(&str, Option<&Value>, Option<&Value>) + 'a;

impl Snapshot {
    pub(super) fn saved(pools: &Pools, target: Option<&str>, name: &str, figures: Figures) -> Self {
        let target = target.map(|target| pools.texts.share(target));
        Self { target, name: pools.texts.share(name), figures, details: None, is_from_earlier_release: false }
    }

    /// The target id.
    pub(super) fn target(&self) -> Option<&str> {
        self.target.as_deref()
    }

    /// The target id without its features.
    pub(super) fn processor(&self) -> Option<&str> {
        self.target()?.split(':').next()
    }

    /// A baseline does not have it.
    pub(super) fn descriptor(&self) -> Option<&Descriptor> {
        self.details.as_ref()?.registers.descriptor.as_ref()
    }

    /// The kernel's name.
    pub(super) fn name(&self) -> &str {
        &self.name
    }

    /// Equal for two kernels of one comparison that have the same name. Equal names are one text in its pool.
    pub(super) fn name_id(&self) -> usize {
        self.name.as_ptr().addr()
    }

    /// Whether a figure is recorded, if only as absent.
    pub(super) fn has_figure(&self, name: &str) -> bool {
        self.figures.recorded & figures::set(&[name]) != 0
    }

    /// A figure that can rise and fall, by its position among them. `None` if it is not known.
    pub(super) fn amount(&self, figure: usize) -> Option<Amount> {
        self.figures.amount(figure)
    }

    /// Equal for two kernels with the same code and figures, of those that all have recorded.
    pub(super) fn figures_key(&self, shared: figures::Set) -> Vec<Option<&[u8]>> {
        let figures = self.figures.iter().enumerate();
        figures.filter(|(position, _)| shared >> position & 1 == 1).map(|(_, value)| value).collect()
    }

    /// Equal for two kernels that have the same metadata and descriptor.
    pub(super) fn details_key(&self) -> Option<impl Hash + Eq> {
        let details = self.details.as_ref()?;
        let fields: Vec<_> = details.registers.fields.iter().map(|&(field, value)| (field.key(), value)).collect();
        Some((self.metadata(details), &details.registers.descriptor, fields))
    }

    /// In MessagePack. A baseline does not have it.
    pub(super) fn stored_metadata(&self) -> Option<Vec<u8>> {
        self.details.as_ref().filter(|details| !details.frame.is_empty()).map(|details| self.metadata(details))
    }

    /// In MessagePack.
    fn metadata(&self, details: &Details) -> Vec<u8> {
        Node::new(&details.frame).put_together(&self.name, self.figures.tail()).expect("the two parts are of one map")
    }

    pub(super) fn changes(&self, new: &Self) -> Vec<Change> {
        let mut changes = Vec::new();
        let is_renamed = self.name_id() != new.name_id();
        if !is_renamed && self.target == new.target && self.figures == new.figures && self.details == new.details {
            return changes;
        }
        let mut add = |key: &str, old: Option<&Value>, new: Option<&Value>| {
            // These only repeat a new inline namespace.
            if old != new && !(is_renamed && [".name", ".symbol"].contains(&key)) {
                changes.push(Change { kernel: None, key: key.into(), old: old.cloned(), new: new.cloned() });
            }
        };
        if self.target != new.target {
            let [old, new] = [self, new].map(|it| it.target().map(Value::from));
            add(TARGET, old.as_ref(), new.as_ref());
        }
        if is_renamed {
            let [old, new] = [self, new].map(|it| versions::listed(&it.name).map(Value::from));
            add("inline_namespace", old.as_ref(), new.as_ref());
        }
        for ((field, old), new) in figures::names().zip(self.figures.iter()).zip(new.figures.iter()) {
            if let Some((old, new)) = old.zip(new).filter(|(old, new)| old != new) {
                let [old, new] = [old, new].map(|it| Value::from_msgpack(it).ok().filter(|it| *it != Value::Nil));
                add(field, old.as_ref(), new.as_ref());
            }
        }
        if let (Some(before), Some(after)) = (&self.details, &new.details) {
            let is_explained = |key: Node| key.as_str().is_some_and(|key| is_figure(&key));
            let differs_only_in_figures = !is_renamed
                && Arc::ptr_eq(&before.frame, &after.frame)
                && Node::new(&before.frame).keys_that_differ(self.figures.tail(), new.figures.tail()).all(is_explained);
            if !differs_only_in_figures {
                compare_metadata(&self.metadata(before), &new.metadata(after), &mut add);
            }
            before.registers.compare(&after.registers, &mut add);
        }
        changes
    }

    /// Whether the code is compared, and its bytes cannot be found.
    pub(super) fn lacks_code(&self) -> bool {
        self.figures.named(CODE_HASH) == Some(Value::Nil)
    }
}

/// Whether a key of the metadata is compared as one of the figures.
fn is_figure(key: &str) -> bool {
    rows::Field::figures().any(|field| key.strip_prefix('.') == Some(field.name()))
}

fn compare_metadata(old: &[u8], new: &[u8], add: &mut Add) {
    if old == new {
        return;
    }
    let trees = |read: fn(&[u8]) -> Result<Value, hsaco_note::Error>| {
        [old, new].map(|it| read(it).unwrap_or(Value::Map(Vec::new())))
    };
    let mut report = |differences: Vec<hsaco_note::Difference>| {
        for difference in differences {
            if !matches!(difference.path.steps(), [Step::Key(Value::Text(key)), ..] if is_figure(key)) {
                add(&difference.path.to_string(), difference.old, difference.new);
            }
        }
    };
    let [old, new] = trees(Value::outline_from_msgpack);
    match old.differences(&new) {
        found if found.iter().all(|it| outline::is_exact(it.old) && outline::is_exact(it.new)) => report(found),
        _ => {
            let [old, new] = trees(Value::from_msgpack);
            report(old.differences(&new));
        }
    }
}

impl Registers {
    fn compare(&self, new: &Self, add: &mut Add) {
        if self == new {
            return;
        }
        if let Some((before, after)) = self.descriptor.as_ref().zip(new.descriptor.as_ref())
            && let Some(changed) = before.changed_fields(after)
            && self.fields == new.fields
        {
            for (field, old, new) in changed {
                add(field.key(), Some(&Value::Int(old)), Some(&Value::Int(new)));
            }
            return;
        }
        let [old, new] = [self, new].map(Self::as_map);
        for difference in old.differences(&new) {
            if let [Step::Key(Value::Text(key))] = difference.path.steps() {
                add(key, difference.old, difference.new);
            }
        }
    }

    fn as_map(&self) -> Value {
        let fields = self.descriptor.iter().flat_map(Descriptor::fields).chain(self.fields.iter().copied());
        let reserved: Vec<_> =
            self.descriptor.iter().flat_map(Descriptor::reserved_bits).map(|it| it.to_string()).collect();
        let reserved = (!reserved.is_empty()).then(|| ("reserved_bits", reserved.join(", ").into()));
        Value::map(fields.map(|(field, value)| (field.key(), Value::Int(value))).chain(reserved))
    }
}
