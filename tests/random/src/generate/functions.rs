//! The kernel and its helpers.
//!
//! Each function has the integers `gid` and `wide` (the work-item's number), `items`, and `h`, a hash of what it saw.

use super::Feature::*;
use super::addresses::Array;
use super::{Generator, join};
use crate::number::UINT;
use crate::types::Type;

pub struct Helper {
    name: String,
    result: Type,
    by_value: Type,
    by_pointer: Type,
    /// Whether the whole group must call it together.
    is_in_step: bool,
}

/// What the function that is being written has.
#[derive(Default)]
pub struct Scope {
    pub declarations: String,
    pub variables: Vec<(String, Type)>,
    /// With the types that they point to.
    pub pointers: Vec<(String, Type)>,
    pub arrays: Vec<Array>,
    pub counters: Vec<String>,
    /// Its usual spelling of the work-item's number.
    pub id: String,
    /// How many loops are open.
    pub loops: u32,
    pub labels_ahead: Vec<String>,
    pub labels_behind: Vec<String>,
    /// The statements that leave the function, unless a barrier may follow.
    pub exit: Option<String>,
    /// How many more statements there may be before nesting stops.
    pub budget: i32,
}

impl Generator {
    fn has_steps(&self) -> bool {
        self.has(Cooperation) || self.has(Collectives)
    }

    /// The declarations and names of what the kernel hands on to every helper.
    fn context(&self) -> Vec<(String, String)> {
        let parameters =
            self.parameters.iter().map(|parameter| (parameter.declaration.clone(), parameter.name.clone()));
        let mut context: Vec<_> = parameters.collect();
        let mut add = |ty: &str, name: &str| context.push((format!("{ty}{name}"), name.into()));
        [("int ", "gid"), ("size_t ", "wide"), ("int ", "items")]
            .into_iter()
            .for_each(|(ty, name)| add(ty, name));
        if self.has(Cooperation) {
            ["lid", "size"].into_iter().for_each(|name| add("int ", name));
            self.local_arrays()
                .for_each(|array| add(&format!("local {}", array.element.declare("*")), &array.name));
            if self.has(Atomics) {
                add("local uint *", "counts");
            }
        }
        context
    }

    fn begin_function(&mut self, variables: Vec<(String, Type)>, budget: i32) {
        let mut declarations = String::from("uint h = 1;\n");
        declarations += if self.has(Gotos) { "int fuel = 4;\n" } else { "" };
        declarations += if self.has_steps() { "uint u = n;\n" } else { "" };
        self.scope = Scope { declarations, variables, budget, id: self.any_id(), ..Scope::default() };
        let needed =
            self.helpers.iter().flat_map(|helper| [&helper.result, &helper.by_value, &helper.by_pointer]);
        for ty in Vec::from_iter(needed.cloned()) {
            if self.scope.variables.iter().all(|(_, known)| *known != ty) {
                self.declare(ty);
            }
        }
        self.declare_variables();
    }

    fn define_helper(&mut self) {
        let [result, by_value, by_pointer] = [(); 3].map(|()| self.element());
        let (name, is_in_step) = (self.fresh("helper"), self.has_steps() && self.dice.percent(40));
        let parameters = [("x", &by_value), ("(*y)", &by_pointer), ("(*z)", &by_pointer)];
        self.begin_function(parameters.map(|(name, ty)| (name.into(), ty.clone())).into(), 5);
        let returned = self.declare(result.clone());
        self.scope.exit = (!is_in_step).then(|| format!("return {returned};"));
        let body = if is_in_step { self.in_step(1, 2) } else { self.section(2, 3) };
        let (part, ty) = self.number_within(returned.clone(), &result, -1);
        self.definitions += &format!(
            "{}{}({}, {}, {}, {}) {{\n{}BALLAST;\n{body}{}{part} = {};\nreturn {returned};\n}}\n",
            self.dice.pick(&["", "__attribute__((noinline)) "]),
            result.declare(&name),
            join(self.context().into_iter().map(|(declaration, _)| declaration), ", "),
            by_value.declare("x"),
            by_pointer.declare("*y"),
            by_pointer.declare("*z"),
            self.scope.declarations,
            self.summary(),
            self.convert("h", UINT, ty),
        );
        self.helpers.push(Helper { name, result, by_value, by_pointer, is_in_step });
    }

    pub fn call(&self, is_in_step: bool) -> Option<String> {
        let helper =
            self.dice.choose(self.helpers.iter().filter(|helper| is_in_step || !helper.is_in_step))?;
        let context = join(self.context().into_iter().map(|(_, name)| name), ", ");
        let (value, pointer) = (self.find(&helper.by_value)?, self.address(&helper.by_pointer)?);
        // The second pointer may be the first again, or lead to a variable that only this call sees.
        let (own, initial) = (helper.by_pointer.declare("own"), self.find(&helper.by_pointer)?);
        let other = self.address(&helper.by_pointer)?;
        let other = self.dice.pick(&["&own", "&own", &other, &pointer]);
        let (result, name) = (helper.result.declare("t"), &helper.name);
        let call =
            format!("{own} = {initial};\n{result} = {name}({context}, {value}, {pointer}, {other});\n");
        // A function that is called from one place is always inlined.
        let second = if !helper.is_in_step && self.dice.percent(60) {
            format!("if (n < 0) {{\n{call}}}\n")
        } else {
            String::new()
        };
        Some(format!("{second}{{\n{call}{} = t;\n}}\n", self.find(&helper.result)?))
    }

    pub fn program(&mut self) -> String {
        for _ in 0..self.count(Helpers, &[1, 2]) {
            self.define_helper();
        }
        self.begin_function(self.by_value.clone(), self.dice.pick(&[3, 6, 12]));
        let (id, items) = (self.range.linear_global_id(&self.dice), self.range.product("get_global_size"));
        let group = if self.has(Cooperation) { self.set_up_group() } else { String::new() };
        let mut body = if self.has_steps() { self.in_step(2, 4) } else { String::new() };
        self.scope.exit = self.dice.percent(40).then(|| "out[gid] += h; return;".into());
        body += &self.section(3, if self.has_steps() { 2 } else { self.dice.pick(&[1, 2, 4, 7]) });
        let result = self.id();
        let attribute = match self.has(Cooperation) && self.dice.percent(50) {
            true => {
                format!("__attribute__((intel_reqd_sub_group_size({}))) ", self.dice.pick(&[4, 8, 32, 64]))
            }
            false => String::new(),
        };
        format!(
            "{}{attribute}kernel void test({}, global int *spare) {{\nWARM_UP;\nsize_t wide = {id};\nint gid = {id};\nint items = {items};\n\
             {group}{}{body}{}out[{result}] {} h;\n}}\n",
            self.definitions,
            join(self.parameters.iter().map(|parameter| parameter.declaration.clone()), ", "),
            self.scope.declarations,
            self.summary(),
            if self.dice.percent(50) && self.range.launches() == 1 { "=" } else { "+=" },
        )
    }
}
