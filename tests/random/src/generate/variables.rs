//! Records, private variables, pointers to them, and the places within them.

use super::Feature::*;
use super::addresses::{Array, Rows, Usage};
use super::expressions::{digest, splat, vector};
use super::{Generator, join};
use crate::number::{INT, INTEGERS, Number, Scalar, UINT};
use crate::types::{RecordKind, Type};

/// Every number within an object. Of a union, those of the first member.
pub fn leaves(text: &str, ty: &Type) -> Vec<(String, Number)> {
    match ty {
        Type::Array(element, length) => {
            (0..*length).flat_map(|index| leaves(&format!("{text}[{index}]"), element)).collect()
        }
        Type::Record(record) => record
            .initialised_fields()
            .iter()
            .flat_map(|field| leaves(&format!("{text}.{}", field.name), &field.ty))
            .collect(),
        _ => Vec::from_iter(ty.number().map(|number| (text.into(), number))),
    }
}

impl Generator {
    /// A number or a record.
    pub fn element(&self) -> Type {
        self.dice
            .choose(&self.records)
            .filter(|_| self.dice.percent(45))
            .cloned()
            .unwrap_or_else(|| self.number().into())
    }

    fn any_type(&self) -> Type {
        let ty = self.element();
        let lengths = if ty.size() <= 8 { &[2, 3, 4, 5, 8, 13, 20][..] } else { &[2, 3, 4] };
        if self.dice.percent(30) { ty.array(self.dice.pick(lengths)) } else { ty }
    }

    pub fn define_records(&mut self) {
        for _ in 0..self.count(Records, &[1, 2, 3]).max(self.count(ByValue, &[1, 2])) {
            let plain = (RecordKind::Struct, "struct");
            let packed = (RecordKind::Packed, "struct __attribute__((packed))");
            let (kind, keyword) =
                self.dice.pick(&[plain, plain, plain, packed, (RecordKind::Union, "union")]);
            let union_size = self.dice.pick(&[8, 16, 24]);
            let member = |index| {
                let scalar = self.dice.pick(&INTEGERS);
                let ty = match self.any_type() {
                    _ if kind == RecordKind::Union => {
                        Type::from(scalar.times(1)).array(union_size / scalar.size())
                    }
                    ty if leaves("", &ty).len() > 10 || ty.size() > 128 => self.number().component().into(),
                    ty => ty,
                };
                (format!("f{index}"), ty)
            };
            let (name, members) =
                (self.fresh("Record"), Vec::from_iter((0..self.dice.pick(&[2, 3, 4])).map(member)));
            let text = join(members.iter().map(|(name, ty)| ty.declare(name)), "; ");
            self.definitions += &format!("typedef {keyword} {{ {text}; }} {name};\n");
            self.records.push(Type::record(name, kind, members));
        }
    }

    pub fn initialiser(&self, ty: &Type) -> String {
        let parts: Vec<&Type> = match ty {
            Type::Array(element, length) => vec![element; *length as usize],
            Type::Record(record) => record.initialised_fields().iter().map(|field| &field.ty).collect(),
            _ => return self.initial_value(ty.number().unwrap_or(INT)),
        };
        let given = parts.into_iter().take(self.dice.pick(&[1, 2, 3, 4]));
        format!("{{{}}}", join(given.map(|part| self.initialiser(part)), ", "))
    }

    fn initial_value(&self, ty: Number) -> String {
        if self.dice.percent(25) {
            return splat(ty, self.dice.pick(&["gid", "n", "3"]));
        }
        vector(ty, |index| {
            let (scalar, noise) = (ty.scalar, format!("noise[gid + {}]", self.dice.below(99)));
            match scalar {
                _ if index > 1 => self.literal(ty.component()),
                Scalar::Long | Scalar::Ulong => format!("({scalar})({noise} * 0x9e3779b97f4a7c15)"),
                _ if scalar.is_float() => format!("({scalar})(char){noise}"),
                _ => format!("({scalar}){noise}"),
            }
        })
    }

    pub fn declare(&mut self, ty: Type) -> String {
        let name = self.fresh("v");
        self.scope.declarations += &format!("{} = {};\n", ty.declare(&name), self.initialiser(&ty));
        self.scope.variables.push((name.clone(), ty));
        name
    }

