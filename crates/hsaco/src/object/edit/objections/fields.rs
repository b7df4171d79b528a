//! Changed fields of a descriptor, or of the RSRC registers in a format that has none.

use hsaco_descriptor::fields::{kd, rsrc2, rsrc3};
use hsaco_descriptor::{Descriptor, EntryRegister, EntryValue, Field, Layout};
use hsaco_note::{Path, Value};

use super::Review;
use crate::object::alteration::Alteration;

/// The unit of `rsrc3.inst_pref_size`.
const PREFETCH_GRANULE: u64 = 128;

impl Review<'_, '_> {
    /// The objections to all changed fields, except those that were `reported` under their keys.
    pub(super) fn of_fields(&self, reported: &[&str]) -> Vec<String> {
        let [before, after] = [self.old, self.new].map(|kernel| kernel.descriptor.map(|placed| placed.bytes));
        if before == after && self.old.fields == self.new.fields {
            return Vec::new();
        }
        let changed = self.old.changed_fields(self.new).into_iter();
        changed
            .filter(|(field, ..)| !reported.contains(&field.key()))
            // A descriptor that goes is an error of `check`, and a register that goes is a change of the document.
            .filter_map(|(field, old, new)| self.of_field(field, old, new?))
            .collect()
    }

    fn of_field(&self, field: &Field, old: i128, new: i128) -> Option<String> {
        let objection = self.of_registers(&Alteration {
            path: Path::default().join(field.key()),
            effect: field.effect(),
            old: Some(Value::Int(old)),
            new: Some(Value::Int(new)),
        })?;
        let Some((before, after)) = self.old.descriptor().zip(self.new.descriptor()) else {
            // Each further work-item id has a VGPR of its own, unless the processor packs them into one.
            let has_own_vgprs = self.old.processor.is_some_and(|it| !it.has_packed_workitem_ids());
            let adds_id = field.id() == rsrc2::ENABLE_VGPR_WORKITEM_ID && new > old;
            return (!(adds_id && has_own_vgprs)).then_some(objection);
        };
        let is_right = match field.id() {
            rsrc3::ACCUM_OFFSET => return self.moved_agprs(before.accum_offset()?, after.accum_offset()?),
            rsrc3::INST_PREF_SIZE => {
                self.old.code_size().is_some_and(|size| new <= size.div_ceil(PREFETCH_GRANULE).into())
            }
            kd::AMD_MACHINE_VERSION_MAJOR
            | kd::AMD_MACHINE_VERSION_MINOR
            | kd::AMD_MACHINE_VERSION_STEPPING
            | kd::IS_XNACK_ENABLED => self.repeats_target(&after, field),
            id if before.processor().is_some() && (id == rsrc2::USER_SGPR_COUNT || EntryValue::is_enabled_by(id)) => {
                return disturbed_entry(&before, &after).map(|what| format!("{objection}, and {what}"));
            }
            // The command processor fills it in, whatever the file says.
            _ => field.must_be_zero() && new == 0,
        };
        (!is_right).then_some(objection)
    }

    /// Whether a field of an `amd_kernel_code_t` says what the object's target does.
    pub(super) fn repeats_target(&self, descriptor: &Descriptor, field: &Field) -> bool {
        let Some(target) = self.object.target().filter(|_| descriptor.layout() == Layout::AmdKernelCode) else {
            return false;
        };
        let mut expected = descriptor.clone();
        expected.set_target(target).is_ok() && expected.get(field.key()) == descriptor.get(field.key())
    }
}

/// In words, the first value at entry that the code would no longer find as it was.
fn disturbed_entry(old: &Descriptor, new: &Descriptor) -> Option<String> {
    let before = old.entry_registers([]);
    let after = new.entry_registers([]);
    if let Some(EntryRegister { name, register, .. }) = before.iter().find(|it| !after.contains(it)) {
        return Some(match after.iter().find(|other| other.name == *name) {
            Some(moved) => format!("{name} would move from {register} to {}", moved.register),
            None => format!("{name} would no longer be in {register}"),
        });
    }
    // Compilers do not mask a packed id when the bits beside it are known to be 0.
    after.iter().filter(|it| !before.contains(it)).find_map(|added| {
        let neighbour = before.iter().find(|it| it.register == added.register)?;
        Some(format!("{} would share {} with {}", added.name, added.register, neighbour.name))
    })
}
