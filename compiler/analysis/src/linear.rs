//! Writes an address as a sum of values times factors, to find how far apart two accesses are.
//!
//! Within a small object only the low 32 bits matter, so there the sum looks through extensions and truncations,
//! and `a[i + 1]` is next to `a[i]` whatever the types of the indices.
//!
//! Cost: bounded for each address.

use crate::digits::Remainder;
use gantry_ir::{BinOp, CastOp, Function, Op, Scalar, UnOp, Value};
use smallvec::SmallVec;

/// How many sums of two variables, and how many operations in all, may lie above a term.
const MAX_NESTED_SUMS: u32 = 5;
const MAX_DEPTH: u32 = 16;

/// The part of an address that is not constant. Accesses with equal terms are a constant distance apart.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Terms {
    products: SmallVec<[(Value, i64); 4]>,
    /// Whether the sum holds only modulo 2^32.
    is_modular: bool,
}

#[derive(Clone, Debug)]
pub struct LinearAddress {
    pub terms: Terms,
    pub constant: i64,
}

impl Terms {
    /// Each value, and its factor.
    pub fn products(&self) -> &[(Value, i64)] {
        &self.products
    }

    fn reduce(&self, number: i64) -> i64 {
        if self.is_modular { (number as i32).into() } else { number }
    }

    /// The bytes from one access with these terms to another, given their constants. Both must run.
    pub fn distance(&self, from: i64, to: i64) -> i64 {
        self.reduce(to.wrapping_sub(from))
    }
}

impl LinearAddress {
    /// `is_small` is what [`Provenances::is_small`](crate::provenance::Provenances::is_small) says of the access.
    pub fn new(function: &Function, address: Value, is_small: bool) -> Self {
        let mut sum = Self { terms: Terms { products: SmallVec::new(), is_modular: is_small }, constant: 0 };
        sum.add_product(function, address, 1);
        sum
    }

    /// Each value with its factor.
    pub fn products(&self) -> &[(Value, i64)] {
        &self.terms.products
    }

    /// The same sum with `x` in place of each `x / c * c + x % c`, if it has any.
    pub fn with_digits_joined(mut self, function: &Function) -> Option<Self> {
        let joins = (0..MAX_NESTED_SUMS).take_while(|_| self.join_two_digits(function).is_some()).count();
        (joins > 0).then_some(self)
    }

    fn join_two_digits(&mut self, function: &Function) -> Option<()> {
        let (digits, number, factor) = self.products().iter().find_map(|&(low, factor)| {
            let remainder = Remainder::of(function, low)?;
            let weight = self.terms.reduce(factor.wrapping_mul(remainder.radix));
            let is_high =
                |&&(high, times): &&(Value, i64)| times == weight && remainder.completes(function, high);
            Some(([low, self.products().iter().find(is_high)?.0], remainder.number, factor))
        })?;
        self.terms.products.retain(|(term, _)| !digits.contains(term));
        self.add_product(function, number, factor);
        Some(())
    }

    fn add_product(&mut self, function: &Function, value: Value, factor: i64) {
        self.add(function, value, factor, MAX_NESTED_SUMS, MAX_DEPTH);
        self.terms.products.retain(|(_, factor)| *factor != 0);
        self.terms.products.sort_unstable();
    }

    fn add(&mut self, function: &Function, value: Value, factor: i64, sums: u32, depth: u32) {
        let scalar = function.ty(value).scalar;
        let number = |value: Value| function.as_const(value).map(|bits| scalar.signed(bits));
        if let Some(number) = number(value) {
            self.constant = self.constant.wrapping_add(number.wrapping_mul(factor));
            return;
        }
        let is_modular = self.terms.is_modular;
        let mut add = |part: Value, times: i64, sums: u32| {
            self.add(function, part, factor.wrapping_mul(times), sums, depth - 1);
        };
        match *function.op(value) {
            _ if depth == 0 => {}
            Op::Binary(op, a, b) => match (op, number(b)) {
                (BinOp::Add | BinOp::PtrAdd | BinOp::Sub, constant) if constant.is_some() || sums > 0 => {
                    let sums = sums - u32::from(constant.is_none());
                    add(a, 1, sums);
                    return add(b, if op == BinOp::Sub { -1 } else { 1 }, sums);
                }
                (BinOp::Mul, Some(times)) => return add(a, times, sums),
                (BinOp::Shl, Some(count @ 0..32)) => return add(a, 1 << count, sums),
                (BinOp::And, Some(0xffff_ffff)) if is_modular => return add(a, 1, sums),
                _ => {}
            },
            Op::Unary(UnOp::Neg, a) => return add(a, -1, sums),
            Op::Cast(CastOp::SExt | CastOp::ZExt | CastOp::Trunc, a)
                if is_modular && matches!(function.ty(a).scalar, Scalar::I32 | Scalar::I64) =>
            {
                return add(a, 1, sums);
            }
            _ => {}
        }
        let known = self.terms.products.iter().position(|&(other, _)| other == value);
        let earlier = known.map_or(0, |position| self.terms.products.swap_remove(position).1);
        self.terms.products.push((value, self.terms.reduce(factor.wrapping_add(earlier))));
    }
}
