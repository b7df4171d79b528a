//! What a terminal of 80 columns shows.

use crate::harness::Shell;

fn screen(shell: &Shell, line: &str) -> String {
    let output = shell.sh(&format!("NO_COLOR=1 script -qc 'stty cols 80 rows 24; {line}' /dev/null < /dev/null"));
    // Whatever a progress bar drew is erased again.
    let visible = |line: &str| format!("{}\n", line.rsplit("\x1b[2K").next().unwrap());
    let screen: String = String::from_utf8(output.stdout).unwrap().lines().map(visible).collect();
    assert!(screen.lines().all(|line| line.chars().count() <= 80), "{line}\n{screen}");
    screen
}

#[test]
#[ignore = "needs script, of util-linux"]
fn findings_and_messages_are_wrapped_and_lose_no_word() {
    let shell = Shell::new();
    let words = |text: &str| text.split_whitespace().map(String::from).collect::<Vec<_>>();
    for line in ["hsaco check --explain note-dropped", "hsaco ls containers/mixed.debug"] {
        let piped = shell.sh(&format!("{line} 2>&1")).stdout;
        assert_eq!(words(&screen(&shell, line)), words(&String::from_utf8(piped).unwrap()));
    }
    let findings = screen(&shell, "hsaco check containers/mixed.so --gpu gfx1031");
    assert_eq!(findings.matches("containers/mixed.so").count(), 1, "{findings}");
    assert_eq!(findings.matches("`hsaco retarget -t gfx1030 --to gfx1031`").count(), 4, "{findings}");
}

#[test]
#[ignore = "needs script, of util-linux"]
fn a_verdict_keeps_its_whole_reason_and_a_location_its_whole_name() {
    let shell = Shell::new();
    let name = "_Z4scanPKfS0_S0_S0_S0_S0_S0_";
    shell.ok(&format!("hsaco rename v5-gfx90a.hsaco gather {name} --in-place"));
    let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let locate = "hsaco locate v5-gfx90a.hsaco 0x1f40";
    assert_eq!(words(&screen(&shell, locate)), words(&shell.ok(locate)));

    let check = "hsaco check containers/mixed.so --gpu gfx1031 --summary";
    let verdicts: serde_json::Value =
        serde_json::from_str(&shell.exits(1, &format!("{check} --format json")).0).unwrap();
    let reason = verdicts[0]["reason"].as_str().unwrap();
    assert!(reason.len() > 80 && words(&screen(&shell, check)).ends_with(reason), "{}", screen(&shell, check));
}

#[test]
#[ignore = "needs script, of util-linux"]
fn a_long_name_gives_up_its_namespaces_first() {
    let shell = Shell::new();
    let name = "_ZN31a_namespace_with_very_long_name12_GLOBAL__N_16detail4scanINS_5tupleEEEvPT_";
    shell.ok(&format!("hsaco rename v5-gfx90a.hsaco gather {name} --in-place"));
    for line in ["hsaco kernels v5-gfx90a.hsaco", "hsaco check v5-gfx90a.hsaco --deny vgpr_count"] {
        let screen = screen(&shell, line);
        assert!(screen.contains(" …scan<a_namespace_") && screen.contains(" reverse\n"), "{screen}");
    }
}

#[test]
#[ignore = "needs script, of util-linux"]
fn rows_stay_apart_and_within_the_screen() {
    let shell = Shell::new();
    // As Triton and rocPRIM have them: paths and names that differ only far from their ends.
    let name = |size| {
        format!(
            "_ZN7rocprim6detail4scanI37a_long_configuration_of_the_algorithmLi{size}E24a_long_type_of_iteratorsEEvv"
        )
    };
    let file = "a_long_name_that_every_one_of_the_files_has.hsaco";
    shell.ok(&format!("hsaco rename v5-gfx90a.hsaco gather {} -o k", name(64)));
    shell.ok(&format!("hsaco rename k names {} -i", name(128)));
    for size in [1, 16, 160] {
        let folder = format!("a_folder_with_the_sizes_M={size}-N=8192-K=8192");
        shell.ok(&format!("mkdir -p old/{folder} new/{folder} && cp k old/{folder}/{file}"));
        shell.ok(&format!("hsaco set k .private_segment_fixed_size=4096 -o new/{folder}/{file}"));
    }
    let tables =
        ["kernels old", "kernels containers/mixed.so", "ls old", "notes old", "diff old new", "extract old -o out"];
    for table in tables {
        let screen = screen(&shell, &format!("hsaco {table} 2> /dev/null"));
        let piped = shell.sh(&format!("rm -rf out; hsaco {table}")).stdout;
        let lines: std::collections::HashSet<_> = screen.lines().collect();
        assert_eq!(lines.len(), String::from_utf8(piped).unwrap().lines().count(), "{table}\n{screen}");
    }
    let kernels = screen(&shell, "hsaco kernels old");
    assert!(["M=160-N", "M=16-N", "scan…64", "scan…128"].iter().all(|it| kernels.contains(it)), "{kernels}");
    screen(&shell, "hsaco diff old new --summary --fail-on-increase vgpr_count");

    let every_field = shell.ok("hsaco kernels k --format csv | head -1");
    let records = screen(&shell, &format!("hsaco kernels k -k reverse --columns {}", every_field.trim()));
    assert!(records.contains("\nKERNARG       12\n"), "{records}");
}
