//! Debian's rocBLAS on the simulated GPU, as far as the dispatch. Its kernels are not run.

use hsaco_test_support::runtime::{Rocblas, Sgemm};

use crate::harness::Shell;

struct Bench {
    shell: Shell,
    rocblas: Rocblas,
}

impl Bench {
    /// With the install in the folder `in`.
    fn new() -> Self {
        let shell = Shell::new();
        shell.ok(&Rocblas::copy_to("in"));
        Self { shell, rocblas: Rocblas::default() }
    }

    /// With only the files of gfx1030, and the host library outside the folder.
    fn of_gfx1030() -> Self {
        let bench = Self::new();
        bench.shell.ok("rm in/librocblas.so* && find in -name '*gfx*' ! -name '*gfx1030*' -delete");
        bench
    }

    fn sgemm(&self, folder: &str, gpu: &str) -> Sgemm {
        self.rocblas.sgemm(gpu, &self.shell.path(folder))
    }

    /// The kernel that the untouched install takes on gfx1030.
    fn tuned_kernel(&self) -> Option<String> {
        let sgemm = self.sgemm("in", "gfx1030");
        assert!(sgemm.kernel.as_ref().is_some_and(|name| name.contains("_ISA1030_")), "{sgemm:?}");
        sgemm.kernel
    }

    fn check_passes(&self, gpu: &str) -> bool {
        self.shell.sh(&format!("hsaco check in --gpu {gpu}")).status.success()
    }
}

#[test]
#[ignore = "needs rocBLAS"]
fn one_retarget_gives_gfx1031_the_tuned_kernel() {
    let bench = Bench::new();
    assert_eq!(bench.sgemm("in", "gfx1031").kernel, None);
    bench.shell.ok("hsaco retarget in --to gfx1031 --add --copy-rest -o out");
    let sgemm = bench.sgemm("out", "gfx1031");
    assert_eq!(sgemm.kernel, bench.tuned_kernel(), "{sgemm:?}");
}

#[test]
#[ignore = "needs rocBLAS"]
fn one_prune_leaves_what_gfx1030_needs() {
    let bench = Bench::new();
    bench.shell.ok("hsaco prune in --keep gfx1030 --delete --copy-rest -o out && hsaco check out --gpu gfx1030");
    let megabytes: u32 = bench.shell.ok("du -sm out | cut -f 1").trim().parse().unwrap();
    assert!(megabytes <= 80, "{megabytes} MB");
    assert_eq!(bench.sgemm("out", "gfx1030").kernel, bench.tuned_kernel());
}

/// rocBLAS 7.2 has gfx1033 on none of its lists.
#[test]
#[ignore = "needs rocBLAS"]
fn rocblas_need_not_know_the_gpu() {
    let bench = Bench::of_gfx1030();
    bench.shell.ok("hsaco retarget in --to gfx1033 --add -i && hsaco check in --gpu gfx1033");
    assert_eq!(bench.sgemm("in", "gfx1033").kernel, bench.tuned_kernel());
}

/// `HSACO_WHOLE_SWEEP=1` takes every file, and not only those of this product and a few others.
#[test]
#[ignore = "needs rocBLAS"]
fn check_fails_without_any_file_that_rocblas_needs() {
    let bench = Bench::of_gfx1030();
    assert!(bench.check_passes("gfx1030"));
    let listing = bench.shell.ok("find in -type f | sort");
    let is_used =
        |file: &&str| ["lazy", "Kernels.so", "_SS_Contraction_l_Ailk_Bljk"].iter().any(|it| file.contains(it));
    let (mut files, mut others): (Vec<_>, Vec<_>) = listing.lines().partition(is_used);
    if std::env::var_os("HSACO_WHOLE_SWEEP").is_none() {
        fastrand::Rng::with_seed(1030).shuffle(&mut others);
        others.truncate(6);
    }
    files.extend(others);
    let mut failures = 0;
    for file in &files {
        bench.shell.ok(&format!("mv {file} aside"));
        failures += usize::from(bench.sgemm("in", "gfx1030").kernel.is_none());
        // The others serve other types of matrices.
        assert!(!bench.check_passes("gfx1030"), "{file}");
        bench.shell.ok(&format!("mv aside {file}"));
    }
    println!("rocBLAS fails without {failures} of {} files", files.len());
    assert!(failures >= 3, "the master, the catalogue and the code object are needed");
}

#[test]
#[ignore = "needs rocBLAS"]
fn rocblas_fails_on_a_catalogue_that_is_cut_or_names_another_kernel() {
    let damages =
        [("head -c 5000", "tensile-damaged"), ("LC_ALL=C sed s/_ISA1030_/_ISA1039_/g", "tensile-missing-kernel")];
    let bench = Bench::of_gfx1030();
    let catalogue = bench.shell.ok("find in -name '*_SS_Contraction_l_Ailk_Bljk_*gfx1030.dat'");
    let catalogue = catalogue.trim();
    bench.shell.ok(&format!("mv {catalogue} sound"));
    for (damage, rule) in damages {
        bench.shell.ok(&format!("{damage} sound > {catalogue}"));
        assert_eq!(bench.sgemm("in", "gfx1030").kernel, None);
        assert!(bench.shell.exits(1, "hsaco check in --gpu gfx1030").0.contains(rule));
    }
}
