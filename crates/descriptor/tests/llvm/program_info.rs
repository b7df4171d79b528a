//! Emitted descriptors against the assembler's and the compiler's.

use hsaco_descriptor::{EntryValue::*, ProgramInfo};
use hsaco_target::{Feature, Generation};
use hsaco_test_support::{Scratch, read};

use crate::{Random, Setup};

fn setups() -> impl Iterator<Item = Setup> {
    Setup::all().flat_map(|mut setup| {
        // v2 has no `any`. LLVM 14 labels such code as `xnack+` without counting the mask's two SGPRs.
        if setup.version == 2 && setup.processor().has_xnack() {
            setup.target = setup.target.with_xnack(Feature::On);
        }
        let off = Setup { target: setup.target.clone().with_xnack(Feature::Off), ..setup.clone() };
        let possible = setup.processor().has_xnack() && (setup.version > 2 || off.target.to_isa_version().is_ok());
        std::iter::once(setup).chain(possible.then_some(off))
    })
}

/// A random kernel, both as a `ProgramInfo` and as the directives that say the same.
fn kernel(setup: &Setup, random: &mut Random) -> (ProgramInfo, String) {
    let processor = setup.processor();
    let (generation, architected) = (processor.generation(), processor.has_architected_flat_scratch());
    let (mut info, mut text) = (ProgramInfo::default(), String::new());
    let mut say = |name: &str, value: u32| {
        text += &format!(".amdhsa_{name} {value}\n");
        value
    };

    (info.vgprs, info.agprs) = (random.up_to(processor.max_vgprs()), random.up_to(processor.max_agprs()));
    if generation == Generation::Gfx90a {
        info.vgprs = info.vgprs.max(1);
        let offset = say("accum_offset", info.vgprs.next_multiple_of(4));
        say("next_free_vgpr", offset + info.agprs);
    } else {
        say("next_free_vgpr", info.vgprs.max(info.agprs));
    }
    info.sgprs = say("next_free_sgpr", random.up_to(processor.max_total_sgprs() - 6));
    info.uses_vcc = say("reserve_vcc", random.below(2)) == 1;
    info.uses_flat_scratch =
        generation == Generation::Gfx6 || !architected && say("reserve_flat_scratch", random.below(2)) == 1;
    info.group_segment_size = say("group_segment_fixed_size", random.up_to(processor.max_lds()));
    info.private_segment_size = say("private_segment_fixed_size", random.up_to(4096));
    info.uses_dynamic_stack = say("uses_dynamic_stack", random.below(2)) == 1;
    let scratch = if architected { "enable_private_segment" } else { "system_sgpr_private_segment_wavefront_offset" };
    say(scratch, u32::from(info.private_segment_size > 0 || info.uses_dynamic_stack));
    info.kernarg_size = say("kernarg_size", 16 + random.below(999));

    for value in [PrivateSegmentBuffer, DispatchPtr, QueuePtr, KernargSegmentPtr, DispatchId, FlatScratchInit] {
        let possible = !architected || ![PrivateSegmentBuffer, FlatScratchInit].contains(&value);
        let wanted = possible && say(&format!("user_sgpr_{}", value.name()), random.below(2)) == 1;
        info.entry_values.extend(wanted.then_some(value));
    }
    for value in [WorkgroupIdX, WorkgroupIdY, WorkgroupIdZ, WorkgroupInfo] {
        info.entry_values
            .extend((say(&format!("system_sgpr_{}", value.name()), random.below(2)) == 1).then_some(value));
    }
    let ids = say("system_vgpr_workitem_id", random.below(3));
    info.entry_values.push([WorkitemIdX, WorkitemIdY, WorkitemIdZ][ids as usize]);
    if processor.has_kernarg_preload() {
        let first = say("user_sgpr_kernarg_preload_offset", random.below(3));
        info.kernarg_preload = first..first + say("user_sgpr_kernarg_preload_length", random.below(3));
    } else if say("user_sgpr_private_segment_size", random.below(2)) == 1 {
        info.entry_values.push(PrivateSegmentSize);
    }
    info.user_sgpr_count = random.flag().then(|| say("user_sgpr_count", processor.max_user_sgprs()));

    info.wavefront_size = Some(setup.lanes);
    info.float_mode = random.flag().then(|| {
        let parts = ["denorm_mode_16_64", "denorm_mode_32", "round_mode_16_64", "round_mode_32"];
        parts.iter().fold(0, |mode, part| mode << 2 | say(&format!("float_{part}"), random.below(4)) as u8)
    });
    let exceptions = ["int_div_zero", "fp_ieee_inexact", "fp_ieee_underflow", "fp_ieee_overflow", "fp_ieee_div_zero"];
    let exceptions = exceptions.into_iter().chain(["fp_denorm_src", "fp_ieee_invalid_op"]);
    info.exceptions =
        exceptions.fold(0, |mask, name| mask << 1 | say(&format!("exception_{name}"), random.below(2)) as u8);
    if generation >= Generation::Gfx11 {
        info.prefetch_size = say("inst_pref_size", random.below(64)) * 128;
    }
    let mut mode = |name, exists: bool| (exists && random.flag()).then(|| say(name, random.below(2)) == 1);
    info.ieee_mode = mode("ieee_mode", processor.version() < (11, 7, 0));
    info.dx10_clamp = mode("dx10_clamp", processor.version() < (11, 7, 0));
    info.wgp_mode = mode("workgroup_processor_mode", processor.supports_wgp_mode());
    info.memory_ordered = mode("memory_ordered", generation >= Generation::Gfx10);
    info.forward_progress = mode("forward_progress", generation >= Generation::Gfx10);
    info.fp16_overflow = mode("fp16_overflow", generation >= Generation::Gfx9) == Some(true);
    info.tg_split = mode("tg_split", generation == Generation::Gfx90a) == Some(true);
    (info, text)
}

