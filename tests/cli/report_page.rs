//! What makes the report fit to send to a colleague, each point in a browser.

use std::collections::HashSet;

use hsaco_test_support::real;
use serde_json::{Value, json};

use crate::bindings::write_object;
use crate::browser::{Browser, Page};
use crate::firefox::Firefox;
use crate::harness::Shell;
use crate::report::{NAMES, READY, cells, numbers, open, search};

pub(crate) const OPEN_KERNEL: &str = "dialog[open] h2";

/// Kernels with nothing but these names.
pub(crate) fn write_kernels(shell: &Shell, file: &str, names: &[impl AsRef<str>]) {
    write_object(shell, file, &names.iter().map(|name| (name.as_ref(), 0, json!([]))).collect::<Vec<_>>());
}

pub(crate) fn titles(browser: &mut impl Page, selector: &str) -> Vec<String> {
    let script = format!("[...document.querySelectorAll({})].map(it => it.title)", json!(selector));
    serde_json::from_value(browser.get(&script)).unwrap()
}

/// Whether the bottom of a row can be seen: it is inside the window, and nothing covers it.
pub(crate) fn is_in_view(browser: &mut impl Page, row: &str) -> bool {
    let row = format!("document.querySelector({})", json!(row));
    browser.get(&format!("{row}?.contains(document.elementFromPoint(100, {row}.getBoundingClientRect().bottom - 3))"))
        == true
}

/// Steps through the history, which a browser does in its own time.
pub(crate) fn travel(browser: &mut Browser, steps: i32) {
    browser.get(&format!("new Promise(done => (addEventListener('popstate', () => done()), history.go({steps})))"));
}

#[test]
#[ignore = "needs Chromium"]
fn the_address_holds_the_view() {
    let shell = Shell::new();
    let browser = &mut open(&shell, "v5-gfx90a.hsaco v5-gfx1030.hsaco");
    let seen = |browser: &mut Browser| {
        let controls = "[search.value, target.value, document.querySelector('th[aria-sort]')?.textContent ?? null]";
        (browser.get(controls), browser.texts(NAMES), browser.texts(OPEN_KERNEL), cells(browser, "target"))
    };
    let mut views = vec![seen(browser)];
    search(browser, "e");
    browser.type_text("r");
    views.push(seen(browser));
    for control in ["#targets button:nth-child(2)", "[data-field=sgpr_count]", "#rows tr:nth-child(2)"] {
        browser.click(control);
        views.push(seen(browser));
    }
    let last = &views[4];
    assert_eq!(json!([last.0, last.1, last.2]), json!([["er", "gfx1030", "SGPR"], ["gather", "reverse"], ["reverse"]]));

    // The two letters of the search are one step.
    for view in views.iter().rev().skip(1) {
        travel(browser, -1);
        assert_eq!(&seen(browser), view);
    }
    travel(browser, 4);
    assert_eq!(&seen(browser), last);
    let link = browser.get("location.href").as_str().unwrap().to_owned();
    browser.load(&link, READY);
    assert_eq!(&seen(browser), last);
    browser.press("Escape");
    assert_eq!((seen(browser), browser.get("location.hash.includes('kernel')")), (views[3].clone(), json!(false)));

    // The link holds when the page is made anew with more in it, and owns up when its kernel is gone.
    shell.ok("hsaco report handwritten.hsaco v5-gfx1030.hsaco -o page.html");
    browser.load(&link, READY);
    assert_eq!(&seen(browser), last);
    shell.ok("hsaco report handwritten.hsaco -o page.html");
    browser.load(&format!("{link}&columns=__proto__&size=nonsense"), READY);
    assert_eq!(browser.texts("#warning"), ["The link leads to a kernel that this page does not have."]);
    assert_eq!(
        (browser.get("target.value"), browser.texts(NAMES)),
        (json!("gfx1030"), vec!["No kernel matches.".into()])
    );
    assert_eq!(browser.complaints(), [""; 0]);
}

