//! The third outcome of a gate, and the values that are only bounds.

use serde_json::json;

use crate::harness::Shell;

const STACK: &str = "hsaco set v5-gfx90a.hsaco -k gather .uses_dynamic_stack=true -o stack";

/// The status of `check` under each condition.
fn expect_statuses(shell: &Shell, input: &str, cases: &[(&str, i32)]) {
    for (condition, status) in cases {
        shell.exits(*status, &format!("hsaco check {input} --deny '{condition}'"));
    }
}

#[test]
fn a_dynamic_stack_is_marked_warned_of_and_decides_only_upwards() {
    let shell = Shell::new();
    shell.ok(STACK);
    assert!(shell.ok("hsaco kernels stack").contains(" 164+? "));
    assert_eq!(shell.column("hsaco kernels stack -k gather", "private_segment_fixed_size"), json!([164]));
    assert!(shell.ok("hsaco check stack").contains("HIP's default stack has 1,024 bytes"));
    let cases = [
        ("private_segment_fixed_size>163", 1),
        ("private_segment_fixed_size", 1),
        ("private_segment_fixed_size>164", 2),
        ("private_segment_fixed_size==164", 2),
        ("private_segment_fixed_size<200", 2),
        ("private_segment_fixed_size<164", 0),
        ("private_segment_fixed_size==100", 0),
        ("private_segment_fixed_size<vgpr_count", 0),
        ("!uses_dynamic_stack && private_segment_fixed_size>164", 0),
    ];
    expect_statuses(&shell, "stack -k gather", &cases);
}

#[test]
fn a_kernel_that_is_not_judged_is_named_beside_those_that_are() {
    let shell = Shell::new();
    shell.ok(STACK);
    let check = "hsaco check stack --deny 'private_segment_fixed_size>200'";
    shell.fails(check, &["stack: gather", "at least 164", "--allow not-judged"]);
    assert!(shell.exits(2, check).0.contains("warning not-judged"));
    assert!(shell.exits(2, &format!("{check} --summary")).0.contains("unjudged"));
    assert!(shell.exits(2, &format!("{check} --format markdown")).0.contains("could not judge everything"));
    for (status, more) in [(0, "--allow not-judged"), (1, "--deny 'group_segment_fixed_size==256'")] {
        let remarks = shell.exits(status, &format!("{check} {more}")).1;
        assert!(remarks.lines().last().unwrap().contains("Not judged: 1 kernel."), "{remarks}");
    }
    shell.ok(&format!("{check} -k gather --allow not-judged"));
}

#[test]
fn a_format_without_the_field_is_only_remarked_on() {
    let shell = Shell::new();
    shell.ok("mkdir both && cp intel/dg2.zebin v5-gfx90a.hsaco both && hsaco kernels both --format json > saved");
    for line in [
        "check both --deny 'sgpr_count>100'",
        "diff both both --fail-on-increase sgpr_count",
        "diff saved saved --fail-on-increase sgpr_count",
    ] {
        assert!(shell.exits(0, &format!("hsaco {line}")).1.contains("whose format"), "{line}");
    }
    shell.fails("hsaco check intel/dg2.zebin --deny 'sgpr_count>100'", &["nothing could be judged"]);
}

#[test]
fn occupancy_on_unknown_lds_is_an_upper_bound() {
    let shell = Shell::new();
    for file in ["v2-gfx803.hsaco", "v5-gfx90a.hsaco"] {
        assert_eq!(shell.column(&format!("hsaco kernels {file}"), "uses_dynamic_lds"), json!([false, true, false]));
    }
    let table = shell.ok("hsaco kernels v5-gfx90a.hsaco -k gather --columns group_segment_fixed_size,occupancy");
    assert_eq!(Vec::from_iter(table.split_whitespace()), ["LDS", "WAVES", "0+?", "<=8"]);
    let cases = [("occupancy<9", 1), ("occupancy<4", 2), ("occupancy>8", 0), ("occupancy_limit==lds", 2)];
    expect_statuses(&shell, "v5-gfx90a.hsaco -k gather", &cases);
    expect_statuses(&shell, "v5-gfx90a.hsaco --dynamic-lds 0", &[("occupancy<4", 0), ("occupancy_limit==lds", 0)]);
}

