//! Opening, patching and saving, as a Rust program does it.

use std::error::Error as _;
use std::sync::Mutex;

use hsaco::rows::Query;
use hsaco::{Error, ErrorKind, Files, Observer, Options, Patch, Selection};
use hsaco_test_support::{Scratch, archives, read, testdata};

fn lds(files: &Files) -> Vec<u64> {
    files.kernels(&Query::new()).unwrap().iter().map(|row| row["group_segment_fixed_size"].as_u64().unwrap()).collect()
}

#[test]
fn patches_build_on_each_other_and_leave_the_original() {
    let scratch = Scratch::default();
    let library = hsaco::open(scratch.write("lib.so", read(testdata("containers/mixed.so")))).unwrap();
    let second = library.select(&Selection::new().kernels(["sec*"])).unwrap();
    let tuned = second.patch(&Patch::set(".group_segment_fixed_size", 64)).unwrap();
    let small = tuned.patch(&Patch::prune(["gfx906".parse().unwrap()])).unwrap();
    small.save_in_place().unwrap();
    assert_eq!(small.changes().iter().map(|it| it.object).collect::<Vec<_>>(), [Some(2), Some(3), None]);
    assert_eq!(lds(&hsaco::open(scratch.path("lib.so")).unwrap()), [0, 64, 0, 0]);
    assert_eq!((lds(&library), lds(&tuned)), (vec![0; 8], vec![0, 0, 64, 64, 0, 0, 0, 0]));
    // It was made from a file that is no longer there.
    assert_eq!(tuned.save_in_place().unwrap_err().kind(), ErrorKind::Conflict);
}

