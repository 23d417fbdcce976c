//! Divides agents that have the same symptom into those that have it from the same cause.
//!
//! They are first divided by when it began. Within each such wave, a label or a group is taken for a cause if
//! its agents are hit far more often than the others.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use roost_model::Time;

/// A cause accounts for at least one in this many of a wave, so a storm is never more than a few incidents.
const LEAST_SHARE: usize = 4;
/// How many times as often its agents are hit as the others.
const LEAST_CONTRAST: usize = 4;
/// This many at once are no coincidence, even if nothing says what they share.
const STORM: usize = 10;

/// Something that agents can have in common.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Attribute<'a> {
    Label(&'a str, &'a str),
    Group(&'a str),
}

/// It reads on from "the agents".
impl fmt::Display for Attribute<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Label(key, value) => write!(f, "with {key}={value}"),
            Self::Group(name) => write!(f, "in the group {name}"),
        }
    }
}

/// The whole fleet, with which the agents that are hit are compared.
pub trait Census {
    fn size(&self) -> usize;
    /// How many agents have it.
    fn count(&self, attribute: Attribute) -> usize;
}

/// One agent's trouble.
#[derive(Debug, Clone)]
pub struct Symptom<'a> {
    pub began: Time,
    pub attributes: Vec<Attribute<'a>>,
    /// It needs an incident now. The others have one, or have yet to last long enough.
    pub is_new: bool,
}

/// The sets of symptoms that have one cause and a new member, as places in `symptoms`. A pause longer than
/// `gap` ends a wave.
pub fn group(symptoms: &[Symptom], gap: Duration, census: &impl Census) -> Vec<Vec<usize>> {
    divide_waves(symptoms, gap, |wave| divide(symptoms, wave, census))
}

/// The same where an attribute is what is probed, so that short of a storm it is reason enough to share it.
pub fn group_by_target(
    symptoms: &[Symptom],
    gap: Duration,
    census: &impl Census,
) -> Vec<Vec<usize>> {
    divide_waves(symptoms, gap, |wave| {
        if wave.len() >= STORM {
            return divide(symptoms, wave, census);
        }
        let mut places = wave.to_vec();
        places.sort_by_key(|place| &symptoms[*place].attributes);
        let share = |a: &usize, b: &usize| {
            !symptoms[*a].attributes.is_empty()
                && symptoms[*a].attributes == symptoms[*b].attributes
        };
        places.chunk_by(share).map(<[usize]>::to_vec).collect()
    })
}

/// Sorts things by when they `began`, and cuts them at each pause that is longer than `gap`.
pub fn waves<T>(
    things: &mut [T],
    gap: Duration,
    began: impl Fn(&T) -> Time,
) -> impl Iterator<Item = &[T]> {
    things.sort_by_key(&began);
    things.chunk_by(move |a, b| began(b).since(began(a)) <= gap)
}

fn divide_waves(
    symptoms: &[Symptom],
    gap: Duration,
    into_sets: impl Fn(&[usize]) -> Vec<Vec<usize>>,
) -> Vec<Vec<usize>> {
    let mut places = Vec::from_iter(0..symptoms.len());
    let has_news = |set: &[usize]| set.iter().any(|place| symptoms[*place].is_new);
    let waves = waves(&mut places, gap, |place| symptoms[*place].began);
    let sets = waves.filter(|wave| has_news(wave)).flat_map(into_sets);
    sets.filter(|set| has_news(set)).collect()
}

fn divide(symptoms: &[Symptom], wave: &[usize], census: &impl Census) -> Vec<Vec<usize>> {
    let (mut sets, mut rest) = (Vec::new(), wave.to_vec());
    let least = wave.len().div_ceil(LEAST_SHARE).max(2);
    while let Some(cause) = likeliest_cause(symptoms, &rest, least, census) {
        let (hit, others) =
            rest.iter().partition(|place| symptoms[**place].attributes.contains(&cause));
        sets.push(hit);
        rest = others;
    }
    let are_alike =
        rest.windows(2).all(|pair| symptoms[pair[0]].attributes == symptoms[pair[1]].attributes);
    if rest.len() >= STORM || rest.len() > 1 && are_alike && 2 * rest.len() >= census.size() {
        sets.push(rest);
    } else {
        sets.extend(rest.into_iter().map(|place| vec![place]));
    }
    sets
}

/// Of the attributes that at least `least` of the set have, the one whose agents are most nearly that set.
fn likeliest_cause<'a>(
    symptoms: &[Symptom<'a>],
    set: &[usize],
    least: usize,
    census: &impl Census,
) -> Option<Attribute<'a>> {
    let common = tally(set.iter().map(|place| &symptoms[*place].attributes[..]));
    let rated =
        common.into_iter().filter(|(_, hit)| *hit >= least).filter_map(|(attribute, hit)| {
            let having = census.count(attribute);
            let (others_hit, others) = (set.len() - hit, census.size().saturating_sub(having));
            // Among a few others, one stranger would otherwise be enough to spoil the contrast.
            let is_wiped_out = 10 * hit >= 9 * having && 2 * others_hit < others;
            let stands_out = is_wiped_out || hit * others >= LEAST_CONTRAST * others_hit * having;
            // A few agents have by chance what most of the fleet has.
            let is_chance = 2 * having >= census.size() && hit < STORM && 2 * hit < having;
            (stands_out && !is_chance)
                .then(|| (attribute, hit as f64 / (set.len() + having) as f64))
        });
    rated.min_by(|(_, a), (_, b)| b.total_cmp(a)).map(|(attribute, _)| attribute)
}

