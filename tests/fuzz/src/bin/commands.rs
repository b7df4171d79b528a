//! Fuzzes what the commands make of whole files.
#![no_main]

hsaco_fuzz::file_target!(hsaco_fuzz::commands);
