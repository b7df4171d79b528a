//! What only a caller of the library can do to a search. The command's tests have the rest.

use std::panic::{AssertUnwindSafe, catch_unwind};

use hsaco_sample::{Fuzzer, Program};
use hsaco_test_support::{Scratch, read};

#[test]
fn a_panic_of_the_caller_ends_the_search() {
    const COUNT: u64 = 5000;
    let scratch = Scratch::default();
    let log = scratch.path("log");
    let logger = Program::new(["sh", "-c", "echo >> \"$0\"", log.to_str().unwrap()]);
    let fuzzer = Fuzzer::new(logger).count(COUNT);
    let search = || fuzzer.run(scratch.path("found"), |now| now.runs == 0 || panic!("the caller's own fault"));
    assert!(catch_unwind(AssertUnwindSafe(search)).is_err());
    assert!((read(log).len() as u64) < COUNT);
}

#[test]
fn an_interrupted_reduction_leaves_the_finished_one_of_an_earlier_search() {
    let scratch = Scratch::default();
    let parser = Program::new(["sh", "-c", "[ $(wc -c < {}) -gt 500 ] || { sleep 0.2; kill -s SEGV $$; }"]);
    let (fuzzer, folder) = (Fuzzer::new(parser).count(200), scratch.path("found"));
    let finished = fuzzer.run(&folder, |_| true).unwrap().findings.remove(0).file;
    let small = read(folder.join(&finished));

    let interrupted = fuzzer.run(&folder, |now| now.reduced.is_none()).unwrap().findings.remove(0).file;
    assert!(interrupted.contains("-unreduced."), "{interrupted}");
    assert_eq!(read(folder.join(finished)), small);
}
