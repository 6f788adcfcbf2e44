//! Puts the driver inside the `gantry` command, since `cargo install` keeps nothing but executables.
//!
//! The command depends on the driver's crate, so Cargo builds the shared library first, and tells the
//! compiler which folder it is in. A build script would run too early to find it.

use proc_macro::{Literal, TokenStream};
use std::path::Path;

/// Expands to the bytes of the named library, or to none where it has not been linked, as in `cargo check`.
#[proc_macro]
pub fn library(file_name: TokenStream) -> TokenStream {
    let file_name = file_name.to_string();
    let in_folder = |argument: String| {
        Some(Path::new(argument.strip_prefix("dependency=")?).join(file_name.trim_matches('"')))
    };
    let found = std::env::args().filter_map(in_folder).find_map(|path| path.canonicalize().ok());
    let expansion = match found {
        Some(path) => format!("include_bytes!({})", Literal::string(&path.to_string_lossy())),
        None => "&[]".to_owned(),
    };
    expansion.parse().expect("the expansion is an expression")
}
