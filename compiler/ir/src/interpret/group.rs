//! Runs work-item IR a group at a time. Each work-item runs alone until it must wait for others.

use super::memory::little_endian;
use super::thread::{Stop, Thread};
use super::{Error, Interpreter, UNWRITTEN, ids, initial_bytes};
use crate::{Kernel, LaunchHeader, ParamKind, Query, Scalar, Space, SubGroupOp, eval};

fn local_size(range: &LaunchHeader, group_id: [u64; 3]) -> [u64; 3] {
    let full = range.enqueued_local_size;
    [0, 1, 2].map(|axis| full[axis].min(range.global_size[axis] - group_id[axis] * full[axis]))
}

impl Thread<'_> {
    pub(super) fn answer(&self, query: Query) -> u64 {
        let Self { range, group_id, local_id, .. } = self;
        let size = local_size(range, *group_id);
        let linear_id = (local_id[2] * size[1] + local_id[1]) * size[0] + local_id[0];
        match query {
            Query::WorkDim => range.work_dim,
            Query::GlobalId(axis) => {
                let axis = usize::from(axis);
                range.global_offset[axis] + group_id[axis] * range.enqueued_local_size[axis] + local_id[axis]
            }
            Query::LocalId(axis) => local_id[usize::from(axis)],
            Query::GroupId(axis) => group_id[usize::from(axis)],
            Query::GlobalSize(axis) => range.global_size[usize::from(axis)],
            Query::GlobalOffset(axis) => range.global_offset[usize::from(axis)],
            Query::LocalSize(axis) => size[usize::from(axis)],
            Query::EnqueuedLocalSize(axis) => range.enqueued_local_size[usize::from(axis)],
            Query::NumGroups(axis) => range.num_groups[usize::from(axis)],
            Query::MaxSubGroupSize => self.sub_group_size.into(),
            Query::SubGroupId => linear_id / u64::from(self.sub_group_size),
            Query::SubGroupLocalId => linear_id % u64::from(self.sub_group_size),
        }
    }
}

impl<'a> Interpreter<'a> {
    /// Runs a kernel over the header's range. Pointers in the argument block are those of `self.memory`.
    pub fn run_kernel(
        &mut self,
        kernel: &Kernel,
        range: &LaunchHeader,
        arguments: &[u8],
    ) -> Result<(), Error> {
        // Work-item IR never reads the buffers' sizes, so the block may end with the last argument.
        let fields = kernel.params.iter().zip(kernel.argument_layout().0);
        let size = fields.clone().next_back().map_or(0, |(param, at)| at as usize + param.size as usize);
        if arguments.len() < size {
            return Err(Error::ShortArguments(size));
        }
        let fields: Vec<_> = fields
            .map(|(param, at)| (param.kind, &arguments[at as usize..][..param.size as usize]))
            .collect();
        ids(range.num_groups).try_for_each(|group_id| self.run_group(kernel, range, &fields, group_id))
    }

    fn run_group(
        &mut self,
        kernel: &Kernel,
        range: &LaunchHeader,
        fields: &[(ParamKind, &[u8])],
        group_id: [u64; 3],
    ) -> Result<(), Error> {
        for (id, global) in self.module.globals.iter().filter(|(_, global)| global.space == Space::Local) {
            self.memory
                .bytes_mut(self.addresses[id], global.size as usize)?
                .copy_from_slice(&initial_bytes(global));
        }
        let (mut words, mut aggregates, mut temporaries) = (Vec::new(), Vec::new(), Vec::new());
        for &(kind, bytes) in fields {
            match kind {
                ParamKind::Number { scalar, components } => {
                    words.extend(
                        bytes.chunks(scalar.bytes() as usize).take(components.into()).map(little_endian),
                    );
                }
                ParamKind::Aggregate => {
                    aggregates.push((words.len(), bytes));
                    words.push(0);
                }
                ParamKind::Pointer(Space::Local) => {
                    temporaries.push(
                        self.memory.allocate(Space::Local, vec![UNWRITTEN; little_endian(bytes) as usize]),
                    );
                    words.extend(temporaries.last());
                }
                _ => words.push(little_endian(bytes)),
            }
        }
        let mut threads = Vec::new();
        for local_id in ids(local_size(range, group_id)) {
            for &(index, bytes) in &aggregates {
                words[index] = self.memory.allocate(Space::Private, bytes.to_vec());
                temporaries.push(words[index]);
            }
            let mut thread = Thread::new(range, group_id, local_id, kernel.sub_group_size());
            self.enter(&mut thread, kernel.function, &words)?;
            threads.push(thread);
        }
        self.run_together(&mut threads)?;
        temporaries.into_iter().rev().for_each(|address| self.memory.free(address));
        Ok(())
    }

