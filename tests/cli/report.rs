//! `hsaco report`, and its page in a browser.

use std::io::Read;

use base64::prelude::{BASE64_STANDARD, Engine};
use hsaco_test_support::real;
use serde_json::{Value, json};

use crate::bindings::write_object;
use crate::browser::{Browser, Page};
use crate::harness::Shell;

const HOSTILE: [&str; 3] = [
    "</script><script>document.title='run'</script>",
    "<img src=x onerror=\"document.title='run'\">",
    "<!--&lt;{data}",
];
pub(crate) const NAMES: &str = "#rows td:first-child";
pub(crate) const READY: &str = "document.querySelector('#rows tr') !== null";

fn data(page: &str) -> Value {
    let (_, rest) = page.split_once("type=\"application/gzip\">").unwrap();
    let (gzip, mut text) = (BASE64_STANDARD.decode(rest.split_once('<').unwrap().0).unwrap(), String::new());
    flate2::read::GzDecoder::new(&gzip[..]).read_to_string(&mut text).unwrap();
    serde_json::from_str(&text).unwrap()
}

pub(crate) fn open(shell: &Shell, arguments: &str) -> Browser {
    shell.ok(&format!("hsaco report {arguments} -o page.html"));
    Browser::open(shell, "page.html", READY)
}

pub(crate) fn search(browser: &mut impl Page, text: &str) {
    browser.get("document.activeElement.blur()");
    browser.press("/");
    browser.type_text(text);
}

/// A column of the table.
pub(crate) fn cells(browser: &mut impl Page, field: &str) -> Vec<String> {
    let position = browser.get(&format!("document.querySelector('[data-field={field}]').parentNode.cellIndex + 1"));
    browser.texts(&format!("#rows td:nth-child({position})"))
}

pub(crate) fn numbers(browser: &mut impl Page, field: &str) -> Vec<u64> {
    cells(browser, field).iter().map(|cell| cell.replace(',', "").parse().unwrap()).collect()
}

#[test]
fn the_page_holds_the_rows_of_kernels() {
    let (shell, input) = (Shell::new(), "containers/mixed.so v2-gfx803.hsaco pal.o");
    let page = shell.ok(&format!("hsaco report {input} -o page.html && cat page.html"));
    assert_eq!(page, shell.ok(&format!("hsaco report {input} -o - --jobs 1")));
    assert!(page.contains("content=\"default-src 'none';") && !page.contains("://"));
    let data = data(&page);
    for field in ["file", "target", "name", "vgpr_count", "agpr_count", "code_size", "occupancy"] {
        let Value::Array(rows) = &data["columns"][field]["rows"] else { panic!("no column {field}") };
        let value = |row: &Value| data["columns"][field]["values"][row.as_u64().unwrap() as usize].clone();
        assert_eq!(rows.iter().map(value).collect::<Value>(), shell.column(&format!("hsaco kernels {input}"), field));
    }
    let sizes: Value = data["targets"].as_array().unwrap().iter().map(|target| target["size"].clone()).collect();
    assert_eq!(sizes, shell.column(&format!("hsaco ls --summary {input}"), "size"));
}

#[test]
fn the_page_holds_the_rows_of_size() {
    let (shell, input) = (Shell::new(), "containers/mixed.so containers/rdc-offload.o v5-gfx1030.hsaco");
    let data = data(&shell.ok(&format!("hsaco report {input} -o -")));
    let of_gfx1030 = data["targets"].as_array().unwrap().iter().find(|target| target["name"] == "gfx1030").unwrap();
    for (totals, selection) in [(&data["all"], ""), (of_gfx1030, "-t gfx1030")] {
        for by in ["section", "template", "kernel", "file", "target"] {
            let name =
                |it: &Value| it.as_u64().map_or(it, |at| &data["columns"]["name"]["values"][at as usize]).clone();
            let ours = totals["sizes"][by].as_array().unwrap().iter();
            let ours: Value =
                ours.map(|it| json!([name(&it["name"]), it["size"], it["stored"], it["count"]])).collect();
            let rows = shell.json(&format!("hsaco size {input} {selection} --by {by}"));
            let rows = rows.as_array().unwrap().iter();
            let rows: Value = rows.map(|it| json!([it["name"], it["size"], it["stored_size"], it["count"]])).collect();
            assert_eq!(ours, rows, "{by} {selection}");
        }
    }
}

#[test]
fn bad_input_costs_no_file_and_is_owned_up_to() {
    let shell = Shell::new();
    let before = shell.read("pal.o");
    shell.fails("hsaco report pal.o -o ./pal.o", &["./pal.o is an input"]);
    shell.fails("hsaco report absent -o pal.o", &["absent"]);
    assert_eq!(shell.read("pal.o"), before);
    shell.write("old.html", "<p>");
    shell.fails("hsaco report stripped.hsaco -k absent -o old.html", &["nothing matches"]);
    assert_eq!(shell.read("old.html"), b"<p>");
    assert_eq!(data(&shell.exits(2, "hsaco report absent pal.o -o -").0)["isComplete"], false);
    assert_eq!(data(&shell.ok("hsaco report pal.o -o -"))["isComplete"], true);
}

