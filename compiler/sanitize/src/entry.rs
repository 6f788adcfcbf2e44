//! The sanitized kernel's own function, which prepares the checks and calls the rewritten one.

use super::bounds::Bounds;
use super::local::Group;
use super::rewrite::{Checker, Context};
use super::{MEMBER_BITS, ObjectKind, Parties, Survey};
use gantry_ir::{
    BinOp, Block, Builder, CastOp, FuncId, Function, Kernel, Linkage, Op, Param, ParamKind, Query, Scalar,
    Space, Terminator, Type, Value,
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
            let [offset, size, writable, cells, buffer_marks] =
                [WORD; 5].map(|kind| signature.add_hidden(kind));
            let object = signature.builder.constant(Type::I64, code);
            let blank = Bounds::blank(&mut signature.builder);
            let cells = if survey.checks.races { cells } else { blank.cells };
            bounds.push(match space {
                Space::Local => Bounds { object, size, writable: size, to_pool: values[index][0], ..blank },
                _ => Bounds { object, offset, size, writable, to_pool: size, cells, buffer_marks, ..blank },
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
    let race_params = survey.checks.races.then(|| [WORD; 2].map(|kind| signature.add_hidden(kind)));
    let Signature { mut builder, params } = signature;

    let work_item = global_linear_id(&mut builder);
    let mut checker = Checker::new(builder, survey, Context { work_item, group: None, party: None });
    if let Some((layout, objects_end, pool)) = pool_params {
        let (linear_id, group_size) = local_linear_id(&mut checker);
        let id = member_id(&mut checker);
        let id = checker.cast(CastOp::Trunc, id, Scalar::I32);
        let group = Group { pool, objects_end, id, arrivals: checker.slot(8, 8, "") };
        checker.context.group = Some(group);
        checker.clear_pool(group, layout.granule, linear_id, group_size);
        for (_, place) in kernel.params.iter().zip(&mut values).filter(|(param, _)| param.kind == LOCAL) {
            place[0] = checker.binary(BinOp::PtrAdd, pool, place[0]);
        }
    }
    if let Some([generation, to_readers]) = race_params {
        let id = party_id(&mut checker);
        checker.context.party = Some(checker.party(id, generation, to_readers));
    }
    let own = values.into_iter().flatten().chain(bounds.into_iter().flat_map(Bounds::words));
    let arguments: Vec<_> = own.chain([checker.site()]).chain(checker.context.words()).collect();
    checker.call(body, &arguments, &[]);
    if checker.survey.watches_barriers {
        checker.leave_if_diverged();
        checker.arrive_at_end();
    }
    checker.terminate(Terminator::Return(Vec::new()));
    (checker.builder.finish(), params)
}

fn query(builder: &mut Builder, query: Query) -> Value {
    builder.push(Op::Query(query), Type::I64)
}

/// With the size of the group.
fn local_linear_id(builder: &mut Builder) -> (Value, Value) {
    linearise(builder, |builder, axis| query(builder, Query::LocalId(axis)), Query::LocalSize)
}

/// Tells the parties of one group apart.
fn member_id(checker: &mut Checker<'_>) -> Value {
    match checker.survey.parties {
        Parties::SubGroups => query(checker, Query::SubGroupId),
        _ => local_linear_id(checker).0,
    }
}

fn party_id(checker: &mut Checker<'_>) -> Value {
    if checker.survey.parties == Parties::WorkItems {
        return checker.context.work_item;
    }
    let (group, _) =
        linearise(checker, |builder, axis| query(builder, Query::GroupId(axis)), Query::NumGroups);
    let (high, member) = (checker.binary_imm(BinOp::Shl, group, MEMBER_BITS.into()), member_id(checker));
    checker.binary(BinOp::Add, high, member)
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
