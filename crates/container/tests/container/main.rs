//! The crate through its public interface: on `testdata/containers/`, on bytes built here, and against real tools.

mod damaged;
mod live;
mod pruning;
mod reading;
mod writing;

use std::io::{Cursor, Write};

use hsaco_container::{Action, Change, Entry, Error, Limits, Options, rewrite, scan};
use hsaco_test_support::{read, testdata};

const OPTIONS: Options = Options { limits: Limits { decompressed_size: 1 << 30, depth: 3 }, is_payload };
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

fn zip(members: &[(&str, &[u8])], method: zip::CompressionMethod) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        zip.start_file(*name, zip::write::SimpleFileOptions::default().compression_method(method)).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn wheel(members: &[(&str, &[u8])]) -> Vec<u8> {
    zip(members, zip::CompressionMethod::Deflated)
}

/// An archive without a symbol index, as ocloc writes them.
fn ar(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut file = b"!<arch>\n".to_vec();
    for (name, bytes) in members {
        writeln!(file, "{:16}{:<12}{:<6}{:<6}{:<8}{:<10}`", format!("{name}/"), 0, 0, 0, 644, bytes.len()).unwrap();
        file.extend(*bytes);
        file.resize(file.len().next_multiple_of(2), b'\n');
    }
    file
}

fn msgpack_map<const N: usize>(entries: [(&str, rmpv::Value); N]) -> rmpv::Value {
    rmpv::Value::Map(entries.into_iter().map(|(key, value)| (key.into(), value)).collect())
}

/// A kpack archive of names, targets and payloads.
fn kpack(entries: &[(&str, &str, &[u8])], compress: bool) -> Vec<u8> {
    let mut file = vec![0; 64];
    if compress {
        file.extend((entries.len() as u32).to_le_bytes());
    }
    let (mut names, mut blobs) = (Vec::new(), Vec::new());
    for (ordinal, &(name, arch, bytes)) in entries.iter().enumerate() {
        let record = [("type", "hsaco".into()), ("ordinal", ordinal.into()), ("original_size", bytes.len().into())];
        names.insert(0, (name.into(), msgpack_map([(arch, msgpack_map(record))])));
        blobs.push(msgpack_map([("offset", file.len().into()), ("size", bytes.len().into())]));
        if compress {
            let frame = zstd::bulk::compress(bytes, 3).unwrap();
            file.extend((frame.len() as u32).to_le_bytes().into_iter().chain(frame));
        } else {
            file.extend(bytes);
        }
    }
    let contents = msgpack_map([
        ("compression_scheme", if compress { "zstd-per-kernel" } else { "none" }.into()),
        ("blobs", blobs.into()),
        ("zstd_offset", 64.into()),
        ("zstd_size", (file.len() - 64).into()),
        ("toc", rmpv::Value::Map(names)),
    ]);
    let mut file = patched(&file, 0, &[b"KPAK\x01\0\0\0", &(file.len() as u64).to_le_bytes()[..]].concat());
    rmpv::encode::write_value(&mut file, &contents).unwrap();
    file
}

/// An OffloadBinary of version 2, which no tool here writes: gfx906 with `one`, gfx1030 with `two`.
fn offload_v2() -> Vec<u8> {
    let words: [&[u64]; 5] = [
        &[0x2_ad10_ff10, 200, 32, 2],
        &[0x4_0001, 112, 1, 184, 3],
        &[0x4_0001, 136, 1, 192, 3],
        &[160, 165, 6],
        &[160, 171, 7],
    ];
    let tables = words.concat().into_iter().flat_map(u64::to_le_bytes);
    tables.chain(*b"arch\0gfx906gfx1030\0\0\0\0\0\0one\0\0\0\0\0two\0\0\0\0\0").collect()
}
