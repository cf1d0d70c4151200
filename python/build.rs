fn main() {
    // Lets macOS link the module with plain cargo, as scripts/test does.
    pyo3_build_config::add_extension_module_link_args();
}
