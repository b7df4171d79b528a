//! Occupancy against the compiler's own count.

use hsaco_target::{Generation, Limit, Processor, Resources, WorkgroupSize, WorkgroupSize::*};
use hsaco_test_support::{NOT_IN_CLANG_24, Scratch};

fn resources(vgprs: u32, sgprs: u32, lds: u32, workgroup_size: WorkgroupSize) -> Resources {
    let mut resources = Resources::default();
    (resources.vgprs, resources.sgprs, resources.lds, resources.workgroup_size) = (vgprs, sgprs, lds, workgroup_size);
    resources
}

fn processor(name: &str) -> &'static Processor {
    Processor::from_name(name).unwrap()
}

#[test]
fn agprs_add_up_on_gfx90a_but_not_on_gfx908() {
    for (name, total, waves) in [("gfx90a", 136, 3), ("gfx908", 128, 2)] {
        assert_eq!(processor(name).total_vgprs(5, 128), total);
        assert_eq!(processor(name).occupancy(&resources(total, 10, 0, Fixed(64))).unwrap().waves, waves);
    }
}

#[test]
fn each_limit_is_named_with_its_next_step() {
    let gfx906 = processor("gfx906");
    for (resources, waves, limit, step) in [
        (resources(24, 64, 0, Fixed(256)), 10, Limit::Hardware, None),
        (resources(24, 64, 0, Fixed(128)), 8, Limit::Workgroup, None),
        (resources(65, 64, 0, Fixed(256)), 3, Limit::Vgpr, Some((4, 1, 0, 0))),
        (resources(24, 65, 0, Fixed(256)), 8, Limit::Sgpr, Some((10, 0, 1, 0))),
        (resources(24, 102, 0, Fixed(256)), 6, Limit::Sgpr, Some((7, 0, 6, 0))),
        (resources(24, 64, 20480, Fixed(256)), 3, Limit::Lds, Some((4, 0, 0, 4096))),
        (resources(24, 64, 21845, Fixed(256)), 2, Limit::Lds, Some((3, 0, 0, 341))),
        (resources(70, 64, 20480, Fixed(256)), 3, Limit::Lds, Some((4, 6, 0, 4096))),
        (resources(24, 64, 40960, Fixed(1024)), 4, Limit::Lds, Some((8, 0, 0, 8192))),
        (resources(260, 64, 0, Fixed(64)), 0, Limit::Vgpr, Some((1, 4, 0, 0))),
    ] {
        let occupancy = gfx906.occupancy(&resources).unwrap();
        assert_eq!((occupancy.waves, occupancy.limit), (waves, limit), "{resources:?}");
        let next = gfx906.next_occupancy_step(&resources);
        assert_eq!(next.map(|next| (next.waves, next.vgprs, next.sgprs, next.lds)), step, "{resources:?}");
    }
}

#[test]
fn the_trap_handler_takes_sgprs_and_lds_comes_in_granules() {
    let occupancy = |name, resources| processor(name).occupancy(&resources).map(|it| (it.waves, it.limit));
    assert_eq!(occupancy("gfx942", resources(8, 92, 0, Fixed(256))), Some((7, Limit::Sgpr)));
    // Five times 32 KiB would fit, but each takes 26 granules of 1,280 bytes.
    assert_eq!(occupancy("gfx950", resources(97, 20, 32 << 10, Fixed(256))), Some((4, Limit::Lds)));
    // As clang 24 prints them. Five times 25.5 KiB fit in 128, but from gfx10.3 on each takes 26.
    let mut tiles = resources(8, 20, 26112, Fixed(256));
    tiles.wavefront_size = 32;
    tiles.wgp_mode = true;
    for (name, waves) in [("gfx1010", 10), ("gfx1030", 8), ("gfx1310", 14)] {
        assert_eq!(occupancy(name, tiles), Some((waves, Limit::Lds)), "{name}");
    }
}

#[test]
fn some_have_no_occupancy() {
    assert_eq!(processor("cayman").occupancy(&Resources::default()), None);
    assert_eq!(processor("gfx1250").occupancy(&Resources::default()), None);
}

/// Wavefront size and WGP mode.
fn modes(processor: &Processor) -> impl Iterator<Item = (u32, bool)> {
    [(32, false), (32, true), (64, false), (64, true)].into_iter().filter(|&(lanes, wgp)| {
        (if lanes == 32 { processor.supports_wave32() } else { processor.supports_wave64() })
            && (!wgp || processor.supports_wgp_mode())
    })
}

