//! Edits that the loop passes share.

use gantry_ir::{Block, Function, SecondaryMap, Value, Variable, Variables};

/// Rewrites the operands of one block's instructions and terminator.
pub fn map_block_operands(
    function: &mut Function,
    block: Block,
    mut map: impl FnMut(&mut Function, Value) -> Value,
) {
    for index in 0..function.blocks[block].insts.len() {
        let inst = function.blocks[block].insts[index];
        let mut op = std::mem::replace(&mut function.values[inst].op, gantry_ir::Op::Undef);
        op.map_operands(|operand| map(function, operand));
        function.values[inst].op = op;
    }
    let mut terminator = std::mem::take(&mut function.blocks[block].terminator);
    terminator.map_operands(|operand| map(function, operand));
    function.blocks[block].terminator = terminator;
}

/// Restores SSA form after an edit that gives values further definitions or robs them of dominance.
#[derive(Default)]
pub struct SsaUpdater {
    pub variables: Variables,
    of_value: SecondaryMap<Value, Option<Variable>>,
}

impl SsaUpdater {
    /// The variable that stands for a value, which `home` defines.
    pub fn variable(&mut self, function: &Function, value: Value, home: Block) -> Variable {
        *self.of_value[value].get_or_insert_with(|| {
            let variable = self.variables.declare(function.ty(value));
            self.variables.assign(home, variable, value);
            variable
        })
    }

    /// What stands for the value in the block `user`.
    pub fn read(&mut self, function: &mut Function, value: Value, home: Block, user: Block) -> Value {
        let variable = self.variable(function, value, home);
        self.variables.read(function, user, variable)
    }
}
