//! `diff` between two releases.

use hsaco_test_support::real;
use serde_json::{Value, json};

use crate::harness::Shell;

/// Some fields of each row of a line that finds a difference.
fn found(shell: &Shell, line: &str, fields: &[&str]) -> Value {
    let rows: Vec<Value> =
        serde_json::from_str(&shell.exits(1, &format!("hsaco diff {line} --format json")).0).unwrap();
    rows.iter().map(|row| fields.iter().map(|&field| row[field].clone()).collect::<Value>()).collect()
}

#[test]
fn a_summary_has_totals_and_puts_the_worst_first() {
    let shell = Shell::new();
    shell.ok("hsaco set v5-gfx90a.hsaco -k gather .vgpr_spill_count=9 -o old");
    shell.ok("hsaco set old -k gather .vgpr_spill_count=7 '.args[0].name=a' '.args[1].name=b' -o new");
    shell.ok("hsaco set new -k names .vgpr_spill_count=1 .vgpr_count=128 -i");
    shell.ok("hsaco set new -k reverse .vgpr_spill_count=30 .group_segment_fixed_size=32768 -i");
    let totals = found(&shell, "old new --summary", &["field", "changed", "worse", "better", "old", "new"]);
    for row in [
        json!(["kernel_count", 0, null, null, 3, 3]),
        json!(["occupancy", 2, 2, 0, 24, 13]),
        json!(["vgpr_spill_count", 3, 2, 1, 9, 38]),
        json!(["sgpr_spill_count", 0, 0, 0, 0, 0]),
        json!([".args[].name", 1, null, null, null, null]),
    ] {
        assert!(totals.as_array().unwrap().contains(&row), "{row} in {totals}");
    }
    let worst = |gate| {
        let text = shell.exits(1, &format!("hsaco diff old new --summary {gate}")).0;
        let lines = text.split("What got worse most\n").nth(1).unwrap().lines().skip(1).take(3);
        lines
            .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ").replace("gfx90a:xnack- ", ""))
            .collect::<Vec<_>>()
    };
    assert_eq!(worst(""), ["occupancy 8 1 reverse", "occupancy 8 4 names", "vgpr_spill_count 0 30 reverse"]);
    assert_eq!(worst("--fail-on-increase vgpr_count")[0], "FAILS vgpr_count 2 128 names");
    assert_eq!(shell.ok("hsaco diff old old --summary"), "");
}

#[test]
fn code_is_compared_on_request() {
    let shell = Shell::new();
    let mut bytes = shell.read("v5-gfx90a.hsaco");
    let address = shell.column("hsaco kernels v5-gfx90a.hsaco -k gather", "address")[0].as_u64().unwrap();
    let elf = goblin::elf::Elf::parse(&bytes).unwrap();
    let text = elf.section_headers.iter().find(|section| section.vm_range().contains(&(address as usize))).unwrap();
    let offset = (address - text.sh_addr + text.sh_offset) as usize;
    bytes[offset] ^= 1;
    shell.write("new", bytes);
    shell.ok("hsaco kernels v5-gfx90a.hsaco --format json > plain.json");
    shell.ok("hsaco kernels v5-gfx90a.hsaco --format json --code-hash > hashed.json");
    for old in ["v5-gfx90a.hsaco", "hashed.json"] {
        shell.ok(&format!("hsaco diff {old} new && hsaco diff {old} v5-gfx90a.hsaco --code"));
        shell.ok(&format!("hsaco diff {old} new --code --fail-on-increase vgpr_count"));
        assert_eq!(found(&shell, &format!("{old} new --code"), &["field", "name"]), json!([["code_hash", "gather"]]));
    }
    shell.fails("hsaco diff plain.json new --code", &["plain.json", "--code-hash"]);
    let alone = || {
        let totals = found(&shell, "v5-gfx90a.hsaco new --code --summary", &["field", "changed"]);
        totals.as_array().unwrap().iter().find(|row| row[0] == "code_hash_alone").unwrap()[1].clone()
    };
    assert_eq!(alone(), 1);
    shell.ok("hsaco set new -k gather .vgpr_spill_count=1 -i");
    assert_eq!(alone(), 0);
}

