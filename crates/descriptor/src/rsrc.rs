//! A PGM_RSRC register on its own.

use byteorder::{ByteOrder, LE};
use hsaco_target::Generation;

use crate::fields::rsrc1;
use crate::{Descriptor, Error, Field, Group, Layout};

/// The value of `COMPUTE_PGM_RSRC1`, `2` or `3` outside a descriptor, as PAL and AMDIL store them.
///
/// ```
/// use hsaco_descriptor::{Group, Rsrc};
/// use hsaco_descriptor::target::Generation;
///
/// let mut rsrc2 = Rsrc::new(Group::Rsrc2, 0x891, Some(Generation::Gfx9));
/// assert_eq!(rsrc2.get("user_sgpr_count"), Some(8));
/// rsrc2.set("user_sgpr_count", 6)?;
/// assert_eq!(rsrc2.bits(), 0x88d);
/// # Ok::<(), hsaco_descriptor::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Rsrc {
    group: Group,
    bytes: [u8; 4],
    generation: Option<Generation>,
}

impl Rsrc {
    /// Without a generation, only the fields that all share exist. [`Group::Kd`] is no register and has no fields.
    pub fn new(group: Group, bits: u32, generation: Option<Generation>) -> Self {
        Self { group, bytes: bits.to_le_bytes(), generation }
    }

    /// The whole register.
    pub fn bits(self) -> u32 {
        LE::read_u32(&self.bytes)
    }

    /// The fields with their values.
    pub fn fields(self) -> impl Iterator<Item = (&'static Field, i128)> {
        Field::all().iter().filter(move |field| self.has(field)).map(move |field| (field, field.read(&self.bytes)))
    }

    /// The value of a field, by its name or its whole key.
    pub fn get(self, name: &str) -> Option<i128> {
        self.fields().find(|(field, _)| field.name() == name || field.key == name).map(|(_, value)| value)
    }

    /// Changes one field, by its name or its whole key.
    pub fn set(&mut self, name: &str, value: i128) -> Result<(), Error> {
        let key = if name.contains('.') { name.into() } else { format!("{}.{name}", self.group) };
        let place = |_: &Field| match self.generation {
            Some(generation) => format!("{} of {generation}", self.group),
            None => format!("{} of every generation", self.group),
        };
        let field = Field::find(&key, |field| self.has(field), place)?;
        field.check(value)?;
        field.write(&mut self.bytes, value);
        Ok(())
    }

    /// How many VGPRs an RSRC1 allocates for wavefronts of this size.
    pub fn vgprs(self, wavefront_size: u32) -> Option<u32> {
        let granule = crate::accessors::vgpr_granule(self.generation?, wavefront_size);
        Some((self.get(&rsrc1::GRANULATED_WORKITEM_VGPR_COUNT)? as u32 + 1) * granule)
    }

    /// How many SGPRs an RSRC1 allocates. From gfx10 on it does not say.
    pub fn sgprs(self) -> Option<u32> {
        // Only the first form counts anything.
        let field = const { rsrc1::GRANULATED_WAVEFRONT_SGPR_COUNT.first_form() };
        self.has(field).then(|| (field.read(&self.bytes) as u32 + 1) * crate::accessors::SGPR_GRANULE)
    }

    fn has(self, field: &Field) -> bool {
        self.group != Group::Kd && field.group == self.group && field.is_on(self.generation)
    }
}

impl Descriptor {
    /// One whole register, if the layout has it.
    pub fn rsrc(&self, group: Group) -> Option<Rsrc> {
        let missing = group == Group::Kd || group == Group::Rsrc3 && self.layout() == Layout::AmdKernelCode;
        let bytes = *self.pack()[group.offset()..].first_chunk()?;
        (!missing).then_some(Rsrc { group, bytes, generation: self.generation() })
    }
}
