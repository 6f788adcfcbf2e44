//! The names, strings and decorations of ids.

use crate::binary::{Instruction, Words};
use crate::{Id, Result};
use gantry_ir::Linkage;
use rustc_hash::FxHashMap;
use spirv::{Decoration, FunctionParameterAttribute, LinkageType, Op};

/// No producer comes near this, and it keeps look-ups and the copying of groups cheap.
const MOST_DECORATIONS: usize = 256;

#[derive(Default)]
pub struct Annotations<'a> {
    names: FxHashMap<Id, String>,
    pub strings: FxHashMap<Id, String>,
    /// Each is a decoration's number and then its operands.
    decorations: FxHashMap<Id, Vec<Words<'a>>>,
    pub forbids_contraction: bool,
}

impl<'a> Annotations<'a> {
    pub fn collect(instructions: &[Instruction<'a>]) -> Result<Self> {
        let mut annotations = Self::default();
        for instruction in instructions {
            instruction.read(|x| annotations.add(instruction.op, x))?;
        }
        Ok(annotations)
    }

    fn add(&mut self, op: Op, x: Words<'a>) -> Result<()> {
        match op {
            Op::Name => drop(self.names.insert(x.at(0)?, x.skip(1).string()?.0)),
            Op::String => drop(self.strings.insert(x.at(0)?, x.skip(1).string()?.0)),
            Op::Decorate => {
                self.forbids_contraction |= x.at(1)? == Decoration::NoContraction as u32;
                self.decorate(x.at(0)?, &[x.skip(1)])?;
            }
            Op::DecorateId if x.at(1)? == Decoration::AlignmentId as u32 => {
                self.decorate(x.at(0)?, &[x.skip(1)])?
            }
            Op::GroupDecorate => {
                let group = self.decorations.get(&x.at(0)?).cloned().unwrap_or_default();
                x.skip(1).0.iter().try_for_each(|&target| self.decorate(target, &group))?;
            }
            _ => {}
        }
        Ok(())
    }

    fn decorate(&mut self, target: Id, added: &[Words<'a>]) -> Result<()> {
        let all = self.decorations.entry(target).or_default();
        all.extend(added);
        if all.len() > MOST_DECORATIONS {
            return Err(problem!("%{target} has more than {MOST_DECORATIONS} decorations"));
        }
        Ok(())
    }

    pub fn name(&self, id: Id) -> Option<&str> {
        self.names.get(&id).map(String::as_str)
    }

    /// The operands of each decoration of one kind.
    fn all(&self, id: Id, decoration: Decoration) -> impl Iterator<Item = Words<'a>> {
        let all = self.decorations.get(&id).into_iter().flatten();
        all.filter(move |words| words.get(0) == Some(decoration as u32)).map(|words| words.skip(1))
    }

    pub fn has(&self, id: Id, decoration: Decoration) -> bool {
        self.all(id, decoration).next().is_some()
    }

    pub fn number(&self, id: Id, decoration: Decoration) -> Option<u32> {
        self.all(id, decoration).next()?.get(0)
    }

    pub fn has_attribute(&self, id: Id, attribute: FunctionParameterAttribute) -> bool {
        self.all(id, Decoration::FuncParamAttr).any(|words| words.get(0) == Some(attribute as u32))
    }

    /// How other units see a function or a variable, and by what name.
    pub fn symbol(&self, id: Id) -> Result<(String, Linkage)> {
        let Some(words) = self.all(id, Decoration::LinkageAttributes).next() else {
            return Ok((
                self.name(id).map_or_else(|| format!("spirv.{id}"), str::to_owned),
                Linkage::Internal,
            ));
        };
        let (name, rest) = words.string()?;
        let linkage = match rest.choice(0, LinkageType::from_u32)? {
            LinkageType::Export => Linkage::Export,
            LinkageType::Import => Linkage::Import,
            _ => Linkage::Weak,
        };
        Ok((name, linkage))
    }
}
