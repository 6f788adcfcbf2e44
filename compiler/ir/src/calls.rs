//! The call graph of a module.

use crate::cfg::Cfg;
use crate::{FuncId, Function, Loc, Module, Op, SecondaryMap};

/// The callee and position of each call that the function's entry reaches.
pub fn calls(function: &Function) -> Vec<(FuncId, Loc)> {
    let insts = Cfg::new(function).order.into_iter().flat_map(|block| &function.blocks[block].insts);
    let call = |&inst| match *function.op(inst) {
        Op::Call(callee, _) => Some((callee, function.values[inst].loc)),
        _ => None,
    };
    insts.filter_map(call).collect()
}

/// A cycle of calls, if there is one: each function, with the position of its call to the next.
pub fn find_cycle(module: &Module) -> Option<Vec<(FuncId, Loc)>> {
    #[derive(Clone, Copy, Default, PartialEq)]
    enum State {
        #[default]
        Unseen,
        OnPath,
        Finished,
    }
    let mut states = SecondaryMap::<FuncId, State>::with_capacity(module.functions.len());
    // The first entry stands for a caller of all functions.
    let mut pending = vec![module.functions.keys().rev().map(|id| (id, Loc::NONE)).collect::<Vec<_>>()];
    let mut path: Vec<(FuncId, Loc)> = Vec::new();
    loop {
        let Some((callee, loc)) = pending.last_mut()?.pop() else {
            pending.pop();
            states[path.pop()?.0] = State::Finished;
            continue;
        };
        if let Some(caller) = path.last_mut() {
            caller.1 = loc;
        }
        match states[callee] {
            State::Finished => {}
            State::OnPath => return Some(path.into_iter().skip_while(|&(id, _)| id != callee).collect()),
            State::Unseen => {
                states[callee] = State::OnPath;
                path.push((callee, Loc::NONE));
                pending.push(calls(&module.functions[callee]));
            }
        }
    }
}
