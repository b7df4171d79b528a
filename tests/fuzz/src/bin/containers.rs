//! Fuzzes bundles, host files and archives.
#![no_main]

hsaco_fuzz::file_target!(hsaco_fuzz::containers);
