//! Symbol lookup as a dynamic loader does it: through program headers and dynamic entries only.

use goblin::elf::Elf as Goblin;

/// The value of a symbol as found through `DT_HASH` and through `DT_GNU_HASH`.
pub(crate) fn through_both_tables(file: &[u8], name: &str) -> [Option<u64>; 2] {
    let elf = Goblin::parse(file).unwrap();
    let info = &elf.dynamic.as_ref().unwrap().info;
    let u32_at = |offset: usize| u32::from_le_bytes(file[offset..][..4].try_into().unwrap()) as usize;
    let value = |index: usize| {
        let symbol = elf.dynsyms.get(index).unwrap();
        (&elf.dynstrtab[symbol.st_name] == name).then_some(symbol.st_value)
    };

    let sysv = || {
        let table = info.hash.unwrap() as usize;
        let mut hash = 0u32;
        for byte in name.bytes() {
            hash = (hash << 4).wrapping_add(byte.into());
            let top = hash & 0xf000_0000;
            hash = (hash ^ top >> 24) & !top;
        }
        let (count, buckets) = (u32_at(table), table + 8);
        let first = u32_at(buckets + 4 * (hash as usize % count));
        let chain = std::iter::successors(Some(first), |index| Some(u32_at(buckets + 4 * (count + index))));
        chain.take_while(|&index| index != 0).find_map(value)
    };

    let gnu = || {
        let table = info.gnu_hash.unwrap() as usize;
        let [count, first, words, shift] = [0, 4, 8, 12].map(|offset| u32_at(table + offset));
        let (hash, bits) = (
            name.bytes().fold(5381, |hash, byte| (hash * 33 + usize::from(byte)) & 0xffff_ffff),
            if elf.is_64 { 64 } else { 32 },
        );
        let word = &file[table + 16 + hash / bits % words * bits / 8..];
        [hash % bits, (hash >> shift) % bits].iter().all(|bit| word[bit / 8] >> (bit % 8) & 1 == 1).then_some(())?;
        let buckets = table + 16 + words * bits / 8;
        for index in Some(u32_at(buckets + 4 * (hash % count))).filter(|&index| index != 0)?.. {
            let link = u32_at(buckets + 4 * (count + index - first));
            match value(index).filter(|_| link | 1 == hash | 1) {
                None if link & 1 == 0 => {}
                found => return found,
            }
        }
        None
    };
    [sysv(), gnu()]
}
