//! Whatever a plugin prints becomes a result that can be spooled and stored.

use roost_fuzz::{check, mutated_text};

use super::{Ending, read};

fn outputs() -> Vec<String> {
    let long =
        "DISK OK | /=2643MB;5948;5958;0;5968\n/boot 68 MB; | 'it''s full'=-1.5e2%;;\nrta=0,25ms";
    [long, "PING WARNING - loss 20% | pl=20%;10;50 lost=U up=4,down=1 v=5m3", ""]
        .map(str::to_owned)
        .into()
}

#[test]
fn fuzzed_output_stays_within_the_limits_of_a_result() {
    check(5_000, (-1..6, mutated_text(outputs())), |(exit_code, output)| {
        let observation = read(Some(exit_code), &output, Ending::Whole).bounded();
        let fits = |text: &str, longest| {
            text.chars().count() <= longest && !text.contains(char::is_control)
        };
        assert!(fits(&observation.output, 500) && !observation.output.is_empty());
        assert!(observation.metrics.len() <= 32);
        for metric in &observation.metrics {
            assert!(metric.value.is_finite() && !metric.name.is_empty());
            assert!(fits(&metric.name, 64) && fits(&metric.unit, 12));
        }
        assert_eq!(observation.clone().bounded(), observation, "a server cuts nothing more");
    });
}
