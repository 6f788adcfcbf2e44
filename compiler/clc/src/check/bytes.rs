//! C's functions on bytes and strings, as clang's built-ins.

use super::Checker;
use crate::builtins::Number;
use crate::constant::Evaluator;
use crate::report::Result;
use crate::source::Pos;
use crate::syntax::BinaryOp;
use crate::typed::{ExprId, ExprKind};
use crate::types::Kind;
use gantry_ir::Space;

#[derive(Clone, Copy)]
pub enum Bytes {
    Copy,
    /// Gives the end of the copy.
    CopyAndPass,
    CopyString,
    Move,
    Fill,
    Zero,
    Length,
    Compare {
        is_string: bool,
        has_count: bool,
    },
    Find {
        is_string: bool,
    },
}

/// `name` follows `__builtin_`.
pub fn find(name: &str) -> Option<Bytes> {
    Some(match name {
        "memcpy" | "memcpy_inline" => Bytes::Copy,
        "mempcpy" => Bytes::CopyAndPass,
        "strcpy" => Bytes::CopyString,
        "memmove" => Bytes::Move,
        "memset" | "memset_inline" => Bytes::Fill,
        "bzero" => Bytes::Zero,
        "strlen" => Bytes::Length,
        "memcmp" | "bcmp" => Bytes::Compare { is_string: false, has_count: true },
        "strcmp" | "strncmp" => Bytes::Compare { is_string: true, has_count: name == "strncmp" },
        "memchr" | "strchr" => Bytes::Find { is_string: name == "strchr" },
        _ => return None,
    })
}

const BYTE: Kind = Kind::Number(Number::UChar);

impl Checker<'_> {
    pub(super) fn bytes(
        &mut self,
        function: Bytes,
        arguments: &[ExprId],
        pos: Pos,
    ) -> Option<Result<ExprId>> {
        let [zero, endless] = [0, u64::MAX].map(|bits| self.constant(Kind::ULONG, bits, pos));
        // Each takes a pointer, a second pointer or a byte, and a count.
        let (first, second, count) = match (function, arguments) {
            (Bytes::Zero, &[first, count]) => (first, zero, count),
            (Bytes::Length, &[first]) => (first, zero, endless),
            (
                Bytes::CopyString | Bytes::Compare { has_count: false, .. } | Bytes::Find { is_string: true },
                &[first, second],
            ) => (first, second, endless),
            (
                Bytes::Zero
                | Bytes::Length
                | Bytes::CopyString
                | Bytes::Compare { has_count: false, .. }
                | Bytes::Find { is_string: true },
                _,
            ) => return None,
            (_, &[first, second, count]) => (first, second, count),
            _ => return None,
        };
        let has_source = !matches!(function, Bytes::Fill | Bytes::Zero | Bytes::Length | Bytes::Find { .. });
        let suits = if has_source { self.kind(second).is_pointer() } else { self.kind(second).is_integer() };
        if !suits || !self.kind(first).is_pointer() || !self.kind(count).is_integer() {
            return None;
        }
        let second = if has_source { self.retyped(second, BYTE) } else { self.convert(second, BYTE) };
        let count = self.convert(count, Kind::ULONG);
        Some(match function {
            Bytes::Copy | Bytes::Fill | Bytes::Zero => self.copy_bytes([first, second, count], pos),
            Bytes::CopyAndPass => self.with_temporary(count, |this, count| {
                let start = this.copy_bytes([first, second, count], pos)?;
                let start = this.retyped(start, Kind::Void);
                this.offset(start, count, 1, pos)
            }),
            Bytes::CopyString => self.with_temporary(second, |this, source| {
                let terminator = this.constant(BYTE, 0, pos);
                let length = this.length(source, [terminator, endless], pos)?;
                let count = this.operate_with(BinaryOp::Add, length, 1)?;
                this.copy_bytes([first, source, count], pos)
            }),
            Bytes::Move => self.with_temporary(first, |this, to| {
                let bytes = this.retyped(to, BYTE);
                let moved = this.call_internal("__move_bytes", &[bytes, second, count], pos)?;
                Ok(this.sequence(&[moved, to], pos))
            }),
            Bytes::Length => self.length(first, [second, count], pos),
            Bytes::Compare { is_string, .. } => self.compare_bytes([first, second, count], is_string, pos),
            Bytes::Find { is_string } => self.with_temporary(first, |this, start| {
                let bytes = this.retyped(start, BYTE);
                let index = this.call_internal(
                    if is_string { "__find_in_string" } else { "__find_in_bytes" },
                    &[bytes, second, count],
                    pos,
                )?;
                this.with_temporary(index, |this, index| {
                    let start =
                        this.retyped(start, if is_string { Kind::Number(Number::Char) } else { Kind::Void });
                    let (is_absent, found) =
                        (this.operate_with(BinaryOp::Less, index, 0)?, this.offset(start, index, 1, pos)?);
                    this.choose(is_absent, zero, found, pos)
                })
            }),
        })
    }

    fn copy_bytes(&mut self, operands: [ExprId; 3], pos: Pos) -> Result<ExprId> {
        let kind = self.kind(operands[0]);
        if self.unit.types.pointee(kind).is_some_and(|pointee| pointee.space() == Space::Constant) {
            return self.fail(pos, "memory in the constant address space cannot be assigned to");
        }
        let list = self.unit.add_list(&operands);
        Ok(self.add(ExprKind::CopyBytes(list), kind, pos))
    }

    fn length(&mut self, string: ExprId, [terminator, count]: [ExprId; 2], pos: Pos) -> Result<ExprId> {
        let known = Evaluator::new(&self.unit)
            .bytes_at(string)
            .and_then(|mut bytes| bytes.position(|byte| byte == 0));
        if let Some(length) = known {
            return Ok(self.constant(Kind::ULONG, length as u64, pos));
        }
        let bytes = self.retyped(string, BYTE);
        self.call_internal("__find_in_string", &[bytes, terminator, count], pos)
            .map(|length| self.convert(length, Kind::ULONG))
    }

    fn compare_bytes(&mut self, [a, b, count]: [ExprId; 3], is_string: bool, pos: Pos) -> Result<ExprId> {
        let known = self.wants_constant.then(|| {
            let evaluator = Evaluator::new(&self.unit);
            let mut pairs =
                evaluator.bytes_at(a)?.zip(evaluator.bytes_at(b)?).take(self.unit.as_const(count)? as usize);
            Some(pairs.find(|&(a, b)| a != b || is_string && a == 0).map_or(0, |(a, b)| a.cmp(&b) as i64))
        });
        if let Some(order) = known.flatten() {
            return Ok(self.constant(Kind::INT, order as u64, pos));
        }
        let a = self.retyped(a, BYTE);
        self.call_internal(
            if is_string { "__compare_strings" } else { "__compare_bytes" },
            &[a, b, count],
            pos,
        )
    }
}
