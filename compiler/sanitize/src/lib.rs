//! Puts the sanitizer's checks into a kernel, before any optimisation can hide a fault or invent one.
//!
//! Each pointer is accompanied by its [`bounds`], and each access is guarded by them. All local memory moves
//! into one pool, which also holds the cells that find races and unwritten bytes ([`local`]) and divergent
//! [`barriers`]. [`Checks`] adds those for races in [`global`] memory, for other [`unwritten`] memory and for division by
//! zero. The checks are ordinary IR, so they are optimised and vectorised with the kernel. One that fails sends a
//! [`Report`] to the host.
//!
//! Requires: a linked module. Ensures: one kernel, with the parameters that [`Sanitized`] describes.
//! Cost: linear.

#![forbid(unsafe_code)]

mod barriers;
mod bounds;
mod entry;
mod global;
mod local;
mod ordering;
mod report;
mod rewrite;
mod targets;
mod unwritten;

pub use global::{CELL_SCALE, LAST_GENERATION, MEMBER_BITS, PARTY_BITS};
pub use report::{Fault, Report, Rival};

use gantry_ir::calls::calls;
use gantry_ir::{
    EntityRef, FuncId, Function, GlobalId, Inline, Kernel, Loc, Module, Op, SecondaryMap, Space, Type, Value,
};
use ordering::{Exchanges, Ordering};
use rustc_hash::FxHashMap;

/// Objects in the pool start at multiples of this. Its first such run of bytes belongs to the checks.
pub const POOL_ALIGN: u64 = 128;

/// The size of memory whose extent nobody knows. Its offsets are addresses.
pub const UNBOUNDED: u64 = 1 << 62;

/// The checks that a working program could trip. The others are always made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Checks {
    pub races: bool,
    pub unwritten: bool,
    pub division: bool,
}

/// Something that a pointer may point into.
#[derive(Clone, Debug)]
pub struct Object {
    pub name: String,
    pub space: Space,
    pub kind: ObjectKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectKind {
    /// The index of a pointer among the kernel's parameters.
    Argument(usize),
    /// `place` is a local variable's offset in the pool.
    Variable { size: u64, place: u64 },
}

/// The kernel keeps its parameters, but a local pointer becomes its offset in the pool. These follow them:
///
/// 1. For each pointer, five `I64`: its offset in its object, the object's size, its writable size, and the addresses of
///    its cells and of its marks, or zero.
/// 2. With a pool, the `I64` end of its objects, a multiple of [`POOL_ALIGN`], and the pool as a local pointer.
/// 3. With the check for races, two `I64`: the launch's generation, and how far readers' cells lie from writers'.
pub struct Sanitized {
    pub module: Module,
    pub objects: Vec<Object>,
    pub pool: Option<Pool>,
    /// By parameter, whether the kernel may write through it.
    pub is_written: Vec<bool>,
    /// The positions that a [`Rival`] can name.
    pub sites: Vec<Loc>,
    pub parties: Parties,
}

/// Between whom races count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Parties {
    /// By their linear global ids.
    #[default]
    WorkItems,
    WorkItemsInGroups,
    /// Sub-group operations order memory too.
    SubGroups,
}

#[derive(Clone, Copy, Debug)]
pub struct Pool {
    /// Where local arguments may start.
    pub variables_end: u64,
    /// How many bytes of the objects share one pair of cells: the size of the smallest access, at most 4.
    granule: u32,
}

impl Pool {
    pub fn size(&self, objects_end: u64) -> u64 {
        objects_end.saturating_mul(1 + 8 / u64::from(self.granule)).saturating_add(POOL_ALIGN)
    }
}

/// What is known of the whole kernel while its functions are rewritten.
#[derive(Default)]
struct Survey {
    checks: Checks,
    parties: Parties,
    sites: Vec<Loc>,
    /// By old id.
    exchanges: SecondaryMap<FuncId, Exchanges>,
    written_parameters: SecondaryMap<FuncId, Vec<bool>>,
    objects: Vec<Object>,
    /// The index in `objects` of each variable.
    variables: FxHashMap<GlobalId, usize>,
    pool: Option<Pool>,
    /// The new id of each function that the kernel reaches.
    ids: SecondaryMap<FuncId, Option<FuncId>>,
    /// By new id, whether a call of the function may reach a barrier.
    waits: Vec<bool>,
    watches_barriers: bool,
}

/// `may_diverge` says whether a part of a group could reach a barrier alone. It is asked only if there is one.
pub fn instrument(
    module: &Module,
    kernel: &Kernel,
    checks: Checks,
    may_diverge: impl FnOnce() -> bool,
) -> Sanitized {
    let mut survey = Survey { checks, sites: vec![Loc::NONE], ..Survey::default() };
    let order = survey.number_functions(module, kernel.function);
    survey.find_objects(module, kernel, &order);
    survey.watches_barriers = survey.waits.last() == Some(&true) && may_diverge();
    for &id in order.iter().filter(|_| checks.races) {
        survey.exchanges[id] = Ordering::new(&module.functions[id], &survey).whole;
        survey.written_parameters[id] = targets::written_parameters(&module.functions[id], &survey);
    }
    let mut result =
        Module { globals: module.globals.clone(), sources: module.sources.clone(), ..Module::default() };
    for &id in &order {
        result.functions.push(rewrite::function(module, id, kernel.function, &mut survey));
    }
    let body = FuncId::new(order.len() - 1);
    result.functions[body].inline = Inline::Always;
    let (function, params) = entry::wrap(kernel, body, &mut survey);
    let function = result.functions.push(function);
    result.kernels.push(Kernel { function, params, ..kernel.clone() });
    let mut by_value = survey.written_parameters[kernel.function].iter();
    let is_written = kernel
        .params
        .iter()
        .map(|param| by_value.by_ref().take(param.kind.types().count()).last() == Some(&true));
    let (is_written, Survey { objects, pool, sites, parties, .. }) = (is_written.collect(), survey);
    Sanitized { module: result, objects, pool, is_written, sites, parties }
}

