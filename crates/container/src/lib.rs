//! GPU code in bundles, host binaries and archives, internal to hsaco.
