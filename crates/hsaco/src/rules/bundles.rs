super::rules! {
    "Bundles";

    BUNDLE_ID "bundle-id" Error
        "An entry's id is not `hipv4-amdgcn-amd-amdhsa--` and a valid target id, so HIP matches it to no device."
        "Take the objects out with `hsaco extract`, and bundle them again with `hsaco bundle`.";
    BUNDLE_TARGET "bundle-target" Error
        "An entry's id promises a device that its object does not run on. HIP picks the entry by its id, then \
         refuses the object."
        "Put the right object in with `hsaco replace`, or bundle the objects again with `hsaco bundle`.";
    BUNDLE_UNLINKED "bundle-unlinked" Error
        "A HIP bundle holds a relocatable object, which the loader refuses."
        "Link it with `ld.lld -shared` before bundling it.";
    BUNDLE_SHADOWED "bundle-shadowed" Warning
        "HIP takes the first compatible entry, not the most specific. An earlier entry matches every device that \
         this one does, so this one is never used."
        "Put the more specific entry first.";
    HOST_WRAPPER "host-wrapper" Error
        "A record of `.hipFatBinSegment` has the wrong magic or version, or does not point at the start of a bundle. \
         HIP registers none of its kernels."
        "Start from the original file and change it with `hsaco replace`, which moves the pointers with the bundles.";
    BUNDLE_TABLE_SIZE "bundle-table-size" Error
        "The entry table is longer than the 4096 bytes that HIP reads of it."
        "Drop targets with `hsaco prune`.";
    BUNDLE_HASH "bundle-hash" Error
        "The hash in a compressed bundle's header is not that of its contents. comgr keys a cache on it, and can \
         hand out the code of another bundle."
        "Change bundles with `hsaco replace`, which computes the hash again.";
    BUNDLE_VERSION "bundle-version" Error
        "The compressed bundle has a header of version 1, which lacks the total size. HIP takes another field for \
         it, and can crash."
        "Take the objects out with `hsaco extract`, and bundle them again with `hsaco bundle --compress`.";
    BUNDLE_PADDING "bundle-padding" Warning
        "Bytes follow the compressed bundle in its file. HIP ignores them, but `clang-offload-bundler` and comgr \
         fail when handed the whole file."
        "Cut the file to the size that the message gives.";
}
