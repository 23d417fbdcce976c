//! An agent's choice of server: in which order it dials, and how long it waits.

use std::time::Duration;

use roost_model::Slowdown;

/// From the first packet to the server's answer.
pub const DIAL_DEADLINE: Duration = Duration::from_secs(2);
/// The same over TLS, for an agent with no link: it may be one of thousands that queue for a handshake.
pub const RUSH_DEADLINE: Duration = Duration::from_secs(4);
/// After this long on a server without a database, an agent looks for a healthy one.
pub const PATIENCE: Duration = Duration::from_secs(10);
/// An agent that full servers turn away dials at least this often.
pub const LONGEST_WAIT_FOR_ROOM: Duration = Duration::from_secs(30);
/// No dial takes longer than this.
pub const LONGEST_DIAL: Duration = RUSH_DEADLINE.saturating_mul(MOST_LENGTHENING);
const MOST_LENGTHENING: u32 = 5;

/// A dial's deadline. It is longer in a fleet with slower beats, whose rushes are larger, and after `rounds` walks
/// that found no server. An agent that gave up on a slow server would waste its work, and add to that of the next.
pub fn lengthened(usual: Duration, slowdown: Slowdown, rounds: u32) -> Duration {
    slowdown.of(usual).max(usual * (1 << rounds.min(2))).min(usual * MOST_LENGTHENING)
}

/// The order in which an agent without a link dials: the server it is pinned to, its list from the top,
/// and then its registration servers. The one that it has just `lost` comes last, as the least likely.
pub fn walk<T: PartialEq + Clone>(
    list: &[T],
    pinned: Option<&T>,
    registration: &[T],
    lost: Option<&T>,
) -> Vec<T> {
    let mut order: Vec<T> = Vec::new();
    for server in pinned.into_iter().chain(list).chain(registration) {
        if !order.contains(server) {
            order.push(server.clone());
        }
    }
    order.sort_by_key(|server| Some(server) == lost);
    order
}

/// The wait after `rounds` walks that found no server. `chance`, from 0 to 1, spreads a fleet's retries.
pub fn back_off(rounds: u32, chance: f64) -> Duration {
    spread(Duration::from_millis(250 << rounds.min(5)).min(Duration::from_secs(5)), chance)
}

/// The same after a walk that met a full server. Room seldom comes soon, and each try costs a handshake.
pub fn wait_for_room(rounds: u32, chance: f64) -> Duration {
    spread(Duration::from_secs(2 << rounds.min(4)).min(LONGEST_WAIT_FOR_ROOM), chance)
}

fn spread(ceiling: Duration, chance: f64) -> Duration {
    ceiling.mul_f64(0.5 + chance.clamp(0.0, 1.0) / 2.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lost_server_is_dialled_last() {
        assert_eq!(walk(&['a', 'b', 'c'], None, &['r'], Some(&'a')), ['b', 'c', 'r', 'a']);
        assert_eq!(walk(&['a', 'b', 'c'], None, &['c'], Some(&'b')), ['a', 'c', 'b']);
    }

    #[test]
    fn a_dial_waits_longer_in_a_large_fleet() {
        let waits = [1, 3, 10].map(|it| lengthened(DIAL_DEADLINE, Slowdown(it), 0).as_secs());
        assert_eq!(waits, [2, 6, 10]);
    }

    #[test]
    fn a_dial_waits_longer_after_walks_in_vain() {
        let waits = [0, 1, 2, 9].map(|it| lengthened(DIAL_DEADLINE, Slowdown::NONE, it).as_secs());
        assert_eq!(waits, [2, 4, 8, 8]);
    }

    #[test]
    fn the_two_reasons_to_wait_do_not_multiply() {
        assert_eq!(lengthened(RUSH_DEADLINE, Slowdown(10), u32::MAX), LONGEST_DIAL);
    }

    #[test]
    fn a_pin_comes_first() {
        assert_eq!(walk(&['a', 'b', 'c'], Some(&'c'), &[], None), ['c', 'a', 'b']);
    }

    #[test]
    fn full_servers_are_asked_seldom() {
        assert_eq!(wait_for_room(0, 0.0), Duration::from_secs(1));
        assert_eq!(wait_for_room(u32::MAX, 0.0), Duration::from_secs(15));
        assert_eq!(wait_for_room(u32::MAX, 1.0), LONGEST_WAIT_FOR_ROOM);
    }

    #[test]
    fn the_wait_grows_to_five_seconds() {
        assert_eq!(back_off(0, 0.0), Duration::from_millis(125));
        assert_eq!(back_off(2, 1.0), Duration::from_secs(1));
        assert_eq!(back_off(u32::MAX, 1.0), Duration::from_secs(5));
    }
}
