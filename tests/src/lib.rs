//! Tests that use the driver as programs do.
