//! This process's place among those that an MPI launcher or Slurm has started on its node.

use super::number_in_environment;

/// Where launchers put a rank's index on its node, and the number of ranks there.
const VARIABLES: [(&str, &str); 3] = [
    ("OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"),
    ("MPI_LOCALRANKID", "MPI_LOCALNRANKS"),
    ("MV2_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_SIZE"),
];

/// The index, and the number of ranks.
pub(super) fn on_node() -> Option<(usize, usize)> {
    let of_slurm = || {
        let counts = std::env::var("SLURM_STEP_TASKS_PER_NODE").ok()?;
        let node = number_in_environment("SLURM_NODEID").unwrap_or(0);
        number_in_environment("SLURM_LOCALID").zip(tasks_of_node(&counts, node))
    };
    let of_mpi = VARIABLES.map(|(rank, ranks)| number_in_environment(rank).zip(number_in_environment(ranks)));
    of_mpi.into_iter().chain([of_slurm()]).flatten().find(|(rank, ranks)| rank < ranks)
}

/// Reads Slurm's notation, in which `2(x3),1` is two tasks on each of three nodes and one on the fourth.
fn tasks_of_node(counts: &str, mut node: usize) -> Option<usize> {
    for run in counts.trim().split(',') {
        let (tasks, nodes) = run.strip_suffix(')').and_then(|run| run.split_once("(x")).unwrap_or((run, "1"));
        match node.checked_sub(nodes.parse().ok()?) {
            Some(later) => node = later,
            None => return tasks.parse().ok(),
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slurm_s_counts_have_repeats() {
        let found = [0, 2, 3, 4, 5, 6].map(|node| tasks_of_node("2(x3),1,12(x2)", node));
        assert_eq!(found, [Some(2), Some(2), Some(1), Some(12), Some(12), None]);
        assert_eq!(tasks_of_node("2(x", 0), None);
    }
}
