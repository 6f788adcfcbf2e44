//! The frame of a random program: its range, its buffers, its helpers and its kernel.
//!
//! Kernels are free of races. A work-item has its own words of `work` and `out`. What a group shares is written
//! only between two barriers, and atomics on one word commute and have their results dropped.

use super::Random;
use super::expressions::{INT, Ty, UINT};
use std::fmt::Write;

pub const INPUT_WORDS: usize = 2048;
const MOST_ITEMS: usize = 256;
const RESULTS: usize = 8;

const PREAMBLE: &str = "\
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef struct { int a; uchar b[4]; float2 f; long c; short s[3]; } Record;
typedef union { uint w[2]; uchar b[8]; ushort h[4]; ulong l; } Pun;
#define PARAMS global uint *work, global const uint *in, constant uint *table, global uint *totals, \\
    int gid, int items, int n
#define ARGS work, in, table, totals, gid, items, n
#define GROUP_PARAMS local uint *tile, local uint *scratch, global uint *board, int lid, int size
#define GROUP_ARGS tile, scratch, board, lid, size
#define SYNC barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define SPAN(id, size) (id(0) + size(0) * (id(1) + size(1) * id(2)))
#define PLAIN_ID(axis) (get_global_id(axis) - get_global_offset(axis))
";

#[derive(Clone)]
pub struct Helper {
    pub name: String,
    pub result: Ty,
    pub synchronises: bool,
}

/// Where a `break` or a `continue` may go.
#[derive(Clone, Copy)]
pub struct Enclosing {
    /// The loop has barriers, so all work-items must leave it together.
    pub in_step: bool,
}

pub struct Generator {
    pub random: Random,
    pub text: String,
    pub indent: usize,
    pub variables: Vec<(String, Ty)>,
    /// Integers that are the same throughout the group. Those named `u...` may be assigned.
    pub uniforms: Vec<String>,
    pub counters: Vec<String>,
    pub loops: Vec<Enclosing>,
    pub helpers: Vec<Helper>,
    /// Whether the whole group is known to be here together.
    pub in_step: bool,
    /// Whether this function can reach what the group shares.
    pub shares: bool,
    pub sub_groups: bool,
    pub generic: bool,
    /// What a `return` gives, or `None` while a barrier may follow.
    pub returns: Option<Option<Ty>>,
    pub names: usize,
    /// How many more statements the program may get.
    pub budget: usize,
}

pub fn generate(mut random: Random) -> String {
    let (shares, modern) = (random.one_in(2), random.one_in(3));
    let text = header(&mut random, modern) + PREAMBLE;
    let (variables, uniforms, counters, loops, helpers) = Default::default();
    let mut generator = Generator {
        sub_groups: modern && random.one_in(2),
        random,
        text,
        indent: 1,
        variables,
        uniforms,
        counters,
        loops,
        helpers,
        in_step: false,
        shares,
        generic: modern,
        returns: None,
        names: 0,
        budget: 0,
    };
    generator.define_own();
    for _ in 0..generator.random.pick(&[0, 0, 1, 2]) {
        generator.helper(shares);
    }
    generator.kernel(shares);
    generator.text
}

fn header(random: &mut Random, modern: bool) -> String {
    let dimensions = random.pick(&[1, 1, 1, 2, 2, 3]);
    let (local, global) = loop {
        let mut local = vec![random.pick(&[1, 2, 3, 4, 7, 8, 16, 16, 17, 32, 33, 64, 64, 100, 128])];
        local.extend((1..dimensions).map(|_| random.pick(&[1, 2, 3, 4, 5, 8, 16])));
        let ragged = modern && random.one_in(3);
        let extent = |&size: &usize| {
            size * random.pick(&[1, 1, 2, 3, 9]) + if ragged { random.below(size) } else { 0 }
        };
        let global: Vec<usize> = local.iter().map(extent).collect();
        if global.iter().product::<usize>() <= MOST_ITEMS {
            break (local, global);
        }
    };
    let offset: Vec<usize> = (0..dimensions).map(|_| random.pick(&[0, 0, 0, 5])).collect();
    let (items, size) = (global.iter().product::<usize>(), local.iter().product::<usize>());
    let groups: usize = global.iter().zip(&local).map(|(all, each)| all.div_ceil(*each)).product();
    let [global, local, offset] =
        [global, local, offset].map(|sizes| format!("{sizes:?}").replace(['[', ']', ' '], ""));
    format!(
        "// options: -w{}\n// run: global={global} local={local} offset={offset} out=[0;{}] work=[0..{}] \
         totals=[0;16] boards=[0;{}] scratch={} n={}\n#define SIZE {size}\n",
        if modern { " -cl-std=CL3.0" } else { "" },
        items * RESULTS,
        items * 16,
        groups * size,
        size * 4,
        random.below(items + 2),
    )
}

impl Generator {
    pub fn line(&mut self, text: &str) {
        writeln!(self.text, "{:width$}{text}", "", width = 4 * self.indent).unwrap();
    }

