//! OpenCL C's built-in functions.