/// The rarest attribute that all of these agents have, and how many agents of the fleet have it.
pub fn rarest_shared<'a>(
    agents: &[Vec<Attribute<'a>>],
    census: &impl Census,
) -> Option<(Attribute<'a>, usize)> {
    let shared =
        tally(agents.iter().map(Vec::as_slice)).into_iter().filter(|(_, n)| *n == agents.len());
    shared
        .map(|(attribute, _)| (attribute, census.count(attribute)))
        .min_by_key(|(_, having)| *having)
}

fn tally<'s, 'a: 's>(
    agents: impl Iterator<Item = &'s [Attribute<'a>]>,
) -> BTreeMap<Attribute<'a>, usize> {
    let mut counts = BTreeMap::new();
    for attribute in agents.flatten() {
        *counts.entry(*attribute).or_default() += 1;
    }
    counts
}

#[cfg(test)]
mod tests {
    use super::*;

    /// 600 agents in production. Each run of 200 is a data centre, and each run of 10 a rack.
    struct Fleet(Vec<String>);

    impl Fleet {
        fn attributes(&self, agent: usize) -> Vec<Attribute<'_>> {
            let (dc, role) = (["east", "west", "north"][agent / 200], ["web", "db"][agent % 2]);
            let labels =
                [("dc", dc), ("env", "prod"), ("rack", &self.0[agent / 10]), ("role", role)];
            labels.map(|(key, value)| Attribute::Label(key, value)).to_vec()
        }
    }

    impl Census for Fleet {
        fn size(&self) -> usize {
            600
        }

        fn count(&self, attribute: Attribute) -> usize {
            (0..600).filter(|agent| self.attributes(*agent).contains(&attribute)).count()
        }
    }

    /// The sizes of the incidents, if each of these agents goes silent in its second.
    fn sizes(silent: impl IntoIterator<Item = (usize, i64)>) -> Vec<usize> {
        let fleet = Fleet((0..60).map(|rack| rack.to_string()).collect());
        let symptom = |(agent, second): (usize, i64)| Symptom {
            began: Time::from_millis(second * 1_000),
            attributes: fleet.attributes(agent),
            is_new: true,
        };
        let symptoms = Vec::from_iter(silent.into_iter().map(symptom));
        group(&symptoms, Duration::from_secs(6), &fleet).iter().map(Vec::len).collect()
    }

    fn at_once(agents: impl IntoIterator<Item = usize>) -> Vec<usize> {
        sizes(agents.into_iter().map(|agent| (agent, 0)))
    }

    #[test]
    fn a_stranger_is_not_swept_into_a_storm() {
        assert_eq!(at_once((0..196).chain([300])), [196, 1]);
        assert_eq!(at_once((0..50).chain([300])), [50, 1]);
        assert_eq!(at_once((0..10).chain(300..310)), [10, 10]);
    }

    #[test]
    fn a_stranger_stands_apart_when_the_storm_is_most_of_the_fleet() {
        struct MostlyEast;
        impl Census for MostlyEast {
            fn size(&self) -> usize {
                203
            }

            fn count(&self, attribute: Attribute) -> usize {
                if attribute == Attribute::Label("dc", "east") { 200 } else { 3 }
            }
        }
        let symptom = |dc| Symptom {
            began: Time::default(),
            attributes: vec![Attribute::Label("dc", dc)],
            is_new: true,
        };
        let symptoms = Vec::from_iter(["east"; 200].into_iter().chain(["west"]).map(symptom));
        let sets = group(&symptoms, Duration::ZERO, &MostlyEast);
        assert_eq!(Vec::from_iter(sets.iter().map(Vec::len)), [200, 1]);
    }

    #[test]
    fn a_storm_that_no_label_explains_is_one_incident() {
        assert_eq!(at_once(0..600), [600]);
        assert_eq!(at_once(0..400), [400]);
        assert_eq!(at_once((0..600).step_by(7)), [86]);
        assert_eq!(at_once((0..600).filter(|agent| agent / 10 % 4 == 0)), [150]);
    }

    #[test]
    fn a_few_that_share_only_what_most_have_stay_apart() {
        assert_eq!(at_once([0, 201]), [1, 1]);
        assert_eq!(at_once([0, 201, 402]), [1, 1, 1]);
        assert_eq!(at_once([0, 200, 400]), [1, 1, 1]);
    }

    #[test]
    fn a_pause_ends_a_wave() {
        assert_eq!(sizes([(0, 0), (1, 5), (2, 10), (3, 17)]), [3, 1]);
    }
}
