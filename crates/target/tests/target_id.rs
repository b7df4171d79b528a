//! Spellings, e_flags and compatibility. The numbers are those that LLVM 14 and 22 write.

use hsaco_target::{Error, Feature, Mismatch, Processor, RelabelError, TargetId, generic_version};

fn id(text: &str) -> TargetId {
    text.parse().unwrap()
}

#[test]
fn intel_devices_are_targets_without_a_processor() {
    let tgllp: TargetId = "tgllp".parse().unwrap();
    assert_eq!(TargetId::from_intel_product(29).as_ref(), Some(&tgllp));
    assert_eq!((tgllp.to_string().as_str(), tgllp.intel_product(), tgllp.processor()), ("tgllp", Some(29), None));
    assert!(tgllp.runs_on(&tgllp).is_ok() && tgllp.runs_on(&"dg2".parse().unwrap()).is_err());
    assert!(tgllp.to_e_flags(5).is_err());
    assert_eq!(TargetId::from_intel_product(7), None);
    assert_eq!(id("bmg-g21").intel_product(), Some(1274));
    assert!(id("bmg").runs_on(&id("bmg-g21")).is_ok() && id("dg2").runs_on(&id("bmg-g21")).is_err());
}

#[test]
fn xnack_is_a_choice_on_gfx125_but_not_for_its_generic_target() {
    // Builds of LLVM have written the flag as unsupported, as left open and as on.
    for flags in [0x100_005b, 0x100_055b, 0x100_075b] {
        assert_eq!(TargetId::from_e_flags(flags, 6).to_string(), "gfx12-5-generic");
        assert_eq!(id("gfx12-5-generic").replace_in_e_flags(flags, 6), Ok(flags));
    }
    assert!(TargetId::from_e_flags(0x100_065b, 6).validate().is_err());
    // As clang 24 writes them.
    for (flags, name) in [(0x149, "gfx1250"), (0x249, "gfx1250:xnack-"), (0x3eb, "gfx1250-strict:xnack+")] {
        assert_eq!(TargetId::from_e_flags(flags, 6), id(name));
        assert_eq!(id(name).validate(), Ok(()));
    }
    assert!("gfx1250:xnack+:xnack+".parse::<TargetId>().is_err());
}

#[test]
fn a_subarchitecture_follows_the_processor() {
    for (old, new_id, expected) in [
        ("amdgpu10.30-amd-amdhsa-unknown-gfx1030", "gfx1031", "amdgpu10.31-amd-amdhsa-unknown-gfx1031"),
        ("amdgpu10.30-amd-amdhsa--gfx1030", "gfx10-3-generic", "amdgpu10.3-amd-amdhsa--gfx10-3-generic"),
        ("amdgpu9-amd-amdhsa--gfx9-generic", "gfx90c:xnack-", "amdgpu9.0c-amd-amdhsa--gfx90c:xnack-"),
        ("amdgpu9-amd-amdhsa--gfx906", "gfx906:xnack-", "amdgpu9-amd-amdhsa--gfx906:xnack-"),
        ("amdgpu12.50-amd-amdhsa--", "gfx1250-strict", "amdgpu12.50s-amd-amdhsa--gfx1250-strict"),
        ("amdgpu10.30-amd-amdhsa--gfx1031", "gfx1031", "amdgpu10.31-amd-amdhsa--gfx1031"),
        ("amdgpu9.42-amd-amdhsa--gfx942", "unknown-0x7f", "amdgcn-amd-amdhsa--unknown-0x7f"),
        ("amdgpu-amd-amdhsa--gfx1030", "gfx1031", "amdgpu-amd-amdhsa--gfx1031"),
        ("amdgcn-amd-amdpal--gfx1030", "gfx1031", "amdgcn-amd-amdpal--gfx1031"),
    ] {
        assert_eq!(hsaco_target::triple::replace_target_id(old, new_id).as_deref(), Some(expected));
        assert_eq!(id(expected), id(new_id));
    }
    let contradiction = "amdgpu10.30-amd-amdhsa--gfx1031".parse::<TargetId>().unwrap_err();
    assert_eq!(contradiction.to_string(), "the triple's amdgpu10.30 does not include gfx1031");
}

