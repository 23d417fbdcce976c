//! Times the planner on 100,000 agents and 50 servers.

use std::error::Error;
use std::time::Instant;

use roost_engine::planner::{Census, plan};
use roost_model::Weight;
use roost_model::layout::{AgentSlot, Layout, ServerSlot};

fn main() -> Result<(), Box<dyn Error>> {
    let mut layout = Layout {
        servers: (0..50).map(server).collect::<Result<_, _>>()?,
        agents: (0..100_000).map(agent).collect::<Result<_, _>>()?,
    };
    replan("plan from empty lists", &mut layout);

    // Enrolled lists follow no pattern, which is harder on the caches than a plan's.
    layout.agents.iter_mut().for_each(|agent| agent.failover_list.clear());
    layout.agents.sort_by(|a, b| a.name.cmp(&b.name));
    let lists = Census::of(&layout).enrol();
    for (agent, (_, list)) in layout.agents.iter_mut().zip(lists) {
        agent.failover_list = list;
    }
    replan("plan with nothing to change", &mut layout);
    layout.servers.push(server(50)?);
    replan("plan after adding a server", &mut layout);
    layout.servers.remove(0);
    replan("plan after removing a server", &mut layout);

    for number in 100_000..100_500 {
        layout.agents.push(agent(number)?);
    }
    let census = timed("take a census", || Census::of(&layout));
    timed("enrol 500 more agents", || census.enrol());
    Ok(())
}

fn server(number: usize) -> Result<ServerSlot, Box<dyn Error>> {
    let name = format!("server-{number}").parse()?;
    Ok(ServerSlot { name, group: None, weight: Weight::default() })
}

fn agent(number: usize) -> Result<AgentSlot, Box<dyn Error>> {
    let name = format!("agent-{number}").parse()?;
    Ok(AgentSlot { name, group: None, failover_list: Vec::new() })
}

fn replan(what: &str, layout: &mut Layout) {
    let lists = timed(what, || plan(layout));
    for (agent, list) in layout.agents.iter_mut().zip(lists) {
        agent.failover_list = list;
    }
}

fn timed<T>(what: &str, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let outcome = std::hint::black_box(work());
    println!("{what:<30}{:>6} ms", start.elapsed().as_millis());
    outcome
}