    pub fn declare_variables(&mut self) {
        for _ in
            0..self.count(Variables, &[1, 2, 3]) + self.count(Records, &[1, 2]) + self.count(Pointers, &[1])
        {
            self.declare(self.any_type());
        }
        for _ in 0..self.count(Pointers, &[1, 2]) {
            let ty = self.element();
            let (target, name) = (self.declare(ty.clone()), self.fresh("p"));
            if self.dice.percent(30) {
                self.scope.declarations +=
                    &format!("{} = {{&{target}, &{target}}};\n", ty.declare(&format!("*{name}[2]")));
                self.scope.pointers.push((format!("{name}[0]"), ty.clone()));
                self.scope
                    .pointers
                    .push((any_of!(self; "{name}[1]", "{name}[gid & 1]", "{name}[n & 1]"), ty));
            } else {
                self.scope.declarations += &format!("{} = &{target};\n", ty.declare(&format!("*{name}")));
                self.scope.pointers.push((name, ty));
            }
        }
        let wants_array = [Tables, LargeBases, Punning, RowLoops, VectorAccesses]
            .into_iter()
            .any(|feature| self.sometimes(feature, 30));
        if wants_array {
            self.declare_array(self.number().component(), self.dice.pick(&[4, 8, 13, 20, 40]), true);
        }
        if self.has(Misalignment) {
            self.declare_array(Scalar::Uchar.times(1), self.dice.pick(&[16, 24, 40, 67]), false);
        }
    }

    fn declare_array(&mut self, number: Number, length: u64, is_aligned: bool) {
        let (name, attribute) =
            (self.fresh("list"), if is_aligned { "__attribute__((aligned(16))) " } else { "" });
        let count = any_of!(self; "{length}", "{length} + (n >> 10)");
        self.scope.declarations += &format!("{attribute}{number} {name}[{length}];\n");
        self.scope.declarations +=
            &format!("for (int k = 0; k < {count}; k++) {{ {name}[k] = ({number})(k * 37 + gid); }}\n");
        let usage = Usage::Rows(Rows { start: "0".into(), step: None, length, in_group: false });
        self.scope.arrays.push(Array { name, element: number.into(), space: "private", origin: 0, usage });
    }

    /// Goes into an object until it reaches a number or `wanted`. No pointer may lead into a union or a packed struct.
    fn descend(&self, mut text: String, ty: &Type, depth: i32, wanted: Option<&Type>) -> (String, Type) {
        let inner = match ty {
            _ if Some(ty) == wanted => return (text, ty.clone()),
            Type::Array(element, length) => {
                text += &format!("[{}]", self.index(*length, depth));
                element
            }
            Type::Record(record) if wanted.is_none() || record.kind == RecordKind::Struct => {
                let field = &record.fields[self.dice.below(record.fields.len() as u64) as usize];
                text += &format!(".{}", field.name);
                &field.ty
            }
            _ => return (text, ty.clone()),
        };
        self.descend(text, inner, depth, wanted)
    }

    pub fn number_within(&self, text: String, ty: &Type, depth: i32) -> (String, Number) {
        let (text, ty) = self.descend(text, ty, depth, None);
        (text, ty.number().expect("objects are made of numbers"))
    }

    fn root(&self) -> (String, Type) {
        let pointees = self.scope.pointers.iter().map(|(name, ty)| (format!("(*{name})"), ty.clone()));
        self.dice
            .choose(self.scope.variables.iter().cloned().chain(pointees))
            .unwrap_or(("h".into(), UINT.into()))
    }

    /// A number that this work-item alone may assign.
    pub fn place(&self, depth: i32) -> (String, Number) {
        let (text, ty) = match self.array(|array| array.rows().is_some()) {
            Some(array) if depth >= 0 && self.dice.percent(35) => {
                (self.readable(&array, depth - 1), array.element)
            }
            _ => self.root(),
        };
        self.number_within(text, &ty, depth)
    }

    /// A private object of this type whose address may be taken.
    pub fn find(&self, wanted: &Type) -> Option<String> {
        let tries = (0..12).map(|_| self.root()).map(|(text, ty)| self.descend(text, &ty, 0, Some(wanted)));
        tries.chain(self.scope.variables.iter().cloned()).find(|(_, ty)| ty == wanted).map(|(text, _)| text)
    }

    /// With generic pointers, it may lead into any address space.
    pub fn address(&self, ty: &Type) -> Option<String> {
        let place = match self.array(|array| array.rows().is_some() && array.element == *ty) {
            Some(array) if self.modern && self.dice.percent(50) => self.readable(&array, 0),
            _ => self.find(ty)?,
        };
        Some(format!("({})&{place}", ty.declare("*")))
    }

    /// Mixes much of what the function holds into `h`.
    pub fn summary(&self) -> String {
        let all = self.scope.variables.iter().flat_map(|(name, ty)| leaves(name, ty));
        let mut text = join(self.dice.sample(all, 12).iter().map(|(leaf, ty)| digest(leaf, *ty)), "");
        for array in self
            .arrays
            .iter()
            .chain(&self.scope.arrays)
            .filter(|array| array.rows().is_some() && array.space != "global")
        {
            let (value, ty) = self.number_within(self.own(array, "k"), &array.element, -1);
            text +=
                &format!("for (int k = 0; k < {}; k++) {{\n{}}}\n", array.row_length(), digest(&value, ty));
        }
        text
    }
}