#[test]
#[ignore = "needs Chromium"]
fn details_show_the_arguments_and_copy_a_command_that_works() {
    let shell = Shell::new();
    let odd = ["_Z1fIiEvT_", "-it's $(touch ran) `odd`", "bell\u{7}\n"];
    write_kernels(&shell, "odd.o", &odd);
    std::fs::rename(shell.path("odd.o"), shell.path("-a b's.o")).unwrap();
    shell.ok("hsaco report --dynamic-lds 0 -o page.html -- handwritten.hsaco \"-a b's.o\"");
    let browser = &mut Browser::open(&shell, "page.html", READY);
    let mut copy = |row: usize, what: &str| {
        browser.click(&format!("#rows tr:nth-child({row})"));
        browser.click(&format!("[data-copy='{what}']"));
        while browser.texts("#copied") != ["Copied."] {
            assert_eq!(browser.texts("#copied").concat().replace("Copied.", ""), "");
        }
        let arguments = browser.texts("#details-arguments tbody td");
        browser.photograph(&format!("details-{row}"), "light");
        browser.click("#close");
        browser.press("/");
        browser.call("Input.dispatchKeyEvent", json!({"type": "keyDown", "commands": ["paste"]}));
        let pasted = browser.get("search.value").as_str().unwrap().to_owned();
        travel(browser, -1);
        (pasted, arguments)
    };
    let (name, arguments) = copy(1, "name");
    assert_eq!(name, "copy");
    // From testdata/src/handwritten.s.
    assert_eq!(arguments[..6], ["0", "0", "8", "global_buffer", "out", "address_space=global"]);
    assert_eq!(arguments[24..], ["4", "32", "40", "by_value", "struct", ""]);
    assert_eq!((copy(2, "name").0, copy(2, "C++ name").0), (odd[0].into(), "f<int>(int)".into()));
    for (row, name) in (1..).zip(["copy"].iter().chain(&odd)) {
        let command = copy(row, "command").0;
        assert!(command.ends_with(" --dynamic-lds 0") && !command.contains(char::is_control), "{command}");
        shell.write("pasted", format!("{command} \"$@\""));
        assert_eq!(shell.column("bash pasted", "name"), json!([name]), "{command}");
    }
    assert!(!shell.path("ran").exists());
    assert_eq!(browser.complaints(), [""; 0]);
}

#[test]
#[ignore = "needs Chromium"]
fn an_absent_figure_is_absent_in_charts_and_sums() {
    let shell = Shell::new();
    // Intel's kernels have GRFs and no spill counts, v2 has no spill counts, and bitcode has no kernels yet.
    let browser = &mut open(&shell, "intel/dg2.zebin v2-gfx803.hsaco v5-gfx90a.hsaco containers/rdc-offload.o");
    let totals = browser.texts("#totals :is(dt, dd)");
    assert_eq!(totals[6..9], ["Kernels", "≥ 9", "not known for 2 objects"]);
    assert_eq!(totals[11..], ["Kernels that spill", "0", "not known for 6 kernels"]);
    assert_eq!(browser.texts("#targets .caption"), ["3 kernels", "– kernels", "3 kernels", "– kernels", "3 kernels"]);
    assert_eq!(cells(browser, "vgpr_count")[..4], ["–", "–", "–", "5"]);
    assert_eq!(cells(browser, "grf_count")[..4], ["128", "128", "128", "–"]);
    assert_eq!(titles(browser, "#vgprs > div").last().unwrap(), "5 VGPRs: 1 kernel");
    assert_eq!(titles(browser, "#grfs > div").last().unwrap(), "113 to 128 GRFs: 3 kernels");
    assert_eq!(browser.texts("#vgprs-absent"), ["Not shown: 3 kernels without this metric."]);
    browser.photograph("absent", "light");
    browser.click("[data-field=sgpr_count]");
    browser.press("Enter");
    assert_eq!(cells(browser, "sgpr_count")[5..], ["18", "–", "–", "–"]);

    shell.ok("hsaco report intel/dg2.zebin -o page.html");
    browser.load(&format!("file://{}", shell.path("page.html").display()), READY);
    assert_eq!(browser.texts("#totals div:last-child dd"), ["–", "not known for 3 kernels"]);
    assert_eq!(browser.texts("#spills, #vgprs, #sgprs, #occupancy"), ["No kernel here has this metric."; 4]);
    assert_eq!(browser.complaints(), [""; 0]);
}

