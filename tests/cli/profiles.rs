//! `--profile`. The inputs have the columns that each profiler writes, and made-up times.
//!
//! In `v5-gfx90a.hsaco`, `reverse` has 256 bytes of LDS and requires 64 work-items. `gather` has none, and takes 256.

use serde_json::{Value, json};

use crate::browser::Page;
use crate::harness::Shell;
use crate::report;

const KERNELS: &str = "hsaco kernels v5-gfx90a.hsaco --profile profile";
const CHECK: &str = "hsaco check v5-gfx90a.hsaco --profile profile";

struct Dispatch {
    name: &'static str,
    time_ns: u64,
    workgroup: [u32; 3],
    own_lds: u32,
    added_lds: u32,
}

const REVERSE: Dispatch =
    Dispatch { name: "reverse", time_ns: 1500, workgroup: [64, 1, 1], own_lds: 256, added_lds: 0 };
/// Three workgroups of 20 KiB fit in 64, with four waves each, on four SIMDs: 3 waves.
const GATHER: Dispatch =
    Dispatch { name: "gather", time_ns: 4000, workgroup: [32, 4, 2], own_lds: 0, added_lds: 20 << 10 };
const OTHER: Dispatch = Dispatch { name: "void fill<int, 4>(int*, int)", time_ns: 500, ..REVERSE };
const RUN: [Dispatch; 4] = [REVERSE, GATHER, OTHER, GATHER];

/// A profiler's CSV, with the cells of a row as words to fill in.
struct Form {
    headings: &'static str,
    row: &'static str,
}

const ROCPROFV3_WITH_PACKET: Form = Form {
    headings: "Kind,Agent_Id,Queue_Id,Kernel_Id,Kernel_Name,Correlation_Id,Start_Timestamp,End_Timestamp,\
        Private_Segment_Size,Group_Segment_Size,Workgroup_Size_X,Workgroup_Size_Y,Workgroup_Size_Z,Grid_Size_X,\
        Grid_Size_Y,Grid_Size_Z",
    row: "KERNEL_DISPATCH,4,1,2,\"<name>\",<id>,<start>,<end>,0,<total>,<sides>,4096,8,2",
};
const ROCPROFV3: Form = Form {
    headings: "Kind,Agent_Id,Queue_Id,Stream_Id,Thread_Id,Dispatch_Id,Kernel_Id,Kernel_Name,Correlation_Id,\
        Start_Timestamp,End_Timestamp,LDS_Block_Size,Scratch_Size,VGPR_Count,Accum_VGPR_Count,SGPR_Count,\
        Workgroup_Size_X,Workgroup_Size_Y,Workgroup_Size_Z,Grid_Size_X,Grid_Size_Y,Grid_Size_Z",
    row: "KERNEL_DISPATCH,Agent 2,1,0,77,<id>,2,\"<name>\",<id>,<start>,<end>,<rounded own>,0,4,4,16,<sides>,4096,8,2",
};
const ROCPD: Form = Form {
    headings: "Guid,Kind,Agent_Id,Queue_Id,Stream_Id,Thread_Id,Dispatch_Id,Kernel_Id,Kernel_Name,Correlation_Id,\
        Start_Timestamp,End_Timestamp,Lds_Block_Size,Scratch_Size,Vgpr_Count,Accum_Vgpr_Count,Sgpr_Count,\
        Workgroup_Size_X,Workgroup_Size_Y,Workgroup_Size_Z,Grid_Size_X,Grid_Size_Y,Grid_Size_Z",
    row: "0-a,KERNEL_DISPATCH,Agent 2,1,0,77,<id>,2,\"<name>\",<id>,<start>,<end>,<total>,0,4,4,16,<sides>,4096,8,2",
};
const COUNTERS: Form = Form {
    headings: "Dispatch_Id,Process_Id,Kernel_Name,Workgroup_Size,LDS_Block_Size,Counter_Name,Counter_Value,\
        Start_Timestamp,End_Timestamp",
    row: "<id>,7,\"<name>\",<size>,<rounded own>,SQ_WAVES,6.4e+01,<start>,<end>\n\
        <id>,7,\"<name>\",<size>,<rounded own>,SQ_INSTS_LDS,9,<start>,<end>",
};
const ROCPROF: Form = Form {
    headings: "Index,KernelName,gpu-id,queue-id,queue-index,pid,tid,grd,wgr,lds,scr,arch_vgpr,accum_vgpr,sgpr,\
        wave_size,sig,obj,DispatchNs,BeginNs,EndNs,CompleteNs,DurationNs",
    row: "<id>,\"<name> [clone .kd]\",2,0,0,7,7,65536,<size>,<rounded total>,0,4,4,16,64,0x0,0x7f00,1,<start>,<end>,9,0",
};

