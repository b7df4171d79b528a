//! The table of contents of a rewritten kpack archive, as rmpv reads it.

use rmpv::Value;

use crate::writing::add;
use crate::*;

const ENTRIES: [(&str, &str, &[u8]); 4] =
    [("a#0", "gfx906", b"one"), ("a#0", "gfx1030", b"two"), ("a#1", "gfx906", b"three"), ("a#2", "gfx1030", b"four")];

fn table(file: &[u8]) -> Value {
    let offset = u64::from_le_bytes(file[8..16].try_into().unwrap());
    rmpv::decode::read_value(&mut &file[offset as usize..]).unwrap()
}

#[test]
fn a_pruned_archive_has_the_table_of_one_that_never_had_the_target() {
    for compress in [false, true] {
        let ours = table(&prune(&kpack(&ENTRIES, compress), "gfx1030", false).unwrap());
        let expected = table(&kpack(&[ENTRIES[1], ENTRIES[3]], compress));
        let keys: &[_] =
            if compress { &["gfx_arches", "toc", "zstd_offset", "zstd_size"] } else { &["gfx_arches", "toc"] };
        keys.iter().for_each(|&key| assert_eq!(ours[key], expected[key], "{key}"));
    }
}

#[test]
fn a_new_target_is_listed_where_the_runtime_looks() {
    let file = kpack(&ENTRIES, false);
    let ours = table(&add(&file, "gfx908").unwrap());
    assert_eq!(ours["gfx_arches"], Value::from_iter(["gfx1030", "gfx906", "gfx908"]));
    let record = &ours["toc"]["a#0"]["gfx908"];
    assert_eq!((record["ordinal"].as_u64(), record["original_size"].as_u64()), (Some(4), Some(5)));
    assert_eq!(ours["blobs"][4]["offset"].as_u64(), Some(5 * 64));
}
