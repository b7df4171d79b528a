//! The bytes of a descriptor, and its fields by key.

use std::fmt;

use byteorder::{ByteOrder, LE};
use hsaco_target::{Generation, Processor};

use crate::fields::{kd, rsrc1};
use crate::{Error, Field, Group};

/// The structure that describes a kernel to the GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Layout {
    /// The 64 bytes at a `.kd` symbol, from code object v3 on.
    KernelDescriptor,
    /// The 256 bytes before the code, up to code object v2.
    AmdKernelCode,
}

impl Layout {
    /// The layout that a code object version uses.
    pub fn of_version(code_object_version: u8) -> Self {
        if code_object_version <= 2 { Self::AmdKernelCode } else { Self::KernelDescriptor }
    }

    /// The size in bytes.
    pub const fn size(self) -> usize {
        match self {
            Self::KernelDescriptor => 64,
            Self::AmdKernelCode => 256,
        }
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::KernelDescriptor => "the kernel descriptor",
            Self::AmdKernelCode => "amd_kernel_code_t",
        })
    }
}

/// Set bits, within one little-endian word, that belong to no field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct ReservedBits {
    /// The word's offset in the descriptor.
    pub offset: usize,
    /// The register that the word is, or [`Group::Kd`].
    pub group: Group,
    /// The bits.
    pub mask: u32,
}

impl fmt::Display for ReservedBits {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.group {
            Group::Kd => write!(f, "{:#010x} at byte {}", self.mask, self.offset),
            group => write!(f, "{:#010x} in {group}", self.mask),
        }
    }
}

/// A kernel descriptor or an `amd_kernel_code_t`. It keeps every bit that it was read from.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Descriptor {
    bytes: [u8; Layout::AmdKernelCode.size()],
    layout: Layout,
    processor: Option<&'static Processor>,
}

impl Descriptor {
    /// All zeros. Without a processor, or with one of R600, only the fields that all generations share exist.
    pub fn new(layout: Layout, processor: Option<&'static Processor>) -> Self {
        let processor = processor.filter(|processor| processor.generation() != Generation::R600);
        Self { bytes: [0; _], layout, processor }
    }

    /// Reads the start of `bytes`. Any content is accepted.
    #[inline]
    pub fn unpack(bytes: &[u8], layout: Layout, processor: Option<&'static Processor>) -> Result<Self, Error> {
        let Some(bytes) = bytes.get(..layout.size()) else {
            return Err(Error::Truncated { layout, found: bytes.len() });
        };
        let mut descriptor = Self::new(layout, processor);
        descriptor.bytes[..bytes.len()].copy_from_slice(bytes);
        Ok(descriptor)
    }

    /// The bytes, reserved bits included.
    pub fn pack(&self) -> &[u8] {
        &self.bytes[..self.layout.size()]
    }