    pub fn fresh(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    /// `OWN(j)` is the index of this work-item's word `j` of `work`, for `j` below 8. It also owns the
    /// eight words from `ROW`.
    fn define_own(&mut self) {
        let layouts =
            ["gid * 8 + (j)", "(j) * items + gid", "(j) * items + gid", "(j) * items + items - 1 - gid"];
        let layout = self.random.pick(&layouts);
        writeln!(self.text, "#define OWN(j) ({layout})\n#define ROW (work + (items + gid) * 8)").unwrap();
    }

    fn declare(&mut self, ty: Ty) {
        let (name, value) = (self.fresh("v"), self.plain_value(ty));
        self.line(&format!("{ty} {name} = {value};"));
        self.variables.push((name, ty));
    }

    fn begin_function(&mut self, statements: usize) {
        (self.variables, self.uniforms, self.budget) =
            (Vec::new(), vec!["n".into(), "u0".into(), "u1".into()], statements);
        self.line("int u0 = n & 3, u1 = 2;");
        self.line("uint list[8] = {1, gid, n, in[gid], 5};");
        self.line("Record records[2] = {{gid, {1, 2, 3, 4}, 0.5f, n, {7, 8, 9}}, {0}};");
        self.line("Pun pun = {{in[gid + 1], n}};");
        self.declare(INT);
        self.declare(UINT);
        for _ in 0..1 + self.random.below(3) {
            let ty = self.any_type();
            self.declare(ty);
        }
    }

    /// Words that together depend on everything the function holds.
    fn summaries(&mut self) -> Vec<String> {
        let mut words: Vec<String> = self.variables.iter().map(|(name, ty)| ty.hash(name)).collect();
        words.push("list[0] + list[1] * 3 + list[gid & 7] * 5 + u0 + u1 * 7".into());
        words.push(
            "records[0].a + records[1].b[2] + records[0].s[1] + (uint)records[1].c + pun.w[0] + pun.w[1]"
                .into(),
        );
        words.retain(|_| !self.random.one_in(6));
        words
    }

    fn helper(&mut self, kernel_shares: bool) {
        let synchronises = kernel_shares && self.random.one_in(3);
        let prefix = if self.random.one_in(2) { "outlined" } else { "helper" };
        let (name, result) = (self.fresh(prefix), self.any_type());
        let group = if synchronises { "GROUP_PARAMS, " } else { "" };
        writeln!(self.text, "{result} {name}(PARAMS, {group}int x, uint *lent, Record record) {{").unwrap();
        (self.shares, self.in_step) = (synchronises, synchronises);
        self.returns = (!synchronises).then_some(Some(result));
        self.begin_function(8);
        self.variables
            .extend([("x", INT), ("lent[0]", UINT), ("record.a", INT)].map(|(name, ty)| (name.into(), ty)));
        self.statements(2, 3);
        let sum = format!("0 + {}", self.summaries().join(" + ")).trim_end_matches([' ', '+']).to_owned();
        self.line(&format!("lent[x & 1] += {sum};"));
        let value = self.expression(result, 2);
        self.line(&format!("return {value};"));
        self.text += "}\n";
        self.helpers.push(Helper { name, result, synchronises });
    }

    fn kernel(&mut self, shares: bool) {
        self.text += "kernel void random(global uint *out, global uint *work, global const uint *in, constant uint *table,\n";
        self.text += if shares { "local uint *scratch, global uint *boards, " } else { "" };
        self.text += "global uint *totals, int n) {\n";
        let is_simple = self.text.contains("offset=0 ");
        self.line(if is_simple {
            "int gid = get_global_id(0);"
        } else {
            "int gid = SPAN(PLAIN_ID, get_global_size);"
        });
        self.line("int items = get_global_size(0) * get_global_size(1) * get_global_size(2);");
        if shares {
            self.line("local uint tile[SIZE + 4];");
            self.line("int lid = SPAN(get_local_id, get_local_size);");
            self.line("int size = get_local_size(0) * get_local_size(1) * get_local_size(2);");
            self.line("global uint *board = boards + SPAN(get_group_id, get_num_groups) * SIZE;");
            self.line(
                "tile[lid] = gid; scratch[lid] = in[lid]; if (lid == 0) vstore4(0, 0, tile + SIZE); SYNC;",
            );
        }
        (self.shares, self.in_step, self.returns) = (shares, shares || self.sub_groups, None);
        let statements = self.random.pick(&[6, 12, 24]);
        self.begin_function(statements);
        if self.in_step {
            self.statements(3, 5);
        }
        (self.in_step, self.returns, self.budget) = (false, Some(None), self.budget.max(4));
        self.statements(3, 4);
        let by_rows = self.random.one_in(2);
        for (index, word) in self.summaries().iter().enumerate() {
            let at =
                if by_rows { format!("gid * {RESULTS} + {index}") } else { format!("{index} * items + gid") };
            self.line(&format!("out[{at}] = {word};"));
        }
        self.text += "}\n";
    }
}