impl Form {
    fn of(&self, dispatches: &[Dispatch]) -> String {
        let mut text = format!("\"{}\"\n", self.headings.replace(',', "\",\""));
        for (id, dispatch) in dispatches.iter().enumerate() {
            let start = 8_000_000_000_000_001 + 10_000 * id as u64;
            let total = dispatch.own_lds + dispatch.added_lds;
            let words = [
                ("<id>", id.to_string()),
                ("<start>", start.to_string()),
                ("<end>", (start + dispatch.time_ns).to_string()),
                ("<total>", total.to_string()),
                ("<rounded total>", total.next_multiple_of(512).to_string()),
                ("<rounded own>", dispatch.own_lds.next_multiple_of(512).to_string()),
                ("<sides>", dispatch.workgroup.map(|side| side.to_string()).join(",")),
                ("<size>", dispatch.workgroup.iter().product::<u32>().to_string()),
                ("<name>", dispatch.name.into()),
            ];
            text += &words.iter().fold(format!("{}\n", self.row), |row, (word, value)| row.replace(word, value));
        }
        text
    }
}

fn pytorch(dispatches: &[Dispatch]) -> String {
    let mut events = vec![json!({"ph": "M", "name": "process_name", "pid": 1, "args": {"name": "python"}})];
    for (id, dispatch) in dispatches.iter().enumerate() {
        let call = json!({
            "ph": "X", "cat": "cuda_runtime", "name": "hipLaunchKernel", "ts": 1.5, "dur": 99,
            "args": {"correlation": id, "block": dispatch.workgroup, "shared memory": dispatch.added_lds},
        });
        let kernel = json!({
            "ph": "X", "cat": "kernel", "name": dispatch.name, "ts": 2.5, "dur": dispatch.time_ns as f64 / 1000.0,
            "args": {"device": 0, "correlation": id, "kind": "Dispatch Kernel"},
        });
        let annotation = json!({"ph": "X", "cat": "gpu_user_annotation", "name": dispatch.name, "dur": 77});
        events.extend(if id % 2 == 0 { [call, kernel, annotation] } else { [annotation, kernel, call] });
    }
    format!("{:#}", json!({"schemaVersion": 1, "traceEvents": events, "traceName": "trace.json"}))
}

fn with_profile(text: impl AsRef<[u8]>) -> Shell {
    let shell = Shell::new();
    shell.write("profile", text);
    shell
}

fn rows(shell: &Shell, line: &str, fields: &[&str]) -> Value {
    let cells = |row: &Value| fields.iter().map(|&field| row[field].clone()).collect::<Value>();
    shell.json(line).as_array().unwrap().iter().map(cells).collect()
}

fn times(shell: &Shell) -> Value {
    rows(shell, KERNELS, &["name", "calls", "time_ns", "time_share"])
}

fn expected_times() -> Value {
    json!([["gather", 2, 8000, 0.8], ["reverse", 1, 1500, 0.15]])
}

fn launches(shell: &Shell) -> Value {
    rows(shell, KERNELS, &["workgroup_size", "dynamic_lds", "occupancy"])
}

