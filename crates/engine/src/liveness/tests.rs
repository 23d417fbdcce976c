use super::*;

const LEASE: Lease = Lease(Duration::from_secs(5));

fn ms(ms: u64) -> Duration {
    Duration::from_millis(ms)
}

/// Runs a judge for a minute over one subject, and returns the time and grounds of its first verdict.
/// `subject` gives the counter and the lock at a time; `can_commit` whether the judge's writes go through.
fn first_verdict(
    subject: impl Fn(u64) -> (u64, Presence),
    can_commit: impl Fn(u64) -> bool,
) -> Option<(u64, Grounds)> {
    let mut judge = Judge::default();
    let (mut run, mut in_flight, mut hurried) = (None, None, false);
    (0..60_000).step_by(100).find_map(|now| {
        if now % 1_000 == 700 || hurried {
            in_flight.get_or_insert(now);
        }
        if let Some(sent) = in_flight.take_if(|_| can_commit(now)) {
            run = Some(Run::extend(run, ms(sent), ms(now), LEASE));
        }
        let (counter, presence) = subject(now);
        let seen =
            Sighting { subject: (), counter: counter as i64, presence, lease: LEASE.length() };
        let judgement = judge.look(ms(now), run, &[seen]);
        hurried = judgement.wants_heartbeat;
        judgement.verdicts.first().map(|verdict| (now, verdict.grounds))
    })
}

fn beats_until(end: u64, now: u64) -> u64 {
    now.min(end) / 1_000
}

fn held_unless(free: bool) -> Presence {
    if free { Presence::Free } else { Presence::Held }
}

#[test]
fn a_frozen_server_is_judged_one_look_after_its_lease() {
    let verdict = first_verdict(|now| (beats_until(10_000, now), Presence::Held), |_| true);
    assert_eq!(verdict, Some((15_100, Grounds::LeaseExpired)));
}

#[test]
fn a_killed_server_is_judged_after_the_grace() {
    let verdict =
        first_verdict(|now| (beats_until(10_000, now), held_unless(now >= 10_000)), |_| true);
    assert_eq!(verdict, Some((10_500, Grounds::ProcessGone { held_ago: Some(ms(700)) })));
}

#[test]
fn a_judge_that_is_held_up_does_not_make_a_death_later_than_it_was() {
    let mut judge = Judge::default();
    let mut look = |now, presence| {
        let seen = Sighting { subject: (), counter: 1, presence, lease: LEASE.length() };
        judge.look(ms(now), None, &[seen]).verdicts.pop()
    };
    for now in [900, 1_000] {
        assert_eq!(look(now, Presence::Held), None);
    }
    assert_eq!(look(3_000, Presence::Free), None);
    let verdict = look(3_500, Presence::Free).unwrap().after(ms(4_000));
    assert_eq!(verdict.watched, ms(500));
    assert_eq!(verdict.grounds, Grounds::ProcessGone { held_ago: Some(ms(7_500 - 900)) });
}

#[test]
fn a_lock_that_is_taken_back_in_time_condemns_nobody() {
    let cut = |now| (10_100..10_500).contains(&now);
    assert_eq!(first_verdict(|now| (now / 1_000, held_unless(cut(now))), |_| true), None);
}

#[test]
fn a_server_that_beats_without_its_lock_lives() {
    assert_eq!(first_verdict(|now| (now / 1_000, held_unless(now >= 9_800)), |_| true), None);
}

#[test]
fn a_lock_never_seen_held_counts_only_if_it_cannot_be_lost() {
    assert_eq!(
        first_verdict(|_| (7, Presence::Free), |_| true),
        Some((5_700, Grounds::LeaseExpired))
    );
    assert_eq!(
        first_verdict(|_| (7, Presence::Released), |_| true),
        Some((500, Grounds::ProcessGone { held_ago: None }))
    );
}

#[test]
fn no_write_stall_condemns_a_server_that_is_a_second_slower_to_recover() {
    for length in (100..30_000).step_by(300) {
        let stalled = |now| (10_100..10_100 + length).contains(&now);
        let waiting = |now| (10_100..11_100 + length).contains(&now);
        let subject = |now| (if waiting(now) { 10 } else { now / 1_000 }, Presence::Held);
        assert_eq!(first_verdict(subject, |now| !stalled(now)), None, "a stall of {length} ms");
    }
}

#[test]
fn after_a_stall_the_lease_is_counted_again() {
    let stalled = |now| (12_000..20_000).contains(&now);
    let verdict =
        first_verdict(|now| (beats_until(10_000, now), Presence::Held), |now| !stalled(now));
    assert_eq!(verdict, Some((25_100, Grounds::LeaseExpired)));
}

#[test]
fn a_judge_that_was_paused_starts_again() {
    let mut judge = Judge::default();
    let seen = |presence| [Sighting { subject: (), counter: 1, presence, lease: LEASE.length() }];
    let run = Run::extend(None, ms(0), ms(1), LEASE);
    judge.look(ms(100), Some(run), &seen(Presence::Held));
    judge.look(ms(200), Some(run), &seen(Presence::Free));

    let resumed = Run::extend(Some(run), ms(30_000), ms(30_001), LEASE);
    assert_eq!(judge.look(ms(30_100), Some(resumed), &seen(Presence::Free)).verdicts, []);
}

#[test]
fn a_lease_that_cannot_work_says_why() {
    let error = Lease::new(ms(500)).unwrap_err().to_string();
    assert!(error.contains("500 ms") && error.contains("at least 2 s"), "{error}");
    assert_eq!(Lease::new(ms(2_000)).unwrap().heartbeat(), ms(400));
}

#[test]
fn a_step_is_wall_time_that_the_monotonic_clock_did_not_see() {
    assert_eq!(clock_step((5_000, ms(0)), (65_020, ms(60_000))), None);
    assert_eq!(clock_step((5_000, ms(0)), (1_000, ms(1_000))), Some(-5_000));
}
