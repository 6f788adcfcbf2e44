//! Replaces small branches by selects, and short-circuit conditions by logic.
//!
//! An arm that is pure and cheap moves into the block that branches to it. Among work-items that disagree both
//! arms would run anyway, so this saves the masks. An edge whose argument decides its target's branch is led
//! straight to the outcome.
//!
//! Ensures: reducible flow stays reducible, and nothing with an effect changes its control dependence.
//! Cost: linear.

use crate::clean::Replacements;
use crate::cost::cost;
use gantry_analysis::constant::evaluate;
use gantry_ir::cfg::Cfg;
use gantry_ir::ssa::follow;
use gantry_ir::{BinOp, Block, Edge, EntitySet, Function, Op, SecondaryMap, Terminator, Type, UnOp, Value};

/// The most that one conversion may cost, with its selects.
const MAX_COST: u32 = 16;

struct Flattener<'a> {
    function: &'a mut Function,
    edges_into: SecondaryMap<Block, u32>,
    headers: EntitySet<Block>,
    replacements: Replacements,
}

/// Says whether anything changed.
pub fn if_convert(function: &mut Function) -> bool {
    let cfg = Cfg::new(function);
    let (edges_into, headers, replacements) = Default::default();
    let mut flattener = Flattener { function, edges_into, headers, replacements };
    for &block in &cfg.order {
        flattener.edges_into[block] = cfg.predecessors[block].len() as u32;
        if cfg.predecessors[block].iter().any(|&source| cfg.position(source) >= cfg.position(block)) {
            flattener.headers.insert(block);
        }
    }
    let mut changed = false;
    for &block in cfg.order.iter().rev() {
        while flattener.flatten_diamond(block) || flattener.join_conditions(block) {
            flattener.absorb_successor(block);
            changed = true;
        }
    }
    let Flattener { mut replacements, headers, .. } = flattener;
    if changed {
        function.map_operands(|value| follow(&mut replacements, value));
    }
    thread_edges(function, &headers) | changed
}

