use std::convert::Infallible;

use hsaco::CodeObject;
use hsaco_sample::{Damage, Linkage, Mutator, Sampler, Trait, reduce};

use crate::{fixture, kernel_names, metadata_note, objects};

fn shrink(file: &[u8], is_interesting: impl Fn(&[u8]) -> bool) -> Vec<u8> {
    assert!(is_interesting(file));
    let Ok(small) = reduce(file, |candidate| Ok::<_, Infallible>(is_interesting(candidate)));
    assert!(is_interesting(&small));
    small
}

fn has_argument(object: &[u8], name: &str) -> bool {
    let object = CodeObject::parse(object).unwrap();
    object.kernels().flatten().flat_map(|kernel| kernel.args()).any(|it| it.name().is_some_and(|it| it == name))
}

#[test]
fn one_argument_is_all_that_is_left() {
    let small = shrink(&fixture("two-notes.hsaco"), |object| has_argument(object, "on"));
    let document = rmpv::decode::read_value(&mut metadata_note(&small).unwrap()).unwrap();
    assert_eq!(document.to_string(), r#"{"amdhsa.kernels": [{".args": [{".name": "on"}]}]}"#);
    assert!(small.len() < 2000, "{}", small.len());
}

#[test]
fn yaml_shrinks_too() {
    let small = shrink(&fixture("v2-gfx803.hsaco"), |object| has_argument(object, "on"));
    let object = CodeObject::parse(&small).unwrap();
    assert_eq!(
        object.metadata().unwrap().unwrap().to_value().unwrap().to_string(),
        r#"{"Kernels":[{"Args":[{"Name":"on"}]}]}"#
    );
}

#[test]
fn a_kernel_goes_with_its_symbols_and_its_code() {
    let sample = Sampler::new().kernels(24..=24).versions([5]).without([Trait::SymbolOrder]).sample(2).unwrap();
    let wanted = [3, 17].map(|number| sample.objects[0].kernels[number].name.clone());
    let small = shrink(&sample.bytes, |object| wanted.iter().all(|name| kernel_names(object).contains(name)));
    assert_eq!(kernel_names(&small), wanted);
    assert_eq!(goblin::elf::Elf::parse(&small).unwrap().syms.len(), 1 + 2 * 2);
}

#[test]
fn containers_go_unless_they_are_needed() {
    let file = fixture("containers/mixed.so");
    let name = kernel_names(objects(&file).unwrap().last().unwrap()).remove(0);
    let has_kernel = |file: &[u8]| objects(file).is_ok_and(|all| all.iter().any(|it| kernel_names(it).contains(&name)));
    assert_eq!(hsaco::Format::of(&shrink(&file, has_kernel)), Some(hsaco::Format::Hsa));

    let small = shrink(&file, |file| has_kernel(file) && hsaco::Format::of(file).is_none());
    let left = objects(&small).unwrap();
    assert_eq!((left.len(), kernel_names(&left[0])), (1, vec![name]));
    assert!(small.len() < file.len() && left[0].len() < 2500);
}

#[test]
fn damage_that_no_link_would_keep_stays() {
    let mut file = fixture("v5-gfx90a.hsaco");
    file[9] = 0x55;
    let small = shrink(&file, |object| object[9] == 0x55);
    assert_eq!(metadata_note(&small), None);
}

#[test]
fn an_error_of_the_test_ends_the_work() {
    assert_eq!(reduce(&fixture("v5-gfx90a.hsaco"), |_| Err::<bool, _>("stop")), Err("stop"));
}

#[test]
fn a_damaged_table_is_left_with_little_around_it() {
    let sample = Sampler::new().kernels(24..=24).versions([5]).linkage(Linkage::Linked).sample(2).unwrap().bytes;
    let hash_table = |file: &[u8]| {
        let elf = goblin::elf::Elf::parse_header(file).ok()?;
        let context = goblin::container::Ctx::new(goblin::container::Container::Big, goblin::container::Endian::Little);
        let sections =
            goblin::elf::SectionHeader::parse(file, elf.e_shoff as usize, elf.e_shnum.into(), context).ok()?;
        sections.iter().find(|it| it.sh_type == goblin::elf::section_header::SHT_HASH)?.file_range()
    };
    let mut file = sample.clone();
    file[hash_table(&sample).unwrap()][..4].fill(0xee);
    let small =
        shrink(&file, |file| hash_table(file).and_then(|it| file.get(it)).is_some_and(|it| it.starts_with(&[0xee; 4])));
    assert!(file.len() > 20_000 && small.len() < 400, "{} → {}", file.len(), small.len());
}

#[test]
fn metadata_that_cannot_be_decoded_shrinks_too() {
    let nested =
        (0..).filter_map(|seed| Mutator::new().kinds([Damage::Nesting]).mutate(&fixture("v5-gfx90a.hsaco"), seed));
    let is_deep = |file: &[u8]| metadata_note(file).is_some_and(|data| data.windows(300).any(|it| it == [0x91; 300]));
    let file = nested.map(|mutant| mutant.bytes).find(|file| is_deep(file)).unwrap();
    let small = shrink(&file, is_deep);
    assert!(small.len() < 800, "{} → {}", file.len(), small.len());
}

#[test]
fn a_long_text_is_halved() {
    let bytes = fixture("v5-gfx90a.hsaco");
    let mut edit = hsaco::Edit::new(&bytes);
    edit.set_text("gather", ".vec_type_hint", &"q".repeat(50_000));
    let is_long = |file: &[u8]| metadata_note(file).is_some_and(|data| data.windows(200).any(|it| it == [b'q'; 200]));
    assert!(shrink(&edit.finish().unwrap(), is_long).len() < 2000);
}

#[test]
fn a_bundle_loses_its_padding() {
    let file = fixture("containers/plain.bundle");
    let small = shrink(&file, |file| file.starts_with(b"__CLANG") && objects(file).is_ok_and(|all| !all.is_empty()));
    let around = small.len() - objects(&small).unwrap()[0].len();
    assert!(around < 200, "{around}");
}
