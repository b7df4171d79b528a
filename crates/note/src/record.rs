//! ELF note records. AMD's loaders always pad them to four bytes, whatever the ELF class.

use byteorder::{ByteOrder, LE};

use crate::{Document, Error};

const HEADER_SIZE: usize = 12;

/// The records that AMD's tools write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum NoteKind {
    /// Holds a [`v2::Version`](crate::v2::Version).
    CodeObjectVersion,
    /// Holds a [`v2::Hsail`](crate::v2::Hsail).
    Hsail,
    /// Holds a [`v2::Isa`](crate::v2::Isa).
    IsaVersion,
    /// The metadata of code object v2, as YAML.
    MetadataV2,
    /// The triple and the processor, as text.
    IsaName,
    /// PAL's older metadata: pairs of a register number and its value.
    PalRegisters,
    /// The metadata from code object v3 on, and PAL's, as MessagePack.
    Metadata,
}

/// The first row of a kind is the one that is written.
const KINDS: [(NoteKind, &str, u32, &str); 11] = [
    (NoteKind::CodeObjectVersion, "AMD", 1, "NT_AMD_HSA_CODE_OBJECT_VERSION"),
    (NoteKind::Hsail, "AMD", 2, "NT_AMD_HSA_HSAIL"),
    (NoteKind::IsaVersion, "AMD", 3, "NT_AMD_HSA_ISA_VERSION"),
    (NoteKind::MetadataV2, "AMD", 10, "NT_AMD_HSA_METADATA"),
    (NoteKind::IsaName, "AMD", 11, "NT_AMD_HSA_ISA_NAME"),
    (NoteKind::PalRegisters, "AMD", 12, "NT_AMD_PAL_METADATA"),
    (NoteKind::Metadata, "AMDGPU", 32, "NT_AMDGPU_METADATA"),
    // Older PAL drivers used type 13, and comgr still reads it.
    (NoteKind::Metadata, "AMD", 13, "NT_AMDGPU_METADATA"),
    (NoteKind::Metadata, "AMDGPU", 13, "NT_AMDGPU_METADATA"),
    // PAL's own pipelines had this owner for a while.
    (NoteKind::IsaVersion, "AMDGPU", 3, "NT_AMD_HSA_ISA_VERSION"),
    (NoteKind::PalRegisters, "AMDGPU", 12, "NT_AMD_PAL_METADATA"),
];

impl NoteKind {
    fn row(self) -> &'static (NoteKind, &'static str, u32, &'static str) {
        KINDS.iter().find(|row| row.0 == self).expect("every kind has a row")
    }

    /// The specification's name, such as `NT_AMDGPU_METADATA`.
    pub fn name(self) -> &'static str {
        self.row().3
    }

    /// A whole record of this kind.
    pub fn record(self, data: &[u8]) -> Vec<u8> {
        Note::record(self.row().1, self.row().2, data)
    }
}

/// A note record that still lies in its file.
#[derive(Clone, Copy, Debug)]
pub struct Note<'a> {
    bytes: &'a [u8],
    offset: u64,
    name: &'a [u8],
    note_type: u32,
    data: &'a [u8],
}

impl<'a> Note<'a> {
    /// The records of a note section or segment that starts at `offset` in its file. An error ends them.
    pub fn all(area: &'a [u8], offset: u64) -> impl Iterator<Item = Result<Self, Error>> {
        let mut position = 0;
        std::iter::from_fn(move || {
            let rest = area.get(position..).filter(|rest| !rest.is_empty())?;
            let note = Self::first(rest, offset.saturating_add(position as u64));
            position += note.as_ref().map_or(rest.len(), |note| note.bytes.len());
            Some(note)
        })
    }

    fn first(area: &'a [u8], offset: u64) -> Result<Self, Error> {
        let fault = |cause: String| Error::at(0, cause).within(offset);
        let Some([name_size, data_size, note_type]) = words(area) else {
            return Err(fault(format!("{} bytes are left over, too few for a note's header", area.len())));
        };
        let data_start = HEADER_SIZE as u64 + u64::from(name_size).next_multiple_of(4);
        let end = data_start + u64::from(data_size);
        if end > area.len() as u64 {
            return Err(fault(format!("the note needs {end} bytes, but only {} are left", area.len())));
        }
        Ok(Self {
            bytes: &area[..area.len().min(end.next_multiple_of(4) as usize)],
            offset,
            name: &area[HEADER_SIZE..][..name_size as usize],
            note_type,
            data: &area[data_start as usize..end as usize],
        })
    }

    /// A whole record, padded.
    pub fn record(owner: &str, note_type: u32, data: &[u8]) -> Vec<u8> {
        encode(&[owner.as_bytes(), b"\0"].concat(), note_type, data)
    }

    /// This record with other data.
    pub fn with_data(&self, data: &[u8]) -> Vec<u8> {
        if data.len() != self.data.len() {
            return encode(self.name, self.note_type, data);
        }
        let mut record = self.bytes.to_vec();
        record[self.data_start()..][..data.len()].copy_from_slice(data);
        record
    }

    /// The whole record, as it is stored.
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// Where the record starts in its file.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// The owner's name, without the NULs that end it.
    pub fn owner(&self) -> &'a [u8] {
        &self.name[..self.name.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)]
    }

    /// Whether exactly one NUL ends the owner's name. Loaders overlook a note where it does not.
    #[doc(hidden)]
    pub fn has_exact_owner(&self) -> bool {
        self.name.len() == self.owner().len() + 1
    }

    /// The type, whose meaning depends on the owner.
    pub fn note_type(&self) -> u32 {
        self.note_type
    }

    /// The data, which ELF calls the descriptor.
    pub fn data(&self) -> &'a [u8] {
        self.data
    }

    /// Which of AMD's records this is.
    pub fn kind(&self) -> Option<NoteKind> {
        KINDS.iter().find(|row| row.2 == self.note_type && row.1.as_bytes() == self.owner()).map(|row| row.0)
    }

    /// The metadata, if this is a record of kind [`Metadata`](NoteKind::Metadata) or
    /// [`MetadataV2`](NoteKind::MetadataV2). Its errors give offsets in the file.
    pub fn document(&self) -> Option<Result<Document<'a>, Error>> {
        let offset = self.offset.saturating_add(self.data_start() as u64);
        match self.kind()? {
            NoteKind::Metadata => Some(Ok(Document::from_msgpack(self.data).within(offset))),
            NoteKind::MetadataV2 => Some(Document::from_yaml(self.data).map_err(|error| error.within(offset))),
            _ => None,
        }
    }

    fn data_start(&self) -> usize {
        HEADER_SIZE + self.name.len().next_multiple_of(4)
    }
}

/// The first `N` little-endian words.
pub(crate) fn words<const N: usize>(bytes: &[u8]) -> Option<[u32; N]> {
    let mut words = [0; N];
    LE::read_u32_into(bytes.get(..4 * N)?, &mut words);
    Some(words)
}

fn encode(name: &[u8], note_type: u32, data: &[u8]) -> Vec<u8> {
    let mut record = [name.len() as u32, data.len() as u32, note_type].map(u32::to_le_bytes).concat();
    for part in [name, data] {
        record.extend_from_slice(part);
        record.resize(record.len().next_multiple_of(4), 0);
    }
    record
}