#[test]
#[ignore = "needs LLVM"]
fn kernel_descriptors_equal_the_assemblers() {
    let (scratch, mut random) = (Scratch::default(), Random(3));
    for setup in setups().filter(|setup| setup.version > 2) {
        let kernels: Vec<_> = (0..100).map(|index| (index, kernel(&setup, &mut random))).collect();
        let blocks = kernels.iter().map(|(index, it)| format!(".amdhsa_kernel k{index}\n{}.end_amdhsa_kernel\n", it.1));
        let expected = setup.assemble(&scratch, &blocks.collect::<String>());
        for (index, (info, text)) in &kernels {
            assert_eq!(info.descriptor(&setup.target, 6).as_ref(), Ok(&expected[&format!("k{index}")]), "{text}");
        }
    }
}

/// The assembler computes nothing in `amd_kernel_code_t` and no metadata, so the compiler is the judge of those.
#[test]
#[ignore = "needs LLVM"]
fn counts_and_amd_kernel_code_equal_the_compilers() {
    let (scratch, mut random) = (Scratch::default(), Random(4));
    for setup in setups() {
        let processor = setup.processor();
        let (mut infos, mut ir) = (Vec::new(), String::new());
        for index in 0..12 {
            let mut info = ProgramInfo::default();
            (info.vgprs, info.agprs) = (3 + random.up_to(253), random.up_to(processor.max_agprs()));
            // Near the limit the compiler moves the scratch buffer into SGPRs of its own.
            (info.sgprs, info.uses_vcc) = (20 + random.up_to(processor.max_total_sgprs() - 36), random.flag());
            info.uses_flat_scratch =
                (Generation::Gfx7..=Generation::Gfx9).contains(&processor.generation()) && random.flag();
            let mut clobbers = format!("~{{v{}}},~{{s{}}}", info.vgprs - 1, info.sgprs - 1);
            let agpr = format!("a{}", info.agprs.saturating_sub(1));
            for (used, name) in
                [(info.uses_vcc, "vcc"), (info.uses_flat_scratch, "flat_scratch"), (info.agprs > 0, &agpr)]
            {
                clobbers.extend(used.then(|| format!(",~{{{name}}}")));
            }
            ir += &format!(
                "define amdgpu_kernel void @k{index}(<8 x i32>) #0 \"amdgpu-flat-work-group-size\"=\"1,64\" {{
                   call void asm sideeffect \"\", \"{clobbers}\"()
                   ret void
                 }}\n"
            );
            infos.push(info);
        }
        setup.compile(&scratch, &ir, "-emit-obj -o in.o");
        if setup.version == 2 {
            let expected = setup.descriptors(&read(scratch.path("in.o")));
            for (index, mut info) in infos.into_iter().enumerate() {
                info.entry_values = vec![PrivateSegmentBuffer, KernargSegmentPtr, WorkgroupIdX];
                (info.float_mode, info.kernarg_size, info.kernarg_alignment) = (Some(0xf0), 32, 32);
                assert_eq!(info.descriptor(&setup.target, 2).as_ref(), Ok(&expected[&format!("k{index}")]), "{info:?}");
            }
            continue;
        }
        let notes = scratch.run("llvm-readelf-22 --notes in.o");
        let counts = |key| notes.lines().filter_map(move |line| line.trim().strip_prefix(key)?.trim().parse().ok());
        let expected: Vec<(u32, u32)> = counts(".vgpr_count:").zip(counts(".sgpr_count:")).collect();
        let ours =
            infos.iter().map(|it| (it.vgpr_count(&setup.target).unwrap(), it.sgpr_count(&setup.target).unwrap()));
        assert_eq!(ours.collect::<Vec<_>>(), expected, "{setup:?}");
    }
}
