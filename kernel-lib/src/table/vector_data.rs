//! Loads and stores of vectors through pointers to their elements, and of halves.

use super::convert::{Rounding, convert};
use super::prelude::*;

const VECTORS: &[u8] = &[2, 3, 4, 8, 16];

pub const ROWS: &[Row] = &[
    row("vload<n>", "Tn (size_t, const any T*)", NUMBERS, Emit(load)).widths(VECTORS).raw_half(),
    row("vstore<n>", "void (Tn, size_t, writable T*)", NUMBERS, Emit(store)).widths(VECTORS).raw_half(),
    row("vload{,a}_half<n>", "Tn (size_t, const any half*)", &[Float], Emit(load)),
    row(
        "vstore{,a}_half<n>{,_rte,_rtz,_rtp,_rtn}",
        "void (Tn, size_t, writable half*)",
        &[Float, Double],
        Emit(store),
    ),
];

/// Where a vector lies in memory.
struct StoredVector {
    start: Value,
    stored: Number,
    access: Access,
}

impl StoredVector {
    /// From the last two arguments, an offset in vectors and a pointer.
    fn new(e: &mut Emitter, x: &[&[Value]]) -> Self {
        let pointer = x.len() - 1;
        let (stored, width) = (number_of(e.signature.params[pointer]), u32::from(e.width));
        let is_aligned = e.name.contains("a_half");
        let stride = stored.bytes() * if is_aligned { width.next_power_of_two() } else { width };
        let access = Access::plain(e.space(pointer), if is_aligned { stride } else { stored.bytes() });
        Self { start: e.element_address(x[pointer][0], x[pointer - 1][0], stride), stored, access }
    }

    fn component(&self, e: &mut Emitter, index: usize) -> (Value, Access) {
        let offset = index as u64 * u64::from(self.stored.bytes());
        (e.offset(self.start, offset as i64), self.access.at_offset(offset))
    }
}

fn load(e: &mut Emitter, x: &[&[Value]]) -> Vec<Value> {
    let (place, width) = (StoredVector::new(e, x), usize::from(e.width));
    let load_one = |index| {
        let (address, access) = place.component(e, index);
        e.load(place.stored.scalar().into(), address, access)
    };
    let loaded: Vec<_> = (0..width).map(load_one).collect();
    loaded.into_iter().map(|value| convert(e, value, place.stored, e.element, false, None)).collect()
}

fn store(e: &mut Emitter, x: &[&[Value]]) -> Vec<Value> {
    let (place, rounding) = (StoredVector::new(e, x), Rounding::from_suffix(e.name));
    let values: Vec<_> =
        x[0].iter().map(|&value| convert(e, value, e.element, place.stored, false, rounding)).collect();
    for (index, value) in values.into_iter().enumerate() {
        let (address, access) = place.component(e, index);
        e.store(address, value, access);
    }
    Vec::new()
}
