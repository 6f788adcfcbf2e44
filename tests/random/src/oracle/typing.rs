//! Builds expressions by C's rules for types and implicit conversions.

use super::tree::{Expr, Kind};
use super::{Checked, arithmetic, require};
use crate::number::{INT, Number, Scalar, ULONG};
use crate::types::Type;

/// The usual arithmetic conversions. [`Scalar`] is in the order of rank.
fn common(a: Number, b: Number) -> Number {
    match (a.width, b.width) {
        (1, 1) => a.scalar.max(b.scalar).max(Scalar::Int).times(1),
        (1, _) => b,
        _ => a,
    }
}

impl Expr {
    pub fn constant(scalar: Scalar, bits: u64) -> Self {
        Self { kind: Kind::Constant(bits), ty: scalar.times(1).into() }
    }

    pub fn int(value: u64) -> Self {
        Self::constant(Scalar::Int, value)
    }

    pub fn number(&self) -> Checked<Number> {
        self.ty.number().ok_or_else(|| "expected a number".into())
    }

    pub fn pointee(&self) -> Checked<Type> {
        if let Type::Pointer(ty) = &self.ty { Ok(Type::clone(ty)) } else { Err("expected a pointer".into()) }
    }

    pub fn load(self, ty: Type) -> Self {
        Self { kind: Kind::Load(self.into()), ty }
    }

    pub fn address(self) -> Checked<Self> {
        let Kind::Load(address) = self.kind else { return Err("expected an lvalue".into()) };
        Ok(Self { kind: address.kind, ty: self.ty.pointer() })
    }

    pub fn decay(self) -> Checked<Self> {
        let Type::Array(element, _) = &self.ty else { return Ok(self) };
        Ok(Self { ty: element.pointer(), kind: self.address()?.kind })
    }

    pub fn convert(self, ty: &Type) -> Checked<Self> {
        let value = self.decay()?;
        if value.ty == *ty {
            return Ok(value);
        }
        let (from, to) = (value.number()?, ty.number().ok_or("the types differ")?);
        require(from.width == 1, "vectors are not converted implicitly")?;
        let converted = value.convert_components(to.scalar, false)?;
        if to.width == 1 { Ok(converted) } else { converted.shuffle(vec![0; to.width]) }
    }

    pub fn convert_components(self, scalar: Scalar, saturates: bool) -> Checked<Self> {
        Ok(Self {
            ty: self.number()?.of(scalar).into(),
            kind: Kind::Convert { value: self.into(), saturates },
        })
    }

    pub fn shuffle(self, order: Vec<usize>) -> Checked<Self> {
        let number = self.number()?;
        require(order.iter().all(|&index| index < number.width), "no such component")?;
        Ok(Self { ty: number.scalar.times(order.len()).into(), kind: Kind::Shuffle(self.into(), order) })
    }

    pub fn truth(self) -> Checked<Self> {
        require(self.number()?.width == 1, "a vector is no condition")?;
        self.binary("!=", Self::int(0))
    }

    pub fn assign(self, value: Self, gives_old: bool) -> Checked<Self> {
        let (ty, value) = (self.ty.clone(), value.convert(&self.ty)?.into());
        Ok(Self { kind: Kind::Assign { address: self.address()?.into(), value, gives_old }, ty })
    }

    /// Moves a pointer by `steps` elements for each unit of the index.
    pub fn offset(self, index: Self, steps: i64, length: Option<u64>) -> Checked<Self> {
        let (number, stride) = (index.number()?, self.pointee()?.size() as i64 * steps);
        require(number.width == 1 && !number.is_float(), "expected an integer")?;
        Ok(Self {
            ty: self.ty.clone(),
            kind: Kind::Offset { pointer: self.into(), index: index.into(), stride, length },
        })
    }

    pub fn index(self, index: Self) -> Checked<Self> {
        let length = if let Type::Array(_, length) = self.ty { Some(length) } else { None };
        self.decay()?.offset(index, 1, length)?.unary("*")
    }

