//! Shows a command as it goes: replies on standard output, and all else on standard error.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use roost_federation::News;
use roost_model::words::{count, number, span};
use roost_model::{CarriedReply, Missing, NetworkOutcome, Reply, Roundup};

use crate::process::print;

pub struct Display {
    /// It draws only on a terminal.
    bar: ProgressBar,
    json: bool,
}

impl Display {
    pub fn new(json: bool) -> Self {
        let style =
            ProgressStyle::with_template("{bar:40} {human_pos} of {human_len} answered, {elapsed}");
        let bar = ProgressBar::new(0).with_finish(ProgressFinish::AndClear);
        bar.set_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        bar.enable_steady_tick(Duration::from_millis(250));
        Self { bar, json }
    }

    pub fn tell(&self, news: News) {
        match news {
            News::Asked(agents) => self.bar.inc_length(agents as u64),
            News::Reply(reply) => {
                self.bar.inc(1);
                if !self.json {
                    let _the_summary_is_still_of_use = self.bar.suspend(|| print(line(reply)));
                }
            }
            News::Over(outcome) => self.bar.suspend(|| eprintln!("{}", verdict(outcome))),
        }
    }

    pub fn conclude(&self, roundup: &Roundup) -> Result<()> {
        self.bar.finish_and_clear();
        if self.json {
            return print(serde_json::to_string(roundup)?);
        }
        let mut absent: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for Missing { network, agent, reason } in &roundup.missing {
            absent.entry((network, reason)).or_default().extend(agent.iter().map(|it| it.as_str()));
        }
        for ((network, reason), agents) in absent.iter().filter(|(_, agents)| !agents.is_empty()) {
            let (place, many) = (prefix(network.as_ref()), count(agents.len(), "agent"));
            eprintln!("{place}{many} {reason}: {}", agents.join(" "));
        }
        Ok(())
    }
}

fn prefix(network: Option<&impl std::fmt::Display>) -> String {
    network.map(|network| format!("{network}: ")).unwrap_or_default()
}

fn line(CarriedReply { network, broker, reply }: &CarriedReply) -> String {
    let Reply { server, latency_ms, observation, .. } = reply;
    let network = network.as_ref().map(|network| format!("{network:10} ")).unwrap_or_default();
    let broker = broker.as_ref().map(|broker| format!("broker {broker}, ")).unwrap_or_default();
    // Another site's text must not steer this terminal.
    let output = observation.output.replace(char::is_control, " ");
    let (agent, status) = (reply.responder(), observation.status);
    format!(
        "{network}{agent:20} {status:8} {latency_ms:5} ms  {output}  (via {broker}server {server})"
    )
}

fn verdict(outcome: &NetworkOutcome) -> String {
    let NetworkOutcome { network, asked, answered, retries, elapsed_ms, failure } = outcome;
    let (asked, took) = (count(*asked, "agent"), span(Duration::from_millis(*elapsed_ms)));
    let retried = match retries {
        0 => String::new(),
        1 => ", after 1 retry".to_owned(),
        _ => format!(", after {retries} retries"),
    };
    let counted = format!("{} of {asked} answered in {took}{retried}.", number(*answered));
    let verdict = match failure {
        Some(why) if outcome.asked == 0 => why.clone(),
        Some(why) => format!("{counted} {why}"),
        None => counted,
    };
    prefix(network.as_ref()) + &verdict.replace(char::is_control, " ")
}
