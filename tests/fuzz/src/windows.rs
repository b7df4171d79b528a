//! DLLs, by the PE specification.

fn number(file: &[u8], offset: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*file.get(offset..)?.first_chunk()?))
}

/// For an edited file. Any other than a DLL or a program passes.
pub(crate) fn expect_size_and_checksum(old: &[u8], new: &[u8]) {
    let header = |file| number(file, 0x3c).filter(|_| old.starts_with(b"MZ") && old != new);
    // An object may lie on top of the headers, and then an edit changes those.
    let Some(field) = header(old).filter(|&it| header(new) == Some(it)).map(|it| it as usize + 88) else { return };
    assert_eq!(old.len(), new.len(), "a Windows binary keeps its size");
    if number(old, field).is_none_or(|checksum| checksum == 0) {
        return;
    }
    let mut words = new.to_vec();
    words[field..][..4].fill(0);
    words.push(0);
    let add = |sum: u16, &word: &[u8; 2]| {
        let (sum, carry) = sum.overflowing_add(u16::from_le_bytes(word));
        sum + u16::from(carry)
    };
    let sum = words.as_chunks().0.iter().fold(0, add);
    assert_eq!(number(new, field), Some(u32::from(sum) + new.len() as u32), "the checksum is renewed");
}