#[test]
fn statistics_give_times_and_no_launch() {
    let body =
        "\"reverse\",1,1500,1500,15\n\"gather.kd\",2,8000,4000,80\n\"void fill<int, 4>(int*, int)\",1,500,500,5\n";
    for headings in
        ["Name,Calls,TotalDurationNs,AverageNs,Percentage", "Name,Calls,Duration (Nsec),Average (Nsec),Percent"]
    {
        let shell = with_profile(format!("{headings}\n{body}"));
        assert_eq!(times(&shell), expected_times());
        shell.write("profile", format!("{headings}\n{body}Total,4,10000,,100\n"));
        assert_eq!(times(&shell), expected_times());
        assert_eq!(launches(&shell), json!([[null, null, 8], [null, null, 8]]));
        let (_, remarks) = shell.exits(0, KERNELS);
        assert!(remarks.contains("match no kernel: 1, with 5.0%") && remarks.contains("5.0% void fill<"), "{remarks}");
    }
}

#[test]
fn every_trace_gives_the_same_times_and_what_it_knows_of_the_launch() {
    let with_lds = json!([[256, 20480, 3], [64, 0, 8]]);
    let without_lds = json!([[256, null, 8], [64, null, 8]]);
    let traces = [
        (ROCPROFV3_WITH_PACKET.of(&RUN), &with_lds),
        (ROCPD.of(&RUN), &with_lds),
        (ROCPROF.of(&RUN), &with_lds),
        (pytorch(&RUN), &with_lds),
        (ROCPROFV3.of(&RUN), &without_lds),
        (COUNTERS.of(&RUN), &without_lds),
    ];
    for (text, expected) in traces {
        let shell = with_profile(&text);
        assert_eq!(times(&shell), expected_times(), "{text}");
        assert_eq!(launches(&shell), *expected, "{text}");
        shell.ok("gzip profile && mv profile.gz profile");
        assert_eq!(times(&shell), expected_times(), "{text}");
        shell.fails(&format!("{KERNELS} --max-decompressed 300"), &["profile: it decompresses to more"]);
    }
}

#[test]
fn a_profile_may_have_been_through_a_spreadsheet_or_a_shell() {
    let text = ROCPD.of(&[REVERSE, GATHER, Dispatch { name: "fill", ..OTHER }, GATHER]);
    let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let halves = ROCPD.of(&RUN[..2]) + &ROCPD.of(&RUN[2..]);
    let titled = format!("\u{feff}My run\n\n{}", text.replace(',', ";").replace('\n', "\r\n"));
    for bytes in [
        utf16,
        halves.into(),
        titled.into(),
        text.replace(',', "\t").to_uppercase().replace("GATHER", "gather").replace("REVERSE", "reverse").into(),
    ] {
        assert_eq!(times(&with_profile(bytes)), expected_times());
    }
}

#[test]
fn a_query_works_on_the_kernels_of_the_profile() {
    let shell = with_profile(ROCPD.of(&RUN));
    let names = |options: &str| shell.column(&format!("{KERNELS} {options}"), "name");
    assert_eq!(names("--top 1"), json!(["gather"]));
    assert_eq!(names("--reverse"), json!(["reverse", "gather"]));
    assert_eq!(names("--sort lds"), json!(["reverse", "gather"]));
    assert_eq!(names("--where 'time_share>15%'"), json!(["gather"]));
    assert_eq!(names("--where 'time<=0.15'"), json!(["reverse"]));
    assert_eq!(names("-k reverse"), json!(["reverse"]));
    assert!(!shell.exits(0, &format!("{KERNELS} -k reverse")).1.contains("gather"));
    shell.fails(&format!("{KERNELS} -k names"), &["nothing matches the kernel names in the profile"]);
    let overruled = rows(&shell, &format!("{KERNELS} -k gather --dynamic-lds 0"), &["dynamic_lds_source", "occupancy"]);
    assert_eq!(overruled, json!([["option", 8]]));
    shell.fails(&format!("{KERNELS} --where 'time_share>5'"), &["no share from 0 to 1"]);
    shell.fails("hsaco kernels v5-gfx90a.hsaco --sort calls", &["calls needs a profile", "--profile"]);
}

