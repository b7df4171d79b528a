//! Fuzzes HSA code objects.
#![no_main]

hsaco_fuzz::file_target!(hsaco_fuzz::object);