fn gcn() -> impl Iterator<Item = &'static Processor> {
    Processor::all().iter().filter(|processor| processor.generation() > Generation::R600)
}

#[test]
fn a_step_is_enough_and_nothing_less_is() {
    let amounts = [0, 47, 90, 130, 5000, 33000, u32::MAX];
    let sizes = [Fixed(0), Fixed(192), Fixed(1024), AtMost(256), AtMost(1024), AtMost(u32::MAX), Fixed(u32::MAX)];
    for (processor, (lanes, wgp)) in gcn().flat_map(|it| modes(it).map(move |mode| (it, mode))) {
        for (index, size) in (0..7 * 7 * 7).flat_map(|index| sizes.map(|size| (index, size))) {
            let mut before = resources(amounts[index % 7], amounts[index / 7 % 7], amounts[index / 49], size);
            (before.wavefront_size, before.wgp_mode) = (lanes, wgp);
            let waves = |[vgprs, sgprs, lds]: [u32; 3]| {
                let mut after = before;
                (after.vgprs, after.sgprs, after.lds) = (before.vgprs - vgprs, before.sgprs - sgprs, before.lds - lds);
                processor.occupancy(&after).unwrap().waves
            };
            let Some(step) = processor.next_occupancy_step(&before) else {
                assert!(waves([before.vgprs, before.sgprs, before.lds]) <= waves([0; 3]), "{processor} {before:?}");
                continue;
            };
            let step_amounts = [step.vgprs, step.sgprs, step.lds];
            assert!(waves(step_amounts) == step.waves && step.waves > waves([0; 3]), "{processor} {before:?}");
            for which in (0..3).filter(|&which| step_amounts[which] > 0) {
                let mut less = step_amounts;
                less[which] -= 1;
                assert!(waves(less) <= waves([0; 3]), "{processor} {before:?} {step:?}");
            }
        }
    }
}

struct Kernel {
    vgprs: u32,
    agprs: u32,
    sgprs: u32,
    lds: u32,
    size: WorkgroupSize,
}

/// Each resource alone, on both sides of its steps, and then all together.
fn grid(processor: &Processor, wgp: bool) -> Vec<Kernel> {
    let small = || Kernel { vgprs: 1, agprs: 0, sgprs: 1, lds: 0, size: Fixed(64) };
    let vgprs = [24, 32, 40, 48, 64, 72, 84, 96, 120, 128, 168, 192, 240, 255, 336, 512];
    let vgprs = vgprs.into_iter().filter(|&count| count < processor.max_vgprs()).flat_map(|count| [count, count + 1]);
    let mut kernels: Vec<_> = vgprs.map(|vgprs| Kernel { vgprs, ..small() }).collect();
    // Each step, less the 0, 4 or 6 special SGPRs that the compiler adds.
    let sgprs =
        [32, 33, 40, 41, 48, 49, 56, 57, 58, 59, 60, 61, 64, 65, 74, 75, 76, 77, 80, 81, 90, 91, 92, 93, 96, 97];
    let sgprs = sgprs.into_iter().filter(|&count| count + 6 <= processor.max_total_sgprs());
    kernels.extend(sgprs.map(|sgprs| Kernel { sgprs, ..small() }));
    if processor.max_agprs() > 0 {
        let pairs = [(5, 128), (1, 60), (1, 61), (41, 21), (100, 30), (129, 129), (256, 256)];
        kernels.extend(pairs.map(|(vgprs, agprs)| Kernel { vgprs, agprs, ..small() }));
    }
    // The compiler refuses more.
    let max_lds = if processor.generation() == Generation::Gfx13 && !wgp { 96 << 10 } else { processor.max_lds() };
    let sizes = [1, 64, 96, 128, 192, 256, 448, 768, 1024].map(Fixed).into_iter().chain([128, 256, 1024].map(AtMost));
    for (row, size) in sizes.enumerate() {
        // Many lie between two multiples of 512, or on an odd one, where the size of a granule decides.
        let bytes = [
            0, 2100, 3073, 4096, 4097, 6145, 7281, 10752, 10922, 13000, 19457, 21505, 21845, 26112, 32000, 32768,
            32772, 43009, 65536, 98304, 100_000, 163_840, 196_608, 327_680,
        ];
        for (column, lds) in bytes.into_iter().filter(|&lds| lds <= max_lds).enumerate() {
            let (vgprs, sgprs) = [(1, 1), (1, 1), (50, 1), (1, 1), (30, 86)][(row + column) % 5];
            kernels.push(Kernel { vgprs, sgprs, lds, size, ..small() });
        }
    }
    kernels
}

