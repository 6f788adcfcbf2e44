//! Branches and calls.

use super::lower::{Lowering, Parts};
use cranelift_codegen::ir::{
    self as clif, AbiParam, BlockArg, ExternalName, InstBuilder, UserExternalName, types,
};
use gantry_ir::{Edge, FuncId, Terminator, Value};

impl Lowering<'_> {
    pub fn terminator(&mut self, terminator: &Terminator) {
        match terminator {
            Terminator::Jump(edge) => {
                let (target, arguments) = self.edge(edge);
                self.out.ins().jump(target, &arguments)
            }
            Terminator::Branch(condition, [taken, other]) => {
                let (taken, other, condition) = (self.edge(taken), self.edge(other), self.scalar(*condition));
                self.out.ins().brif(condition, taken.0, &taken.1, other.0, &other.1)
            }
            Terminator::Return(_) | Terminator::Unreachable => self.out.ins().return_(&[]),
        };
    }

    fn edge(&mut self, edge: &Edge) -> (clif::Block, Vec<BlockArg>) {
        let arguments =
            edge.arguments.iter().flat_map(|&argument| self.parts(argument)).map(BlockArg::Value).collect();
        (self.blocks[edge.target].expect("a successor of a reachable block is reachable"), arguments)
    }

    fn signature(&mut self, arguments: &[Value], results: usize) -> (clif::SigRef, Parts) {
        let word = AbiParam::new(types::I64);
        let (params, returns) = (vec![word; arguments.len()], vec![word; results]);
        let signature = clif::Signature { params, returns, call_conv: self.out.func.signature.call_conv };
        let arguments = arguments.iter().map(|&argument| self.scalar(argument)).collect();
        (self.out.func.import_signature(signature), arguments)
    }

    pub fn call(&mut self, callee: FuncId, arguments: &[Value]) -> Parts {
        let (signature, arguments) = self.signature(arguments, 0);
        let name = self.out.func.declare_imported_user_function(UserExternalName::new(0, callee.as_u32()));
        let data = clif::ExtFuncData {
            name: ExternalName::user(name),
            signature,
            colocated: true,
            patchable: false,
        };
        let callee = self.out.func.import_function(data);
        self.out.ins().call(callee, &arguments);
        Parts::new()
    }

    pub fn call_native(&mut self, target: Value, arguments: &[Value]) -> Parts {
        let ((signature, arguments), target) = (self.signature(arguments, 1), self.scalar(target));
        let call = self.out.ins().call_indirect(signature, target, &arguments);
        Parts::from_slice(self.out.func.dfg.inst_results(call))
    }
}
