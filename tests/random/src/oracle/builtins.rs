//! Types the calls of built-in functions. Arguments must have the exact types of one overload.

use super::tree::{Collective, Contributors, Expr, Kind, Query};
use super::{Checked, arithmetic, require};
use crate::case::Addressing;
use crate::number::{Number, Scalar, UINT, ULONG, split_width};
use crate::types::Type;

fn exactly<const COUNT: usize>(arguments: Vec<Expr>) -> Checked<[Expr; COUNT]> {
    arguments.try_into().map_err(|_| "the number of arguments is wrong".into())
}

pub fn call(name: &str, arguments: Vec<Expr>) -> Checked<Expr> {
    let (family, rest) = name.split_once('_').unwrap_or((name, ""));
    match family {
        "get" => query(rest, &arguments).ok_or_else(|| "no such query".into()),
        "atomic" | "atom" => atomic(rest, arguments),
        "read" | "write" => image_access(family, rest, arguments),
        "convert" => {
            let ([value], stem) = (exactly(arguments)?, rest.trim_end_matches("_sat"));
            let to = Number::named(stem).filter(|to| Ok(to.width) == value.number().map(|from| from.width));
            value.convert_components(to.ok_or("no such conversion")?.scalar, stem != rest)
        }
        "as" => {
            let ([value], to) = (exactly(arguments)?, Number::named(rest).ok_or("no such type")?);
            let from = value.number()?;
            require(from.size() == to.size() && (from.width == 3) == (to.width == 3), "the sizes differ")?;
            Ok(Expr { kind: Kind::Reinterpret(value.into()), ty: to.into() })
        }
        "any" | "all" => {
            let [mask] = exactly(arguments)?;
            let (width, operator) = (mask.number()?.width, if name == "any" { "|" } else { "&" });
            (0..width).try_fold(Expr::int(u64::from(name == "all")), |so_far, index| {
                so_far.binary(operator, mask.clone().shuffle(vec![index])?.binary("<", Expr::int(0))?)
            })
        }
        _ if name.starts_with("vload") || name.starts_with("vstore") => vector_access(name, arguments),
        _ => componentwise(name, arguments),
    }
}

fn componentwise(name: &str, arguments: Vec<Expr>) -> Checked<Expr> {
    let number = arguments.first().ok_or("no arguments")?.number()?;
    let find = if number.is_float() { arithmetic::float_function } else { arithmetic::integer_function };
    let (count, operation) = find(name).ok_or("no such function")?;
    let fits = arguments.len() == count && arguments.iter().all(|argument| argument.ty == number.into());
    require(fits && number.scalar != Scalar::Bool, "no such overload")?;
    let result = if name.starts_with("abs") { number.of(number.scalar.unsigned()) } else { number };
    Ok(Expr { kind: Kind::Apply(operation, arguments), ty: result.into() })
}

pub fn coarse(name: &str, operand: Expr) -> Checked<Expr> {
    let operation = arithmetic::coarse_function(name).ok_or("no such function")?;
    require(operand.number()?.is_float(), "no such overload")?;
    Ok(Expr { ty: operand.ty.clone(), kind: Kind::Apply(operation, vec![operand]) })
}

fn query(name: &str, arguments: &[Expr]) -> Option<Expr> {
    let query = match name {
        "global_id" => Query::GlobalId,
        "global_size" => Query::GlobalSize,
        "global_offset" => Query::GlobalOffset,
        "local_id" => Query::LocalId,
        "local_size" => Query::LocalSize,
        "group_id" => Query::GroupId,
        "num_groups" => Query::NumGroups,
        "sub_group_local_id" => Query::SubGroupLocalId,
        "sub_group_size" => Query::SubGroupSize,
        _ => return None,
    };
    match arguments {
        [] => Some(Expr { kind: Kind::Query(query, 0), ty: UINT.into() }),
        [Expr { kind: Kind::Constant(axis @ 0..3), .. }] => {
            Some(Expr { kind: Kind::Query(query, *axis as usize), ty: ULONG.into() })
        }
        _ => None,
    }
}

fn atomic(name: &str, arguments: Vec<Expr>) -> Checked<Expr> {
    let (count, operation) = arithmetic::atomic_function(name).ok_or("no such function")?;
    require(arguments.len() == count + 1, "the number of arguments is wrong")?;
    let ty = arguments[0].pointee()?;
    require(arguments[1..].iter().all(|argument| argument.ty == ty), "no such overload")?;
    Ok(Expr { kind: Kind::Atomic(operation, arguments), ty })
}

fn vector_access(name: &str, mut arguments: Vec<Expr>) -> Checked<Expr> {
    let (stem, width) = split_width(name).ok_or("no such function")?;
    let value = (stem.starts_with("vstore") && !arguments.is_empty()).then(|| arguments.remove(0));
    let [index, pointer] = exactly(arguments)?;
    let stored = pointer.pointee()?.number().ok_or("no such overload")?.scalar.times(width);
    let seen = if stem.ends_with("_half") { Scalar::Float.times(width) } else { stored };
    let address = pointer.offset(index.convert(&ULONG.into())?, width as i64, None)?;
    let convert = |value: Expr, to: Number| {
        if seen == stored { Ok(value) } else { value.convert_components(to.scalar, false) }
    };
    let Some(value) = value else {
        return convert(Expr { kind: Kind::LoadComponents(address.into()), ty: stored.into() }, seen);
    };
    require(value.ty == seen.into(), "no such overload")?;
    Ok(Expr { kind: Kind::StoreComponents([address, convert(value, stored)?].into()), ty: Type::Void })
}

fn image_access(verb: &str, noun: &str, mut arguments: Vec<Expr>) -> Checked<Expr> {
    let colour = match noun {
        "imagef" => Scalar::Float.times(4),
        "imagei" => Scalar::Int.times(4),
        "imageui" => Scalar::Uint.times(4),
        _ => return Err("no such function".into()),
    };
    if verb == "write" {
        let operands = exactly::<3>(arguments)?;
        require(operands[2].ty == colour.into(), "no such overload")?;
        return Ok(Expr { kind: Kind::WriteImage(operands.into()), ty: Type::Void });
    }
    if arguments.len() == 2 {
        arguments.insert(1, Expr { kind: Kind::Constant(Addressing::Undefined as u64), ty: Type::Handle });
    }
    Ok(Expr { kind: Kind::ReadImage(exactly(arguments)?.into()), ty: colour.into() })
}

pub fn collective(name: &str, mut arguments: Vec<Expr>, result: usize) -> Option<Collective> {
    let (scope, function) = name.split_once("_group_")?;
    let (shape, operation) = function.rsplit_once('_').unwrap_or((function, "add"));
    let contributors = match (shape, &arguments[..]) {
        ("reduce" | "any", [_]) => Contributors::All,
        ("scan_inclusive", [_]) => Contributors::UpToOwn,
        ("scan_exclusive", [_]) => Contributors::BeforeOwn,
        ("broadcast", [_, Expr { kind: Kind::Constant(0), .. }]) => Contributors::First,
        _ => return None,
    };
    let combine = match operation {
        // The specification allows any non-zero value for true. Gantry gives 1.
        _ if shape == "any" => |a: u32, b: u32| u32::from(a != 0 || b != 0),
        "add" => u32::wrapping_add,
        "max" => u32::max,
        _ => return None,
    };
    let operand = Some(arguments.remove(0)).filter(|operand| operand.ty == UINT.into())?;
    Some(Collective { in_sub_groups: scope == "sub", contributors, combine, operand, result })
}
