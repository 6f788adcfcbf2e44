//! Small private arrays at varying indices. Choosing among all their elements beats a gather or a scatter.

use super::Widener;
use gantry_ir::{Access, BinOp, Cond, Scalar, Value};

/// In granules.
pub(super) const LARGEST_TABLE: i64 = 12;

#[derive(Clone, Copy)]
pub(super) struct Table {
    /// Each lane's offset in the array, a multiple of `size`.
    pub bytes: Value,
    pub size: u32,
    pub count: u32,
}

impl Widener<'_> {
    fn entry_address(&mut self, base: Value, table: Table, entry: u32) -> Value {
        self.out.offset(base, i64::from(entry * table.size) * i64::from(self.lanes))
    }

    /// Halves the candidates with each bit of the index.
    pub(super) fn look_up(&mut self, base: Value, table: Table, scalar: Scalar, access: Access) -> Value {
        let load = |entry: u32| {
            let address = self.entry_address(base, table, entry);
            self.load_vector(scalar, address, None, access)
        };
        let mut candidates: Vec<Value> = (0..table.count).map(load).collect();
        let mut bit = i64::from(table.size);
        while candidates.len() > 1 {
            let masked = self.out.binary_imm(BinOp::And, table.bytes, bit);
            let is_odd = self.out.compare_imm(Cond::Ne, masked, 0);
            let choose =
                |pair: &[Value]| pair.get(1).map_or(pair[0], |&odd| self.out.select(is_odd, odd, pair[0]));
            (candidates, bit) = (candidates.chunks(2).map(choose).collect(), bit * 2);
        }
        candidates[0]
    }

    pub(super) fn update(&mut self, base: Value, table: Table, value: Value, access: Access) {
        let nowhere = self.out.int(self.out.ty(table.bytes), -1);
        let bytes = self.mask.map_or(table.bytes, |mask| self.out.select(mask, table.bytes, nowhere));
        for entry in 0..table.count {
            let address = self.entry_address(base, table, entry);
            let old = self.load_vector(self.out.ty(value).scalar, address, None, access);
            let is_target = self.out.compare_imm(Cond::Eq, bytes, (entry * table.size).into());
            let new = self.out.select(is_target, value, old);
            self.out.store(address, new, access);
        }
    }
}
