//! AMD GPU processors, target ids, e_flags, compatibility and occupancy.
