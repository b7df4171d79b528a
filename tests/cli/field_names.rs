//! The ways to name a field, the default columns, and the command that needs no name.

use serde_json::json;

use crate::harness::Shell;

const OBJECT: &str = "v5-gfx90a.hsaco";

fn names(shell: &Shell, file: &str, condition: &str) -> serde_json::Value {
    shell.column(&format!("hsaco kernels {file} --where '{condition}'"), "name")
}

#[test]
fn every_heading_names_its_own_field() {
    for field in hsaco::rows::Field::all() {
        let heading = field.heading();
        for spelling in [heading.into(), heading.to_lowercase().replace(' ', "_"), field.name().to_uppercase()] {
            assert_eq!(spelling.parse::<hsaco::rows::Field>().unwrap(), field, "{spelling}");
        }
    }
    let shell = Shell::new();
    assert_eq!(names(&shell, OBJECT, "lds>0 || scratch>sgpr"), json!(["reverse", "gather"]));
    assert_eq!(
        shell.json(&format!("hsaco kernels {OBJECT} --sort SCRATCH --top 1 --columns name,scratch")),
        json!([{"name": "gather", "private_segment_fixed_size": 164}])
    );
    shell.ok(&format!("hsaco set {OBJECT} -k names .group_segment_fixed_size=64 -o more"));
    shell.exits(1, &format!("hsaco diff {OBJECT} more --fail-on-increase lds"));
}

#[test]
fn a_documented_key_is_a_field_with_its_type() {
    let shell = Shell::new();
    let columns = ".kernarg_segment_align,vec_type_hint,.workgroup_size_hint,.language_version,amdhsa.target";
    assert_eq!(
        shell.json(&format!("hsaco kernels {OBJECT} --sort .kernarg_segment_align --top 1 --columns {columns}")),
        json!([{
            "kernarg_segment_align": 16, "vec_type_hint": "int4", "workgroup_size_hint": [8, 4, 2],
            "language_version": [2, 0], "amdhsa.target": "amdgcn-amd-amdhsa--gfx90a:xnack-",
        }])
    );
    for condition in [".vec_type_hint~int*", ".workgroup_size_hint==[8,4,2]", "sgpr>=14 && sgpr<.kernarg_segment_align"]
    {
        assert_eq!(names(&shell, OBJECT, condition), json!(["gather"]), "{condition}");
    }
    shell.fails(&format!("hsaco kernels {OBJECT} --where '.kernarg_segment_align>wide'"), &["no field wide"]);
    shell.fails(&format!("hsaco kernels {OBJECT} --where '.uniform_work_group_size==2'"), &["neither true nor"]);
}

#[test]
fn a_gate_takes_a_key() {
    let shell = Shell::new();
    shell.ok(&format!("hsaco set {OBJECT} -k names .uniform_work_group_size=1 -o uniform"));
    shell.ok(&format!("hsaco check {OBJECT} --deny .uniform_work_group_size"));
    let (findings, _) = shell.exits(1, "hsaco check uniform --deny .uniform_work_group_size");
    assert!(findings.contains("names") && !findings.contains("gather"), "{findings}");
    shell.exits(1, &format!("hsaco diff uniform {OBJECT} --fail-on-decrease .uniform_work_group_size"));
    shell.ok(&format!("hsaco diff {OBJECT} uniform --fail-on-decrease .uniform_work_group_size"));
    shell.fails(&format!("hsaco diff {OBJECT} uniform --fail-on-increase .language"), &["not a kernel's number"]);
    // Nothing says how many workgroups either build allows.
    shell.exits(2, &format!("hsaco diff {OBJECT} uniform --fail-on-decrease .max_num_workgroups_x"));
}

#[test]
fn a_key_that_is_not_documented_must_be_in_some_kernel() {
    let shell = Shell::new();
    shell.ok(&format!("hsaco set {OBJECT} -k gather .tile=32 --create -o tiled"));
    assert_eq!(shell.column("hsaco kernels tiled --columns .tile", "tile"), json!([null, 32, null]));
    assert_eq!(names(&shell, "tiled", ".tile>4"), json!(["gather"]));
    shell.exits(1, "hsaco check tiled --deny '.tile>4'");
    shell.ok("hsaco check tiled --deny '.tile>32'");
    shell.exits(2, "hsaco check tiled -k gather --deny '.tile==large'");
    shell.fails("hsaco check tiled --deny '.tiles>4'", &["no selected kernel has the key .tiles", "mean .tile?"]);
    shell.fails("hsaco kernels tiled --sort .vgpr_cuont", &["did you mean"]);
}

