//! Containers that no reference tool writes for us.

use std::io::{Cursor, Read, Write};

/// A zip file of these members.
pub fn zip(members: &[(&str, &[u8])], method: zip::CompressionMethod) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        zip.start_file(*name, zip::write::SimpleFileOptions::default().compression_method(method)).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// A zip file of deflated members.
pub fn wheel(members: &[(&str, &[u8])]) -> Vec<u8> {
    zip(members, zip::CompressionMethod::Deflated)
}

/// An archive without a symbol index, as ocloc writes them.
pub fn ar(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut file = b"!<arch>\n".to_vec();
    for (name, bytes) in members {
        writeln!(file, "{:16}{:<12}{:<6}{:<6}{:<8}{:<10}`", format!("{name}/"), 0, 0, 0, 644, bytes.len()).unwrap();
        file.extend(*bytes);
        file.resize(file.len().next_multiple_of(2), b'\n');
    }
    file
}

/// A tar file in GNU's form, which gives a long name a header of its own.
pub fn tar(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (name, bytes) in members {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        header.set_mode(0o644);
        builder.append_data(&mut header, name, *bytes).unwrap();
    }
    builder.into_inner().unwrap()
}

/// The bytes as a zstd frame.
pub fn zstd(bytes: &[u8]) -> Vec<u8> {
    zstd::bulk::compress(bytes, 3).unwrap()
}

/// The bytes as a gzip file, with `name` as their name.
pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::GzBuilder::new().filename("name").write(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// The bytes as an xz file.
pub fn xz(bytes: &[u8]) -> Vec<u8> {
    liblzma::encode_all(bytes, 0).unwrap()
}

/// What a file in one of those three forms holds.
pub fn decompressed(file: &[u8]) -> Vec<u8> {
    match file[0] {
        0x28 => zstd::decode_all(file).unwrap(),
        0xfd => liblzma::decode_all(file).unwrap(),
        _ => {
            let mut bytes = Vec::new();
            flate2::read::GzDecoder::new(file).read_to_end(&mut bytes).unwrap();
            bytes
        }
    }
}

/// An archive of AOTriton with these names and objects, each launched with so much LDS and so many work-items.
pub fn aks2(kernels: &[(&str, &[u8])], lds: u32, work_items: u32) -> Vec<u8> {
    let mut directory = Vec::new();
    let mut objects = Vec::new();
    for (name, object) in kernels {
        let row = [lds, work_items, objects.len() as u32, object.len() as u32, name.len() as u32 + 1];
        directory.extend(row.into_iter().flat_map(u32::to_le_bytes));
        directory.extend(name.bytes().chain([0]));
        objects.extend_from_slice(object);
    }
    let header = [directory.len() + objects.len(), kernels.len(), directory.len()].map(|it| (it as u32).to_le_bytes());
    [b"AKS2", header.as_flattened(), &xz(&[directory, objects].concat())].concat()
}

fn msgpack_map<const N: usize>(entries: [(&str, rmpv::Value); N]) -> rmpv::Value {
    rmpv::Value::Map(entries.into_iter().map(|(key, value)| (key.into(), value)).collect())
}

/// A kpack archive of names, targets and payloads.
pub fn kpack(entries: &[(&str, &str, &[u8])], compress: bool) -> Vec<u8> {
    let mut file = vec![0; 64];
    if compress {
        file.extend((entries.len() as u32).to_le_bytes());
    }
    let (mut names, mut blobs) = (Vec::new(), Vec::new());
    for (ordinal, &(name, arch, bytes)) in entries.iter().enumerate() {
        let record = [("type", "hsaco".into()), ("ordinal", ordinal.into()), ("original_size", bytes.len().into())];
        match names.iter_mut().find(|(other, _)| *other == rmpv::Value::from(name)) {
            Some((_, rmpv::Value::Map(records))) => records.push((arch.into(), msgpack_map(record))),
            _ => names.insert(0, (name.into(), msgpack_map([(arch, msgpack_map(record))]))),
        }
        blobs.push(msgpack_map([("offset", file.len().into()), ("size", bytes.len().into())]));
        if compress {
            let frame = zstd::bulk::compress(bytes, 3).unwrap();
            file.extend((frame.len() as u32).to_le_bytes().into_iter().chain(frame));
        } else {
            file.extend(bytes);
        }
    }
    let targets = std::collections::BTreeSet::from_iter(entries.iter().map(|entry| entry.1));
    let contents = msgpack_map([
        ("gfx_arches", targets.into_iter().collect()),
        ("compression_scheme", if compress { "zstd-per-kernel" } else { "none" }.into()),
        ("blobs", blobs.into()),
        ("zstd_offset", 64.into()),
        ("zstd_size", (file.len() - 64).into()),
        ("toc", rmpv::Value::Map(names)),
    ]);
    let header = [*b"KPAK\x01\0\0\0", (file.len() as u64).to_le_bytes()].concat();
    file[..header.len()].copy_from_slice(&header);
    rmpv::encode::write_value(&mut file, &contents).unwrap();
    file
}

/// An OffloadBinary of version 2, which no tool here writes: gfx906 with `one`, gfx1030 with `two`.
pub fn offload_v2() -> Vec<u8> {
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

/// The same images in version 3, compressed with zstd.
pub fn compressed_offload_v3() -> Vec<u8> {
    let tables: [&[u64]; 4] =
        [&[0x4_0001, 120, 1, 192, 3], &[0x4_0001, 144, 1, 200, 3], &[168, 173, 6], &[168, 179, 7]];
    let tables = tables.concat().into_iter().flat_map(u64::to_le_bytes);
    let body: Vec<_> = tables.chain(offload_v2().split_off(160)).collect();
    let stream = zstd::bulk::compress(&body, 3).expect("any bytes compress");
    let header = [0x3_ad10_ff10, 40 + stream.len() as u64, 40, 2, 208];
    let mut blob: Vec<_> = header.into_iter().flat_map(u64::to_le_bytes).chain(stream).collect();
    blob.resize(blob.len().next_multiple_of(8), 0);
    blob
}
