//! Tests of the whole pipeline, below the OpenCL API.

mod accesses;
mod binaries;
mod execute;
mod kernel_files;
mod linking;