fn instructions(function: &Function) -> impl Iterator<Item = Value> + '_ {
    function.blocks.values().flat_map(|block| block.insts.iter().copied())
}

/// The parts of an instruction that touches memory.
#[derive(Clone, Copy)]
struct Touch {
    address: Value,
    ty: Type,
    space: Space,
    align: u32,
    /// What it writes, if it does.
    stored: Option<Value>,
    reads: bool,
    is_atomic: bool,
    is_volatile: bool,
}

impl Touch {
    fn of(function: &Function, inst: Value) -> Option<Self> {
        let (address, stored, space, access) = match *function.op(inst) {
            Op::Load { address, access, .. } => (address, None, access.space, Some(access)),
            Op::Store { address, value, access, .. } => (address, Some(value), access.space, Some(access)),
            Op::Atomic { address, value, space, .. } | Op::CompareExchange { address, value, space, .. } => {
                (address, Some(value), space, None)
            }
            _ => return None,
        };
        let ty = function.ty(stored.unwrap_or(inst));
        let overwrites = matches!(
            function.op(inst),
            Op::Store { .. } | Op::Atomic { op: gantry_ir::AtomicOp::Exchange, .. }
        );
        let is_atomic = access.is_none_or(|access| access.kind == gantry_ir::AccessKind::Atomic);
        let align = access.map_or(ty.bytes(), |access| access.align.into());
        let is_volatile = access.is_some_and(|access| access.kind == gantry_ir::AccessKind::Volatile);
        Some(Self { address, ty, space, align, stored, reads: !overwrites, is_atomic, is_volatile })
    }

    /// In global memory, relaxed atomic loads and stores are volatile ones.
    fn synchronises(&self) -> bool {
        self.is_atomic || self.is_volatile
    }

    fn may_be_local(&self) -> bool {
        matches!(self.space, Space::Local | Space::Generic)
    }
}

impl Survey {
    /// Gives the functions that `root` reaches, callees first.
    fn number_functions(&mut self, module: &Module, root: FuncId) -> Vec<FuncId> {
        let (mut order, mut pending) = (Vec::new(), vec![(root, false)]);
        while let Some((id, has_callees_done)) = pending.pop() {
            if self.ids[id].is_some() {
                continue;
            }
            let function = &module.functions[id];
            let callees = calls(function).into_iter().map(|(callee, _)| callee);
            if !has_callees_done {
                pending.push((id, true));
                pending.extend(callees.map(|callee| (callee, false)));
                continue;
            }
            let calls_barrier =
                callees.filter_map(|callee| self.ids[callee]).any(|new| self.waits[new.index()]);
            self.waits
                .push(calls_barrier || instructions(function).any(|inst| *function.op(inst) == Op::Barrier));
            self.ids[id] = Some(FuncId::new(order.len()));
            order.push(id);
        }
        order
    }

    fn find_objects(&mut self, module: &Module, kernel: &Kernel, functions: &[FuncId]) {
        let mut pool = Pool { variables_end: POOL_ALIGN, granule: 4 };
        for function in functions.iter().map(|&id| &module.functions[id]) {
            for inst in instructions(function) {
                if let Some(touch) = Touch::of(function, inst).filter(Touch::may_be_local) {
                    pool.granule = pool.granule.min(touch.align).min(touch.ty.bytes());
                }
                if matches!(function.op(inst), Op::SubGroup { .. }) {
                    self.parties = Parties::SubGroups;
                }
                if let Op::GlobalAddress(id) = *function.op(inst)
                    && !self.variables.contains_key(&id)
                {
                    let global = &module.globals[id];
                    let place = pool.variables_end.next_multiple_of(global.align.into());
                    if global.space == Space::Local {
                        pool.variables_end = (place + global.size).next_multiple_of(POOL_ALIGN);
                    }
                    let index = self.add(
                        &global.name,
                        global.space,
                        ObjectKind::Variable { size: global.size, place },
                    );
                    self.variables.insert(id, index);
                }
            }
        }
        let has_arguments =
            kernel.params.iter().any(|param| param.kind == gantry_ir::ParamKind::Pointer(Space::Local));
        let is_needed = has_arguments || pool.variables_end > POOL_ALIGN || self.waits.last() == Some(&true);
        self.pool = is_needed.then_some(pool);
        if is_needed && self.parties == Parties::WorkItems {
            self.parties = Parties::WorkItemsInGroups;
        }
    }

    fn add(&mut self, name: &str, space: Space, kind: ObjectKind) -> usize {
        self.objects.push(Object { name: name.to_owned(), space, kind });
        self.objects.len() - 1
    }
}
