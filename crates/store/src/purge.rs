//! What the master deletes, a batch at a time, so that no table grows for ever.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use roost_model::{Blackout, Time};

use crate::change_log::{CommitRow, forget_changes};
use crate::connection::Connection;
use crate::diffs::{DiffRow, SnapshotRow};
use crate::incident_report::LossRow;
use crate::last_uses::LastUseRow;
use crate::password_tries::{TriesRow, WINDOW};
use crate::sql::{PURGE_BATCH, Record, Sql, columns, put, select, sql};
use crate::{
    AlertRow, CommandRow, CredentialRow, DrillRow, FailoverRow, Fenced, FormerAgentRow, GroupRow,
    IncidentRow, LatestRow, ModeChangeRow, MonitorChangeRow, MonitorRow, MoveRow, NotificationRow,
    PeerRow, ReceiverFailureRow, ReceiverRow, ReplyRow, Result, RevokedAgentRow, RolloutRow,
    SecretRow, SeverityChangeRow, Store, StreamRow, TermRow, WindowRunRow, WriterRow, chunks,
    events,
};

const DAY: Duration = Duration::from_hours(24);

/// The time by which the oldest row of results is purged.
pub async fn oldest_result(store: &Store) -> Result<Option<Time>> {
    let oldest = sql("SELECT MIN(at) FROM (SELECT MIN(stored_at) AS at FROM results \
         UNION ALL SELECT MIN(newest_at) FROM packed_results) oldest");
    oldest.value(&mut store.connection().await?).await
}

impl Fenced {
    /// Deletes a batch of the history from before `cutoff`, and says how many rows that was. Of the audit
    /// trail, only what is also from before `audit_cutoff` goes.
    pub async fn purge_history(&mut self, cutoff: Time, audit_cutoff: Time) -> Result<u64> {
        let connection = &mut self.connection;
        let older = |column| sql(column).push(" < ").bind(&cutoff);
        let mut deleted = events::purge_batch(connection, cutoff, audit_cutoff).await?.rows;
        deleted += purge::<MoveRow>(connection, older("at")).await?;
        deleted += purge::<CommitRow>(connection, older("at")).await?;
        deleted += purge_replay(connection, cutoff).await?;
        deleted += purge::<FailoverRow>(connection, older("at")).await?;
        deleted += purge::<DrillRow>(connection, older("ended_at")).await?;
        deleted += purge::<RolloutRow>(connection, older("ended_at")).await?;
        // A monitor's last status still holds, unless nobody probes it any more.
        let outdated = older("at").push(
            " AND (owner IS NULL OR EXISTS (SELECT 1 FROM monitor_changes WHERE check_id = old.check_id \
             AND rev > old.rev AND at < ",
        );
        deleted += purge::<MonitorChangeRow>(connection, outdated.bind(&cutoff).push("))")).await?;
        deleted += purge::<Blackout>(connection, older("ended_at")).await?;
        deleted += purge::<WindowRunRow>(connection, older("ended_at")).await?;
        deleted += purge::<LossRow>(connection, older("at")).await?;
        deleted += purge::<FormerAgentRow>(connection, older("removed_at")).await?;
        deleted += purge::<SeverityChangeRow>(connection, older("at")).await?;
        deleted += purge::<AlertRow>(connection, older("resolved_at")).await?;
        deleted += purge::<IncidentRow>(connection, older("resolved_at")).await?;
        deleted +=
            purge::<NotificationRow>(connection, older("delivery <> 'pending' AND queued_at"))
                .await?;
        deleted += purge::<CredentialRow>(connection, older("expires_at")).await?;
        // A term or a mode still holds until the next begins, so it is the next one's age that counts.
        let ended = older("epoch + 1 IN (SELECT epoch FROM terms WHERE began_at").push(")");
        deleted += purge::<TermRow>(connection, ended).await?;
        let left = older(
            "EXISTS (SELECT 1 FROM mode_changes WHERE server = old.server AND rev > old.rev AND at",
        );
        deleted += purge::<ModeChangeRow>(connection, left.push(")")).await?;
        if deleted > 0 {
            let mark = sql("UPDATE history_marks SET complete_since = ").bind(&cutoff);
            mark.push(" WHERE complete_since < ").bind(&cutoff).run(connection).await?;
        }
        Ok(deleted)
    }

