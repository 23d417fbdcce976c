//! Whether a change to servers, agents or groups stays within a limited operator's groups.

use roost_model::search::{AgentField, On, Search, Term, is_glob};
use roost_model::{AgentName, AlertSubject, GroupName, Instruction, Mode, Problem, ServerName};

use super::Limit;
use crate::progress::unfinished_rebalance;
use crate::rows::{CommandRow, GroupRow, RebalanceRow, ServerRow, Targets};
use crate::state::State;

fn group_of_server<'a>(state: &'a State, name: &ServerName) -> Option<&'a GroupName> {
    state.group_name(state.servers.get(name)?.group_id)
}

fn group_of_agent<'a>(state: &'a State, name: &AgentName) -> Option<&'a GroupName> {
    state.group_name(state.agents.get(name)?.group_id)
}

impl Limit<'_> {
    pub(super) fn own_server(&self, name: &ServerName) -> Result<(), Problem> {
        self.caller
            .permit_member(format_args!("The server {name}"), group_of_server(self.before, name))
    }

    fn own_agent(&self, name: &AgentName) -> Result<(), Problem> {
        self.caller
            .permit_member(format_args!("The agent {name}"), group_of_agent(self.before, name))
    }

    pub(super) fn agent(&self, name: &AgentName) -> Result<(), Problem> {
        self.own_agent(name)?;
        let group = group_of_agent(self.after, name);
        self.caller.permit_group(format_args!("Moving the agent {name}"), group)
    }

    pub(super) fn server(&self, row: &ServerRow) -> Result<(), Problem> {
        let name = &row.name;
        self.own_server(name)?;
        self.caller
            .permit_group(format!("Moving the server {name}"), group_of_server(self.after, name))?;
        // Every agent has every server on its list, and would take its secret to the new address.
        let before = self.before.server(name)?;
        if (&before.endpoint, &before.second_endpoint) != (&row.endpoint, &row.second_endpoint) {
            return self.caller.permit_cloud_wide("Changing a server's endpoint");
        }
        let is_normal = |server: &ServerRow| server.mode() == Mode::Normal;
        if is_normal(before)
            && !is_normal(row)
            && !self.after.servers.values().any(ServerRow::accepts_agents)
        {
            return self.caller.permit_cloud_wide("Taking the last normal server out of service");
        }
        Ok(())
    }

    /// Other people's queries name groups, so a name is the cloud's. A rule is its group's.
    pub(super) fn group(&self, row: &GroupRow) -> Result<(), Problem> {
        let name = &row.name;
        let before = self.before.groups.get(&row.id).filter(|it| it.name == *name && !row.deleted);
        let Some(before) = before else {
            return self.caller.permit_cloud_wide("Creating, renaming or deleting a group");
        };
        self.caller.permit_group("Changing its rule", Some(name))?;
        if self.takes_no_others(before, row) {
            return Ok(());
        }
        Err(self.caller.refusal(
            format!("This rule of {name} could later take agents from other groups"),
            "You can narrow the rule, remove it, or have it list your own agents with name:.",
        ))
    }

    /// A rule goes on moving agents as they enrol and as their labels change, when there is no caller to check.
    fn takes_no_others(&self, before: &GroupRow, after: &GroupRow) -> bool {
        let terms =
            |row: &GroupRow| Some(row.query.as_ref()?.parse::<Search<AgentField>>().ok()?.terms);
        let Some(new) = terms(after) else { return after.query.is_none() };
        let is_narrower = after.priority <= before.priority
            && terms(before).is_some_and(|old| old.iter().all(|term| new.contains(term)));
        let is_own = |value: &String| {
            let mut named = self
                .before
                .agents
                .keys()
                .filter(|it| it.as_str().eq_ignore_ascii_case(value))
                .peekable();
            !is_glob(value) && named.peek().is_some() && named.all(|it| self.own_agent(it).is_ok())
        };
        let lists_own = |term: &Term<AgentField>| {
            term.on == On::Field(AgentField::Name)
                && !term.negated
                && term.values.iter().all(is_own)
        };
        is_narrower || new.iter().any(lists_own)
    }

    /// There is one rebalance at a time. They may add their own agents to it, and steer it if it moves no others.
    pub(super) fn rebalance(&self, row: &RebalanceRow) -> Result<(), Problem> {
        let running = unfinished_rebalance(self.before);
        let is_new = |name: &&AgentName| running.is_none_or(|it| !it.agents.contains(*name));
        row.agents.iter().filter(is_new).try_for_each(|name| self.own_agent(name))?;
        let Some(running) = running else { return Ok(()) };
        let is_left_alone = running.pace == row.pace && running.agents.is_subset(&row.agents);
        let mut present = running.agents.iter().filter(|it| self.before.agents.contains_key(*it));
        if is_left_alone || present.all(|name| self.own_agent(name).is_ok()) {
            return Ok(());
        }
        Err(self.caller.refusal(
            "The rebalance that is under way moves agents of other groups",
            "Leave its pace as it is, or wait until it is over.",
        ))
    }

    pub(super) fn command(&self, row: &CommandRow) -> Result<(), Problem> {
        let Targets::Agents(agents) = &row.targets else {
            return self.caller.permit_cloud_wide("Running a monitor");
        };
        agents.keys().try_for_each(|name| self.own_agent(name))?;
        match &row.instruction {
            Instruction::FailoverSwitch { server } => self.own_server(server),
            Instruction::Unknown => self.caller.permit_cloud_wide("An unknown command"),
            Instruction::Ping
            | Instruction::Facts
            | Instruction::RunCheck { .. }
            | Instruction::FailoverList
            | Instruction::FailoverCheck
            | Instruction::FailoverReset => Ok(()),
        }
    }

    /// An alert belongs where the filter `group:` finds it.
    pub(super) fn alert(&self, subject: &AlertSubject) -> Result<(), Problem> {
        match (&subject.group, &subject.agent, &subject.server) {
            (Some(group), ..) => self.caller.permit_group("Handling this alert", Some(group)),
            (None, Some(agent), _) => self.own_agent(agent),
            (None, None, Some(server)) => self.own_server(server),
            (None, None, None) => {
                self.caller.permit_cloud_wide("Handling an alert that is about no group")
            }
        }
    }
}
