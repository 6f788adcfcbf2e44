//! Tests of the whole pipeline, below the OpenCL API.

mod accesses;
mod binaries;
mod execute;
mod growth;
mod kernel_files;
mod linking;
