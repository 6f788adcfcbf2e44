//! The bounds that keep a build's time and memory in check. `docs/limits.md` states them for users.

pub const FILE_BYTES: usize = 256 << 20;
/// Of all files together.
pub const SOURCE_BYTES: usize = 1 << 30;
pub const INCLUDE_DEPTH: usize = 200;
pub const INCLUDES: usize = 100_000;
/// After preprocessing, and also in the macro expansions that are open at one time.
pub const TOKENS: usize = 10_000_000;
/// Tokens read or copied, and bytes pasted, while preprocessing.
pub const PREPROCESSOR_STEPS: usize = 80_000_000;
/// Of macro calls within arguments, of statements, and of derived types.
pub const NESTING: u32 = 1024;
/// Of operators, parentheses and `else if` chains.
pub const EXPRESSION_DEPTH: u32 = 20_000;
/// Of a type.
pub const TYPE_BYTES: u64 = 1 << 40;
/// Of a variable.
pub const OBJECT_BYTES: u64 = 1 << 30;
/// Of the initial values of all variables, up to the last byte of each that is not zero.
pub const INITIAL_BYTES: u64 = 256 << 20;
/// Of the values that range designators repeat.
pub const REPEATED_VALUES: u64 = 4 << 20;
pub const ALIGNMENT: u64 = 4096;
pub const DIAGNOSTICS: usize = 10_000;

/// Runs one more level of a recursion, on a fresh piece of stack if the thread's is running out.
///
/// Shallow sources never ask for the stack's bounds, which is slow on a main thread.
pub fn with_stack<T>(depth: u32, run: impl FnOnce() -> T) -> T {
    const SHALLOW: u32 = if cfg!(debug_assertions) { 4 } else { 24 };
    if depth < SHALLOW { run() } else { stacker::maybe_grow(96 << 10, 2 << 20, run) }
}
