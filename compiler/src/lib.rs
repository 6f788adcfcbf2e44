//! The pipeline from source to running kernels.
