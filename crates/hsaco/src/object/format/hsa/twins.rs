//! The facts that stand in both the metadata and the descriptor.

use hsaco_descriptor::fields::kd;
use hsaco_descriptor::{Descriptor, FieldId, Layout};
use hsaco_note::Key;

use crate::object::draft::Setting;
use crate::support::error::{Result, error};

/// What an edit has done to a descriptor.
pub(super) struct Change<'a> {
    pub(super) old: Descriptor,
    pub(super) new: Descriptor,
    /// What the edit sets, perhaps to the value that it had.
    pub(super) named: &'a [(Setting, i128)],
}

impl Change<'_> {
    /// Whether the edit sets the field that holds this key's fact.
    pub(super) fn names_twin_of(&self, key: &Key) -> bool {
        self.named
            .iter()
            .any(|(setting, _)| matches!(setting, Setting::Field(field) if Some(field.key()) == key.twin()))
    }
}

/// What a change to the descriptor means for a key: its new value, if the key's fact has changed.
pub(super) fn follow(key: &Key, Change { old, new, named }: &Change) -> Option<u64> {
    let changed = |read: &dyn Fn(&Descriptor) -> Option<u64>| read(new).filter(|&value| read(old) != Some(value));
    let field = |name: &'static str| move |descriptor: &Descriptor| u64::try_from(descriptor.get(name)?).ok();
    // A size that is set to what it was overrules metadata that disagrees. Each layout has one of the two fields.
    let size = |fields: [FieldId; 2]| {
        let id = fields.into_iter().find(|id| new.get(id).is_some())?;
        let is_named = named.iter().any(|&(setting, _)| setting == Setting::Field(id));
        if is_named { field(id.key())(new) } else { changed(&field(id.key())) }
    };
    match key.name() {
        ".group_segment_fixed_size" => size([kd::GROUP_SEGMENT_FIXED_SIZE, kd::WORKGROUP_GROUP_SEGMENT_BYTE_SIZE]),
        ".private_segment_fixed_size" => size([kd::PRIVATE_SEGMENT_FIXED_SIZE, kd::WORKITEM_PRIVATE_SEGMENT_BYTE_SIZE]),
        ".kernarg_segment_size" => {
            size([kd::KERNARG_SIZE, kd::KERNARG_SEGMENT_BYTE_SIZE]).filter(|_| !is_unspecified(new))
        }
        ".kernarg_segment_align" => changed(&|it| 1u64.checked_shl(field(key.twin()?)(it)? as u32)),
        ".wavefront_size" => changed(&|it| Some(it.wavefront_size().into())),
        ".uses_dynamic_stack" => changed(&|it| Some(it.uses_dynamic_stack().into())),
        ".vgpr_count" => {
            changed(&field(kd::WORKITEM_VGPR_COUNT.key())).or_else(|| changed(&|it| Some(it.vgprs()?.into())))
        }
        ".sgpr_count" => {
            changed(&field(kd::WAVEFRONT_SGPR_COUNT.key())).or_else(|| changed(&|it| Some(it.sgprs()?.into())))
        }
        _ => changed(&field(key.twin()?)),
    }
}

/// Carries a key's new value to the descriptor. `old` is what the metadata said before.
pub(super) fn write(key: &Key, descriptor: &mut Descriptor, old: Option<u64>, new: u64) -> Result<()> {
    let Some(twin) = key.twin() else { return Ok(()) };
    let word = || u32::try_from(new).map_err(|_| error!(Invalid, "{new} does not fit in the 32 bits of {twin}"));
    match key.name() {
        ".group_segment_fixed_size" => descriptor.set_group_segment_size(word()?),
        ".private_segment_fixed_size" => descriptor.set_private_segment_size(word()?),
        ".kernarg_segment_size" if is_unspecified(descriptor) && old.is_some_and(|old| old != 0) => drop(word()?),
        ".kernarg_segment_size" => descriptor.set_kernarg_size(new)?,
        ".uses_dynamic_stack" => descriptor.set_uses_dynamic_stack(new != 0),
        ".workgroup_processor_mode" => descriptor.set_wgp_mode(new != 0)?,
        ".wavefront_size" => {
            let vgprs = descriptor.vgprs();
            descriptor.set_wavefront_size(word()?)?;
            if let Some(vgprs) = vgprs.filter(|&vgprs| descriptor.vgprs() != Some(vgprs)) {
                descriptor.set_vgprs(vgprs)?;
            }
        }
        ".vgpr_count" | ".sgpr_count" => {
            let granules = descriptor.get(twin);
            if key.name() == ".vgpr_count" {
                descriptor.set_vgprs(word()?)?
            } else {
                descriptor.set_sgprs(word()?)?
            }
            // Code may use all that its descriptor allocates, so a count that does not fall takes none of it away.
            if let Some(granules) = granules.filter(|_| old.is_some_and(|old| new >= old)) {
                descriptor.set(twin, granules.max(descriptor.get(twin).unwrap_or(0)))?;
            }
        }
        _ if descriptor.get(twin).is_none() => {}
        ".kernarg_segment_align" if !new.is_power_of_two() => return Err(error!(Invalid, "{new} is no power of two")),
        // The runtime aligns the block to at least 16 bytes, and so does this field.
        ".kernarg_segment_align" => descriptor.set(twin, new.max(16).ilog2().into())?,
        _ => descriptor.set(twin, new.into())?,
    }
    Ok(())
}

fn is_unspecified(descriptor: &Descriptor) -> bool {
    descriptor.layout() == Layout::KernelDescriptor && descriptor.kernarg_size() == 0
}

#[cfg(test)]
mod tests {
    use hsaco_descriptor::Field;
    use hsaco_note::{Key, Scope};

    /// The table of keys lies in a crate that does not know the descriptor, so it can only spell its twins.
    #[test]
    fn every_twin_is_a_field() {
        for twin in Scope::Kernel.keys().iter().filter_map(Key::twin) {
            assert!(Field::all().iter().any(|field| field.key() == twin), "{twin}");
        }
    }
}
