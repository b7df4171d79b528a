super::rules! {
    "Bundles";

    BUNDLE_ID "bundle-id" Error
        Repair("Completes the ids of a compressed bundle. Where the id is an error, gives the entry the standard id \
         of its object's target.")
        "An entry's id is not `hipv4-amdgcn-amd-amdhsa--` and a valid target id, nor another spelling that HIP matches \
         to a device. Or an id in a compressed bundle, even the host's, has fewer than five parts. A spelling that only \
         some releases refuse is a warning, and an error under their `--rocm`."
        "`hsaco prune --compress` adds the missing parts of an id. Otherwise take the objects out with `hsaco \
         extract`, and bundle them again with `hsaco bundle`."
        evidence "Run under HIP 6.3 and 7.2 and with LLVM 22's bundler, for each kind of id that the manual lists.";
    BUNDLE_TARGET "bundle-target" Error NoRepair
        "An entry's id promises a device that its object does not run on. HIP picks the entry by its id, then \
         refuses the object."
        "Put the right object in with `hsaco replace`, or bundle the objects again with `hsaco bundle`."
        evidence "Run under HIP 6.3, which refuses the object.";
    BUNDLE_UNLINKED "bundle-unlinked" Error NoRepair
        "A HIP bundle holds a relocatable object, which the loader refuses."
        "Link it with `ld.lld -shared` before bundling it."
        evidence "Run under HIP 6.3, which refuses the object.";
    BUNDLE_OFFSET "bundle-offset" Error
        Repair("Lays the bundle out again.")
        "An empty entry of a compressed bundle, such as the host's, has an offset of 0 or past the end. LLVM's bundler then \
         reads no entry at all."
        "Take the objects out with `hsaco extract`, and bundle them again with `hsaco bundle --compress`."
        evidence "Run under HIP 6.3, which crashes, and 7.2, which refuses the bundle.";
    BUNDLE_SHADOWED "bundle-shadowed" Warning NoRepair
        "From a plain bundle HIP takes the first compatible entry, not the most specific, and an earlier entry matches \
         every device that this one does. In a compressed bundle the order decides nothing, and two entries match one \
         device."
        "Put the more specific entry first. In a compressed bundle, keep only one of them.";
    HOST_WRAPPER "host-wrapper" Error NoRepair
        "A record of `.hipFatBinSegment` has the wrong magic or version, or does not point at the start of a bundle. \
         HIP registers none of its kernels."
        "Start from the original file and change it with `hsaco replace`, which moves the pointers with the bundles."
        evidence "Run under HIP 6.3, which launches none of the kernels.";
    HOST_SEGMENT "host-segment" Error NoRepair
        "A PT_LOAD segment of the host binary cannot be mapped: its offset and its address lie at different places in \
         a page, or it runs past the end of the file. No code of the binary runs."
        "Start from the original file, and find the tool that damages it."
        evidence "Run with glibc 2.36: `dlopen` refuses the first kind, and the process crashes on the second.";
    BUNDLE_TABLE_SIZE "bundle-table-size" Warning NoRepair
        "The entry table is longer than the 4096 bytes that HIP reads of it from ROCm 6.0 on. Under such a `--rocm` it \
         is an error."
        "Drop targets with `hsaco prune`."
        evidence "Run under HIP 6.3, which finds no entry whose row ends past that size. Read in CLR's \
         `hip_fatbin.cpp` and `flags.hpp`: up to 5.7 HIP read the table itself, without a limit.";
    BUNDLE_HASH "bundle-hash" Warning
        Repair("Computes the hash again.")
        "The hash in a compressed bundle's header is not that of its contents. HIP loads it, but later versions of \
         comgr key a cache on the hash, and can hand out the code of another bundle that had it."
        "Change bundles with `hsaco replace`, which computes the hash again."
        evidence "Run under HIP 6.3, which does not mind. The cache: read in comgr's \
         `UnbundleCommand::addInputIdentifier`.";
    BUNDLE_VERSION "bundle-version" Error
        Repair("Writes a header of version 2.")
        "The compressed bundle has a header of version 1, which lacks the total size. HIP takes another field for \
         it, and reads past the end. That fails with zstd. With zlib it may work, and is a warning."
        "Take the objects out with `hsaco extract`, and bundle them again with `hsaco bundle --compress`."
        evidence "Run under HIP 6.3. The cause is in `getFatbinSize`, in CLR's `hip_code_object.cpp`.";
    BUNDLE_PADDING "bundle-padding" Warning
        Repair("Cuts the zeros off.")
        "Bytes follow the compressed bundle in its file. HIP ignores them, but `clang-offload-bundler` and comgr \
         fail when handed the whole file."
        "Cut the file to the size that the message gives.";
}
