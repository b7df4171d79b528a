//! AMD GPU kernel descriptors, amd_kernel_code_t and their PGM_RSRC fields.
