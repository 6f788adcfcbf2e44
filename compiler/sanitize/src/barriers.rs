//! Counts the barriers that a work-item passes, and finds those that only a part of its group reaches.
//!
//! The pool's first word holds the count and position of the latest arrival at a barrier or at the kernel's
//! end. All work-items make the same arrivals, so each must equal that word or be the next.

use super::Fault;
use super::local::Group;
use super::rewrite::Checker;
use gantry_ir::{Access, AccessKind, BinOp, Cond, Op, Space, Terminator, Type, UnOp, Value};

/// The offset of the word that is set once the group has diverged.
const DIVERGED: i64 = 8;
/// That of the latest barrier's position, for work-items that find out only at the kernel's end.
const LATEST_BARRIER: i64 = 16;
const KERNEL_END: i64 = u32::MAX as i64;

const SHARED: Access = Access { space: Space::Local, kind: AccessKind::Volatile, align: 8 };
const OWN: Access = Access::plain(Space::Private, 8);

impl Checker<'_> {
    pub(super) fn clear_arrivals(&mut self, group: Group) {
        let zero = self.int(Type::I64, 0);
        self.store(group.arrivals, zero, OWN);
        if self.survey.watches_barriers {
            let diverged = self.offset(group.pool, DIVERGED);
            [group.pool, diverged].into_iter().for_each(|word| self.store(word, zero, SHARED));
        }
    }

    pub(super) fn barriers_passed(&mut self, group: Group) -> Value {
        self.load(Type::I64, group.arrivals, OWN)
    }

    pub(super) fn checked_barrier(&mut self) {
        let site = self.site();
        if let Some(group) = self.context.group.filter(|_| self.survey.watches_barriers) {
            let word = self.offset(group.pool, LATEST_BARRIER);
            self.store(word, site, SHARED);
        }
        self.arrive(site);
        self.push(Op::Barrier, Type::VOID);
        self.leave_if_diverged();
    }

    pub(super) fn arrive_at_end(&mut self) {
        let end = self.int(Type::I64, KERNEL_END);
        self.arrive(end);
    }

    fn arrive(&mut self, site: Value) {
        let Some(group) = self.context.group else { return };
        let before = self.load(Type::I64, group.arrivals, OWN);
        let count = self.binary_imm(BinOp::Add, before, 1);
        self.store(group.arrivals, count, OWN);
        if !self.survey.watches_barriers {
            return;
        }
        let high = self.binary_imm(BinOp::Shl, count, 32);
        let arrival = self.binary(BinOp::Or, high, site);
        let latest = self.load(Type::I64, group.pool, SHARED);
        self.store(group.pool, arrival, SHARED);

        let latest_count = self.binary_imm(BinOp::LShr, latest, 32);
        let latest_site = self.binary_imm(BinOp::And, latest, KERNEL_END);
        let is_same = self.compare(Cond::Eq, latest, arrival);
        let is_next = self.compare(Cond::Eq, latest_count, before);
        let is_open = self.compare_imm(Cond::Ne, latest_site, KERNEL_END);
        let is_next = self.binary(BinOp::And, is_next, is_open);
        let agrees = self.binary(BinOp::Or, is_same, is_next);
        let diverges = self.unary(UnOp::Not, agrees);
        self.when(diverges, true, |this| {
            let flag = this.offset(group.pool, DIVERGED);
            let is_known = this.load(Type::I64, flag, SHARED);
            let is_new = this.compare_imm(Cond::Eq, is_known, 0);
            this.when(is_new, true, |this| {
                let word = this.offset(group.pool, LATEST_BARRIER);
                let barrier = this.load(Type::I64, word, SHARED);
                this.report(Fault::Barrier, None, barrier, is_known, is_known);
                this.store(flag, count, SHARED);
            });
        });
    }

    /// After a divergent barrier a work-item's values mean nothing, so it must not go on.
    pub(super) fn leave_if_diverged(&mut self) {
        let Some(group) = self.context.group.filter(|_| self.survey.watches_barriers) else { return };
        let flag = self.offset(group.pool, DIVERGED);
        let flag = self.load(Type::I64, flag, SHARED);
        let has_diverged = self.compare_imm(Cond::Ne, flag, 0);
        let (leave, stay) = (self.add_block(), self.add_block());
        self.function.blocks[leave].cold = true;
        self.branch(has_diverged, leave, stay);
        self.block = leave;
        let results = self.function.results.clone().into_iter().map(|ty| self.function.undef(ty)).collect();
        self.terminate(Terminator::Return(results));
        self.block = stay;
    }
}