    /// The same for results and commands, which have a retention of their own.
    pub async fn purge_results(&mut self, cutoff: Time) -> Result<u64> {
        let connection = &mut self.connection;
        let older = |column, cutoff: Time| sql(column).push(" < ").bind(&cutoff);
        if let deleted @ 1.. = chunks::purge_batch(connection, cutoff).await? {
            return Ok(deleted);
        }
        // A check may run only once a day, and its latest result is wanted until the next.
        let mut deleted = purge::<LatestRow>(connection, older("stored_at", cutoff - DAY)).await?;
        deleted += purge::<CommandRow>(connection, older("expires_at", cutoff)).await?;
        deleted += purge::<crate::NonceRow>(connection, older("expires_at", cutoff)).await?;
        Ok(deleted
            + purge::<ReplyRow>(connection, sql("command NOT IN (SELECT command FROM commands)"))
                .await?)
    }

    /// Deletes a batch of the rows that only tell states of a removal. Every state has seen those that are
    /// a day old, as one that falls an hour behind is read anew.
    pub async fn purge_removals(&mut self, now: Time) -> Result<u64> {
        let connection = &mut self.connection;
        let day_old = sql("SELECT COALESCE(MAX(revision), 0) FROM revision_times WHERE at < ");
        let seen: i64 = day_old.bind(&(now - DAY)).value(connection).await?;
        let unless_new = |condition| sql(condition).push(" AND rev < ").bind(&seen);
        let mut deleted = purge::<CredentialRow>(connection, unless_new("revoked = 1")).await?;
        deleted += purge::<GroupRow>(connection, unless_new("deleted = 1")).await?;
        deleted += purge::<PeerRow>(connection, unless_new("way IS NULL")).await?;
        deleted += purge::<SecretRow>(connection, unless_new("value IS NULL")).await?;
        deleted += purge::<RevokedAgentRow>(connection, unless_new("expiry IS NOT NULL")).await?;
        let of_removed_agent = sql("NOT EXISTS (SELECT 1 FROM agents WHERE name = old.agent)");
        deleted += purge::<LatestRow>(connection, of_removed_agent).await?;
        deleted += forget_changes(connection, now).await?;
        let unprobed = "owner IS NULL AND check_id NOT IN (SELECT check_id FROM monitor_changes)";
        deleted += purge::<MonitorRow>(connection, unless_new(unprobed)).await?;
        let idle = unless_new("id NOT IN (SELECT writer FROM authored)");
        Ok(deleted + purge::<WriterRow>(connection, idle).await?)
    }

    /// Deletes a batch of the lapsed counts of passwords, and of the last uses of what is not among the `known`.
    pub async fn purge_uses(&mut self, known: &BTreeSet<uuid::Uuid>, now: Time) -> Result<u64> {
        let connection = &mut self.connection;
        let lapsed = sql("began_at < ").bind(&(now - 2 * WINDOW));
        let deleted = purge::<TriesRow>(connection, lapsed).await?;
        // A recent use may be of something that is newer than the state which `known` comes from.
        let settled = sql("SELECT id FROM last_uses WHERE at < ").bind(&(now - DAY));
        let mut gone = settled.all::<(uuid::Uuid,)>(connection).await?;
        gone.retain(|(id,)| !known.contains(id));
        if gone.is_empty() {
            return Ok(deleted);
        }
        let batch = gone.into_iter().take(PURGE_BATCH as usize);
        let listed = sql("id IN (").separated(batch, ", ", |sql, (id,)| sql.bind(&id)).push(")");
        Ok(deleted + purge::<LastUseRow>(connection, listed).await?)
    }

    /// Notes the revision that the cloud has reached, for [`Self::purge_removals`].
    pub async fn record_revision(&mut self, now: Time) -> Result<()> {
        let note = sql("INSERT INTO revision_times SELECT ").bind(&now);
        let note = note.push(", revision FROM cloud WHERE TRUE ON CONFLICT DO NOTHING");
        note.run(&mut self.connection).await?;
        let forget = sql("DELETE FROM revision_times WHERE at < ").bind(&(now - 2 * DAY));
        forget.run(&mut self.connection).await.map(drop)
    }

    /// Forgets a batch of the agents that were removed before `cutoff`.
    pub async fn purge_revoked_agents(&mut self, cutoff: Time) -> Result<u64> {
        let oldest = select::<RevokedAgentRow>().push(" ORDER BY rev LIMIT ").bind(&PURGE_BATCH);
        let oldest: Vec<RevokedAgentRow> = oldest.all(&mut self.connection).await?;
        let Some(last) = oldest.iter().take_while(|row| row.removal.at < cutoff).last() else {
            return Ok(0);
        };
        purge::<RevokedAgentRow>(&mut self.connection, sql("rev <= ").bind(&last.rev)).await
    }

