//! The sanitized kernel's own function, which prepares the checks and calls the rewritten one.

use super::bounds::Bounds;
use super::local::Group;
use super::rewrite::{Checker, Context};
use super::{ObjectKind, Survey};
use gantry_ir::{
    BinOp, Block, Builder, CastOp, EntityRef, FuncId, Function, Kernel, Linkage, Op, Param, ParamKind, Query,
    Scalar, Space, Terminator, Type, Value,
};

const WORD: ParamKind = ParamKind::Number { scalar: Scalar::I64, components: 1 };
const LOCAL: ParamKind = ParamKind::Pointer(Space::Local);

/// Builds the function and the kernel's parameters side by side.
struct Signature {
    builder: Builder,
    params: Vec<Param>,
}

impl Signature {
    fn add(&mut self, param: Param) -> Vec<Value> {
        let values = param.kind.types().map(|ty| self.builder.function.add_param(Block::ENTRY, ty)).collect();
        self.params.push(param);
        values
    }

    fn add_hidden(&mut self, kind: ParamKind) -> Value {
        let (name, type_name) = (String::new(), String::new());
        self.add(Param {
            name,
            type_name,
            kind,
            size: 8,
            align: 8,
            is_const: false,
            is_volatile: false,
            is_restrict: false,
        })[0]
    }
}

pub fn wrap(kernel: &Kernel, body: FuncId, survey: &mut Survey) -> (Function, Vec<Param>) {
    let function = Function::new(&kernel.name, Linkage::Export, &[], &[]);
    let mut signature = Signature { builder: Builder::new(function), params: Vec::new() };
    let moved =
        |param: &Param| Param { kind: if param.kind == LOCAL { WORD } else { param.kind }, ..param.clone() };
    let mut values: Vec<_> = kernel.params.iter().map(|param| signature.add(moved(param))).collect();
    let mut bounds = Vec::new();
    for (index, param) in kernel.params.iter().enumerate() {
        if let ParamKind::Pointer(space) = param.kind {
            let code = Bounds::code(survey.add(&param.name, space, ObjectKind::Argument(index)), space);
            let [offset, size, writable] = [WORD; 3].map(|kind| signature.add_hidden(kind));
            let object = signature.builder.constant(Type::I64, code);
            bounds.push(match space {
                Space::Local => {
                    let offset = signature.builder.int(Type::I64, 0);
                    Bounds { object, offset, size, writable: size, to_pool: values[index][0] }
                }
                _ => Bounds { object, offset, size, writable, to_pool: size },
            });
        } else if param.kind == ParamKind::Aggregate {
            let index = survey.add(
                &param.name,
                Space::Private,
                ObjectKind::Variable { size: param.size.into(), place: 0 },
            );
            bounds.push(Bounds::of_variable(&mut signature.builder, survey, index));
        }
    }
    let pool_params = survey.pool.map(|pool| (pool, signature.add_hidden(WORD), signature.add_hidden(LOCAL)));
    let Signature { mut builder, params } = signature;

    let work_item = global_linear_id(&mut builder);
    let mut checker = Checker::new(builder, survey, Context { work_item, group: None });
    if let Some((layout, objects_end, pool)) = pool_params {
        let (linear_id, group_size) =
            linearise(&mut checker, |builder, axis| query(builder, Query::LocalId(axis)), Query::LocalSize);
        let id = if layout.by_sub_group { query(&mut checker, Query::SubGroupId) } else { linear_id };
        let id = checker.cast(CastOp::Trunc, id, Scalar::I32);
        let group = Group { pool, objects_end, id, arrivals: checker.slot(8, 8, "") };
        checker.context.group = Some(group);
        checker.clear_pool(group, layout.granule, linear_id, group_size);
        for (_, place) in kernel.params.iter().zip(&mut values).filter(|(param, _)| param.kind == LOCAL) {
            place[0] = checker.binary(BinOp::PtrAdd, pool, place[0]);
        }
    }
    let own = values.into_iter().flatten().chain(bounds.into_iter().flat_map(Bounds::words));
    let arguments: Vec<_> = own.chain([checker.site()]).chain(checker.context.words()).collect();
    checker.call(body, &arguments, &[]);
    if checker.survey.waits[body.index()] {
        checker.leave_if_diverged();
        checker.arrive_at_end();
    }
    checker.terminate(Terminator::Return(Vec::new()));
    (checker.builder.finish(), params)
}

fn query(builder: &mut Builder, query: Query) -> Value {
    builder.push(Op::Query(query), Type::I64)
}

fn global_linear_id(builder: &mut Builder) -> Value {
    let id = |builder: &mut Builder, axis| {
        let [id, offset] =
            [Query::GlobalId(axis), Query::GlobalOffset(axis)].map(|asked| query(builder, asked));
        builder.binary(BinOp::Sub, id, offset)
    };
    linearise(builder, id, Query::GlobalSize).0
}

/// The linear form of an id in three dimensions, and the product of the sizes.
fn linearise(
    builder: &mut Builder,
    id: impl Fn(&mut Builder, u8) -> Value,
    size: fn(u8) -> Query,
) -> (Value, Value) {
    let (mut linear, mut total) = (id(builder, 0), query(builder, size(0)));
    for axis in 1..3 {
        let (id, size) = (id(builder, axis), query(builder, size(axis)));
        let scaled = builder.binary(BinOp::Mul, id, total);
        (linear, total) =
            (builder.binary(BinOp::Add, linear, scaled), builder.binary(BinOp::Mul, total, size));
    }
    (linear, total)
}