#[test]
fn a_row_is_for_the_hottest_launch_and_check_judges_each() {
    let brief = |workgroup, added_lds| Dispatch { time_ns: 10, workgroup, added_lds, ..GATHER };
    // One workgroup of one wave fits.
    let shell = with_profile(pytorch(&[brief([64, 1, 1], 40 << 10), GATHER, brief([64, 1, 1], 40 << 10)]));
    assert_eq!(launches(&shell), json!([[256, 20480, 3]]));
    assert!(shell.exits(0, KERNELS).1.contains("launched in several ways"));
    shell.ok(&format!("{CHECK} --deny 'occupancy<1'"));
    assert!(shell.exits(1, &format!("{CHECK} --deny 'occupancy<3'")).0.contains("occupancy is 1"));

    let wrong_size = Dispatch { workgroup: [32, 1, 1], ..REVERSE };
    shell.write("profile", pytorch(&[wrong_size, GATHER, brief([64, 1, 1], 65 << 10), brief([64, 1, 1], 66 << 10)]));
    let findings: Value = shell.exits(1, &format!("{CHECK} --format json")).0.parse().unwrap();
    let errors = findings.as_array().unwrap().iter().filter(|finding| finding["severity"] == "error");
    let errors: Value = errors.map(|finding| json!([finding["kernel"], finding["rule"]])).collect();
    assert_eq!(errors, json!([["gather", "launch-lds"], ["reverse", "launch-workgroup-size"]]));
}

#[test]
fn a_gate_sees_only_what_ran() {
    let shell = with_profile(ROCPD.of(&[REVERSE]));
    shell.ok(&format!("{CHECK} --deny 'scratch>0'"));
    shell.write("profile", ROCPD.of(&RUN));
    shell.exits(1, &format!("{CHECK} --deny 'scratch>0 && time_share>0.5'"));
    // This trace does not say how much LDS the launch adds.
    shell.write("profile", ROCPROFV3.of(&RUN));
    shell.exits(2, &format!("{CHECK} --deny 'occupancy<4'"));
}

#[test]
fn a_name_that_fits_different_kernels_is_listed_and_its_time_is_a_bound() {
    let shell = with_profile("Name,Calls,TotalDurationNs\nscan,4,1000\n");
    shell.ok(
        "hsaco rename v5-gfx90a.hsaco gather _Z4scanIiEvPT_ -i && hsaco rename v5-gfx90a.hsaco names _Z4scanIfEvPT_ -i",
    );
    let (table, remarks) = shell.exits(0, KERNELS);
    assert_eq!(table.matches("<=100.0%").count(), 2, "{table}");
    assert!(remarks.contains("match different kernels") && remarks.contains("  100.0% scan\n"), "{remarks}");
    assert!(shell.ok(&format!("{KERNELS} -k _Z4scanIiEvPT_")).contains("<=100.0%"));
    shell.exits(2, &format!("{CHECK} --deny 'scratch>0 && calls>2'"));
    shell.write("profile", "Name,Calls,TotalDurationNs\nvoid scan<int>(int*),4,1000\n");
    assert_eq!(times(&shell), json!([["_Z4scanIiEvPT_", 4, 1000, 1.0]]));
    // Another instance of the template is in some other library.
    shell.write("profile", "Name,Calls,TotalDurationNs\nvoid scan<char>(char*),4,1000\n");
    shell.fails(KERNELS, &["none of its names matches"]);
}

#[test]
fn the_launch_tells_tuned_variants_apart() {
    let shell = with_profile(pytorch(&[GATHER, Dispatch { added_lds: 4096, time_ns: 1000, ..GATHER }, GATHER]));
    for shared in [4096, 8192, 20480] {
        shell.ok(&format!("mkdir -p cache/{shared} && cp v5-gfx90a.hsaco cache/{shared}/k.hsaco"));
        shell.write(
            &format!("cache/{shared}/k.json"),
            json!({"num_warps": 4, "shared": shared, "name": "gather"}).to_string(),
        );
    }
    let line = "hsaco kernels cache --profile profile";
    assert_eq!(
        rows(&shell, line, &["file", "time_ns"]),
        json!([["cache/20480/k.hsaco", 8000], ["cache/4096/k.hsaco", 1000]])
    );
    assert!(!shell.exits(0, line).1.contains("different kernels"));
    shell.write("profile", ROCPROFV3.of(&[GATHER]));
    assert_eq!(shell.column(line, "dynamic_lds_source"), json!(["triton", "triton", "triton"]));
    assert!(shell.exits(0, line).1.contains("different kernels"));
}

