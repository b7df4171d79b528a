//! Bundle ids, tables and compression.

use goblin::elf::program_header::PT_LOAD;
use hsaco_container::{Compression, Method, compress, plain_bundle};

use crate::damage::*;
use crate::platform::platform;
use crate::{findings, object, rules, sound, tells_apart};

/// A bundle of these objects, each labelled with a target.
pub(crate) fn bundle(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let ids: Vec<_> = entries.iter().map(|(target, _)| format!("hipv4-amdgcn-amd-amdhsa--{target}")).collect();
    plain_bundle(&ids.iter().zip(entries).map(|(id, entry)| (id.as_str(), entry.1)).collect::<Vec<_>>(), 4096)
}

pub(crate) fn compressed(plain: &[u8]) -> Vec<u8> {
    compress(plain, Compression { version: 2, method: Method::Zstd }).unwrap()
}

#[test]
fn ids() {
    let with_id = |id| plain_bundle(&[(id, &object("v4-gfx906.hsaco"))], 8);
    for bad in [
        "hipv4-amdgcn-amd-amdhsa-gfx906",
        "hip-amdgcn-amd-amdhsa-gfx906",
        "hipv4-amdgcn-amd-amdhsa-unknown-gfx906",
        "hipv4-amdgcn-amd-amdhsa--",
    ] {
        tells_apart("bundle-id", &with_id("hip-amdgcn-amd-amdhsa--gfx906"), &with_id(bad), bad);
    }
    assert_eq!(rules(&with_id("openmp-amdgcn-amd-amdhsa-gfx906")), [""; 0]);
}

#[test]
fn ids_that_only_some_releases_match() {
    let severities = |id: &str, is_compressed: bool| {
        let plain = plain_bundle(&[(id, &object("v4-gfx906.hsaco"))], 8);
        let file = if is_compressed { compressed(&plain) } else { plain };
        ["", "5.7", "6.3", "7.2", "10.0"].map(|rocm| {
            let found = findings(&file, &platform("gfx906", rocm));
            assert!(found.iter().all(|it| it.rule != "gpu-no-code"), "{id}: {found:#?}");
            found.iter().find(|it| it.rule == "bundle-id").map_or("", |it| it.severity.name())
        })
    };
    let (old, unknown) = ("hip-amdgcn-amd-amdhsa-gfx906", "hipv4-amdgcn-amd-amdhsa-unknown-gfx906");
    assert_eq!(severities(old, false), ["warning", "warning", "error", "error", "error"]);
    assert_eq!(severities(old, true), ["warning", "warning", "warning", "error", "error"]);
    assert_eq!(severities(unknown, false), ["warning", "error", "error", "error", "warning"]);
    assert_eq!(severities(unknown, true), [""; 5]);
    assert_eq!(severities("hipv4-amdgpu9.06-amd-amdhsa-unknown-gfx906", false), [""; 5]);
}

#[test]
fn label_against_object() {
    let (off, any) = (sound(), object("v4-gfx906.hsaco"));
    let good =
        bundle(&[("gfx90a:xnack-", &off), ("gfx906:xnack+", &any), ("gfx1201", &object("v6-gfx12-generic.hsaco"))]);
    assert_eq!(rules(&good), [""; 0]);
    tells_apart("bundle-target", &good, &bundle(&[("gfx908", &any)]), "target ID gfx908, but its object is for gfx906");
    tells_apart("bundle-target", &good, &bundle(&[("gfx90a", &off)]), "for gfx90a:xnack-");
    tells_apart("bundle-target", &good, &bundle(&[("gfx9-generic", &any)]), "for gfx906");
    tells_apart("bundle-unlinked", &good, &bundle(&[("gfx90a", &object("v5-gfx90a.o"))]), "relocatable");
    tells_apart("unreadable", &good, &bundle(&[("gfx90a", b"not an object")]), "not a code object");
    assert_eq!(rules(&bundle(&[("gfx900", &object("v3-gfx900.hsaco"))])), ["old-version"]);
}

#[test]
fn first_compatible_entry_wins() {
    let any = object("v4-gfx906.hsaco");
    let of = |first, second| bundle(&[(first, &any), (second, &any)]);
    tells_apart(
        "bundle-shadowed",
        &of("gfx906:xnack+", "gfx906"),
        &of("gfx906", "gfx906:xnack+"),
        "gfx906:xnack+ is never",
    );
    tells_apart("bundle-shadowed", &of("gfx9-generic", "gfx906"), &of("gfx906", "gfx906"), "never used");
}

#[test]
fn order_decides_nothing_in_a_compressed_bundle() {
    let any = object("v4-gfx906.hsaco");
    let of = |first, second| compressed(&bundle(&[(first, &any), (second, &any)]));
    tells_apart("bundle-shadowed", &of("gfx906:xnack+", "gfx906:xnack-"), &of("gfx906:xnack+", "gfx906"), "either");
}

#[test]
fn table_size() {
    // The magic, the count and a row take 56 bytes, without the id.
    let of_size = |size: usize| plain_bundle(&[(&"x".repeat(size - 56), &sound())], 8);
    tells_apart("bundle-table-size", &of_size(4096), &of_size(4097), "4097 bytes");
}

#[test]
fn compression() {
    let good = object("containers/compressed-v2.co");
    tells_apart("bundle-hash", &good, &with_u64(&good, 16, 1), "bundle 0 at 0x0");
    tells_apart("bundle-padding", &good, &[&good[..], &[0; 8]].concat(), &format!("has {} bytes", good.len()));
    let first = compress(&object("containers/plain.bundle"), Compression { version: 1, method: Method::Zlib }).unwrap();
    tells_apart("bundle-version", &good, &first, "version 1");
}

#[test]
fn host_segments() {
    let good = object("containers/mixed.so");
    let offset_field = segments(&good, PT_LOAD).last().unwrap() + 8;
    let offset = u64::from_le_bytes(good[offset_field..][..8].try_into().unwrap());
    tells_apart("host-segment", &good, &with_u64(&good, offset_field, offset + 16), "at another place in its page");
    tells_apart("host-segment", &good, &with_u64(&good, offset_field, offset + (1 << 20)), "past the end of the file");
}

#[test]
fn host_wrappers() {
    let good = object("containers/mixed.so");
    let wrappers = section(&good, ".hipFatBinSegment").offset;
    tells_apart("host-wrapper", &good, &with_u32(&good, wrappers + 24 + 4, 2), "wrong magic or version");

    // lld keeps the pointer in an addend, and maps the bundles at their offset.
    let (first, table) = (section(&good, ".hip_fatbin").offset as u64, section(&good, ".rela.dyn").offset);
    let addend = table + find(&good[table..], &first.to_le_bytes());
    tells_apart("host-wrapper", &good, &with_u64(&good, addend, first + 8), "where no bundle starts");
}
