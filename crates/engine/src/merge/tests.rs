use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;
use uuid::Uuid;

use super::*;

const FIELDS: [&str; 3] = ["name", "role", VETO];

fn site(number: u128) -> Author {
    Author { writer: Uuid::from_u128(100 + number), site: Uuid::from_u128(number) }
}

fn set(replica: &Replica, values: Value, by: u128) -> Replica {
    write(replica, serde_json::from_value(values).unwrap(), site(by))
}

fn one(field: &str, value: Value) -> Map<String, Value> {
    Map::from_iter([(field.to_owned(), value)])
}

fn user() -> Replica {
    set(&Replica::default(), json!({"name": "ops", "role": "viewer", "disabled": false}), 1)
}

fn lost(replica: &Replica) -> Vec<Value> {
    read(replica).losers().map(|(_, _, loser)| loser.value.clone()).collect()
}

#[test]
fn edits_to_different_fields_both_survive() {
    let both =
        merge(&set(&user(), json!({"name": "noc"}), 1), &set(&user(), json!({"role": "admin"}), 2));
    assert_eq!(
        json!(read(&both).values()),
        json!({"name": "noc", "role": "admin", "disabled": false})
    );
    assert!(lost(&both).is_empty());
}

#[test]
fn an_overwritten_value_is_kept_through_later_edits_until_someone_decides() {
    let both =
        merge(&set(&user(), json!({"name": "a"}), 1), &set(&user(), json!({"name": "b"}), 2));
    assert_eq!((&read(&both).values()["name"], lost(&both)), (&json!("b"), vec![json!("a")]));

    let later = set(&both, json!({"name": "c", "role": "admin"}), 1);
    assert_eq!(lost(&later), ["a"]);

    let restored = merge(&both, &decide(&later, one("name", json!("a")), site(2)));
    assert_eq!((&read(&restored).values()["name"], lost(&restored)), (&json!("a"), vec![]));
}

#[test]
fn the_same_edit_at_two_sites_is_no_conflict() {
    let edit = |by| set(&user(), json!({"role": "admin"}), by);
    assert!(lost(&merge(&edit(1), &edit(2))).is_empty());
}

#[test]
fn disabling_beats_a_later_counter_until_someone_who_has_seen_it_enables() {
    let disabled = set(&user(), json!({"disabled": true}), 1);
    let toggled = set(&set(&user(), json!({"disabled": true}), 2), json!({"disabled": false}), 2);
    let both = merge(&disabled, &toggled);
    assert_eq!(read(&both).values()[VETO], true);
    assert_eq!(
        read(&merge(&both, &set(&both, json!({"disabled": false}), 2))).values()[VETO],
        false
    );
}

#[test]
fn a_deletion_beats_a_concurrent_edit_which_can_be_brought_back() {
    let tombstone = delete(&user(), site(1));
    assert_eq!(read(&merge(&user(), &tombstone)), Reading { deleted: true, fields: Fields::new() });

    let both = merge(&tombstone, &set(&user(), json!({"role": "admin"}), 2));
    assert!(read(&both).deleted);
    let back = read(&merge(&both, &write(&both, read(&both).values(), site(1))));
    assert_eq!((back.deleted, &back.values()["role"]), (false, &json!("admin")));
}

#[test]
fn a_write_that_changes_nothing_is_none_and_unknown_fields_stay() {
    assert_eq!(set(&user(), json!({"name": "ops"}), 2), user());
    assert_eq!(read(&set(&user(), json!({"name": "noc"}), 2)).values()["role"], "viewer");
}

#[test]
fn replicas_that_no_write_could_make_are_flawed() {
    let spoiled = |spoil: fn(&mut Head)| {
        let mut replica = user();
        spoil(&mut replica.0[0]);
        flaw(&replica).is_some()
    };
    assert!(flaw(&Replica::default()).is_some());
    assert!(spoiled(|head| head.seen.clear()));
    assert!(spoiled(|head| _ = head.seen.insert(Uuid::nil(), u64::MAX)));
    assert!(spoiled(|head| head.fields.values_mut().for_each(Vec::clear)));
    assert!(spoiled(|head| head.fields.values_mut().for_each(|all| all[0].counter = 9)));
}

const BOUND: [&str; 2] = ["kind", "target"];

fn aim(replica: &Replica, kind: &str, target: &str, by: u128) -> Replica {
    let values = serde_json::from_value(json!({"kind": kind, "target": target})).unwrap();
    write_bound(replica, values, &[&BOUND], site(by))
}

fn aimed_apart() -> Replica {
    let first = aim(&Replica::default(), "http", "http://a", 1);
    merge(&aim(&first, "tcp", "a:80", 1), &aim(&first, "http", "http://b", 2))
}

#[test]
fn bound_fields_win_or_lose_together() {
    let values = read(&aimed_apart()).values();
    assert_eq!(json!(values), json!({"kind": "http", "target": "http://b"}));
}

