//! The picture, fed as a server would feed it.

#![expect(clippy::unwrap_used, reason = "a panic is how a test fails")]

use std::collections::BTreeMap;

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use roost_model::AgentState::{self, Away, Down, Home, Searching};
use roost_model::{
    AgentName, AgentSet, Place, Placed, Relocation, ScenarioForecast, TopologyUpdate,
};
use roost_picture::{ListOrder, Palette, Picture, Raster, Rect, Spot, Step};
use serde_json::json;

const GREEN: [u8; 3] = [0, 200, 0];
const AMBER: [u8; 3] = [200, 150, 0];
const LATER: f64 = 10_000.0;

fn name(number: usize) -> AgentName {
    format!("web-{number:06}").parse().unwrap()
}

fn placed(
    state: AgentState,
    server: &str,
    primary: &str,
    agents: impl IntoIterator<Item = usize>,
) -> Placed {
    let place =
        Place { group: None, server: server.parse().ok(), primary: primary.parse().ok(), state };
    Placed { place, agents: agents.into_iter().map(name).collect() }
}

fn update(placed: impl Into<Vec<Placed>>) -> TopologyUpdate {
    TopologyUpdate { placed: placed.into(), ..TopologyUpdate::default() }
}

fn snapshot(servers: &[&str], placed: impl Into<Vec<Placed>>) -> TopologyUpdate {
    let server = |name| {
        serde_json::from_value(json!({
            "name": name, "address": name, "port": 1, "secure_port": 0, "mode": "normal",
            "since": "2026-01-01T00:00:00Z", "settling": false, "standby": false,
            "master": false, "weight": 1, "version": "", "host": "", "agent_count": 0,
            "assigned_count": 0, "unreachable_count": 0, "lease_ms": 0, "clock_offset_ms": 0,
            "connection_cap": 0, "results_per_second": 0,
        }))
    };
    let servers = servers.iter().map(|name| server(name).unwrap()).collect();
    TopologyUpdate { whole: true, servers: Some(servers), ..update(placed) }
}

/// The cards of `a`, `b` and `c` stand side by side with gaps of 100, and the tray below them.
fn lay_out(picture: &mut Picture, zoom: f32) {
    picture.place_cards(
        &|server| {
            let (x, y, width, height) = match server {
                Some(name) => {
                    (400.0 * f32::from(name.as_str().as_bytes()[0] - b'a'), 0.0, 300.0, 500.0)
                }
                None => (0.0, 520.0, 1100.0, 60.0),
            };
            Some(Rect { x: x * zoom, y: y * zoom, width: width * zoom, height: height * zoom })
        },
        zoom,
    );
}

/// `each` agents at home on `a`, and as many on `b`.
fn cloud(each: usize) -> Picture {
    let mut picture = Picture::default();
    let homes = [placed(Home, "a", "a", 0..each), placed(Home, "b", "b", each..2 * each)];
    picture.apply(snapshot(&["a", "b"], homes), 0.0);
    lay_out(&mut picture, 1.0);
    picture
}

fn spot(picture: &Picture, agent: usize) -> Spot {
    picture.spot_of(&name(agent)).unwrap()
}

fn card(picture: &Picture, agent: usize) -> String {
    spot(picture, agent).card.map_or("tray".into(), |server| server.to_string())
}

/// The names that a frame shows, and the column of each fully opaque pixel of a colour.
fn frame(
    picture: &mut Picture,
    palette: Palette,
    now: f64,
    colour: [u8; 3],
) -> (Vec<String>, Vec<usize>) {
    let mut raster = Raster::default();
    raster.reset(1100, 600, 1.0);
    let palette = Palette { states: [GREEN, AMBER, [200, 0, 0], [200, 0, 0]], ..palette };
    let labels = picture.draw(&mut raster, &palette, now).labels;
    let pixels =
        raster.bytes().chunks(4).enumerate().filter(|(_, it)| it[..3] == colour && it[3] == 255);
    (labels.into_iter().map(|it| it.text).collect(), pixels.map(|(at, _)| at % 1100).collect())
}

#[test]
fn at_every_size_each_agent_has_its_own_mark_inside_its_card_and_zooms_to_its_name() {
    for each in [5, 30, 1_000, 50_000] {
        let mut picture = cloud(each);
        assert!(frame(&mut picture, Palette::default(), 0.0, GREEN).1.len() >= 2 * each, "{each}");
        for zoom in [1.0, 2.5, picture.zoom_for_names().max(1.0) * 1.05] {
            lay_out(&mut picture, zoom);
            for agent in (0..2 * each).step_by(each / 5).chain([2 * each - 1]) {
                let Spot { cell, area, .. } = spot(&picture, agent);
                assert!(area.contains(cell.centre()), "{agent} of {each} at {zoom}");
                assert_eq!(picture.at(cell.centre()), Some(name(agent)), "{each} at {zoom}");
            }
        }
        assert_eq!(
            frame(&mut picture, Palette::default(), 0.0, GREEN).0[0],
            "web-000000",
            "{each}"
        );
    }
}

#[test]
fn a_failover_is_one_flight_that_shifts_no_other_mark_and_ends_in_the_old_seats() {
    let mut picture = cloud(1_000);
    let cells = |picture: &mut Picture| {
        lay_out(picture, 1.0);
        Vec::from_iter((0..2_000).map(|agent| spot(picture, agent).cell))
    };
    let before = cells(&mut picture);

    picture.apply(update([placed(Searching, "", "a", 0..1_000)]), 0.0);
    assert!(!picture.land(0.0) && card(&picture, 0) == "a");
    picture.apply(update([placed(Away, "b", "a", 0..1_000)]), 0.0);
    assert_eq!(cells(&mut picture)[1_000..], before[1_000..]);
    let mut between = |now| {
        frame(&mut picture, Palette::default(), now, AMBER).1.iter().any(|x| (310..390).contains(x))
    };
    assert_eq!([0.0, 500.0, LATER].map(&mut between), [false, true, false]);
    assert_eq!(picture.counts_on(Some(&"b".parse().unwrap())), [1_000, 1_000, 0, 0]);

    picture.apply(update([placed(Home, "a", "a", (0..1_000).rev())]), LATER);
    assert_eq!(cells(&mut picture), before);
}

