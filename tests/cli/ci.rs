//! Annotations, Markdown, and the workflow that uses them.

use hsaco_test_support::{read, repository};

use crate::harness::Shell;

const NAME: &str = "a%0A::error::b|c`d\\|``<i>@e *f*\n::warning::g";
const GATES: [&str; 3] = [
    "hsaco check 'a,b:c' --deny 'vgpr_spill_count>0'",
    "hsaco diff old 'a,b:c'",
    "hsaco diff old 'a,b:c' --summary --fail-on-increase vgpr_spill_count",
];

/// `old` and `a,b:c`, in which the kernel [`NAME`] has started to spill.
fn hostile() -> Shell {
    let shell = Shell::new();
    shell.ok(&format!("hsaco rename v5-gfx90a.hsaco gather '{NAME}' -o old"));
    shell.ok("hsaco set old -k 'a*' .vgpr_spill_count=1 -o 'a,b:c'");
    shell
}

#[test]
fn a_name_stays_text_in_an_annotation() {
    let shell = hostile();
    for gate in GATES {
        let output = shell.exits(1, &format!("{gate} --format github")).0;
        let errors: Vec<_> = output.lines().filter(|line| !line.starts_with("::notice title=hsaco diff::")).collect();
        let [error] = errors[..] else { panic!("{output}") };
        // As the runner reads a line: the first `::` ends the properties, and `%25` is the last escape to be undone.
        let (properties, message) = error.strip_prefix("::error ").unwrap().split_once("::").unwrap();
        assert!(matches!(properties.split(',').collect::<Vec<_>>()[..], ["file=a%2Cb%3Ac", _]), "{error}");
        assert!(message.replace("%0D", "\r").replace("%0A", "\n").replace("%25", "%").contains(NAME), "{error}");
    }
}

#[test]
#[ignore = "needs cmark-gfm"]
fn a_name_stays_text_in_markdown() {
    let shell = hostile();
    let shown = NAME.replace('\n', "\\n").replace('<', "&lt;").replace('>', "&gt;");
    for gate in GATES {
        shell.exits(1, &format!("{gate} --format markdown > page.md"));
        let html = shell.ok("cmark-gfm --unsafe -e table -e autolink -e strikethrough page.md");
        assert!(html.contains(" fails</h3>") && html.contains(&format!("<td><code>{shown}</code></td>")), "{html}");
    }
}

#[test]
fn both_formats_keep_to_their_limits_and_say_what_is_missing() {
    let shell = Shell::new();
    shell.ok(&format!("hsaco rename v5-gfx90a.hsaco gather {} -o long", "😀".repeat(5000)));
    shell.ok("mkdir many && for n in $(seq 200); do cp long many/$n; done");
    for gate in ["hsaco check many --deny vgpr_count", "hsaco diff v5-gfx1030.hsaco many --fail-on-added"] {
        let annotations = shell.exits(1, &format!("{gate} --format github")).0;
        let errors: Vec<_> = annotations.lines().filter_map(|line| line.strip_prefix("::error ")).collect();
        assert!(errors.len() == 10 && errors[9].contains("591 more errors"), "{annotations}");
        assert!(errors.iter().all(|line| line.split_once("::").unwrap().1.encode_utf16().count() <= 4096));

        let page = shell.exits(1, &format!("{gate} --format markdown")).0;
        let rows = page.lines().filter(|line| line.starts_with("| ")).count() - 2;
        let all = if gate.contains("diff") { 603 } else { 600 };
        assert!(page.len() <= 65_536 && page.contains(&format!("And {} more rows", all - rows)), "{page}");
    }
}

#[test]
fn a_page_passes_only_what_was_judged() {
    let shell = Shell::new();
    assert!(shell.ok("hsaco check v5-gfx90a.hsaco --format markdown").starts_with("### hsaco check passes\n"));
    assert_eq!(shell.ok("hsaco check v5-gfx90a.hsaco --format github"), "");
    for line in ["check v5-gfx90a.hsaco missing", "check v5-gfx90a.hsaco --deny 'dynamic_lds>0'"] {
        let page = shell.exits(2, &format!("hsaco {line} --format markdown")).0;
        assert!(page.starts_with("### hsaco check could not judge everything\n"), "{page}");
    }
}

#[test]
fn a_verdict_for_each_file_comes_in_both_formats() {
    let (shell, gate) = (Shell::new(), "hsaco check v5-gfx1030.hsaco v5-gfx90a.hsaco --gpu gfx1030 --summary --format");
    let annotations = shell.exits(1, &format!("{gate} github")).0;
    assert!(
        annotations.starts_with("::error file=v5-gfx90a.hsaco,") && annotations.lines().count() == 1,
        "{annotations}"
    );
    let page = shell.exits(1, &format!("{gate} markdown")).0;
    assert!(page.contains("2 files: 1 failure.") && page.contains("--- |\n| `v5-gfx90a.hsaco` | fails |"), "{page}");
}