#[test]
fn a_total_is_not_split_by_the_lds_of_another_target() {
    let shell = with_profile(ROCPD.of(&[REVERSE]));
    shell.ok("hsaco set v5-gfx1030.hsaco -k reverse .group_segment_fixed_size=128 --force -o less");
    let line = "hsaco kernels v5-gfx90a.hsaco less --profile profile";
    assert_eq!(shell.column(line, "dynamic_lds"), json!([null, null]));
    assert!(shell.exits(0, line).1.contains("fits 2 targets"));
    assert_eq!(shell.column(&format!("{line} -t gfx90a"), "dynamic_lds"), json!([0]));
}

#[test]
fn a_report_takes_a_profile_and_never_replaces_it() {
    let text = ROCPD.of(&RUN);
    let shell = with_profile(&text);
    let report = "hsaco report v5-gfx90a.hsaco --profile profile";
    assert_ne!(shell.ok(&format!("{report} -o -")), shell.ok("hsaco report v5-gfx90a.hsaco -k gather -k reverse -o -"));
    shell.exits(2, &format!("{report} -o profile"));
    assert_eq!(shell.read("profile"), text.as_bytes());
}

#[test]
#[ignore = "needs Chromium"]
fn the_page_starts_with_the_hottest_and_names_the_profile() {
    let shell = with_profile(ROCPD.of(&RUN));
    let browser = &mut report::open(&shell, "v5-gfx90a.hsaco --profile profile");
    assert_eq!(report::cells(browser, "time_share"), ["80.0%", "15.0%"]);
    assert_eq!(report::numbers(browser, "occupancy"), [3, 8]);
    assert!(browser.texts("body")[0].contains("Selected by --profile profile"));
}

#[test]
fn what_is_no_profile_is_refused_with_the_cause() {
    let trace = ROCPD.of(&RUN);
    let json = pytorch(&RUN);
    let refused = [
        ("SQLite format 3\0", "rocpd convert -i FILE.db --output-format csv"),
        ("{\"rocprofiler-sdk-tool\": []}", "rocprofv3 --output-format csv"),
        ("", "empty"),
        ("Domain,Function,Start_Timestamp,End_Timestamp\nHIP,hipFree,1,2\n", "no profile of kernels"),
        ("Name,Calls,TotalDurationNs\n", "has no kernels"),
        ("Name,Calls,TotalDurationNs\nhipMemcpy,1,2\n", "100.0% hipMemcpy"),
        ("Name,Calls,TotalDurationNs\ngather,1,1.2E+07\n", "line 2: TotalDurationNs is \"1.2E+07\""),
        ("Name,Calls,TotalDurationNs\nf<1,2>,1,2\n", "line 2: the row has 4 cells"),
        (&trace[..trace.len() - 12], "line 5: the row has"),
        (&json[..json.len() / 2], "not a valid JSON trace"),
        (&json.replace("\"dur\": 1.5", "\"dur\": -1.5"), "\"dur\" is not valid"),
        (&json.replace("\"device\"", "\"registers per thread\""), "NVIDIA"),
        ("{\"traceEvents\": [{\"cat\": \"cpu_op\"}]}", "no events of the category kernel"),
    ];
    let shell = Shell::new();
    for (text, phrase) in refused {
        shell.write("profile", text);
        shell.fails(KERNELS, &["profile: ", phrase]);
    }
    shell.write("profile", &trace);
    shell.fails(&format!("{KERNELS} -t gfx906"), &["gfx906"]);
    shell.fails("gzip -c profile | head -c 99 | hsaco kernels v5-gfx90a.hsaco --profile -", &["gzip data is damaged"]);
}
