//! The tree of functions, inlined calls and blocks, with the variables of each.

use crate::types::Types;
use crate::{Subject, lines, source_name, text};
use gantry_codegen::map::FunctionMap;
use gantry_codegen::map::registers::FRAME_POINTER;
use gantry_ir::debug::{Base, VariablePlace, Visibility};
use gantry_ir::{LaunchHeader, Loc};
use gimli::write::{AttributeValue, Expression, FileId, Range, RangeList, Unit, UnitEntryId};
use rustc_hash::FxHashMap;

/// Deeper scopes are merged into the one at this depth, which keeps the cost linear.
const DEEPEST: usize = 64;

/// A step down the tree, with the index of its call or scope.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Nesting {
    Call(usize),
    Block(usize),
}

struct Node {
    entry: UnitEntryId,
    code: Vec<std::ops::Range<u32>>,
}

struct Tree<'a> {
    subject: Subject<'a>,
    unit: &'a mut Unit,
    files: &'a [FileId],
    nodes: Vec<Node>,
    children: FxHashMap<(usize, Nesting), usize>,
    /// The entry to which each inlined copy of a function refers.
    origins: FxHashMap<&'a str, UnitEntryId>,
}

pub fn add(subject: Subject<'_>, unit: &mut Unit, files: &[FileId]) {
    let mut tree = Tree {
        subject,
        unit,
        files,
        nodes: Vec::new(),
        children: FxHashMap::default(),
        origins: FxHashMap::default(),
    };
    let roots: Vec<usize> = subject.functions.iter().map(|function| tree.add_function(function)).collect();

    let (mut types, mut variables) =
        (Types::new(&subject.sources.debug.types), subject.tables.variables.clone());
    // Parameters are listed in the order of the source.
    variables.sort_by_key(|place| subject.tables.inlining.resolve(place.declared).0);
    for place in variables {
        let (declared, call) = subject.tables.inlining.resolve(place.declared);
        let Some(variable) = subject.sources.debug.variable(declared) else { continue };
        let parent = match (variable.visibility, place.function) {
            // A kernel that another calls has a second copy of the ids.
            (Visibility::Everywhere, function) if call.is_some() || function > Some(0) => continue,
            (Visibility::Everywhere, _) | (_, None) => tree.unit.root(),
            (_, Some(function)) => match tree.find(roots[function], place.declared) {
                Some(node) => tree.nodes[node].entry,
                None => continue,
            },
        };
        let is_parameter = variable.visibility == Visibility::Parameter;
        let entry = tree
            .unit
            .add(parent, if is_parameter { gimli::DW_TAG_formal_parameter } else { gimli::DW_TAG_variable });
        tree.unit.get_mut(entry).set(gimli::DW_AT_name, text(&variable.name));
        tree.unit.get_mut(entry).set(gimli::DW_AT_location, AttributeValue::Exprloc(location(place)));
        types.assign(tree.unit, entry, variable.ty);
    }
    types.finish(tree.unit);

    for Node { entry, code } in tree.nodes.into_iter().filter(|node| !node.code.is_empty()) {
        let range = |code: &std::ops::Range<u32>| Range::OffsetPair {
            begin: code.start.into(),
            end: code.end.into(),
        };
        let list = unit.ranges.add(RangeList(code.iter().map(range).collect()));
        unit.get_mut(entry).set(gimli::DW_AT_ranges, AttributeValue::RangeListRef(list));
    }
}

/// A function's frame base is its anchor.
fn location(VariablePlace { base, offset, .. }: VariablePlace) -> Expression {
    let mut address = Expression::new();
    address.op_fbreg(match base {
        Base::ProgramVariables => 0,
        Base::Arena => 8,
        Base::Frame => 16,
    });
    address.op_deref();
    if matches!(base, Base::ProgramVariables) {
        address.op_plus_uconst(std::mem::offset_of!(LaunchHeader, globals) as u64);
        address.op_deref();
    }
    address.op_plus_uconst(offset);
    address
}