#[test]
#[ignore = "needs Chromium"]
fn each_occupancy_has_a_bar_of_its_own() {
    let shell = Shell::new();
    // gfx1010 runs up to 20 waves, which is more than the other charts have bars.
    shell.ok("hsaco retarget v5-gfx1030.hsaco --to gfx1010 --force -o gfx1010.hsaco");
    let input = "gfx1010.hsaco handwritten.hsaco v5-gfx90a.hsaco";
    let waves: Vec<u64> = serde_json::from_value(shell.column(&format!("hsaco kernels {input}"), "occupancy")).unwrap();
    assert!(waves.contains(&20) && waves.contains(&3), "{waves:?}");
    let bar = |occupancy: u64| match waves.iter().filter(|&&it| it == occupancy).count() {
        1 => format!("{occupancy} waves: 1 kernel"),
        count => format!("{occupancy} waves: {count} kernels"),
    };
    assert_eq!(titles(&mut open(&shell, input), "#occupancy > div"), Vec::from_iter((1..=20).map(bar)));
}

#[test]
#[ignore = "needs Chromium"]
fn the_page_names_its_selection_and_what_it_could_not_read() {
    let shell = Shell::new();
    shell.ok("head -c 3000 v5-gfx90a.hsaco > '<i>cut.hsaco'");
    let options = "--title Nightly -k 'ga*' -t gfx90a,gfx1030 --workgroup-size 64";
    let (_, errors) = shell.exits(2, &format!("hsaco report absent *cut.hsaco v5-gfx90a.hsaco {options} -o page.html"));
    let browser = &mut Browser::open(&shell, "page.html", READY);
    assert_eq!(
        browser.texts("#selection code"),
        [
            "absent, <i>cut.hsaco, v5-gfx90a.hsaco",
            "--kernel 'ga*' --target gfx90a --target gfx1030",
            "--workgroup-size 64"
        ]
    );
    let unread = browser.texts("#unread[open] li");
    assert_eq!(unread, Vec::from_iter(errors.lines().filter_map(|line| line.strip_prefix("error: "))));
    assert!(unread.len() == 2 && unread[0].starts_with("absent: ") && unread[1].starts_with("<i>cut.hsaco: "));
    browser.photograph("incomplete", "dark");
}

#[test]
#[ignore = "needs Chromium"]
fn long_names_stay_apart_and_inside_their_boxes() {
    let shell = Shell::new();
    let long = "a_very_long_name_of_a_policy".repeat(9);
    // `lib::reduce<POLICY, TYPE, POLICY>(int)`, which differ only in the middle.
    let instance = |kind| format!("_ZN3lib6reduceI{0}{long}{kind}{0}{long}EEvi", long.len());
    let generated = |tile| format!("Cijk_{long}_MT{tile}_{long}");
    write_kernels(&shell, "one.o", &[instance("f"), instance("d"), generated(64), generated(128)]);
    let members = ["first", "second"].map(|part| format!("{long}/{part}/{long}/{long}.o")).join(" ");
    shell.ok(&format!(
        "for it in {members}; do mkdir -p $(dirname $it) && cp one.o $it; done; python3 -m zipfile -c all.whl {long}"
    ));
    let browser = &mut open(&shell, &format!("all.whl --title {long}{long} -k '*' -k {long}"));
    for width in [1440, 380] {
        browser.resize(width, 900);
        assert_eq!(
            browser.texts("#rows td:first-child .label > :first-child")[..4],
            ["reduce…float…", "reduce…double…", "Cijk…MT64…", "Cijk…MT128…"]
        );
        let files = cells(browser, "file");
        assert!(files[0].contains("first") && files[4].contains("second"), "{files:?}");
        let sticks_out = "it => it.checkVisibility() && it.scrollWidth > it.clientWidth + 1 && it.clientWidth > 0";
        let boxes = "html, h1, #selection, .card, th, th button, td, .label, .label > *, #sizes, dialog, dialog :is(h2, dd, code)";
        let overflowing = format!(
            "[...document.querySelectorAll('{boxes}')].filter({sticks_out}).map(it => it.outerHTML.slice(0, 99))"
        );
        for by in ["file", "kernel"] {
            browser.click(&format!("[data-by={by}]"));
            assert_eq!(browser.get(&overflowing), json!([]), "{width}");
        }
        browser.photograph(&format!("long-{width}"), "light");
        browser.click("#rows td");
        assert_eq!(browser.texts(OPEN_KERNEL), [format!("lib::reduce<{long}, float, {long}>(int)")]);
        assert_eq!(browser.get(&overflowing), json!([]), "{width}");
        browser.photograph(&format!("long-details-{width}"), "dark");
        browser.press("Escape");
    }
}