#[test]
fn kernels_are_paired_across_a_version_namespace() {
    let shell = Shell::new();
    // clang's names for rocprim::detail::scan<rocprim::config>(rocprim::config *), within each inline namespace.
    let names = [
        ("none", "_ZN7rocprim6detail4scanINS_6configEEEvPT_"),
        ("old", "_ZN7rocprim17ROCPRIM_400001_NS6detail4scanINS0_6configEEEvPT_"),
        ("new", "_ZN7rocprim17ROCPRIM_400600_NS6detail4scanINS0_6configEEEvPT_"),
        ("other", "_ZN7rocprim17ROCPRIM_400600_NS7detail24scanINS0_6configEEEvPT_"),
    ];
    for (file, name) in names {
        shell.ok(&format!("hsaco rename v5-gfx90a.hsaco gather {name} -o {file}"));
    }
    shell.ok("hsaco set new -k '*scan*' .vgpr_spill_count=4 -i && hsaco kernels old --format json > saved");
    for (old, version) in [("old", Some("ROCPRIM_400001_NS")), ("saved", Some("ROCPRIM_400001_NS")), ("none", None)] {
        assert_eq!(
            found(&shell, &format!("{old} new --fail-on-increase vgpr_spill_count"), &["field", "old", "new", "fails"]),
            json!([["inline_namespace", version, "ROCPRIM_400600_NS", false], ["vgpr_spill_count", 0, 4, true]])
        );
    }
    assert_eq!(found(&shell, "old other", &["change"]), json!([["removed"], ["added"]]));
}

#[test]
fn a_gate_can_fail_on_added_or_removed_kernels() {
    let shell = Shell::new();
    shell.ok("mkdir few more && cp v5-gfx90a.hsaco few && cp v5-gfx90a.hsaco v5-gfx1030.hsaco more");
    shell.ok("hsaco set more/v5-gfx90a.hsaco .vgpr_spill_count=1 -i");
    shell.ok("hsaco diff few more --fail-on-removed && hsaco diff more few --fail-on-added");
    for (line, change) in [("few more --fail-on-added", "added"), ("more few --fail-on-removed", "removed")] {
        let rows = found(&shell, line, &["change", "fails"]);
        assert!(rows.as_array().unwrap().iter().all(|row| row[1] == (row[0] == change)), "{rows}");
        let summary = shell.exits(1, &format!("hsaco diff {line} --summary")).0;
        assert!(summary.contains(&format!("FAILS: {change}        3  gfx1030")), "{summary}");
    }
    shell.exits(1, "hsaco diff v5-gfx90a.hsaco v5-gfx1030.hsaco --fail-on-removed");
}

#[test]
fn a_baseline_from_before_tritons_lds_still_matches() {
    let shell = Shell::new();
    let mut rows = shell.json("hsaco kernels v5-gfx90a.hsaco");
    for row in rows.as_array_mut().unwrap() {
        let newer = ["address", "allocated_vgprs", "dynamic_lds", "dynamic_lds_source"];
        row.as_object_mut().unwrap().retain(|field, _| !newer.contains(&field.as_str()));
    }
    shell.write("released.json", rows.to_string());
    shell.write("v5-gfx90a.json", r#"{"shared": 32768, "num_warps": 4, "name": "gather"}"#);
    assert_eq!(shell.column("hsaco kernels v5-gfx90a.hsaco -k gather", "occupancy"), json!([2]));
    let remarks = shell.exits(0, "hsaco diff released.json v5-gfx90a.hsaco").1;
    assert!(remarks.contains("without Triton's LDS, until the baseline is saved again: 1 kernel"), "{remarks}");
}

#[test]
#[ignore = "needs the real files"]
fn two_releases_of_jax_fit_on_a_screen_and_the_totals_add_up() {
    let shell = Shell::new();
    ["jax.whl", "jax10.whl"].into_iter().for_each(|name| shell.link(name, real(name)));
    let text = shell.exits(1, "hsaco diff jax.whl jax10.whl --summary --code 2>&1").0;
    assert!(text.lines().count() <= 50, "{text}");
    let totals = found(&shell, "jax.whl jax10.whl --summary", &["field", "old", "new"]);
    let spills = ["jax.whl", "jax10.whl"].map(|wheel| {
        let counts = shell.column(&format!("hsaco kernels {wheel}"), "vgpr_spill_count");
        counts.as_array().unwrap().iter().map(|count| count.as_u64().unwrap()).sum::<u64>()
    });
    assert!(totals.as_array().unwrap().contains(&json!(["vgpr_spill_count", spills[0], spills[1]])), "{totals}");
}
