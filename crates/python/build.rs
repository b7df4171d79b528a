//! Python's symbols are resolved when the module is loaded, which the linker of macOS must be told.

fn main() {
    pyo3_build_config::add_extension_module_link_args();
}
