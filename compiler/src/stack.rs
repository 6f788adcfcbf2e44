//! Room for the compiler on threads whose own stack is small.

/// Runs `work` with at least a megabyte of stack, on a temporary one if need be.
pub fn with_room<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(1 << 20, 8 << 20, work)
}