#[test]
fn every_spelling_is_read() {
    for (text, canonical) in [
        ("gfx90a:xnack-:sramecc+", "gfx90a:sramecc+:xnack-"),
        ("amdgcn-amd-amdhsa--gfx90a:xnack-", "gfx90a:xnack-"),
        ("amdgcn-amd-amdhsa-unknown-gfx906", "gfx906"),
        ("amdgcn-amd-amdhsa-gfx9-4-generic", "gfx9-4-generic"),
        ("amdgcn-amd-amdpal--gfx10-3-generic", "gfx10-3-generic"),
        ("amdgcn-amd-amdhsa--gfx906+xnack+sram-ecc", "gfx906:sramecc+:xnack+"),
        ("gfx906+xnack", "gfx906:sramecc-:xnack+"),
        ("gfx900+xnack", "gfx900:xnack+"),
        ("fiji", "gfx803"),
        ("amdgpu9.42-amd-amdhsa-unknown-gfx942:xnack-", "gfx942:xnack-"),
        ("amdgpu9.0a-amd-amdhsa--:xnack+", "gfx90a:xnack+"),
        ("amdgpu14.90-amd-amdhsa--gfx1490", "gfx1490"),
        ("gfx1490:xnack+", "gfx1490:xnack+"),
        ("amdgcn-amd-amdhsa--unknown-0x7f", "unknown-0x7f"),
    ] {
        assert_eq!(id(text).to_string(), canonical);
        assert_eq!(id(text), id(canonical));
    }
    assert_eq!((id("gfx1490").name(), id("gfx1490").processor()), ("gfx1490", None));
    assert_eq!((id("gfx900").xnack(), id("gfx900").sramecc()), (Feature::Any, Feature::Unsupported));
}

#[test]
fn mistakes_are_named() {
    for text in ["", "gfx", "sm_80", "GFX90A", "gfx90a-", "gfx9 0a", "amdgcn-amd-amdhsa--", "gfx9é", "unknown-0x100"] {
        assert!(matches!(text.parse::<TargetId>(), Err(Error::Processor(_))), "{text}");
    }
    for text in ["gfx90a:", "gfx90a:xnack", "gfx90a:xnack+:xnack-", "gfx90a:ecc+", "gfx90a+", "gfx906+xnack:sramecc+"] {
        assert_eq!(text.parse::<TargetId>(), Err(Error::Features(text.into())));
    }
    let message = |text, version| id(text).to_e_flags(version).unwrap_err().to_string();
    assert_eq!(message("gfx1030:xnack+", 5), "gfx1030 has no xnack setting");
    assert_eq!(message("gfx11-generic", 5), "code object v5 cannot name gfx11-generic");
    assert_eq!(message("gfx1490", 5), "the e_flags value of gfx1490 is not known");
}

#[test]
fn ids_sort_by_generation() {
    assert!(["gfx803", "gfx90c", "gfx90a", "gfx90a:xnack-", "gfx1030", "gfx1490"].map(id).is_sorted());
}

#[test]
fn names_and_machs_are_unique() {
    assert!(Processor::all().is_sorted_by_key(Processor::generation));
    for processor in Processor::all() {
        assert_eq!(Processor::from_name(processor.name()), Some(processor));
        assert_eq!(Processor::from_mach(processor.mach()), Some(processor));
    }
}

#[test]
fn e_flags_of_each_version() {
    for (text, version, flags) in [
        ("gfx900:xnack+", 2, 0x12c),
        ("gfx906:sramecc+:xnack-", 3, 0x22f),
        ("gfx803", 4, 0x2a),
        ("gfx90a", 4, 0x53f),
        ("gfx942:sramecc+:xnack-", 5, 0xe4c),
        ("gfx940", 5, 0x540),
        ("gfx9-generic", 6, 0x0100_0151),
        ("unknown-0x7f:sramecc-:xnack+", 6, 0xb7f),
    ] {
        assert_eq!(id(text).to_e_flags(version), Ok(flags), "{text}");
        assert_eq!(TargetId::from_e_flags(flags, version), id(text));
    }
    assert_eq!(generic_version(0x0100_0151), 1);
    assert_eq!(TargetId::from_e_flags(0x3, 2).xnack(), Feature::On);
}

