//! Every test that goes through the loader.