#[test]
#[ignore = "needs Chromium"]
fn all_targets_are_listed_in_the_order_of_the_processors() {
    let shell = Shell::new();
    let targets = [
        "gfx803",
        "gfx900:xnack+",
        "gfx906",
        "gfx90a:xnack-",
        "gfx942",
        "gfx1010",
        "gfx1011",
        "gfx1012",
        "gfx1030",
        "gfx1031",
        "gfx1100",
        "gfx12-generic",
    ];
    shell.ok(
        "for it in 1010 1011 1012; do hsaco retarget v5-gfx1030.hsaco --to gfx$it --force -o v5-gfx$it.hsaco; done",
    );
    let browser = &mut open(&shell, "v6*.hsaco v5*.hsaco handwritten.hsaco v[234]*.hsaco");
    assert_eq!(browser.texts("#targets button > :first-child"), targets);
    assert_eq!(browser.texts("#target option")[1..], targets);
    for width in [1440, 380] {
        browser.resize(width, 1000);
        let is_seen = "it => it.contains(document.elementFromPoint(it.getBoundingClientRect().x + 9, it.getBoundingClientRect().y + 9))";
        assert_eq!(browser.get(&format!("[...targets.children].every({is_seen})")), true, "{width}");
    }
    browser.resize(1440, 1400);
    browser.click("[data-field=target]");
    let mut sorted = cells(browser, "target");
    sorted.dedup();
    assert_eq!(sorted, targets);
}

#[test]
#[ignore = "needs Chromium and LLVM"]
fn search_takes_what_people_paste() {
    let shell = Shell::new();
    let names = [
        "_ZN3lib5scaleILj256EfEEvPT0_NS_3boxINS3_IiEEEE",
        "_ZN3lib5scaleILj512EfEEvPT0_NS_3boxINS3_IiEEEE",
        "_Z3addPfi",
        "_Z4maddPfi",
        "gemm",
        "gemm_tail",
    ];
    write_kernels(&shell, "names.o", &names);
    let browser = &mut open(&shell, "names.o");
    let all = titles(browser, "#rows .label");
    let mut finds = |query: &str, expected: &[usize]| {
        search(browser, query);
        assert_eq!(
            titles(browser, "#rows .label"),
            Vec::from_iter(expected.iter().map(|&at| all[at].as_str())),
            "{query}"
        );
    };
    for (at, name) in names.iter().enumerate() {
        finds(&format!("{name}.kd"), &[at]);
        for demangler in ["llvm-cxxfilt-22", "c++filt"].into_iter().filter(|_| name.starts_with("_Z")) {
            finds(shell.ok(&format!("{demangler} {name}")).trim(), &[at]);
            finds(shell.ok(&format!("{demangler} {name}.kd")).trim(), &[at]);
        }
    }
    finds("__global__ void add(float *, int)", &[2]);
    finds("gemm", &[4, 5]);
    finds("lib::scale<512u, fl", &[1]);
    finds("'*add'", &[2, 3]);
    finds("*scale<?56*box*", &[0]);
    finds("{gemm,madd}", &[3, 4]);
    finds("[a-f]*[!l] names.o", &[2]);
    finds("[z-a]*", &[]);
    assert_eq!(browser.complaints(), [""; 0]);
}