    /// Adds up a batch of the streams that were last heard of before `cutoff`, into one row for each agent,
    /// so that its ledger stays whole. The streams of removed agents go.
    ///
    /// Only its mark keeps a stream's results from being stored again, so a stream outlasts them. Each `DELETE`
    /// looks at `heard_at` itself, and so spares a stream whose delivery it has had to wait for.
    pub async fn purge_streams(&mut self, cutoff: Time) -> Result<u64> {
        let connection = &mut self.connection;
        let cutoff = chunks::none_before(connection).await?.map_or(cutoff, |it| it.min(cutoff));
        let orphaned = sql("DELETE FROM streams WHERE heard_at < ").bind(&cutoff).push(
            " AND (agent, id) IN (SELECT agent, id FROM streams old WHERE heard_at < $1 AND NOT EXISTS \
             (SELECT 1 FROM agents WHERE name = old.agent AND enrolled_at <= old.heard_at) LIMIT ",
        );
        if let deleted @ 1.. = orphaned.bind(&PURGE_BATCH).push(")").run(connection).await? {
            return Ok(deleted);
        }
        // An agent that has been away for long may yet deliver the streams that it last told of.
        let superseded = select::<StreamRow>()
            .push(" old WHERE id <> 0 AND heard_at < ")
            .bind(&cutoff)
            .push(" AND heard_at < (SELECT MAX(heard_at) FROM streams WHERE agent = old.agent) LIMIT 100");
        let superseded: Vec<StreamRow> = superseded.all(connection).await?;
        let mut by_agent = BTreeMap::<_, Vec<_>>::new();
        for stream in &superseded {
            by_agent.entry(&stream.agent).or_default().push(stream.id);
        }
        for (agent, ids) in by_agent {
            let taken = sql("DELETE FROM streams WHERE agent = ").bind(agent);
            let taken = taken.push(" AND (id = 0 OR heard_at < ").bind(&cutoff);
            let taken = taken.push(" AND id IN (").bind_each(ids).push(")) RETURNING ");
            let taken = columns::<StreamRow>(taken);
            let sum = taken.all(connection).await?.into_iter().map(as_sum).reduce(add_up);
            put::<StreamRow>(connection, sum.as_slice()).await?;
        }
        Ok(superseded.len() as u64)
    }

    /// Forgets the receivers, and with them the old URLs, that are not `in_use` and have nothing pending.
    pub async fn purge_receivers(&mut self, in_use: &[uuid::Uuid]) -> Result<u64> {
        let unused = |column| {
            let pending = " NOT IN (SELECT receiver FROM notifications \
                 WHERE delivery = 'pending' AND receiver IS NOT NULL) AND ";
            let ids = in_use.iter().copied().chain([uuid::Uuid::nil()]);
            sql(column).push(pending).push(column).push(" NOT IN (").bind_each(ids).push(")")
        };
        let deleted = purge::<ReceiverRow>(&mut self.connection, unused("id")).await?;
        Ok(deleted + purge::<ReceiverFailureRow>(&mut self.connection, unused("receiver")).await?)
    }
}

/// The moments from `cutoff` on are rebuilt from the last snapshot before it, so that one stays.
async fn purge_replay(connection: &mut Connection, cutoff: Time) -> Result<u64> {
    let kept = sql("SELECT COALESCE(MAX(revision), 0) FROM snapshots WHERE at <= ").bind(&cutoff);
    let kept: i64 = kept.value(connection).await?;
    let earlier = || sql("revision < ").bind(&kept);
    // Snapshots go first, so that none is left without its diffs.
    match purge::<SnapshotRow>(connection, earlier()).await? {
        0 => purge::<DiffRow>(connection, earlier()).await,
        deleted => Ok(deleted),
    }
}

/// A stream that is over, in the form of the row that sums such streams up. What it never delivered is lost.
fn as_sum(stream: StreamRow) -> StreamRow {
    let produced = (stream.last_seq + 1).saturating_sub(stream.first_seq);
    let dropped = stream.dropped + stream.last_seq.saturating_sub(stream.mark);
    StreamRow { id: 0, first_seq: 1, last_seq: produced, mark: produced, dropped, ..stream }
}

fn add_up(one: StreamRow, other: StreamRow) -> StreamRow {
    StreamRow {
        last_seq: one.last_seq + other.last_seq,
        mark: one.mark + other.mark,
        dropped: one.dropped + other.dropped,
        dropped_at: one.dropped_at.max(other.dropped_at),
        heard_at: one.heard_at.max(other.heard_at),
        ..one
    }
}

/// Deletes a batch of the rows that meet `condition`, in which the table is called `old`.
async fn purge<R: Record>(connection: &mut Connection, condition: Sql) -> Result<u64> {
    let head =
        sql("DELETE FROM ").push(R::TABLE).push(" WHERE (").push(R::KEY).push(") IN (SELECT ");
    let head = head.push(R::KEY).push(" FROM ").push(R::TABLE).push(" old WHERE ");
    condition.after(&head).push(" LIMIT ").bind(&PURGE_BATCH).push(")").run(connection).await
}
