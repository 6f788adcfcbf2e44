//! Evaluates expressions for the current work-item.

use super::machine::Machine;
use super::memory::{Value, address_of};
use super::races::Access;
use super::tree::{Expr, Kind, Operation};
use super::{Checked, arithmetic, require};
use crate::number::{Number, ULONG};
use smallvec::smallvec;

fn reinterpret(value: &[u64], from: Number, to: Number) -> Checked<Value> {
    require(!value.iter().any(|&bits| from.scalar.is_nan(bits)), "the bits of a NaN are read")?;
    let bytes: Vec<u8> = value
        .iter()
        .flat_map(|bits| bits.to_le_bytes().into_iter().take(from.scalar.size() as usize))
        .collect();
    let join = |chunk: &[u8]| chunk.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
    Ok(bytes.chunks(to.scalar.size() as usize).map(join).collect())
}

impl Machine<'_> {
    pub fn scalar(&mut self, expr: &Expr) -> Checked<u64> {
        match expr.kind {
            Kind::Constant(bits) => Ok(bits),
            Kind::Private(index) => Ok(address_of(self.first_private + index)),
            _ => self.evaluate(expr)?.first().copied().ok_or_else(|| "a value is void".into()),
        }
    }

    pub fn evaluate(&mut self, expr: &Expr) -> Checked<Value> {
        Ok(match &expr.kind {
            Kind::Constant(_) | Kind::Private(_) => smallvec![self.scalar(expr)?],
            Kind::Static(index) => smallvec![address_of(self.case.buffers.len() + index)],
            Kind::Load(address) => {
                self.scalar(address).and_then(|address| self.memory.load(address, &expr.ty))?
            }
            Kind::Member { whole, whole_size, offset } => {
                let address = self.scalar(whole)?;
                self.memory.reach(address, *whole_size)?;
                smallvec![address + offset]
            }
            Kind::Offset { pointer, index, stride, length } => {
                let (address, index) =
                    (self.scalar(pointer)?, index.number()?.scalar.integer(self.scalar(index)?));
                require(
                    length.is_none_or(|length| (0..length.into()).contains(&index)),
                    "an index is outside its array",
                )?;
                smallvec![self.memory.offset(address, index * i128::from(*stride))?]
            }
            Kind::CastPointer(pointer) => {
                let address = self.scalar(pointer)?;
                self.memory.check_cast(address, &expr.pointee()?)?;
                smallvec![address]
            }
            Kind::Convert { value, saturates } => {
                let (from, to, mut value) =
                    (value.number()?.scalar, expr.number()?.scalar, self.evaluate(value)?);
                for bits in &mut value {
                    *bits = arithmetic::convert(from, to, *bits, *saturates)?;
                }
                value
            }
            Kind::Reinterpret(value) => {
                reinterpret(&self.evaluate(value)?, value.ty.number().unwrap_or(ULONG), expr.number()?)?
            }
            Kind::Concatenate(parts) => parts.iter().map(|part| self.scalar(part)).collect::<Checked<_>>()?,
            Kind::Shuffle(value, order) => {
                self.evaluate(value).map(|value| order.iter().map(|&index| value[index]).collect())?
            }
            Kind::Apply(operation, operands) => self.apply(*operation, operands)?,
            Kind::Choose(operands) => {
                let chosen = if self.scalar(&operands[0])? != 0 { 1 } else { 2 };
                self.evaluate(&operands[chosen])?
            }
            Kind::Assign { address, value, gives_old } => {
                let (address, value) = (self.scalar(address)?, self.evaluate(value)?);
                let old = gives_old.then(|| self.memory.load(address, &expr.ty)).transpose()?;
                self.memory.store(address, &expr.ty, &value)?;
                old.unwrap_or(value)
            }
            Kind::LoadComponents(address) => self
                .scalar(address)
                .and_then(|address| self.memory.load_components(address, expr.number()?))?,
            Kind::StoreComponents(operands) => {
                let (address, value) = (self.scalar(&operands[0])?, self.evaluate(&operands[1])?);
                self.memory.store_components(address, operands[1].number()?.scalar, &value)?;
                Value::new()
            }
            Kind::Atomic(operation, operands) => {
                let (scalar, mut values) = (expr.number()?.scalar, [0; 3]);
                for (value, operand) in values.iter_mut().zip(operands) {
                    *value = self.scalar(operand)?;
                }
                let old = self.memory.load_scalar(values[0], scalar, Access::Atomic)?;
                let new = operation(scalar, [old, values[1], values[2]])?;
                self.memory.store_scalar(values[0], scalar, Access::Atomic, new)?;
                smallvec![old]
            }
            Kind::Query(query, axis) => smallvec![self.query(*query, *axis)?],
            Kind::ReadImage(operands) => self.read_image(operands, expr.number()?.scalar)?,
            Kind::WriteImage(operands) => self.write_image(operands).map(|()| Value::new())?,
        })
    }

    fn apply(&mut self, operation: Operation, operands: &[Expr]) -> Checked<Value> {
        let Number { scalar, width } = operands[0].number()?;
        if width == 1 {
            let mut values = [0; 3];
            for (value, operand) in values.iter_mut().zip(operands) {
                *value = self.scalar(operand)?;
            }
            return Ok(smallvec![operation(scalar, values)?]);
        }
        let mut components = [[0; 3]; 16];
        for (position, operand) in operands.iter().enumerate() {
            for (component, bits) in components.iter_mut().zip(self.evaluate(operand)?) {
                component[position] = bits;
            }
        }
        components[..width].iter().map(|values| operation(scalar, *values)).collect()
    }
}
