//! Adds the vectors of packs to a function, and makes later users of their members read lanes of them.
//!
//! The scalars stay, for users that come before their pack's vector. Cleaning removes the others.

use super::slp::{Kind, Members, Pack, Survey};
use gantry_ir::{Block, Builder, Cond, Function, Op, Scalar, SecondaryMap, Type, Value};

struct Rewriter<'a> {
    b: Builder,
    packs: &'a [Pack],
    lanes: u8,
    vectors: Vec<Option<Value>>,
    /// The lane that stands in for a member from here on.
    extracted: SecondaryMap<Value, Option<Value>>,
}

pub fn apply(survey: &Survey, packs: &[Pack], lanes: u8) -> Function {
    let function = survey.function;
    let mut rewriter = Rewriter {
        b: Builder::new(function.clone()),
        packs,
        lanes,
        vectors: vec![None; packs.len()],
        extracted: SecondaryMap::new(),
    };
    let mut ending_at = SecondaryMap::<Value, Option<usize>>::new();
    let mut is_packed = SecondaryMap::<Value, bool>::new();
    for (index, pack) in
        packs.iter().enumerate().filter(|(_, pack)| matches!(pack.kind, Kind::Parallel { .. }))
    {
        let last = pack.members.iter().max_by_key(|&&member| survey.places[member].position);
        last.into_iter().for_each(|&last| ending_at[last] = Some(index));
        pack.members.iter().for_each(|&member| is_packed[member] = true);
    }
    for &block in &survey.info.cfg.order {
        let data = &function.blocks[block];
        rewriter.b.block = block;
        rewriter.b.function.blocks[block].insts.clear();
        for &value in data.params.iter().chain(&data.insts) {
            let Rewriter { b, extracted, .. } = &mut rewriter;
            b.loc = function.values[value].loc;
            b.function.values[value].op.map_operands(|operand| extracted[operand].unwrap_or(operand));
            if *function.op(value) != Op::Param && !(is_packed[value] && function.op(value).has_effect()) {
                b.function.blocks[block].insts.push(value);
            }
            if let Some(index) = ending_at[value] {
                rewriter.emit(index);
            }
        }
        let Rewriter { b, extracted, .. } = &mut rewriter;
        b.function.blocks[block].terminator.map_operands(|operand| extracted[operand].unwrap_or(operand));
    }
    for &block in &survey.info.cfg.order {
        function.blocks[block]
            .params
            .iter()
            .filter_map(|&param| ending_at[param])
            .for_each(|index| rewriter.pass_arguments(survey, block, index));
    }
    rewriter.b.function
}

impl<'a> Rewriter<'a> {
    fn operands(&self, index: usize) -> &'a [usize] {
        if let Kind::Parallel { operands } = &self.packs[index].kind { operands } else { &[] }
    }

    fn emit(&mut self, index: usize) {
        let members = &self.packs[index].members;
        let (mut op, scalar_ty) = (self.b.function.op(members[0]).clone(), self.b.ty(members[0]));
        let ty = scalar_ty.with_lanes(self.lanes);
        let mut operands = self.operands(index).iter();
        let vector = match op {
            Op::Param => self.b.function.add_param(self.b.block, ty),
            Op::Load { .. } => self.b.push(op, ty),
            Op::Store { address, access, .. } => {
                let value = self.vector(self.operands(index)[0]);
                return self.b.store(address, value, access);
            }
            _ => {
                op.map_operands(|scalar| operands.next().map_or(scalar, |&operand| self.vector(operand)));
                self.b.push(op, ty)
            }
        };
        self.vectors[index] = Some(vector);
        // A mask has no lanes to extract, but its numbers do.
        let numbers =
            if ty.scalar == Scalar::Bool { self.b.resize(vector, Scalar::I32, true) } else { vector };
        for (&member, lane) in members.iter().zip(0..) {
            let number = self.b.push(Op::ExtractLane(numbers, lane), self.b.ty(numbers).with_lanes(1));
            self.extracted[member] =
                Some(if numbers == vector { number } else { self.b.compare_imm(Cond::Ne, number, 0) });
        }
    }

    fn pass_arguments(&mut self, survey: &Survey, block: Block, index: usize) {
        let mut operands = self.operands(index).iter();
        for source in survey.sources(block) {
            self.b.block = source;
            for (edge, _) in
                survey.function.successors(source).enumerate().filter(|&(_, target)| target == block)
            {
                let argument = operands.next().map(|&operand| self.vector(operand));
                self.b.function.blocks[source].terminator.edges_mut()[edge].arguments.extend(argument);
            }
        }
    }

    /// A pack that has no vector is permuted or assembled here.
    fn vector(&mut self, index: usize) -> Value {
        if let Some(vector) = self.vectors[index] {
            return vector;
        }
        let Pack { members, kind } = &self.packs[index];
        if let Kind::Permuted { source } = *kind
            && let Some(vector) = self.vectors[source]
        {
            let lane_of = |member| self.packs[source].members.iter().position(|other| other == member);
            let lanes: Members =
                members.iter().filter_map(lane_of).map(|lane| self.b.int(Type::I32, lane as i64)).collect();
            let lanes = self.assemble(&lanes);
            return self.b.push(Op::Permute(vector, lanes), self.b.ty(vector));
        }
        self.assemble(members)
    }

    /// One broadcast, and a blend for each lane that differs.
    fn assemble(&mut self, members: &[Value]) -> Value {
        let mut vector = self.splat(members[0]);
        for (&member, lane) in members.iter().zip(0..).filter(|&(&member, _)| member != members[0]) {
            let bit = self.b.int(Type::I64, 1 << lane);
            let (mask, other) =
                (self.b.push(Op::MaskFromBits(bit), Type::BOOL.with_lanes(self.lanes)), self.splat(member));
            vector = self.b.select(mask, other, vector);
        }
        vector
    }

    fn splat(&mut self, scalar: Value) -> Value {
        let ty = self.b.ty(scalar).with_lanes(self.lanes);
        match self.b.function.as_const(scalar) {
            Some(bits) => self.b.constant(ty, bits),
            None => self.b.push(Op::Splat(self.extracted[scalar].unwrap_or(scalar)), ty),
        }
    }
}