#[test]
fn replacing_the_target_keeps_other_bits() {
    for (flags, version, text, expected) in [
        (0x00ab_c036, 5, "gfx1031", 0x00ab_c037),
        (0x0000_0d2c, 3, "gfx902:xnack-", 0x0000_0c2d),
        (0x0200_1151, 6, "gfx9-generic:xnack-", 0x0200_1251),
        (0x0200_1151, 6, "gfx900", 0x0000_112c),
        (0x0000_0036, 6, "gfx10-3-generic", 0x0100_0053),
        (0x0000_003f, 5, "gfx90a", 0x0000_003f),
        (0x0000_0003, 2, "gfx900:xnack-", 0x0000_0002),
    ] {
        assert_eq!(id(text).replace_in_e_flags(flags, version), Ok(expected), "{text}");
    }
}

#[test]
fn v2_isa_versions() {
    for (version, text) in [((8, 0, 0), "gfx802"), ((9, 0, 1), "gfx900:xnack+"), ((9, 0, 6), "gfx906:sramecc-:xnack-")]
    {
        assert_eq!(TargetId::from_isa_version(version), id(text));
    }
    assert_eq!(TargetId::from_isa_version((13, 1, 10)).name(), "gfx131a");
    assert_eq!(id("gfx802").to_isa_version(), Ok((8, 0, 2)));
    for text in ["gfx801:xnack-", "gfx90c:xnack+", "gfx906:sramecc+", "gfx908"] {
        assert!(matches!(id(text).to_isa_version(), Err(Error::Version { version: 2, .. })), "{text}");
    }
}

#[test]
fn loading_follows_hip() {
    for (code, device, expected) in [
        ("gfx90a", "gfx90a:sramecc+:xnack-", Ok(())),
        ("gfx90a:xnack+", "gfx90a", Ok(())),
        ("gfx90a:xnack+", "gfx90a:sramecc+:xnack-", Err(Mismatch::Xnack { needed: Feature::On })),
        ("gfx90a:sramecc-", "gfx90a:sramecc+:xnack-", Err(Mismatch::Sramecc { needed: Feature::Off })),
        ("gfx9-generic", "gfx906:sramecc+:xnack-", Ok(())),
        ("gfx9-generic", "gfx908", Err(Mismatch::Processor)),
        ("gfx1100", "gfx11-generic", Err(Mismatch::Processor)),
        ("gfx1030", "gfx1031", Err(Mismatch::Processor)),
        ("gfx1490", "gfx1490:xnack-", Ok(())),
    ] {
        assert_eq!(id(code).runs_on(&id(device)), expected, "{code} on {device}");
    }
}

#[test]
fn relabelling_only_narrows() {
    for (from, to) in [("gfx1030", "gfx1031"), ("gfx90a", "gfx90a:xnack-"), ("gfx9-generic", "gfx906:sramecc+")] {
        assert_eq!(id(from).check_relabel(&id(to)), Ok(()));
    }
    for (from, to) in
        [("gfx1030", "gfx942"), ("gfx1100", "gfx1102"), ("gfx1100", "gfx11-generic"), ("gfx940", "gfx942")]
    {
        assert!(matches!(id(from).check_relabel(&id(to)), Err(RelabelError::Processor { .. })), "{from} to {to}");
    }
    for to in ["gfx90a", "gfx90a:xnack+"] {
        let message = id("gfx90a:xnack-").check_relabel(&id(to)).unwrap_err().to_string();
        assert_eq!(message, "the code was built for xnack- only, so the new target id must keep that");
    }
    assert_eq!(id("gfx1030").check_relabel(&id("gfx1037")), Err(RelabelError::Unknown("gfx1037".into())));
    assert!(matches!(id("gfx1030").check_relabel(&id("gfx1031:xnack-")), Err(RelabelError::Invalid(_))));
}
