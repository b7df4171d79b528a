//! Rebuilding `.hash` and `.gnu.hash` for new names. Each keeps its size and its parameters.
//!
//! A loader finds a symbol by hashing its name and taking the remainder by the number of buckets. The bucket holds the
//! index of the first symbol to compare, and the chains, one word for each symbol, lead to the others.
//!
//! In `.hash` a chain word is the index of the next symbol, and 0 ends the list. In `.gnu.hash` the symbols of a
//! bucket must stand in a row in the symbol table, so a new name can change their order. A chain word is then the
//! symbol's hash, with the lowest bit set on the last of the row. Before the buckets comes a Bloom filter, in which
//! each symbol sets two bits of one word, so that most absent names are turned away at once.

use byteorder::{ByteOrder, LE};
use object::elf::{gnu_hash, hash};

use crate::class::Class;

/// The two hash tables of a new ELF64 `.dynsym`.
#[derive(Debug)]
pub(crate) struct HashTables {
    /// The order in which the symbols must stand, as positions in the list of names.
    pub(crate) order: Vec<usize>,
    /// The contents of `.gnu.hash`.
    pub(crate) gnu: Vec<u8>,
    /// The contents of `.hash`.
    pub(crate) sysv: Vec<u8>,
}

impl HashTables {
    /// For exported symbols with these names, after the empty name of the null symbol.
    pub(crate) fn new(names: &[&[u8]]) -> Self {
        let count = names.len() as u32;
        let buckets = count.div_ceil(4);
        let blank = |head: &[u32], words: u32| [bytes(head), vec![0; 4 * words as usize]].concat();
        let (first, bloom_count, bloom_shift) = (1, 1, 26);
        let table = blank(&[buckets, first, bloom_count, bloom_shift], 2 * bloom_count + buckets + count - first);
        let gnu = gnu(&table, names, Class { is_64: true });
        let (gnu, order) = gnu.expect("the blank table fits the names");
        let names: Vec<_> = order.iter().map(|&position| names[position]).collect();
        let sysv = sysv(&blank(&[count, count], 2 * count), &names).expect("the blank table fits the names");
        Self { order, gnu, sysv }
    }
}

fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.chunks_exact(4).map(LE::read_u32).collect()
}

fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// A new `.hash` for symbols with these names. `None` if the old one does not fit them.
pub(crate) fn sysv(old: &[u8], names: &[&[u8]]) -> Option<Vec<u8>> {
    let mut table = words(old);
    let (&mut [bucket_count, chain_count], rest) = table.split_first_chunk_mut()?;
    let (buckets, rest) = rest.split_at_mut_checked(bucket_count as usize)?;
    let chains = rest.get_mut(..chain_count as usize).filter(|chains| chains.len() == names.len())?;
    buckets.fill(0);
    for (index, name) in names.iter().enumerate().skip(1) {
        chains[index] = std::mem::replace(&mut buckets[hash(name).checked_rem(bucket_count)? as usize], index as u32);
    }
    Some(bytes(&table))
}

/// A new `.gnu.hash`, and the order that it needs the symbols in, as their present indices.
/// `None` if the old one does not fit them.
pub(crate) fn gnu(old: &[u8], names: &[&[u8]], class: Class) -> Option<(Vec<u8>, Vec<usize>)> {
    let mut table = words(old);
    let (&mut [bucket_count, first, bloom_count, bloom_shift], rest) = table.split_first_chunk_mut()?;
    // Symbols before `first` are not hashed. A word of the filter is as wide as an address, so one or two of ours.
    let (first, word_bits) = (first as usize, class.word_size() as u32 * 8);
    let halves = word_bits / u32::BITS;
    let (bloom, rest) = rest.split_at_mut_checked(bloom_count.checked_mul(halves)? as usize)?;
    let (buckets, chains) = rest.split_at_mut_checked(bucket_count as usize)?;
    // GNU ld writes no chains at all when nothing is exported.
    let end = if chains.is_empty() { first } else { names.len() };
    if first == 0 || bucket_count == 0 || bloom_count == 0 || end.checked_sub(first)? > chains.len() {
        return None;
    }

    let hashes: Vec<u32> = names.iter().map(|name| gnu_hash(name)).collect();
    let bucket = |symbol: usize| (hashes[symbol] % bucket_count) as usize;
    let mut order: Vec<usize> = (0..names.len()).collect();
    order.get_mut(first..end)?.sort_by_key(|&symbol| bucket(symbol));

    bloom.fill(0);
    buckets.fill(0);
    for index in (first..end).rev() {
        let (hash, bucket) = (hashes[order[index]], &mut buckets[bucket(order[index])]);
        let is_last = std::mem::replace(bucket, index as u32) == 0;
        chains[index - first] = hash & !1 | u32::from(is_last);
        let bloom_word = &mut bloom[(hash / word_bits % bloom_count * halves) as usize..];
        for bit in [hash % word_bits, hash.checked_shr(bloom_shift)? % word_bits] {
            bloom_word[(bit / u32::BITS) as usize] |= 1 << (bit % u32::BITS);
        }
    }
    Some((bytes(&table), order))
}
