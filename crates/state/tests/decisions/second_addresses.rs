//! A second address leads to one server only.

use roost_state::membership::{Joining, check_admissible, join};
use roost_state::rows::Incarnation;

use crate::builder::Cloud;
use crate::steps::{joining, name};

#[test]
fn an_address_that_a_server_has_already_is_refused() {
    let with_second =
        |server, second: &str| Joining { second_endpoint: Some(name(second)), ..joining(server) };
    let mut cloud = Cloud::with(&["a"], 0);
    cloud.answer(|draft| join(draft, &with_second("b", "nat.example:8001"), Incarnation(77)));
    let check = |server: Joining| check_admissible(&cloud.state, &server);

    for taken in ["nat.example:8001", "a.example:7080", "c.example:7080"] {
        assert!(check(with_second("c", taken)).unwrap_err().detail.contains(taken));
    }
    assert!(check(Joining { endpoint: name("nat.example:8001"), ..joining("c") }).is_err());
    assert!(check(with_second("c", "nat.example:8002")).is_ok());
    assert!(check(with_second("b", "nat.example:8001")).is_ok());
}
