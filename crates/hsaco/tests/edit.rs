//! The life of an edit: collected, listed, saved or discarded.

use hsaco::{CodeObject, Edit, ErrorKind, File, Kernels};
use hsaco_test_support::{read, testdata};

fn spills(object: &[u8]) -> Vec<Option<u64>> {
    CodeObject::parse(object).unwrap().kernels().map(|kernel| kernel.unwrap().vgpr_spill_count()).collect()
}

#[test]
fn changes_wait_until_they_are_saved() {
    let bytes = read(testdata("v4-gfx906.hsaco"));
    let mut edit = Edit::new(&bytes);
    assert!(!edit.is_dirty());
    edit.set(Kernels::All, ".vgpr_spill_count", 7u32).unset("names", ".vgpr_spill_count");
    let listed = edit.changes().unwrap();
    assert_eq!((listed.len(), &listed[2].old, &listed[2].new), (3, &Some(0u32.into()), &None));
    assert!(edit.is_dirty() && edit.bytes() == bytes);

    assert_eq!(edit.save().unwrap(), listed);
    assert!(!edit.is_dirty());
    edit.set("gather", ".vgpr_spill_count", 9u32).discard();
    assert_eq!(edit.save().unwrap(), []);
    assert_eq!(spills(edit.bytes()), [Some(7), Some(7), None]);
}

#[test]
fn a_failed_save_changes_nothing() {
    let bytes = read(testdata("v4-gfx906.hsaco"));
    let mut edit = Edit::new(&bytes);
    edit.rename("reverse", "flip").set("flip", ".group_segment_fixed_size", 4u32);
    assert_eq!(edit.save().unwrap_err().kind(), ErrorKind::Refused);
    assert!(edit.is_dirty() && edit.bytes() == bytes);
    assert_eq!(edit.force(true).save().unwrap().len(), 5);
}

#[test]
fn a_file_is_rewritten_through_its_containers() {
    let bytes = read(testdata("containers/mixed.so"));
    assert_eq!(File::new(&bytes).rewrite(|_, _| Ok(None)).unwrap(), bytes);
    let patch = |number, object: &[u8]| {
        let mut edit = Edit::new(object);
        edit.set(Kernels::All, ".vgpr_spill_count", number as u64).save()?;
        Ok(Some(edit.into_bytes()))
    };
    let (patched, mut found) = (File::new(&bytes).rewrite(patch).unwrap(), Vec::new());
    let collect = |_, object: &[u8]| {
        found.extend(spills(object));
        Ok::<_, hsaco::Error>(())
    };
    File::new(&patched).for_each(collect).unwrap();
    assert_eq!(found, (0..8).map(Some).collect::<Vec<_>>());
}
