//! Masks: making them, choosing by them, and reading them as scalars.

use super::lower::{Lowering, Parts, Register, part_type};
use super::support::IS_X86;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, types};
use gantry_ir::{BinOp, Type, Value};

impl Lowering<'_> {
    /// Turns the result of comparing 64-bit lanes into a mask.
    pub fn pack_mask(&mut self, mask: Value, long: Parts) -> Parts {
        let packed = self.alternate(false, &long, types::I32X4);
        self.long_masks.insert(mask, long);
        packed
    }

    /// A mask with lanes as wide as those of `ty`.
    fn mask_for(&mut self, mask: Value, ty: Type) -> Parts {
        if ty.scalar.bits() < 64 {
            return self.parts(mask);
        }
        self.long_masks.get(&mask).cloned().unwrap_or_else(|| {
            let patterns = if IS_X86 { [[0, 0, 1, 1], [2, 2, 3, 3]] } else { [[0, 4, 1, 5], [2, 6, 3, 7]] };
            let doubled = |part| patterns.map(|lanes| (part, lanes));
            let halves = self.parts(mask).into_iter().flat_map(doubled);
            halves.map(|(part, lanes)| self.shuffle(types::I64X2, part, part, &lanes)).collect()
        })
    }

    pub fn mask_to_numbers(&mut self, mask: Value, to: Type, signed: bool) -> Parts {
        let (parts, rest) = (self.mask_for(mask, to), i64::from(to.scalar.bits()) - 1);
        if signed {
            parts
        } else {
            parts.into_iter().map(|part| self.out.ins().ushr_imm_u(part, rest)).collect()
        }
    }

    pub fn blend(&mut self, mask: Value, if_true: Value, if_false: Value) -> Parts {
        let ty = self.source.ty(if_true);
        let zeroes = [if_true, if_false].map(|side| self.source.as_const(side) == Some(0));
        let mut masks = self.mask_for(mask, ty).into_iter();
        self.zip(if_true, if_false, |this, a, b| {
            let mask = masks.next().expect("a mask has a part for each part of a value");
            let [a, b] = [a, b].map(|side| this.bitcast(side, this.type_of(mask)));
            let ins = this.out.ins();
            let chosen = match zeroes {
                [_, true] => ins.band(a, mask),
                [true, _] => ins.band_not(b, mask),
                _ if this.blends => ins.blendv(mask, a, b),
                _ => ins.bitselect(mask, a, b),
            };
            this.bitcast(chosen, part_type(ty))
        })
    }

    fn combine_parts(&mut self, op: BinOp, mask: Value) -> Register {
        let parts = self.parts(mask);
        parts[1..].iter().fold(parts[0], |combined, &part| self.binary(op, combined, part))
    }

    pub fn any(&mut self, mask: Value) -> Register {
        let combined = self.combine_parts(BinOp::Or, mask);
        self.out.ins().vany_true(combined)
    }

    pub fn all(&mut self, mask: Value) -> Register {
        let combined = self.combine_parts(BinOp::And, mask);
        if !IS_X86 {
            return self.out.ins().vall_true(combined);
        }
        let bits = self.out.ins().vhigh_bits(types::I32, combined);
        self.out.ins().icmp_imm_u(IntCC::Equal, bits, 0b1111)
    }

    /// Halves the width of lanes with saturation, two parts to one. A lone part is padded with zeros.
    pub fn narrow_pairs(&mut self, parts: &[Register], signed: bool) -> Parts {
        let narrow = |pair: &[Register]| {
            let second = pair.get(1).copied().unwrap_or_else(|| self.uniform(self.type_of(pair[0]), 0));
            if signed {
                self.out.ins().snarrow(pair[0], second)
            } else {
                self.out.ins().unarrow(pair[0], second)
            }
        };
        parts.chunks(2).map(narrow).collect()
    }

    pub fn mask_bits(&mut self, mask: Value) -> Register {
        let mut parts = self.parts(mask);
        if parts.len() > 1 {
            parts = self.narrow_pairs(&parts, true);
            parts = self.narrow_pairs(&parts, true);
        }
        let pieces = parts.into_iter().map(|part| {
            let bits = self.out.ins().vhigh_bits(types::I32, part);
            self.out.ins().uextend(types::I64, bits)
        });
        let pieces: Parts = pieces.collect();
        pieces.iter().zip(0..).skip(1).fold(pieces[0], |bits, (&piece, index)| {
            let raised = self.out.ins().ishl_imm_u(piece, 16 * index);
            self.out.ins().bor(bits, raised)
        })
    }

    pub fn mask_from_bits(&mut self, bits: Value, ty: Type) -> Parts {
        let low = self.scalar(bits);
        let words = [low, self.out.ins().ushr_imm_u(low, 32)].map(|word| {
            let word = self.out.ins().ireduce(types::I32, word);
            self.out.ins().splat(types::I32X4, word)
        });
        let own_bits = self.lane_constants(ty, |lane| 1 << (lane % 32));
        let test = |(index, own): (usize, Register)| {
            let picked = self.out.ins().band(words[index / 8], own);
            self.out.ins().icmp(IntCC::Equal, picked, own)
        };
        own_bits.into_iter().enumerate().map(test).collect()
    }
}