#[test]
#[ignore = "needs Chromium"]
fn the_table_sorts_and_searches() {
    let shell = Shell::new();
    shell.ok("hsaco set v5-gfx90a.hsaco -k gather vgpr_spill_count=1200 -o spills.hsaco --force");
    let input = "spills.hsaco v5-gfx1030.hsaco handwritten.hsaco";
    let browser = &mut open(&shell, input);
    assert_eq!(browser.texts(NAMES), ["reverse", "gather", "names", "reverse", "gather", "names", "copy"]);
    assert_eq!(browser.texts("#spills button > *"), ["gather", "gfx90a:xnack-", "1,200 V", "0 S"]);
    let bins = browser.get("[...document.querySelectorAll('#vgprs > div')].map(bin => bin.title)");
    assert_eq!(bins[8], "129 to 144 VGPRs: 1 kernel");

    let mut sgprs: Vec<u64> =
        serde_json::from_value(shell.column(&format!("hsaco kernels {input}"), "sgpr_count")).unwrap();
    sgprs.sort_by(|a, b| b.cmp(a));
    browser.click("[data-field=sgpr_count]");
    assert_eq!(numbers(browser, "sgpr_count"), sgprs);
    browser.press("Enter");
    sgprs.reverse();
    assert_eq!(numbers(browser, "sgpr_count"), sgprs);
    browser.click("[data-field=demangled]");
    assert_eq!(browser.texts(NAMES), ["copy", "gather", "gather", "names", "names", "reverse", "reverse"]);

    browser.click("#spilling");
    assert_eq!(browser.texts(NAMES), ["gather"]);
    browser.click("#spilling");
    browser.click("#targets button:nth-child(2)");
    assert_eq!(browser.texts("#rows td:nth-child(3)"), browser.texts("#targets [aria-pressed=true] :first-child"));
    browser.click("#targets button:nth-child(2)");

    search(browser, "ER gfx1030");
    assert_eq!(browser.texts(NAMES), ["gather", "reverse"]);
    assert_eq!(browser.texts("#count"), ["2 of 7 kernels"]);
    ["ArrowDown", "ArrowDown", "Enter"].into_iter().for_each(|key| browser.press(key));
    assert_eq!(browser.texts("dialog[open] h2"), ["reverse"]);
    browser.press("Escape");
    browser.photograph("report", "light");
    search(browser, "absent");
    assert_eq!(browser.texts(NAMES), ["No kernel matches."]);
    assert_eq!(browser.complaints(), [""; 0]);
}

#[test]
#[ignore = "needs Chromium"]
fn names_stay_text() {
    let shell = Shell::new();
    let names = [&HOSTILE[..], &["a\u{202e}b\n", "_Z1fIiEvT_"]].concat();
    write_object(&shell, "<b>.o", &names.iter().map(|&name| (name, 0, json!([]))).collect::<Vec<_>>());
    let browser = &mut open(&shell, "'<b>.o'");
    assert_eq!(browser.texts(NAMES), [&HOSTILE[..], &["a\\u{202e}b\\n", "f<int>(int)"]].concat());
    search(browser, "<img");
    browser.click("#rows tr");
    assert_eq!(browser.texts("dialog[open] h2"), [HOSTILE[1]]);
    assert_eq!(browser.get("[document.title, document.scripts.length]"), json!(["<b>.o – hsaco report", 2]));
    assert_eq!(browser.texts("img, b"), [""; 0]);
    assert_eq!(browser.complaints(), [""; 0]);
}

#[test]
#[ignore = "needs Chromium and the real files"]
fn every_row_of_rocsparse_can_be_reached() {
    let shell = Shell::new();
    shell.link("librocsparse.so", real("librocsparse.so"));
    let browser = &mut open(&shell, "librocsparse.so");
    assert!(shell.read("page.html").len() < 1 << 20);
    assert_eq!(browser.texts("#count"), ["88,137 kernels"]);
    assert!(browser.texts("#rows tr").len() <= 40);

    let sorted = shell.column("hsaco kernels librocsparse.so --sort code_size --columns code_size", "code_size");
    let sorted: Vec<u64> = serde_json::from_value(sorted).unwrap();
    browser.click("[data-field=code_size]");
    assert!(sorted.starts_with(&numbers(browser, "code_size")));
    browser.get("scrollTo(0, 0)");
    ["light", "dark"].into_iter().for_each(|scheme| browser.photograph("rocsparse", scheme));
    browser.get("document.getElementById('scroller').scrollTop = 28 * 1000");
    assert!(sorted[1000..].starts_with(&numbers(browser, "code_size")));

    // In a narrow window, a scroll bar could hide the last row.
    browser.resize(600, 800);
    ["/", "ArrowDown", "End"].into_iter().for_each(|key| browser.press(key));
    assert!(sorted.ends_with(&numbers(browser, "code_size")));
    let last = "document.getElementById('row-88136')";
    let on_top = format!("document.elementFromPoint(100, {last}.getBoundingClientRect().bottom - 3).parentNode");
    assert_eq!(browser.get(&format!("{on_top} === {last}")), true);
    browser.photograph("rocsparse-narrow", "light");
    assert_eq!(browser.complaints(), [""; 0]);
}