    /// Runs the threads of one group to their end. Those that have returned no longer count at a barrier.
    pub(super) fn run_together(&mut self, threads: &mut [Thread<'a>]) -> Result<(), Error> {
        let lanes = threads.first().map_or(1, |thread| thread.sub_group_size.into());
        loop {
            threads.chunks_mut(lanes).try_for_each(|sub_group| self.run_sub_group(sub_group))?;
            let mut waiting: Vec<_> =
                threads.iter_mut().filter(|thread| thread.stop == Stop::Barrier).collect();
            let Some(first) = waiting.first() else { return Ok(()) };
            let calls =
                |thread: &Thread<'a>| thread.frames.iter().map(|frame| frame.current()).collect::<Vec<_>>();
            if waiting.iter().any(|thread| calls(thread) != calls(first)) {
                return Err(Error::DivergentBarriers(first.group_id));
            }
            waiting.iter_mut().for_each(|thread| thread.resume(0));
        }
    }

    /// The threads that lag furthest behind are the active ones of the next exchange.
    fn run_sub_group(&mut self, threads: &mut [Thread<'a>]) -> Result<(), Error> {
        loop {
            threads.iter_mut().try_for_each(|thread| self.advance(thread))?;
            let progress = |thread: &Thread<'a>| {
                matches!(thread.stop, Stop::SubGroup { .. }).then(|| self.progress(thread))
            };
            let all: Vec<_> = threads.iter().map(progress).collect();
            let Some(least) = all.iter().flatten().min() else { return Ok(()) };
            let mut values = vec![None; threads[0].sub_group_size.into()];
            for (lane, thread) in
                threads.iter().enumerate().filter(|(lane, _)| all[*lane].as_ref() == Some(least))
            {
                if let Stop::SubGroup { value, .. } = thread.stop {
                    values[lane] = Some(value);
                }
            }
            for (lane, thread) in threads.iter_mut().enumerate().filter(|(lane, _)| values[*lane].is_some()) {
                if let Stop::SubGroup { op, operand, .. } = thread.stop
                    && let Some(frame) = thread.frames.last()
                    && let Some(inst) = frame.current()
                {
                    thread.resume(exchange(op, frame.function.ty(inst).scalar, &values, operand, lane));
                }
            }
        }
    }
}

/// One lane's result. Floats combine in the order of a butterfly, or of a scan by doubling strides.
fn exchange(op: SubGroupOp, scalar: Scalar, active: &[Option<u64>], operand: u64, lane: usize) -> u64 {
    let lanes = active.len();
    let values: Vec<u64> = active.iter().map(|value| value.unwrap_or(operand)).collect();
    let strides = |limit: usize| (0..limit.min(lanes).ilog2()).map(|power| 1 << power);
    match op {
        SubGroupOp::Ballot => (0..lanes).map(|from| active[from].unwrap_or(0) << from).sum(),
        SubGroupOp::Shuffle => active[operand as usize % lanes].unwrap_or(0),
        SubGroupOp::Reduce { op, cluster } => {
            strides(cluster.into()).fold(values, |values, stride: usize| {
                (0..lanes).map(|at| eval::binary(op, scalar, values[at], values[at ^ stride])).collect()
            })[lane]
        }
        SubGroupOp::Scan { op, inclusive } => {
            let below =
                |values: &[u64], at: usize, by| at.checked_sub(by).map_or(operand, |from| values[from]);
            let sums = strides(lanes).fold(values, |values, stride| {
                (0..lanes)
                    .map(|at| eval::binary(op, scalar, below(&values, at, stride), values[at]))
                    .collect()
            });
            below(&sums, lane, usize::from(!inclusive))
        }
        SubGroupOp::Barrier | SubGroupOp::Yield => 0,
    }
}