    pub fn member(self, name: &str) -> Checked<Self> {
        let (ty, offset) = if let Type::Record(record) = &self.ty {
            let field = record.fields.iter().find(|field| field.name == name).ok_or("no such field")?;
            (field.ty.clone(), field.offset)
        } else {
            let (number, digits) = (self.number()?, name.strip_prefix('s').ok_or("no such component")?);
            let order: Vec<usize> =
                digits.chars().map(|digit| digit.to_digit(16).unwrap_or(16) as usize).collect();
            require(number.width > 1, "a scalar has no components")?;
            match (&self.kind, &order[..]) {
                (Kind::Load(_), &[index]) if index < number.width => {
                    (number.component().into(), index as u64 * number.scalar.size())
                }
                _ => return self.shuffle(order),
            }
        };
        let kind = Kind::Member { whole_size: self.ty.size(), whole: self.address()?.into(), offset };
        Ok(Self { kind, ty: ty.pointer() }.load(ty))
    }

    pub fn unary(self, operator: &str) -> Checked<Self> {
        match operator {
            "&" => self.address(),
            "*" => {
                let pointer = self.decay()?;
                pointer.pointee().map(|ty| pointer.load(ty))
            }
            "!" => self.binary("==", Self::int(0)),
            "~" => self.binary("^", Self::int(u32::MAX.into())),
            "-" if self.number()?.is_float() => {
                let scalar = self.number()?.scalar;
                Self::constant(scalar, scalar.round(-0.0)).binary("-", self)
            }
            "-" => Self::int(0).binary("-", self),
            _ => self.clone().assign(self.binary(&operator[1..], Self::int(1))?, false),
        }
    }

    pub fn binary(self, operator: &str, right: Self) -> Checked<Self> {
        let (left, right) = (self.decay()?, right.decay()?);
        match (operator, &left.ty) {
            ("&&", _) => return left.truth()?.choose(right.truth()?, Self::int(0)),
            ("||", _) => return left.truth()?.choose(Self::int(1), right.truth()?),
            ("+", Type::Pointer(_)) => return left.offset(right, 1, None),
            ("-", Type::Pointer(_)) => return left.offset(right, -1, None),
            ("==", Type::Pointer(_)) if left.ty == right.ty => {
                let [left, right] = [left, right]
                    .map(|pointer| Self { kind: Kind::Reinterpret(pointer.into()), ty: ULONG.into() });
                return left.binary(operator, right);
            }
            _ => {}
        }
        let is_shift = matches!(operator, "<<" | ">>");
        require(!is_shift || !right.number()?.is_float(), "expected an integer")?;
        let number = common(left.number()?, if is_shift { INT } else { right.number()? });
        let operation = arithmetic::operator(operator, number.is_float()).ok_or("no such operator")?;
        let kind =
            Kind::Apply(operation, vec![left.convert(&number.into())?, right.convert(&number.into())?]);
        match operator {
            "<" | "<=" | ">" | ">=" | "==" | "!=" if number.width == 1 => Ok(Self { kind, ty: INT.into() }),
            "<" | "<=" | ">" | ">=" | "==" | "!=" => {
                Self { kind, ty: number.of(number.scalar.signed()).into() }.unary("-")
            }
            _ => Ok(Self { kind, ty: number.into() }),
        }
    }

    pub fn choose(self, then: Self, otherwise: Self) -> Checked<Self> {
        let (mask, then) = (self.number()?, then.decay()?);
        let ty = match (then.ty.number(), otherwise.ty.number()) {
            (Some(a), Some(b)) => common(a, b).into(),
            _ => then.ty.clone(),
        };
        let (then, otherwise) = (then.convert(&ty)?, otherwise.convert(&ty)?);
        if mask.width == 1 {
            return Ok(Self { kind: Kind::Choose([self.truth()?, then, otherwise].into()), ty });
        }
        require(then.number()?.of(then.number()?.scalar.signed()) == mask, "the mask does not fit")?;
        Ok(Self { kind: Kind::Apply(arithmetic::select, vec![then, otherwise, self]), ty })
    }
}