impl Tree<'_> {
    /// The steps from a function to a position in it.
    fn path(&self, mut loc: Loc) -> Vec<Nesting> {
        let (debug, inlining) = (&self.subject.sources.debug, &self.subject.tables.inlining);
        let mut path = Vec::new();
        loop {
            let (in_source, call) = inlining.resolve(loc);
            let blocks = debug.scopes_around(in_source).filter(|&scope| debug.scopes[scope].parent.is_some());
            path.extend(blocks.map(Nesting::Block));
            let Some(call) = call else { break };
            path.push(Nesting::Call(call));
            loc = inlining.calls[call].site;
        }
        path.reverse();
        path.truncate(DEEPEST);
        path
    }

    /// `None` if the position's scope has no code.
    fn find(&self, root: usize, loc: Loc) -> Option<usize> {
        self.path(loc).into_iter().try_fold(root, |node, step| self.children.get(&(node, step)).copied())
    }

    fn add_node(&mut self, parent: UnitEntryId, tag: gimli::DwTag) -> usize {
        self.nodes.push(Node { entry: self.unit.add(parent, tag), code: Vec::new() });
        self.nodes.len() - 1
    }

    fn add_function(&mut self, function: &FunctionMap) -> usize {
        let root = self.add_node(self.unit.root(), gimli::DW_TAG_subprogram);
        let entry = self.unit.get_mut(self.nodes[root].entry);
        entry.set(gimli::DW_AT_name, text(source_name(&function.name)));
        entry.set(gimli::DW_AT_external, AttributeValue::Flag(true));
        entry.set(gimli::DW_AT_low_pc, AttributeValue::Address(self.subject.at(function.code.start)));
        entry.set(gimli::DW_AT_high_pc, AttributeValue::Udata(function.code.len() as u64));
        if let Some(position) = lines::opening(self.subject, function) {
            entry.set(
                gimli::DW_AT_decl_file,
                AttributeValue::FileIndex(Some(self.files[position.file as usize])),
            );
            entry.set(gimli::DW_AT_decl_line, AttributeValue::Udata(position.line.into()));
        }
        if let Some(anchor) = function.anchor {
            let mut base = Expression::new();
            base.op_breg(gimli::Register(FRAME_POINTER), anchor);
            entry.set(gimli::DW_AT_frame_base, AttributeValue::Exprloc(base));
        }

        let ends = function.lines.iter().skip(1).map(|&(offset, _)| offset).chain([function.code.end]);
        for (&(start, loc), end) in function.lines.iter().zip(ends) {
            let mut node = root;
            for step in self.path(loc) {
                node = self.child(node, step);
                match self.nodes[node].code.last_mut() {
                    Some(latest) if latest.end == start => latest.end = end,
                    _ => self.nodes[node].code.push(start..end),
                }
            }
        }
        root
    }

    fn child(&mut self, parent: usize, step: Nesting) -> usize {
        if let Some(&known) = self.children.get(&(parent, step)) {
            return known;
        }
        let above = self.nodes[parent].entry;
        let node = match step {
            Nesting::Block(_) => self.add_node(above, gimli::DW_TAG_lexical_block),
            Nesting::Call(call) => self.add_call(above, call),
        };
        self.children.insert((parent, step), node);
        node
    }

    fn add_call(&mut self, parent: UnitEntryId, index: usize) -> usize {
        let call = &self.subject.tables.inlining.calls[index];
        let origin = *self.origins.entry(&call.callee).or_insert_with(|| {
            let origin = self.unit.add(self.unit.root(), gimli::DW_TAG_subprogram);
            self.unit.get_mut(origin).set(gimli::DW_AT_name, text(source_name(&call.callee)));
            self.unit.get_mut(origin).set(gimli::DW_AT_inline, AttributeValue::Inline(gimli::DW_INL_inlined));
            origin
        });
        let node = self.add_node(parent, gimli::DW_TAG_inlined_subroutine);
        let entry = self.unit.get_mut(self.nodes[node].entry);
        entry.set(gimli::DW_AT_abstract_origin, AttributeValue::UnitRef(origin));
        if let Some(position) = self.subject.position(call.site) {
            entry.set(
                gimli::DW_AT_call_file,
                AttributeValue::FileIndex(Some(self.files[position.file as usize])),
            );
            entry.set(gimli::DW_AT_call_line, AttributeValue::Udata(position.line.into()));
        }
        node
    }
}
