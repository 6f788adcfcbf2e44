//! Gantry's typed SSA form.