#[test]
#[ignore = "needs actionlint"]
fn the_recipes_workflow_is_valid_and_catches_a_spill() {
    let (shell, recipes) = (Shell::new(), String::from_utf8(read(repository("docs/recipes.md"))).unwrap());
    let workflow = recipes.split_once("```yaml\n").unwrap().1.split_once("```").unwrap().0;
    shell.write("kernels.yml", workflow);
    shell.ok("actionlint kernels.yml");

    let steps = workflow.split("      - ").filter_map(|step| step.split_once("run: |\n")).map(|step| step.1);
    let steps: Vec<_> = steps.filter(|script| script.trim_start().starts_with("gates=")).collect();
    assert_eq!(steps.len(), 2);
    shell.ok("mkdir build ci && cp v5-gfx90a.hsaco build/libkernels.so");
    shell.ok("hsaco kernels build/libkernels.so --format jsonl > ci/kernels.jsonl");
    for (status, verdict) in [(0, "passes"), (1, "fails")] {
        for script in &steps {
            shell.write("step.sh", script);
            let output = shell.exits(status, ": > summary.md; GITHUB_STEP_SUMMARY=summary.md bash -e step.sh").0;
            assert_eq!(output.contains("::error file=build/libkernels.so,"), status == 1, "{output}");
            assert!(shell.ok("head -1 summary.md").contains(verdict));
        }
        shell.ok("hsaco set build/libkernels.so -k gather .vgpr_spill_count=3 -i");
    }
}

/// Clears the screen, with both spellings of the sequence, rings, deletes, and turns the line round.
const STEERING: &str = "\x1b[2J\u{9b}2J\x07\x7f\r\u{202e}";

fn steering_name() -> String {
    format!("evil{STEERING}\nown-line")
}

/// `old`, and in `in/` an object, an archive and a damaged file, with that name wherever a name can stand.
fn with_steering_names() -> Shell {
    let shell = Shell::new();
    let text = steering_name();
    shell.ok(&format!(
        "mkdir in; hsaco rename v5-gfx90a.hsaco gather '{text}' -o old
         hsaco set old -k 'evil*' --create --force .vgpr_spill_count=1 '.args[0].name={text}' '.language={text}' -o 'in/{text}.o'
         cd in; ar qS '{text}.a' '{text}.o'; head -c 100 '{text}.o' > '{text}.cut'"
    ));
    shell
}

fn steers(printed: &str) -> bool {
    printed.contains(|character| STEERING.contains(character) && !"[2J".contains(character))
        || printed.contains("\nown-line")
}

#[test]
#[ignore = "needs LLVM"]
fn no_listing_holds_a_control_character_from_a_file_or_its_name() {
    let shell = with_steering_names();
    for format in ["", "--format json", "--format csv", "--format asm"] {
        let printed = shell.ok(&format!("hsaco disasm in/*.o {format} 2>&1; true"));
        assert!(printed.contains("evil") && !steers(&printed), "{format}: {printed:?}");
    }
}

#[test]
fn no_output_holds_a_control_character_from_a_file_or_its_name() {
    let shell = with_steering_names();
    let rows = ["table", "json", "jsonl", "csv"];
    let gates = ["table", "json", "jsonl", "csv", "github", "markdown"];
    let with_formats: [(&str, &[&str]); 14] = [
        ("ls in/*", &rows),
        ("kernels in/*", &rows),
        ("size in/*", &rows),
        ("notes in/*.a", &rows),
        ("symbols in/*", &rows),
        ("locate in/*.o 0x1f00", &rows),
        ("show in/*", &["json", "asm"]),
        ("metadata in/*", &["yaml", "json"]),
        ("check in/* --deny 'vgpr_count>0'", &gates),
        ("check in/* --deny 'vgpr_count>0' --summary", &gates),
        ("diff old in/*.a", &gates),
        ("diff v5-gfx90a.hsaco in/*.o --summary --fail-on-increase vgpr_spill_count", &gates),
        ("extract in/*.a -o extracted", &rows),
        ("fuzz in/*.o -o found --count 0 --match evil -- sh -c 'cmp -s {} in/*.o && ls in | grep evil; true'", &rows),
    ];
    let others = [
        "show in/*",
        "notes old in/*",
        "bindings in/*.o --lang c",
        "bindings in/*.o --lang rust",
        "bindings in/*.o --lang python",
        "set in/*.a .vgpr_spill_count=2 -n",
        "rename in/*.o absent other -n",
        "retarget in/*.a --to gfx906 -n",
        "prune in --keep gfx906 -n",
        "report in/*.a -o page.html; cat page.html",
        "mutate in/*.o -o mutants --count 3; cat mutants/manifest.json found/*.json found/*.txt",
    ];
    let mut lines = Vec::from(others.map(String::from));
    for (command, formats) in with_formats {
        let (name, rest) = command.split_once(' ').unwrap();
        lines.extend(formats.iter().map(|format| format!("{name} --format {format} {rest}")));
    }
    lines.retain(|line| {
        let output = shell.sh(&format!("hsaco {line}"));
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(printed.contains("For more information, try"), line.starts_with("notes old"), "{line}\n{printed}");
        steers(&printed)
    });
    assert_eq!(lines, [""; 0]);

    let error = hsaco::open(shell.path(&steering_name())).and_then(|file| file.check(&Default::default())).unwrap_err();
    assert!(error.to_string().contains(r"evil\u{1b}[2J"), "{error:?}");
}
