//! Puts blocks in the order in which they are lowered, with a block of its own for each edge that needs one.

use gantry_ir::cfg::{Cfg, Dominators};
use gantry_ir::loops::Loops;
use gantry_ir::{Block, EntityRef, EntitySet, Function, SecondaryMap};

#[derive(Clone, Copy, Debug)]
pub struct Node {
    pub block: Block,
    /// If set, the node stands for this edge out of `block`.
    pub edge: Option<usize>,
    pub cold: bool,
    /// The number of the innermost loop, counting from 1, or 0.
    pub nest: u32,
}

#[derive(Clone, Copy, Default)]
pub struct Nest {
    /// Whether it is a loop with no other inside, cold ones aside.
    pub is_leaf: bool,
    /// The only node that enters the loop.
    pub preheader: Option<usize>,
}

pub struct Order {
    /// In reverse postorder, with the blocks of each loop together.
    pub nodes: Vec<Node>,
    /// The node that each edge leads to.
    pub successors: SecondaryMap<Block, [u32; 2]>,
    pub positions: SecondaryMap<Block, u32>,
    pub nests: Vec<Nest>,
}

impl Order {
    pub fn new(function: &Function) -> Self {
        let cfg = Cfg::new(function);
        let loops = Loops::new(&cfg, &Dominators::new(&cfg));
        let mut order = Self {
            nodes: Vec::new(),
            successors: SecondaryMap::with_capacity(function.blocks.len()),
            positions: SecondaryMap::with_default(u32::MAX),
            nests: vec![Nest::default(); loops.loops.len() + 1],
        };
        let nest = |block: Block| loops.innermost[block].map_or(0, |id| id.index() as u32 + 1);
        let has_node = |block: Block, edge: usize| {
            let edges = function.blocks[block].terminator.edges();
            edges.len() > 1
                && (!edges[edge].arguments.is_empty() || cfg.predecessors[edges[edge].target].len() > 1)
        };
        let mut incoming = SecondaryMap::<Block, Vec<(Block, usize)>>::new();
        for block in loop_order(function, &loops) {
            let sources = std::mem::take(&mut incoming[block]);
            let is_cold = |&(source, _): &(Block, usize)| order.node(source).cold;
            let cold = block != Block::ENTRY && (function.blocks[block].cold || sources.iter().all(is_cold));
            let headed = loops.headed_by(block);
            let outside = headed
                .map_or(nest(block), |id| loops.loops[id].parent.map_or(0, |outer| outer.index() as u32 + 1));
            for &(source, edge) in sources.iter().filter(|&&(source, edge)| has_node(source, edge)) {
                let cold = cold || order.node(source).cold;
                order.successors[source][edge] =
                    order.push(Node { block: source, edge: Some(edge), cold, nest: outside });
            }
            if headed.is_some() {
                let preheader = match sources[..] {
                    [(source, edge)] if has_node(source, edge) => {
                        Some(order.successors[source][edge] as usize)
                    }
                    [(source, _)] => Some(order.positions[source] as usize),
                    _ => None,
                };
                order.nests[nest(block) as usize] = Nest { is_leaf: true, preheader };
                order.nests[outside as usize].is_leaf &= cold;
            }
            order.positions[block] = order.push(Node { block, edge: None, cold, nest: nest(block) });
            for &(source, edge) in sources.iter().filter(|&&(source, edge)| !has_node(source, edge)) {
                order.successors[source][edge] = order.positions[block];
            }
            for (edge, target) in function.successors(block).enumerate() {
                match order.positions[target] {
                    u32::MAX => incoming[target].push((block, edge)),
                    _ if has_node(block, edge) => {
                        order.successors[block][edge] =
                            order.push(Node { block, edge: Some(edge), cold, nest: nest(target) });
                    }
                    position => order.successors[block][edge] = position,
                }
            }
        }
        order
    }

    pub fn node(&self, block: Block) -> Node {
        self.nodes[self.positions[block] as usize]
    }

    /// The nodes that are blocks of the IR.
    pub fn blocks(&self) -> impl Iterator<Item = Node> + '_ {
        self.nodes.iter().copied().filter(|node| node.edge.is_none())
    }

    fn push(&mut self, node: Node) -> u32 {
        self.nodes.push(node);
        self.nodes.len() as u32 - 1
    }
}

/// A reverse postorder whose search takes the exits of a loop first, so that they come after all of it.
fn loop_order(function: &Function, loops: &Loops) -> Vec<Block> {
    let to_visit = |block: Block| {
        let mut targets: smallvec::SmallVec<[Block; 2]> = function.successors(block).collect();
        if let (Some(id), &[first, second]) = (loops.innermost[block], &targets[..])
            && !loops.contains(id, first)
            && loops.contains(id, second)
        {
            targets.swap(0, 1);
        }
        (block, targets)
    };
    let mut order = Vec::with_capacity(function.blocks.len());
    let mut seen = EntitySet::with_capacity(function.blocks.len());
    let mut stack = vec![to_visit(Block::ENTRY)];
    while let Some((block, targets)) = stack.last_mut() {
        match targets.pop() {
            Some(next) if seen.insert(next) => stack.push(to_visit(next)),
            Some(_) => {}
            None => {
                order.push(*block);
                stack.pop();
            }
        }
    }
    order.reverse();
    order
}
