//! The crate through its public interface: on `testdata/containers/`, on bytes built here, and against real tools.

mod damaged;
mod foreign_data;
mod imports;
mod kpack_writing;
mod live;
mod pruning;
mod reading;
mod windows_writing;
mod writing;
mod zip_writing;

use hsaco_container::{Action, Change, Entry, Error, Limits, Options, Search, rewrite, scan};
use hsaco_test_support::archives::{ar, compressed_offload_v3, kpack, offload_v2, wheel, zip};
use hsaco_test_support::{read, testdata};

const OPTIONS: Options =
    Options { limits: Limits { decompressed_size: 1 << 30, depth: 3 }, is_payload, search: Search::Never };
const GFX906: &str = "hipv4-amdgcn-amd-amdhsa--gfx906";
const GFX1030: &str = "hipv4-amdgcn-amd-amdhsa--gfx1030";
const SPIRV: &str = "hip-spirv64-amd-amdhsa--amdgcnspirv";

fn is_payload(bytes: &[u8]) -> bool {
    bytes.starts_with(b"BC\xc0\xde") || (bytes.starts_with(b"\x7fELF") && bytes.get(18..20) == Some(&[224, 0]))
}

fn fixture(name: &str) -> Vec<u8> {
    read(testdata("containers").join(name))
}

/// Every entry with its payload.
#[track_caller]
fn contents(file: &[u8]) -> Vec<(Entry, Vec<u8>)> {
    let mut contents = Vec::new();
    for batch in scan(file, OPTIONS).map(Result::unwrap) {
        let loaded = batch.load(|_| true).unwrap();
        contents.extend(batch.entries().iter().map(|entry| (entry.clone(), loaded.bytes(entry).unwrap().to_vec())));
    }
    contents
}

fn target(entry: &Entry) -> String {
    entry.target.as_ref().map(ToString::to_string).unwrap_or_default()
}

/// Every entry's target and payload.
#[track_caller]
fn labelled(file: &[u8]) -> Vec<(String, Vec<u8>)> {
    contents(file).into_iter().map(|(entry, bytes)| (target(&entry), bytes)).collect()
}

/// The first error of reading a whole file.
#[track_caller]
fn first_error(file: &[u8]) -> Error {
    scan(file, OPTIONS).find_map(|batch| batch.and_then(|batch| batch.load(|_| true).map(drop)).err()).unwrap()
}

/// Changes the entry with this number.
fn edit(file: &[u8], index: usize, mut change: impl FnMut(&[u8]) -> Change) -> Result<Vec<u8>, Error> {
    let select = |entry: &Entry| if entry.index == index { Action::Open } else { Action::Keep };
    Ok(rewrite::<Error>(file, OPTIONS, false, select, |_, bytes| Ok(change(bytes)))?.to_vec())
}

fn replace(file: &[u8], index: usize, bytes: &[u8]) -> Result<Vec<u8>, Error> {
    edit(file, index, |_| Change::Replace { bytes: bytes.to_vec(), target: None })
}

/// What the user is told when the first entry gets these bytes.
fn remarks(file: &[u8], bytes: &[u8], target: Option<&str>) -> Vec<String> {
    let select = |entry: &Entry| if entry.index == 0 { Action::Open } else { Action::Keep };
    let change = Change::Replace { bytes: bytes.to_vec(), target: target.map(|target| target.parse().unwrap()) };
    let rewritten = hsaco_container::rewrite_spilling(
        file,
        OPTIONS,
        false,
        |_| None,
        select,
        |_, _| Ok::<_, Error>(change.clone()),
    );
    rewritten.unwrap().remarks
}

fn keep_only(kept: &str) -> impl Fn(&Entry) -> Action {
    move |entry| if target(entry) == kept { Action::Keep } else { Action::Remove }
}

fn prune(file: &[u8], kept: &str, compress: bool) -> Result<Vec<u8>, Error> {
    Ok(rewrite::<Error>(file, OPTIONS, compress, keep_only(kept), |_, _| unreachable!())?.to_vec())
}

/// Bytes that do not compress.
fn noise(size: usize) -> Vec<u8> {
    let step = |state: &u64| Some(state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407));
    std::iter::successors(Some(size as u64), step).map(|state| (state >> 56) as u8).take(size).collect()
}

fn grown(payload: &[u8], by: usize) -> Vec<u8> {
    [payload, &noise(by)].concat()
}

fn patched(file: &[u8], offset: usize, bytes: &[u8]) -> Vec<u8> {
    let mut file = file.to_vec();
    file[offset..][..bytes.len()].copy_from_slice(bytes);
    file
}

fn find(file: &[u8], bytes: &[u8]) -> Option<usize> {
    file.windows(bytes.len()).position(|window| window == bytes)
}

/// A section of an ELF file, as goblin reads it.
fn section(file: &[u8], name: &str) -> goblin::elf::SectionHeader {
    let elf = goblin::elf::Elf::parse(file).unwrap();
    elf.section_headers.iter().find(|section| &elf.shdr_strtab[section.sh_name] == name).unwrap().clone()
}

fn section_bytes<'a>(file: &'a [u8], name: &str) -> &'a [u8] {
    &file[section(file, name).file_range().unwrap()]
}
