#![no_main]

hsaco_fuzz::file_target!(hsaco_properties::object);