#[test]
fn a_baseline_holds_any_figure_of_64_bits() {
    let baseline = |size: &str| Files::from_bytes(format!(r#"{{"name":"k","target":null,"code_size":{size}}}"#));
    let diff = |size| baseline(size).diff(&baseline("1"), &hsaco::diff::Gates::new());
    assert_eq!(diff("18446744073709551615").unwrap().rows().next().unwrap()["old"].as_u64(), Some(u64::MAX));
    for size in ["18446744073709551616", "1e30", "-1"] {
        assert!(diff(size).unwrap_err().message().contains("code_size cannot be"), "{size}");
    }
    assert!(diff(&"[".repeat(100_000)).unwrap_err().message().contains("recursion limit"));
}

#[test]
fn the_short_way_has_the_guards() {
    let bytes = read(testdata("containers/mixed.so"));
    let renamed = Files::from_bytes(bytes).patch(&Patch::rename("first", "other"));
    assert_eq!(renamed.unwrap_err().kind(), ErrorKind::Refused);
    assert_eq!(Patch::replace(&Files::from_bytes("junk")).unwrap_err().kind(), ErrorKind::Invalid);
}

#[test]
fn a_whole_object_in_place_of_a_cut_one_gets_its_own_target_as_id() {
    let (whole, id) = (read(testdata("v5-gfx1031.hsaco")), "hipv4-amdgcn-amd-amdhsa--gfx1030");
    let bundle = hsaco_container::plain_bundle(&[(id, &whole[..whole.len() - 8])], 8);
    let patch = Patch::replace(&Files::from_bytes(whole.clone())).unwrap().force(true);
    let mended = Files::from_bytes(bundle).patch(&patch).unwrap().bytes().unwrap();
    assert_eq!(*mended, hsaco_container::plain_bundle(&[(&id.replace("1030", "1031"), &whole)], 8));
}

#[test]
fn an_error_has_its_place_as_data() {
    let (scratch, whole) = (Scratch::default(), read(testdata("v5-gfx90a.hsaco")));
    let section_table = u64::from_le_bytes(*whole[40..].first_chunk().unwrap());
    let archive = archives::ar(&[("good.o", &whole), ("cut.o", &whole[..4000])]);
    let path = scratch.write("a.whl", archives::wheel(&[("lib/x.a", &archive)]));
    let error = hsaco::open(&path).unwrap().kernels(&Query::new()).unwrap_err();
    let place = (error.file(), error.member(), error.object(), error.offset());
    assert_eq!(place, (path.to_str(), Some("lib/x.a/cut.o"), Some(1), Some(section_table)));
    assert!(error.to_string().contains("object 1 (member lib/x.a/cut.o") && error.source().is_some(), "{error}");

    let error = hsaco::open(scratch.path("missing")).unwrap_err();
    let cause = error.source().and_then(|source| source.downcast_ref::<std::io::Error>()).map(std::io::Error::kind);
    assert_eq!((error.kind(), cause), (ErrorKind::Io, Some(std::io::ErrorKind::NotFound)));
}

#[test]
fn an_observer_can_go_on_past_a_fault_or_end_the_work() {
    static FAULTS: Mutex<Vec<Error>> = Mutex::new(Vec::new());
    struct Lenient;
    impl Observer for Lenient {
        fn fault(&self, error: Error) -> hsaco::Result<()> {
            FAULTS.lock().unwrap().push(error);
            Ok(())
        }
    }
    let files = Options::new().observer(Lenient).open(["src/kernels.cl", "v5-gfx90a.hsaco"].map(testdata)).unwrap();
    assert_eq!((lds(&files).len(), FAULTS.lock().unwrap().len()), (3, 1));
    assert_eq!(files.bundle(false).unwrap_err().kind(), ErrorKind::Incomplete);

    struct Impatient;
    impl Observer for Impatient {
        fn advance(&self, _: u64) -> hsaco::Result<()> {
            Err(std::io::Error::from(std::io::ErrorKind::Interrupted).into())
        }
    }
    let files = Options::new().observer(Impatient).open([testdata("containers/mixed.so")]).unwrap();
    assert_eq!(files.objects().unwrap_err().kind(), ErrorKind::Io);
    assert_eq!(files.patch(&Patch::prune([]).compress(true)).unwrap_err().kind(), ErrorKind::Io);
}

/// This is a test of the types alone.
const _: () = {
    use hsaco::{check, diff, rows};
    const fn can_be_shared<T: Send + Sync>() {}
    can_be_shared::<(Files, hsaco::Patched, Patch, Options, Selection, Error, hsaco::Bytes, hsaco::Changed)>();
    can_be_shared::<(hsaco::Object, hsaco::CodeObject, hsaco::Kernel, hsaco::Edit, rows::KernelRow, rows::Row, Query)>(
    );
    can_be_shared::<(check::Checks, check::Found, diff::Gates, diff::Comparison)>();
};

#[test]
fn details_are_the_same_without_a_tree() {
    let both = |row: &hsaco::rows::KernelRow| {
        let (mut direct, mut by_tree) = (Vec::new(), Vec::new());
        row.kernel().write_details_json(&mut direct);
        for (name, cell) in row.kernel().details() {
            by_tree.extend(format!(",\"{name}\":").bytes());
            cell.write_json(&mut by_tree);
        }
        assert_eq!(String::from_utf8(direct), String::from_utf8(by_tree));
    };
    let names =
        ["v5-gfx90a.hsaco", "v5-printf.o", "v6-gfx12-generic.hsaco", "v2-gfx803.hsaco", "handwritten.hsaco", "pal.o"];
    for name in names {
        let files = hsaco::open(testdata(name)).unwrap();
        files.walk_kernels(&Query::new(), |rows| rows.iter().for_each(both), |()| Ok(())).unwrap();
    }
    let odd = hsaco::note::Value::from_yaml(r#"{..a: ["\u2028é\"", -1, 0.5, {}], 7: x}"#).unwrap();
    for value in [odd.entries()[0].1.clone(), odd] {
        let files = hsaco::open(testdata(names[0])).unwrap().patch(&Patch::set(".odd", value).create(true)).unwrap();
        files.walk_kernels(&Query::new(), |rows| rows.iter().for_each(both), |()| Ok(())).unwrap();
    }
}

#[test]
fn a_request_that_would_be_ignored_is_invalid() {
    let files = hsaco::open(testdata("containers/mixed.so")).unwrap();
    let set = || Patch::set(".vgpr_spill_count", 1);
    let patches = [
        Patch::prune([]),
        Patch::prune([]).compress(true).delete(true),
        Patch::assign([]),
        Patch::notes([]),
        set().delete(true),
        set().strip_debug(true),
        Patch::rename("second", "third").create(true),
        Patch::rename("second", "third").code(true),
    ];
    for patch in patches {
        assert_eq!(files.patch(&patch).unwrap_err().kind(), ErrorKind::Invalid, "{patch:?}");
    }
    assert_eq!(files.kernels(&hsaco::rows::Query::new().reverse(true)).unwrap_err().kind(), ErrorKind::Invalid);
}
