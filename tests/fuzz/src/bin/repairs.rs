//! Fuzzes `fix` and `mutate --preserve`.
#![no_main]

hsaco_fuzz::file_target!(hsaco_fuzz::repairs);