#[test]
fn an_agent_that_is_down_goes_to_the_tray_and_a_snapshot_moves_and_removes() {
    let mut picture = cloud(2);
    picture.apply(update([placed(Down, "", "a", [0])]), 0.0);
    assert_eq!(card(&picture, 0), "tray");

    picture.land(LATER);
    picture.apply(snapshot(&["a", "b"], [placed(Away, "b", "a", [0, 1])]), LATER);
    assert!(picture.land(LATER), "the marks travel after a change of server too");
    assert_eq!([Home, Away, Down].map(|state| picture.count(state)), [0, 2, 0]);
    assert_eq!(picture.spot_of(&name(2)), None);
}

#[test]
fn a_what_if_holds_through_updates_and_ends_with_the_present() {
    let mut picture = cloud(2);
    let mut then = ScenarioForecast::default();
    then.forecast.moves.push(Relocation { agent: name(0), from: None, to: "b".parse().ok() });
    picture.suppose(&[], &then, 0.0);
    picture.apply(update([placed(Down, "", "a", [0, 1])]), 0.0);
    assert_eq!([card(&picture, 0), card(&picture, 1)], ["b", "tray"]);
    assert_eq!(spot(&picture, 0).agent.place.state, Away);

    picture.suppose(&[], &ScenarioForecast::default(), 0.0);
    assert_eq!(card(&picture, 0), "tray");
}

#[test]
fn a_check_is_not_shown_as_ok_on_an_agent_that_has_lost_its_server() {
    let mut picture = cloud(1);
    picture.set_colours(&[AgentSet { value: Some("ok".into()), agents: vec![name(0)] }]);
    let palette =
        || Palette { sets: Some(vec![GREEN]), sets_need_a_server: true, ..Palette::default() };
    assert!(!frame(&mut picture, palette(), 0.0, GREEN).1.is_empty());
    picture.apply(update([placed(Searching, "", "a", [0])]), 0.0);
    assert!(frame(&mut picture, palette(), 0.0, GREEN).1.is_empty());
}

#[test]
fn boxes_ranges_steps_and_the_table_pass_over_the_seats_of_those_that_are_away() {
    let mut picture = cloud(4);
    picture.apply(update([placed(Away, "b", "a", [1])]), 0.0);
    let (a, left) = ("a".parse().ok(), [0, 2, 3].map(name));
    assert_eq!(picture.within(Rect::between((0.0, 0.0), (350.0, 500.0))), left);
    assert_eq!(picture.between(&name(3), &name(0)).unwrap(), left);
    assert_eq!(picture.between(&name(0), &name(1)), None);
    assert_eq!(picture.step(a.as_ref(), Some(&name(0)), Step::Right), Some(name(2)));
    assert_eq!(picture.step(a.as_ref(), Some(&name(0)), Step::Left), None);
    assert_eq!(picture.step(a.as_ref(), Some(&name(7)), Step::Down), Some(name(0)));

    picture.set_matches(Some(&[0, 1, 2].map(name)));
    let (rows, total) = picture.list((ListOrder::State, true), 0, 2);
    assert_eq!(
        (Vec::from_iter(rows.into_iter().map(|it| it.name)), total),
        (vec![name(1), name(2)], 3)
    );
}

#[test]
fn after_any_updates_each_agent_has_one_seat_of_its_own() {
    for seed in 0..50 {
        let (mut picture, mut rng) = (Picture::default(), StdRng::seed_from_u64(seed));
        let mut truth = BTreeMap::<usize, Placed>::new();
        picture.apply(snapshot(&["a", "b", "c"], []), 0.0);
        for round in 0..80 {
            let (now, agent) = (f64::from(round) * 200.0, rng.random_range(0..12));
            let [server, primary] =
                [(); 2].map(|()| *["a", "b", "c", ""].choose(&mut rng).unwrap());
            match rng.random_range(0..10) {
                0 => {
                    truth.remove(&agent);
                    picture.apply(TopologyUpdate { removed: vec![name(agent)], ..update([]) }, now);
                }
                1 => {
                    truth.remove(&agent);
                    let servers = &["a", "b", "c"][..rng.random_range(1..4)];
                    picture.apply(snapshot(servers, Vec::from_iter(truth.values().cloned())), now);
                }
                2 => _ = picture.tidy(),
                _ => {
                    let state = *AgentState::ALL.choose(&mut rng).unwrap();
                    truth.insert(agent, placed(state, server, primary, [agent]));
                    picture.apply(update([truth[&agent].clone()]), now);
                }
            }
            lay_out(&mut picture, 1.0);
            let mut raster = Raster::default();
            raster.reset(200, 50, 1.0);
            picture.draw(&mut raster, &Palette::default(), now);

            assert_eq!(
                AgentState::ALL.iter().map(|it| picture.count(*it)).sum::<usize>(),
                truth.len()
            );
            assert_eq!(picture.count_in(None), truth.len());
            for (agent, Placed { place, .. }) in &truth {
                let spot = spot(&picture, *agent);
                assert_eq!(spot.agent.place, *place, "{seed}, {round}");
                assert_eq!(picture.at(spot.cell.centre()), Some(name(*agent)), "{seed}, {round}");
            }
        }
    }
}