impl Flattener<'_> {
    /// The cost of running a block unconditionally, if that is allowed.
    fn arm_cost(&self, arm: Block) -> Option<u32> {
        let data = &self.function.blocks[arm];
        if self.edges_into[arm] != 1 || data.cold || data.insts.len() > 2 * MAX_COST as usize {
            return None;
        }
        data.insts.iter().map(|&inst| self.function.op(inst)).map(|op| op.is_pure().then(|| cost(op))).sum()
    }

    /// Moves the code of an edge's target into `block`, and gives the target's terminator.
    fn inline_target(&mut self, block: Block, edge: &Edge) -> Terminator {
        let arm = std::mem::take(&mut self.function.blocks[edge.target]);
        for (&param, &argument) in arm.params.iter().zip(&edge.arguments) {
            self.replacements[param] = Some(argument);
        }
        self.function.blocks[block].insts.extend(arm.insts);
        arm.terminator
    }

    fn push(&mut self, block: Block, op: Op, ty: Type) -> Value {
        let value = self.function.add_value(op, ty, self.function.blocks[block].loc);
        self.function.blocks[block].insts.push(value);
        value
    }

    /// The number of selects that make two edges one, if they have one target.
    fn select_cost(&self, first: &Edge, second: &Edge) -> Option<u32> {
        let differing = first.arguments.iter().zip(&second.arguments).filter(|(a, b)| a != b);
        (first.target == second.target).then(|| differing.count() as u32)
    }

    /// One edge that does what the first does if the condition holds, and otherwise what the second does.
    fn blend(&mut self, block: Block, condition: Value, first: &Edge, second: &Edge) -> Edge {
        self.edges_into[first.target] -= 1;
        let choose = |(&a, &b)| {
            if a == b { a } else { self.push(block, Op::Select(condition, a, b), self.function.ty(a)) }
        };
        Edge {
            target: first.target,
            arguments: first.arguments.iter().zip(&second.arguments).map(choose).collect(),
        }
    }

    /// Where an edge may end: at its own target, or at the end of a cheap arm, which comes with its cost.
    fn ends<'e>(&'e self, edge: &'e Edge) -> impl Iterator<Item = (&'e Edge, Option<u32>)> + use<'e> {
        let onward = match &self.function.blocks[edge.target].terminator {
            Terminator::Jump(onward) => self.arm_cost(edge.target).map(|cost| (onward, Some(cost))),
            _ => None,
        };
        std::iter::once((edge, None)).chain(onward)
    }

    /// The edge that goes where this one's target leads, if that is a join that only passes its parameters on.
    fn past_join(&self, edge: &Edge) -> Option<Edge> {
        let join = &self.function.blocks[edge.target];
        let (Terminator::Jump(onward), []) = (&join.terminator, &join.insts[..]) else { return None };
        let given = |&argument: &Value| edge.given(&join.params, argument);
        let is_plain = self.edges_into[edge.target] > 1 && !self.headers.contains(edge.target) && !join.cold;
        is_plain
            .then(|| Edge { target: onward.target, arguments: onward.arguments.iter().map(given).collect() })
    }

    fn flatten_diamond(&mut self, block: Block) -> bool {
        let Terminator::Branch(condition, edges) = &self.function.blocks[block].terminator else {
            return false;
        };
        let pairs =
            || self.ends(&edges[0]).flat_map(|first| self.ends(&edges[1]).map(move |second| [first, second]));
        let Some(pair) = pairs().find(|[(first, a), (second, b)]| {
            self.select_cost(first, second)
                .is_some_and(|selects| selects + a.unwrap_or(0) + b.unwrap_or(0) <= MAX_COST)
        }) else {
            return false;
        };
        let (condition, edges, ends) =
            (*condition, edges.clone(), pair.map(|(end, cost)| (end.clone(), cost)));
        for (edge, _) in edges.iter().zip(&ends).filter(|(_, (_, cost))| cost.is_some()) {
            self.inline_target(block, edge);
        }
        let edge = self.blend(block, condition, &ends[0].0, &ends[1].0);
        self.function.blocks[block].terminator = Terminator::Jump(edge);
        true
    }

    /// Merges a branch with a cheap second one that shares a target with it, perhaps after a cheap arm.
    fn join_conditions(&mut self, block: Block) -> bool {
        let Terminator::Branch(outer, edges) = &self.function.blocks[block].terminator else { return false };
        let found = [(0, 0), (0, 1), (1, 0), (1, 1)].into_iter().find_map(|(side, inner_side)| {
            let arm = edges[side].target;
            let Terminator::Branch(inner, onward) = &self.function.blocks[arm].terminator else {
                return None;
            };
            let room = MAX_COST.checked_sub(self.arm_cost(arm)?)?;
            self.ends(&onward[1 - inner_side]).find_map(|(end, cost)| {
                let passed = Some(end.target).filter(|&target| target != edges[1 - side].target);
                let end = if passed.is_some() { self.past_join(end)? } else { end.clone() };
                let fits = self.select_cost(&edges[1 - side], &end)? + cost.unwrap_or(0) <= room;
                fits.then(|| (side, inner_side, *inner, onward.clone(), end, cost.is_some(), passed))
            })
        });
        let Some((side, inner_side, inner, onward, end, has_arm, passed)) = found else { return false };
        let (outer, edges) = (*outer, edges.clone());
        self.inline_target(block, &edges[side]);
        if has_arm {
            self.inline_target(block, &onward[1 - inner_side]);
        }
        if let Some(join) = passed {
            self.edges_into[join] -= 1;
            self.edges_into[end.target] += 1;
        }
        let [enters, goes_on] = [(outer, side), (inner, inner_side)].map(|(condition, side)| match side {
            0 => condition,
            _ => self.push(block, Op::Unary(UnOp::Not, condition), Type::BOOL),
        });
        let both = self.push(block, Op::Binary(BinOp::And, enters, goes_on), Type::BOOL);
        let shared = self.blend(block, enters, &end, &edges[1 - side]);
        self.function.blocks[block].terminator =
            Terminator::Branch(both, [onward[inner_side].clone(), shared]);
        true
    }

    /// Merges a short block that only this one now leads to, so that the two can be an arm in their turn.
    fn absorb_successor(&mut self, block: Block) {
        if let Terminator::Jump(edge) = &self.function.blocks[block].terminator
            && self.arm_cost(edge.target).is_some()
        {
            let (edge, loc) = (edge.clone(), self.function.blocks[edge.target].loc);
            let terminator = self.inline_target(block, &edge);
            (self.function.blocks[block].terminator, self.function.blocks[block].loc) = (terminator, loc);
        }
    }
}

/// Leads edges past blocks that only test their sole parameter, where the argument is a constant.
fn thread_edges(function: &mut Function, headers: &EntitySet<Block>) -> bool {
    let outcome = |function: &Function, edge: &Edge| {
        let data = &function.blocks[edge.target];
        let (&[param], Terminator::Branch(condition, onward)) = (&data.params[..], &data.terminator) else {
            return None;
        };
        let argument = function.as_const(edge.arguments[0]).filter(|_| !headers.contains(edge.target))?;
        let known = |value| if value == param { Some(argument) } else { function.as_const(value) };
        // Otherwise the parameter's one use is further on.
        let mut is_tested = *condition == param;
        function.op(*condition).for_each_operand(|operand| is_tested |= operand == param);
        let holds = match data.insts[..] {
            _ if !is_tested => return None,
            [] => known(*condition)?,
            [test] if test == *condition => evaluate(function, function.op(test), Type::BOOL.scalar, known)?,
            _ => return None,
        };
        Some((param, *condition, onward[usize::from(holds == 0)].clone()))
    };
    let mut uses = None;
    let mut changed = false;
    for block in function.blocks.keys() {
        for index in 0..function.blocks[block].terminator.edges().len() {
            let Some((param, condition, onward)) =
                outcome(function, &function.blocks[block].terminator.edges()[index])
            else {
                continue;
            };
            let uses = uses.get_or_insert_with(|| function.use_counts());
            if uses[param] == 1 && uses[condition] == 1 {
                function.blocks[block].terminator.edges_mut()[index] = onward;
                changed = true;
            }
        }
    }
    changed
}