    /// Which of the two structures this is.
    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// The processor that decides which fields exist.
    pub fn processor(&self) -> Option<&'static Processor> {
        self.processor
    }

    /// The fields of this layout and generation with their values, group by group.
    pub fn fields(&self) -> impl Iterator<Item = (&'static Field, i128)> {
        Field::all().iter().filter(|field| self.has(field)).map(|field| (field, self.read(field)))
    }

    /// Each field that has another value in `new`, with both values. `None` unless the two have the same fields
    /// and the same reserved bits.
    #[doc(hidden)]
    pub fn changed_fields(&self, new: &Self) -> Option<Vec<(&'static Field, i128, i128)>> {
        if self.layout != new.layout || self.generation() != new.generation() {
            return None;
        }
        let differs = || self.pack().iter().zip(new.pack()).map(|(old, new)| old != new);
        let (first, last) = (differs().position(|it| it).unwrap_or(0), differs().rposition(|it| it).unwrap_or(0));
        let is_near = move |field: &Field| {
            let low = 8 * field.group.offset() + field.low;
            low / 8 <= last && low + field.width > 8 * first
        };
        let fields = Field::all().iter().filter(move |field| is_near(field) && self.has(field));
        let changed = fields.map(|field| (field, self.read(field), new.read(field))).filter(|(_, old, new)| old != new);
        let changed: Vec<_> = changed.collect();
        let mut explained = self.clone();
        for &(field, _, value) in &changed {
            explained.write(field, value);
        }
        (explained.pack() == new.pack()).then_some(changed)
    }

    /// The field with a key such as `rsrc2.user_sgpr_count`, or why there is none.
    pub fn field(&self, key: &str) -> Result<&'static Field, Error> {
        let place = |other: &Field| match self.processor {
            _ if !other.is_in(self.layout) => self.layout.to_string(),
            Some(processor) => processor.to_string(),
            None => "every generation, and the processor is not known".into(),
        };
        Field::find(key, |field| self.has(field), place)
    }

    /// The value of a field, if it exists here.
    pub fn get(&self, key: &str) -> Option<i128> {
        Field::all().iter().find(|field| field.key == key && self.has(field)).map(|field| self.read(field))
    }

    /// Changes one field and nothing else.
    pub fn set(&mut self, key: &str, value: i128) -> Result<(), Error> {
        self.store(self.field(key)?, value)
    }

    /// The set bits that belong to none of [`fields`](Self::fields), word by word.
    pub fn reserved_bits(&self) -> impl Iterator<Item = ReservedBits> + use<> {
        let mut rest = self.clone();
        self.fields().filter(|&(_, value)| value != 0).for_each(|(field, _)| rest.write(field, 0));
        (0..self.layout.size() / 4).filter_map(move |index| {
            let (offset, mask) = (index * 4, LE::read_u32(&rest.bytes[index * 4..]));
            let registers = [Group::Rsrc1, Group::Rsrc2, Group::Rsrc3];
            let group = registers.into_iter().find(|&group| group.offset() == offset && rest.rsrc(group).is_some());
            (mask != 0).then(|| ReservedBits { offset, group: group.unwrap_or(Group::Kd), mask })
        })
    }

    /// The fields that are set although the specification says that they must be 0 on this processor.
    pub fn forbidden_fields(&self) -> impl Iterator<Item = (&'static Field, i128)> {
        self.fields().filter(|&(field, value)| value != 0 && (field.must_be_zero || self.is_obsolete(field)))
    }

    /// Whether the processor has given up a field that its generation has.
    pub(crate) fn is_obsolete(&self, field: &Field) -> bool {
        self.processor.is_some_and(|processor| match field.id() {
            kd::ENABLE_SGPR_PRIVATE_SEGMENT_BUFFER | kd::ENABLE_SGPR_FLAT_SCRATCH_INIT => {
                processor.has_architected_flat_scratch()
            }
            rsrc1::ENABLE_IEEE_MODE | rsrc1::ENABLE_DX10_CLAMP => processor.drops_ieee_mode(),
            _ => false,
        })
    }

    pub(crate) fn generation(&self) -> Option<Generation> {
        self.processor.map(Processor::generation)
    }

    pub(crate) fn has(&self, field: &Field) -> bool {
        field.is_in(self.layout) && field.is_on(self.generation())
    }

    pub(crate) fn read(&self, field: &Field) -> i128 {
        field.read(&self.bytes[field.group.offset()..])
    }

    pub(crate) fn write(&mut self, field: &Field, value: i128) {
        field.write(&mut self.bytes[field.group.offset()..], value);
    }

    pub(crate) fn store(&mut self, field: &Field, value: impl Into<i128> + Copy) -> Result<(), Error> {
        field.check(value.into())?;
        self.write(field, value.into());
        Ok(())
    }
}

/// Shows the fields that are not 0.
impl fmt::Debug for Descriptor {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut out = f.debug_struct("Descriptor");
        out.field("layout", &self.layout).field("processor", &self.processor);
        for (field, value) in self.fields().filter(|&(_, value)| value != 0) {
            out.field(field.key, &value);
        }
        out.field("reserved_bits", &self.reserved_bits().collect::<Vec<_>>()).finish()
    }
}
