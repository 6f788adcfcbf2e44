//! The geometric functions.

use super::prelude::*;

const WIDTHS: &[u8] = &[1, 2, 3, 4];
const BY_NAME: &str = "__{name}_{T}{n}";

pub const ROWS: &[Row] = &[
    row("cross", "Tn (Tn, Tn)", FLOATS, Whole(BY_NAME)).widths(&[3, 4]),
    row("dot distance", "T (Tn, Tn)", FLOATS, Whole(BY_NAME)).widths(WIDTHS),
    row("length", "T (Tn)", FLOATS, Whole(BY_NAME)).widths(WIDTHS),
    row("normalize", "Tn (Tn)", FLOATS, Whole(BY_NAME)).widths(WIDTHS),
    row("fast_distance", "T (Tn, Tn)", &[Float], Whole(BY_NAME)).widths(WIDTHS),
    row("fast_length", "T (Tn)", &[Float], Whole(BY_NAME)).widths(WIDTHS),
    row("fast_normalize", "Tn (Tn)", &[Float], Whole(BY_NAME)).widths(WIDTHS),
];