#[test]
#[ignore = "needs Chromium"]
fn after_sorting_the_arrow_keys_keep_the_chosen_row_in_view() {
    let shell = Shell::new();
    write_kernels(&shell, "many.o", &Vec::from_iter((0..500).map(|number| format!("k{number}"))));
    let browser = &mut open(&shell, "many.o");
    browser.resize(1000, 600);
    let chosen = |browser: &mut Browser| {
        assert!(is_in_view(browser, ".chosen"));
        browser.texts(".chosen td:first-child").concat()
    };
    // The focus is on the heading here.
    browser.click("[data-field=demangled]");
    (0..21).for_each(|_| browser.press("ArrowDown"));
    assert_eq!(chosen(browser), "k20");
    browser.click("[data-field=demangled]");
    for number in (470..500).rev() {
        browser.press("ArrowDown");
        assert_eq!(chosen(browser), format!("k{number}"));
    }
    browser.get("(scroller.scrollTop = 0, scrollTo(0, 0))");
    browser.press("ArrowUp");
    assert_eq!(chosen(browser), "k471");
    browser.press("Enter");
    assert_eq!(browser.texts(OPEN_KERNEL), ["k471"]);
    assert_eq!(browser.complaints(), [""; 0]);
}

#[test]
#[ignore = "needs Chromium"]
fn sizes_follow_the_target_and_columns_follow_the_fields() {
    let (shell, input) = (Shell::new(), "containers/mixed.so v5-gfx90a.hsaco");
    let browser = &mut open(&shell, &format!("{input} --dynamic-lds 512"));
    let names = |options: &str| shell.column(&format!("hsaco size {input} {options}"), "name");
    assert_eq!(json!(titles(browser, "#sizes .label")), names(""));
    browser.click("[data-by=template]");
    browser.click("#targets button:nth-child(2)");
    assert_eq!(json!(titles(browser, "#sizes .label")), names("--by template -t gfx90a"));

    assert_eq!(numbers(browser, "dynamic_lds"), [512; 3]);
    browser.click("#column-choice summary");
    browser.click("[name=kernarg_segment_size]");
    browser.photograph("columns", "light");
    let expected = shell.column("hsaco kernels v5-gfx90a.hsaco", "kernarg_segment_size");
    assert_eq!(json!(numbers(browser, "kernarg_segment_size")), expected);
    assert_eq!(browser.complaints(), [""; 0]);
}

/// `last` is the row of the last kernel, as `hsaco kernels` has it.
fn reach_the_last_row(browser: &mut impl Page, name: &str, last: &Value) {
    const LAST: &str = "#row-409772";
    assert_eq!(browser.texts("#count"), ["409,773 kernels"]);
    assert_eq!(browser.texts("#targets button").len(), 27);
    browser.photograph(&format!("jax-{name}"), "light");
    browser.get("(scroller.scrollIntoView({block: 'end'}), scroller.scrollTop = 1e9)");
    assert!(is_in_view(browser, LAST), "{name}, by the scroll bar");
    browser.photograph(&format!("jax-end-{name}"), "light");
    let (labels, whole) = (browser.texts(NAMES), titles(browser, "#rows td:first-child .label"));
    assert_eq!(HashSet::<_>::from_iter(labels).len(), HashSet::<_>::from_iter(whole).len());

    ["/", "ArrowDown", "Home", "End", "Enter"].into_iter().for_each(|key| browser.press(key));
    assert_eq!(json!(browser.texts("#details-symbol, #field-target dd")), json!([last["target"], last["name"]]));
    browser.photograph(&format!("jax-details-{name}"), "light");
    browser.press("Escape");

    browser.click("[data-field=code_size]");
    browser.resize(500, 800);
    while browser.get("innerWidth <= 500") != true {}
    ["Home", "End", "ArrowUp", "ArrowDown"].into_iter().for_each(|key| browser.press(key));
    assert!(is_in_view(browser, LAST), "{name}, by the keys");
    assert!(numbers(browser, "code_size").is_sorted_by(|a, b| a >= b));
    browser.photograph(&format!("jax-narrow-{name}"), "light");
}

#[test]
#[ignore = "needs Chromium, Firefox and the real files"]
fn every_row_of_the_jax_runtime_can_be_reached() {
    let shell = Shell::new();
    shell.link("jax.whl", real("jax10-pjrt.whl"));
    let last = shell.ok("hsaco kernels jax.whl --object 1214 --columns name,target --format jsonl | tail -1");
    let last = serde_json::from_str(&last).unwrap();
    let mut chromium = open(&shell, "jax.whl");
    reach_the_last_row(&mut chromium, "chromium", &last);
    assert_eq!(chromium.complaints(), [""; 0]);
    drop(chromium);
    reach_the_last_row(&mut Firefox::open(&shell, "page.html", READY), "firefox", &last);
}
