//! The OpenCL C ABI of Gantry.
