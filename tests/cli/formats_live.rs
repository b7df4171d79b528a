//! Zebin against Intel's `ocloc`, and AMDIL on binaries that the Catalyst driver compiled.

use crate::harness::Shell;

#[test]
#[ignore = "needs ocloc"]
fn ocloc_takes_what_we_edit_and_sees_the_new_values() {
    let shell = Shell::new();
    for (device, options) in [("tgllp", ""), ("dg2", ""), ("tgllp", "-32"), ("dg2", "-options -cl-opt-disable")] {
        shell.ok(&format!(
            "ocloc compile -q -file src/intel.cl -device {device} --format zebin {options} -output built -output_no_suffix"
        ));
        assert_eq!(shell.json("hsaco check built"), serde_json::json!([]), "{device} {options}");
        let report = shell.ok("ocloc validate -file built");
        let sizes =
            report.lines().filter_map(|line| line.strip_prefix(" * Cross-thread data size ")?.strip_suffix(':'));
        let sizes: serde_json::Value = sizes.take(3).map(|size| size.parse::<u64>().unwrap()).collect();
        assert_eq!(shell.column("hsaco kernels built --top 3", "kernarg_segment_size"), sizes);

        shell.ok(
            "hsaco set built '.reqd_workgroup_size=[32,2,2]' .vec_type_hint=uint2 .group_segment_fixed_size=4096 -f -o a",
        );
        shell.ok("hsaco set a -k tiled '.args[0].name=a_result' '.args[1].name=a, b' 'payload_arguments[+]={arg_type: work_dimensions, offset: 480, size: 4}' -f -o b");
        shell.ok("hsaco set b -k stack --unset .reqd_workgroup_size --unset .vec_type_hint -f -o edited");
        assert!(shell.ok("ocloc validate -file edited").contains("Cross-thread data size 512"));
        let text = shell.ok(&format!(
            "mkdir -p parts && ocloc disasm -file edited -dump parts -device {device} >&2 && cat parts/.ze_info"
        ));
        let kernels = shell.column("hsaco kernels built", "name").as_array().unwrap().len();
        for (line, count) in [
            (" reqd_work_group_size: [ 32, 2, 2 ]\n", kernels - 1),
            (" required_work_group_size: [ 32, 2, 2 ]\n", kernels - 1),
            (" vec_type_hint:   uint2\n", kernels - 1),
            (" slm_size:        4096\n", kernels),
            (" name:            a_result\n", 1),
        ] {
            assert_eq!(text.matches(line).count(), count, "{line} in\n{text}");
        }
    }
}

#[test]
#[ignore = "needs ocloc"]
fn members_of_an_edited_archive_are_valid() {
    let shell = Shell::new();
    shell.ok("hsaco set intel/devices.a '.reqd_workgroup_size=[8,4,2]' -o edited.a && ar x edited.a");
    for member in ["64.12.0.0", "64.12.55.8"] {
        shell.ok(&format!("ocloc validate -file {member} && grep -q 'required_work_group_size: . 8, 4, 2' {member}"));
    }
}

/// The samples are not ours to distribute. `HSACO_AMDIL_SAMPLES` names their folder.
mod amdil_samples {
    use serde_json::json;

    use crate::formats::every_command_works;
    use crate::harness::Shell;

    fn shell() -> Shell {
        let shell = Shell::new();
        shell.link("samples", std::env::var_os("HSACO_AMDIL_SAMPLES").expect("HSACO_AMDIL_SAMPLES names the folder"));
        shell
    }

    #[test]
    #[ignore = "needs the AMDIL samples"]
    fn every_sample_reads_and_takes_a_group_size() {
        let shell = shell();
        let threads = [(0x8000_001c_u32, 8_u32), (0x8000_001d, 4), (0x8000_001e, 2)];
        let threads = threads.map(|(key, size)| [key, size].map(u32::to_le_bytes).concat()).concat();
        let samples = [("alltypes", &[71][..]), ("samplekernels", &[4, 4]), ("structkernel2", &[6])];
        for (file, counts) in samples
            .iter()
            .flat_map(|(stem, counts)| ["", "_64"].map(|bits| (format!("samples/{stem}{bits}.clo"), counts)))
        {
            let arguments = shell.column(&format!("hsaco show {file}"), "args");
            let found: Vec<_> =
                arguments.as_array().unwrap().iter().map(|list| list.as_array().unwrap().len()).collect();
            assert_eq!(found, *counts, "{file}");

            every_command_works(&shell, &file, "amdil", "");
            let edited = shell.read("edited");
            for stored in [&b";memory:hwregion:0\n;cws:8:4:2\n"[..], &threads] {
                assert_eq!(
                    edited.windows(stored.len()).filter(|bytes| *bytes == stored).count(),
                    counts.len(),
                    "{file}"
                );
            }
            shell.ok(&format!("hsaco set edited --unset .reqd_workgroup_size -f -o back && hsaco diff {file} back"));
        }
    }

    #[test]
    #[ignore = "needs the AMDIL samples"]
    fn the_look_alikes_are_named() {
        let shell = shell();
        let (rows, messages) = shell.exits(2, "hsaco ls samples/lookalikes --format json");
        let rows: serde_json::Value = serde_json::from_str(&rows).unwrap();
        assert_eq!([&rows[0]["format"], &rows[1]["format"]], [&json!("amd-opencl2"), &json!("amd-cpu")]);
        assert!(messages.contains("OpenCL 2.0") && messages.contains("for the CPU"));
    }
}