#[test]
fn bound_losers_stay_together_through_later_edits_until_both_are_written() {
    let later = aim(&aim(&aimed_apart(), "tcp", "c:80", 1), "http", "http://d", 1);
    let reading = read(&later);
    let pairs = reading.losers().map(|(_, _, lost)| json!(reading.written_with(lost, &BOUND)));
    assert_eq!(Vec::from_iter(pairs), vec![json!({"kind": "tcp", "target": "a:80"}); 2]);
    assert!(lost(&aim(&later, "tcp", "a:80", 2)).is_empty());
}

/// One write with two values, which only a damaged database can send.
fn damaged(mut replica: Replica) -> Replica {
    replica.0[0].fields.get_mut("role").unwrap()[0].value = json!("admin");
    replica
}

#[test]
fn a_damaged_head_does_not_erase_a_field() {
    let [ours, theirs] = [1, 2].map(|by| set(&user(), json!({"name": by}), by));
    assert!(read(&merge(&ours, &damaged(theirs))).values().contains_key("role"));
}

#[test]
fn a_damaged_copy_of_a_head_does_not_split_the_sites() {
    assert_eq!(merge(&user(), &damaged(user())), merge(&damaged(user()), &user()));
}

#[derive(Debug, Clone)]
enum Step {
    Write {
        field: usize,
        value: u8,
    },
    Decide {
        field: usize,
        value: u8,
    },
    Delete,
    /// Some state that any site has ever had arrives, however late and however often.
    Hear(prop::sample::Index),
    /// The site goes back to a state of its past.
    Restore(prop::sample::Index),
}

fn steps() -> impl Strategy<Value = Vec<(usize, Step)>> {
    let step = prop_oneof![
        6 => (0..3usize, 0..4u8).prop_map(|(field, value)| Step::Write { field, value }),
        1 => (0..3usize, 0..4u8).prop_map(|(field, value)| Step::Decide { field, value }),
        1 => Just(Step::Delete),
        6 => any::<prop::sample::Index>().prop_map(Step::Hear),
        1 => any::<prop::sample::Index>().prop_map(Step::Restore),
    ];
    prop::collection::vec((0..3usize, step), 0..40)
}

/// Every state that each of three sites goes through.
fn live(steps: Vec<(usize, Step)>) -> [Vec<Replica>; 3] {
    let mut pasts = [(); 3].map(|()| vec![user()]);
    let mut authors = [1, 2, 3].map(site);
    let value_of =
        |field, value: u8| if FIELDS[field] == VETO { json!(value < 2) } else { json!(value) };
    for (number, (at, step)) in (1_000..).zip(steps) {
        let (present, by) = (pasts[at].last().unwrap(), authors[at]);
        let next = match step {
            Step::Decide { field, value } if !read(present).deleted => {
                decide(present, one(FIELDS[field], value_of(field, value)), by)
            }
            Step::Write { field, value } | Step::Decide { field, value } => {
                let mut values =
                    read(if read(present).deleted { &pasts[at][0] } else { present }).values();
                values.insert(FIELDS[field].into(), value_of(field, value));
                let next = write(present, values.clone(), by);
                assert_eq!(read(&next).values(), values, "a site reads what it has just written");
                next
            }
            Step::Delete => delete(present, by),
            Step::Hear(which) => merge(present, which.get(&pasts.concat())),
            Step::Restore(which) => {
                authors[at].writer = Uuid::from_u128(number);
                which.get(&pasts[at]).clone()
            }
        };
        pasts[at].push(next);
    }
    pasts
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn three_sites_converge_in_any_order_and_through_a_third(steps in steps()) {
        let [a, b, c] = live(steps).map(|past| past.last().unwrap().clone());
        let all = merge(&merge(&a, &b), &c);
        prop_assert_eq!(&all, &merge(&b, &merge(&c, &a)));
        prop_assert_eq!(&all, &merge(&merge(&c, &b), &merge(&a, &b)));
        prop_assert_eq!(&all, &merge(&all, &all));
        prop_assert_eq!(flaw(&all), None);
        let reading = read(&all);
        prop_assert!(reading.deleted || reading.values().len() == FIELDS.len());
    }

    #[test]
    fn nothing_old_comes_back_after_a_write_that_knew_it(steps in steps(), deletes in any::<bool>()) {
        let states = live(steps).concat();
        let all = states.iter().fold(Replica::default(), |all, state| merge(&all, state));
        let last = if deletes { delete(&all, site(1)) } else { set(&all, json!({"name": "last"}), 1) };
        for state in &states {
            prop_assert_eq!(&merge(state, &last), &last);
        }
    }

    #[test]
    fn the_last_values_of_sites_that_were_apart_are_all_kept(steps in steps()) {
        let apart = live(steps).map(|past| past.last().unwrap().clone());
        let named = (7..).zip(&apart).map(|(by, state)| set(state, json!({"name": format!("at {by}")}), by));
        let all = read(&named.fold(Replica::default(), |all, state| merge(&all, &state)));
        for name in ["at 7", "at 8", "at 9"] {
            prop_assert!(all.fields["name"].iter().any(|version| version.value == name));
        }
    }
}