#[test]
fn hidden_arguments_are_a_list() {
    let shell = Shell::new();
    let kinds: Vec<_> = (shell.json("hsaco show v5-printf.o")[0]["args"].as_array().unwrap().iter())
        .map(|argument| argument["value_kind"].as_str().unwrap().to_owned())
        .filter(|kind| kind.starts_with("hidden_") && kind != "hidden_none")
        .collect();
    assert!(kinds.contains(&"hidden_block_count_x".into()), "{kinds:?}");
    assert_eq!(shell.column("hsaco kernels v5-printf.o --columns hidden_args", "hidden_args")[0], json!(kinds));
    shell.exits(1, "hsaco check v5-printf.o --deny 'hidden_args~*block_count_x'");
    shell.ok("hsaco check v5-printf.o --deny 'hidden_args~*no_such_kind'");
    shell.ok(&format!("hsaco check {OBJECT} -k reverse --deny hidden_args"));
}

#[test]
fn a_plus_adds_a_column() {
    let shell = Shell::new();
    let headings = |options: &str| {
        let text = shell.ok(&format!("hsaco kernels {OBJECT} {options}"));
        text.lines().next().unwrap().split([' ', ',']).filter(|it| !it.is_empty()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(headings("--columns +kernarg,.language,+vgpr"), headings("").replace("NAME", "KERNARG .language NAME"));
    assert_eq!(headings("--columns +member --format csv"), headings("--format csv") + " member");
    assert_eq!(headings("--columns name,+lds"), "NAME LDS");
}

#[test]
#[ignore = "needs script, of util-linux"]
fn a_constant_column_goes_before_the_limit() {
    let shell = Shell::new();
    shell.ok(&format!("hsaco rename {OBJECT} gather a_name_that_takes_all_the_room_it_gets -o long"));
    shell.ok("hsaco set long -k names .vgpr_spill_count=3 .sgpr_spill_count=2 -i");
    let screen = shell.ok("NO_COLOR=1 script -qc 'stty cols 80 rows 24; hsaco long' /dev/null < /dev/null");
    let headings: Vec<_> = screen.lines().find(|line| line.contains("NAME")).unwrap().split_whitespace().collect();
    for heading in ["LIMIT", "VSPILL", "SCRATCH", "LDS", "SGPR"] {
        assert!(headings.contains(&heading), "{screen}");
    }
    assert!(!headings.contains(&"TARGET") && !headings.contains(&"AGPR"), "{screen}");
}

#[test]
fn a_path_alone_lists_its_kernels() {
    let shell = Shell::new();
    shell.ok(&format!("mkdir kernel && cp {OBJECT} kernel && cp {OBJECT} plain"));
    let piped = format!("- < {OBJECT}");
    for words in [OBJECT, "plain", "kernel", "kernel --top 1", "-t gfx906 containers/mixed.so", "-j 1 plain", &piped] {
        assert_eq!(shell.ok(&format!("hsaco {words}")), shell.ok(&format!("hsaco kernels {words}")), "{words}");
    }
    for misspelt in ["kernls", "kernel"] {
        shell.fails(&format!("hsaco {misspelt} {OBJECT}"), &["unrecognized subcommand", "'kernels'"]);
    }
    shell.fails("hsaco missing.so", &["missing.so: No such file"]);
    shell.fails("hsaco plain --sotr lds", &["'--sort'"]);
    shell.fails("hsaco -t gfx90a show plain", &["unexpected argument '-t'"]);
}

#[test]
#[ignore = "needs LLVM"]
fn only_the_kernels_that_are_listed_are_decoded() {
    let shell = Shell::new();
    let all = shell.json("hsaco kernels containers/mixed.so v5-gfx90a.hsaco --code --sort sgpr_count");
    let line = "hsaco kernels containers/mixed.so v5-gfx90a.hsaco --code";
    let top = shell.json(&format!("{line} --sort sgpr_count --top 3"));
    assert_eq!(top.as_array().unwrap()[..], all.as_array().unwrap()[..3]);
    assert_eq!(shell.column(&format!("{line} --where 'lds>0' --where lds_count"), "name"), json!(["reverse"]));
    assert_eq!(shell.column(&format!("{line} --sort instr --top 1"), "name"), json!(["gather"]));
}