fn to_ir(index: usize, kernel: &Kernel, features: &str) -> String {
    let Kernel { vgprs, agprs, sgprs, lds, size } = *kernel;
    let (Fixed(most) | AtMost(most)) = size else { unreachable!() };
    let least = if size == Fixed(most) { most } else { 1 };
    let mut clobbers = format!("~{{v{}}},~{{s{}}}", vgprs - 1, sgprs - 1);
    if agprs > 0 {
        clobbers += &format!(",~{{a{}}}", agprs - 1);
    }
    let (operand, constraint) =
        if lds > 0 { (format!("ptr addrspace(3) @lds{index}"), "s,") } else { (String::new(), "") };
    format!(
        "@lds{index} = internal addrspace(3) global [{lds} x i8] poison
         define amdgpu_kernel void @k{index}() \"amdgpu-flat-work-group-size\"=\"{least},{most}\"
           \"target-features\"=\"{features}\" {{
           call void asm sideeffect \"\", \"{constraint}{clobbers}\"({operand})
           ret void
         }}\n"
    )
}

fn numbers(assembly: &str, label: &str) -> Vec<u32> {
    let values = assembly.lines().filter_map(|line| line.trim_start().strip_prefix(label));
    values.map(|value| value.split_whitespace().next().unwrap().parse().unwrap()).collect()
}

fn compare_with_clang(wanted: impl Fn(&Processor) -> bool) {
    let scratch = Scratch::default();
    let mut wrong = Vec::new();
    for processor in gcn().filter(|it| wanted(it) && !NOT_IN_CLANG_24.contains(&it.name())) {
        for (lanes, wgp) in modes(processor) {
            let kernels = grid(processor, wgp);
            // Where there is no such mode, asking for CU mode would make the compiler halve the LDS.
            let cumode = match (processor.supports_wgp_mode(), wgp) {
                (false, _) => "",
                (true, true) => ",-cumode",
                (true, false) => ",+cumode",
            };
            let features = format!("-wavefrontsize{},+wavefrontsize{lanes}{cumode}", 32 + 64 - lanes);
            let ir = kernels.iter().enumerate().map(|(index, kernel)| to_ir(index, kernel, &features));
            scratch.write("grid.ll", ir.collect::<String>());
            let assembly =
                scratch.run(&format!("clang-24 -target amdgcn-amd-amdhsa -nogpulib -mcpu={processor} -S grid.ll -o -"));
            let [expected, counted, allocated, sgprs, lds] = [
                "; Occupancy:",
                ".vgpr_count:",
                ".amdhsa_next_free_vgpr",
                "; NumSGPRsForWavesPerEU:",
                "; LDSByteSize:",
            ]
            .map(|label| numbers(&assembly, label));
            assert_eq!(expected.len(), kernels.len());
            for (index, kernel) in kernels.iter().enumerate() {
                assert_eq!(lds[index], kernel.lds);
                // The descriptor may allocate more VGPRs than the metadata counts. Either must give the same answer.
                // More SGPRs can cost a wave, so those are the descriptor's.
                for vgprs in [counted[index], allocated[index].next_multiple_of(4)] {
                    let mut resources = resources(vgprs, sgprs[index], kernel.lds, kernel.size);
                    (resources.wavefront_size, resources.wgp_mode) = (lanes, wgp);
                    let waves = processor.occupancy(&resources).unwrap().waves;
                    if waves != expected[index] {
                        wrong.push(format!("{processor} {resources:?}: {waves}, not {}", expected[index]));
                    }
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{} differ:\n{}", wrong.len(), wrong.join("\n"));
}

#[test]
#[ignore = "needs LLVM"]
fn equals_the_compilers_up_to_gfx10() {
    compare_with_clang(|processor| processor.generation() <= Generation::Gfx10);
}

#[test]
#[ignore = "needs LLVM"]
fn equals_the_compilers_from_gfx11() {
    compare_with_clang(|processor| processor.generation() > Generation::Gfx10);
}