#[test]
fn tritons_lds_is_not_lost_with_an_empty_file_or_a_link() {
    let shell = Shell::new();
    shell.ok("mkdir cache links && cp v5-gfx90a.hsaco cache/k.hsaco && ln -s ../cache/k.hsaco links/other.hsaco");
    shell.write("cache/k.json", r#"{"hash": "a", "shared": 65536, "num_warps": 4, "name": "names"}"#);
    for input in ["cache", "links", "links/other.hsaco"] {
        expect_statuses(&shell, &format!("{input} -k names"), &[("occupancy<4", 1)]);
    }
    for remains in ["", "{\"ha", "\0\0\0"] {
        shell.write("cache/k.json", remains);
        expect_statuses(&shell, "cache -k names", &[("occupancy<4", 2), ("vgpr_count>100", 0)]);
    }
}

#[test]
fn a_bound_decides_a_comparison_only_where_it_is_certain() {
    let shell = Shell::new();
    shell.ok(&format!("{STACK} && cp v5-gfx90a.hsaco fixed"));
    for file in ["stack", "fixed"] {
        shell.ok(&format!("hsaco set {file} -k gather .private_segment_fixed_size=200 -o more-{file}"));
    }
    let gate = "--fail-on-increase private_segment_fixed_size";
    for (old, new, status) in [
        ("fixed", "more-stack", 1),
        ("stack", "more-stack", 1),
        ("fixed", "stack", 2),
        ("stack", "stack", 2),
        ("more-fixed", "stack", 2),
        ("stack", "more-fixed", 2),
        ("stack", "fixed", 0),
    ] {
        shell
            .ok(&format!("hsaco kernels {old} --format json > old.json; hsaco kernels {new} --format json > new.json"));
        for builds in [&format!("{old} {new}"), "old.json new.json"] {
            let remarks = shell.exits(status, &format!("hsaco diff {builds} {gate}")).1;
            assert_eq!(remarks.contains("gather: in "), status == 2, "{old} {new}: {remarks}");
            shell.exits(status % 2, &format!("hsaco diff {builds} {gate} --allow not-judged"));
        }
    }
    assert!(shell.exits(1, "hsaco diff fixed more-stack").0.contains("200+?"));

    // Both builds get the same launch, so its LDS matters only if the kernel's own has risen.
    shell.ok("hsaco set fixed -k gather .group_segment_fixed_size=512 -o more-lds");
    let gates = "--fail-on-decrease occupancy --fail-on-increase group_segment_fixed_size";
    shell.ok(&format!("hsaco diff fixed fixed {gates} && hsaco diff more-lds fixed {gates}"));
    shell.exits(1, &format!("hsaco diff fixed more-lds {gates}"));
    let line = "hsaco diff fixed more-lds --fail-on-decrease occupancy";
    shell.fails(line, &["gather", "at most 8", "Not judged: 1 kernel."]);
    shell.ok(&format!("{line} --dynamic-lds 1K"));
    shell.fails("hsaco diff fixed fixed --allow denied", &["only not-judged"]);
}

#[test]
fn a_kernel_is_judged_across_a_change_of_its_features() {
    let shell = Shell::new();
    shell.ok("hsaco retarget v5-gfx90a.hsaco --to gfx90a:sramecc+:xnack- -o same");
    shell.ok("hsaco set same -k names .vgpr_count=90 -o worse && hsaco bundle worse v5-gfx1030.hsaco -o new");
    shell.ok("hsaco bundle v5-gfx90a.hsaco v5-gfx1030.hsaco -o old");
    let (table, totals) = shell.exits(1, "hsaco diff old new --fail-on-increase vgpr_count");
    assert!(table.contains(" target ") && totals.contains("0 added, 0 removed. 1 failure."), "{table}{totals}");
    shell.ok("hsaco diff v5-gfx90a.hsaco same --fail-on-increase vgpr_count");
    shell.exits(1, "hsaco diff v5-gfx90a.hsaco same --fail-on-removed");
}

#[test]
fn a_workgroup_whose_vgprs_do_not_fit_is_an_error_however_it_is_known() {
    let shell = Shell::new();
    // gfx90a has 4 SIMDs with 512 VGPRs each: 3 waves of 136, or 768 work-items.
    shell.ok("hsaco set v5-gfx90a.hsaco -k names .vgpr_count=136 .max_flat_workgroup_size=1024 --force -o k.hsaco");
    shell.ok("hsaco check k.hsaco -k names --workgroup-size 768");
    assert!(
        shell.exits(1, "hsaco check k.hsaco -k names --workgroup-size 769").0.contains("error launch-workgroup-size")
    );
    shell.write("k.json", r#"{"hash": "a", "shared": 0, "num_warps": 16, "name": "names"}"#);
    assert!(shell.exits(1, "hsaco check k.hsaco").0.contains("error launch-workgroup-size"));
}

#[test]
#[ignore = "needs LLVM"]
fn code_behind_a_pointer_is_not_judged_and_nor_are_hazards() {
    let shell = Shell::new();
    let source = r#"
        __attribute__((device, noinline)) int f(int n, int *p) { volatile int a[8]; a[n & 7] = n; return a[*p & 7]; }
        __attribute__((device)) int (*g)(int, int *) = f;
        extern "C" __attribute__((global)) void indirect(int *p) { p[0] = g(p[1], p); }
        extern "C" __attribute__((global)) void plain(int *p) { p[0] = 1; }"#;
    shell.write("k.hip", source);
    shell.ok(&format!("{HIP} -o k"));
    shell.fails("hsaco check k --deny 'scratch_count>0'", &["indirect", "at least 0"]);
    let closing = shell.exits(0, "hsaco check k --deny 'scratch_count>0' -k plain").1;
    assert!(closing.trim_end().ends_with("Not judged: waits and hazards."), "{closing}");
}

const HIP: &str =
    "clang-22 -x hip --offload-device-only --no-gpu-bundle-output -nogpulib -nogpuinc -O2 --offload-arch=gfx90a k.hip";

#[test]
#[ignore = "needs LLVM"]
fn a_comparison_of_the_code_covers_functions_and_variables() {
    let shell = Shell::new();
    let source = r#"
        static __attribute__((device, noinline)) int add(int x) { return x + STEP; }
        static __attribute__((device, noinline)) int twice(int x) { return x * 2; }
        __attribute__((device)) int table[2] = {TABLE};
        __attribute__((constant)) int limits[2] = {LIMITS};
        __attribute__((device)) int (*tasks[2])(int) = {TASKS};
        extern "C" __attribute__((global)) void k(int *p) {
          p[0] = add(p[1]) + twice(p[3]) + table[p[2] & 1] + limits[p[2] & 1];
        }
        extern "C" __attribute__((global)) void other(int *p) { p[0] = OTHER; }"#;
    shell.write("k.hip", source);
    let build = |change: &str, file: &str| {
        let usual = "-DSTEP=1 -DTABLE=0,1 -DLIMITS=0,1 -DTASKS=add,twice -DOTHER=1";
        shell.ok(&format!("{HIP} -w {usual} {change} -o {file}"));
    };
    build("", "old");
    shell.ok("hsaco kernels old --code-hash --format json > saved && hsaco diff saved old --code");
    for (change, field) in [
        ("-DSTEP=2", "function_hash"),
        ("-DTABLE=1,0", "variable_hash"),
        ("-DLIMITS=0,2", "variable_hash"),
        ("-DTASKS=add,add", "variable_hash"),
    ] {
        build(change, "new");
        shell.ok("hsaco diff old new");
        for old in ["old", "saved"] {
            let rows = shell.exits(1, &format!("hsaco diff {old} new --code -k k --format jsonl")).0;
            assert!(rows.contains(field), "{change}: {rows}");
        }
    }
    build("-DOTHER=2", "new");
    shell.ok("hsaco diff old new --code -k k");
}

#[test]
fn a_split_library_without_its_archives_does_not_pass_beside_a_judged_object() {
    let shell = Shell::new();
    shell.ok("mkdir in && cp v5-gfx90a.hsaco containers/split.so in");
    shell.fails("hsaco check in --deny 'vgpr_count>100'", &["not judged", "split.so", "archives are missing"]);
    shell.ok("hsaco check in --deny 'vgpr_count>100' --allow not-judged");
}
