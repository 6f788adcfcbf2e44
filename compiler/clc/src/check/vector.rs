//! Vector literals and the selection of components.

use super::Checker;
use crate::report::Result;
use crate::source::Pos;
use crate::symbol::Symbol;
use crate::syntax::{self, DeclId};
use crate::typed::{ExprId, ExprKind, Lanes};
use crate::types::{Kind, Qualifiers, Type};

impl Checker<'_> {
    /// Joins scalars and vectors. If `pads`, components that are left over are zero.
    pub(super) fn vector_of(
        &mut self,
        kind: Kind,
        written: &[syntax::ExprId],
        pads: bool,
        pos: Pos,
    ) -> Result<ExprId> {
        let element = Kind::Number(kind.element());
        let mut parts = Vec::with_capacity(written.len());
        for &part in written {
            let part = self.value(part)?;
            let wanted = Kind::numbers(kind.element(), self.kind(part).width().max(1) as u8);
            parts.push(self.convert_implicitly(part, wanted)?);
        }
        let count: usize = parts.iter().map(|&part| self.kind(part).width()).sum();
        if count > kind.width() || count < kind.width() && !pads {
            return self.fail(
                pos,
                format!("{} has {} components, but {count} are given", self.show(kind), kind.width()),
            );
        }
        parts.extend((count..kind.width()).map(|_| self.constant(element, 0, pos)));
        let list = self.unit.add_list(&parts);
        Ok(self.add(ExprKind::Vector(list), kind, pos))
    }

    pub(super) fn swizzle(&mut self, vector: ExprId, name: Symbol, pos: Pos) -> Result<ExprId> {
        let (kind, text) = (self.kind(vector), self.text(name));
        let (width, half) = (kind.width(), kind.width().div_ceil(2));
        let lanes: Vec<usize> = match text {
            "lo" => (0..half).collect(),
            "hi" => (half..2 * half).collect(),
            "even" => (0..half).map(|index| 2 * index).collect(),
            "odd" => (0..half).map(|index| 2 * index + 1).collect(),
            _ => {
                let digits = text.strip_prefix(['s', 'S']).filter(|digits| !digits.is_empty());
                let letters = if text.starts_with(['r', 'g', 'b', 'a']) { "rgba" } else { "xyzw" };
                let lane = |c: char| {
                    if digits.is_some() {
                        c.to_digit(16).map(|digit| digit as usize)
                    } else {
                        letters.find(c)
                    }
                };
                let picked = digits.unwrap_or(text);
                if let Some((at, wrong)) =
                    picked.char_indices().find(|&(_, c)| lane(c).is_none_or(|lane| lane >= width))
                {
                    let message = format!(
                        "{} has no component '{}{wrong}'",
                        self.show(kind),
                        if digits.is_some() { "s" } else { "" }
                    );
                    let help =
                        format!("the components of a {} are {}", self.show(kind), component_names(width));
                    let offset = (text.len() - picked.len() + at) as u32;
                    return Err(self.reporter.error_with_help(Pos(pos.0 + offset), message, help));
                }
                picked.chars().filter_map(lane).collect()
            }
        };
        if !matches!(lanes.len(), 1..=4 | 8 | 16) {
            return self.fail(
                pos,
                format!("'{text}' selects {} components, and no vector has that many", lanes.len()),
            );
        }
        Ok(self.select_lanes(vector, &lanes, pos))
    }

    pub(super) fn select_lanes(&mut self, vector: ExprId, lanes: &[usize], pos: Pos) -> ExprId {
        let ty = self.part_of_vector(vector, lanes.len());
        self.add(ExprKind::Swizzle(vector, lanes.iter().copied().collect::<Lanes>()), ty, pos)
    }

    fn part_of_vector(&self, vector: ExprId, width: usize) -> Type {
        let ty = self.unit.exprs[vector].ty;
        Type {
            kind: Kind::numbers(ty.kind.element(), width as u8),
            qualifiers: Qualifiers { align: None, ..ty.qualifiers },
        }
    }

    /// `vector[index]`
    pub(super) fn component(&mut self, vector: ExprId, index: ExprId, pos: Pos) -> ExprId {
        match self.unit.as_const(index).filter(|&lane| lane < self.kind(vector).width() as u64) {
            Some(lane) => self.select_lanes(vector, &[lane as usize], pos),
            None => self.add(ExprKind::Component(vector, index), self.part_of_vector(vector, 1), pos),
        }
    }

    pub(super) fn repeats_component(&self, id: ExprId) -> bool {
        let ExprKind::Swizzle(_, lanes) = self.unit.exprs[id].kind else { return false };
        let width = self.kind(id).width();
        (0..width).fold(0u16, |seen, index| seen | 1 << lanes.get(index)).count_ones() < width as u32
    }

    pub(super) fn convert_vector(
        &mut self,
        operand: syntax::ExprId,
        name: DeclId,
        pos: Pos,
    ) -> Result<ExprId> {
        let (operand, to) = (self.value(operand)?, self.type_name(name)?.kind);
        if !to.is_vector() || !self.kind(operand).is_vector() || self.kind(operand).width() != to.width() {
            return self.fail(pos, "'__builtin_convertvector' needs two vectors of one width");
        }
        Ok(self.convert(operand, to))
    }
}

fn component_names(width: usize) -> String {
    match width {
        2 => "'x' and 'y', or 's0' and 's1'".to_owned(),
        3 => "'x', 'y' and 'z', or 's0' to 's2'".to_owned(),
        4 => "'x', 'y', 'z' and 'w', or 's0' to 's3'".to_owned(),
        _ => format!("'s0' to 's{:x}'", width - 1),
    }
}
