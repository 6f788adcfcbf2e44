//! Why the wide tier made no code, so that Cranelift's must serve.

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Declined {
    #[error("the CPU lacks AVX2, FMA or BMI2")]
    NoTarget,
    #[error("the module has no function")]
    EmptyModule,
    #[error("'{function}' has {what}")]
    Unsupported { function: String, what: Unsupported },
    /// With the allocator's own words.
    #[error("register allocation failed in '{function}': {error}")]
    Allocation { function: String, error: String },
}

/// What a function has that the target cannot lower.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unsupported {
    #[error("slots too large for the stack")]
    LargeFrame,
    #[error("a call with other than up to six integer arguments")]
    Signature,
    #[error("an operation that is not work-group IR: {0}")]
    Operation(String),
}
