//! Teams on machines of several shapes, with CPUs numbered as Linux numbers them there.

use crate::{Cpu, Crew, Layout};

/// The second thread of each core comes after the first threads of all.
fn machine(cores: usize, siblings: usize, per_node: usize, per_cache: Option<usize>) -> Vec<Cpu> {
    let cpu = |id| {
        let core = id % cores;
        Cpu { id, node: core / per_node, cache: per_cache.map(|size| core / size), core, is_little: false }
    };
    (0..cores * siblings).map(cpu).collect()
}

/// Checks what holds on every machine, and gives each team's lowest CPU and size.
fn teams(cpus: &[Cpu], current: usize) -> Vec<(usize, usize)> {
    let layout = Layout::placed(cpus, current);
    let mut units: Vec<usize> = layout.teams.iter().flat_map(|team| team.units.clone()).collect();
    units.sort_unstable();
    assert!(units.into_iter().eq(0..cpus.len()), "each CPU is in one team");
    for team in &layout.teams {
        let first = cpus[team.units[0]];
        assert!(
            team.units
                .iter()
                .all(|&unit| (cpus[unit].node, cpus[unit].is_little) == (first.node, first.is_little))
        );
        let is_sibling = |cpu: &&Cpu| team.units.iter().any(|&unit| cpus[unit].core == cpu.core);
        assert!(cpus.iter().filter(is_sibling).all(|cpu| team.cpus.contains(&cpu.id)), "cores are whole");
    }
    layout.teams.iter().map(|team| (*team.cpus.iter().min().unwrap(), team.units.len())).collect()
}

#[test]
fn chiplets_are_teams_and_the_application_s_socket_comes_first() {
    let two_epycs = machine(64, 2, 32, Some(8));
    let expected = [40, 32, 48, 56, 0, 8, 16, 24].map(|first| (first, 16));
    assert_eq!(teams(&two_epycs, 64 + 43), expected);
}

#[test]
fn a_large_cache_is_cut_evenly() {
    let two_xeons = machine(40, 2, 20, Some(20));
    assert_eq!(teams(&two_xeons, 7), [(6, 14), (13, 14), (0, 12), (20, 12), (26, 14), (33, 14)]);
}

#[test]
fn nodes_alone_divide_a_machine_that_reports_no_useful_cache() {
    let two_altras = machine(160, 1, 80, None);
    assert_eq!(teams(&two_altras, 0), (0..20).map(|team| (8 * team, 8)).collect::<Vec<_>>());
    let socket_for_each_cpu = machine(12, 1, 12, Some(1));
    assert_eq!(teams(&socket_for_each_cpu, 0), [(0, 6), (6, 6)]);
}

#[test]
fn little_cores_come_last_even_if_the_application_is_on_one() {
    let cpu = |id| match id {
        0..16 => Cpu { id, node: 0, cache: Some(0), core: id / 2 * 2, is_little: false },
        _ => Cpu { id, node: 0, cache: Some(0), core: id, is_little: true },
    };
    let hybrid: Vec<Cpu> = (0..32).map(cpu).collect();
    assert_eq!(teams(&hybrid, 25), [(0, 16), (24, 8), (16, 8)]);
}

#[test]
fn threads_without_a_cpu_each_are_not_bound() {
    let layout = Layout::unplaced(20);
    let found: Vec<_> = layout.teams.iter().map(|team| (team.units.len(), team.cpus.len())).collect();
    assert_eq!(found, [(6, 0), (7, 0), (7, 0)]);
}

#[test]
fn a_node_s_crew_has_that_node_s_teams() {
    let cpus = machine(32, 2, 16, Some(8));
    let crew = Crew::new(&Layout::placed(&cpus, 0), |unit| cpus[unit].node == 1);
    let found: Vec<_> = crew.members.iter().map(|member| (member.team, member.seats.clone())).collect();
    assert_eq!(found, [(2, 0..16), (3, 16..32)]);
}
