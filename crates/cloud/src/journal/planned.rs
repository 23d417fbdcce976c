//! Decisions that plan. The planner runs outside the lock, and its plan lands only on the state that it was
//! made from. Only a plan that has just proved quick is made again under the lock, if it no longer fits.
//!
//! A plan is kept under a digest of the groups, weights and lists that it was made from, so a change finds the plan
//! of its own preview. Connects, verdicts and maintenance change none of those, and so neither wait for a plan nor
//! spoil it. Enrolments and other plans do spoil it. A server whose plan has been overtaken commits a claim, during
//! which no other server's plan lands, and tries again. The claim lapses by itself.

use std::sync::Arc;
use std::time::{Duration, Instant};

use roost_model::{ChangeOptions, Problem, Proposed};
use roost_state::planning::{claim_planning, is_claimed_by_another, release_planning};
use roost_state::rehearsal::{preview, with_options};
use roost_state::{Actor, Commit, Draft, State, Undecided};
use roost_store::Result;
use tokio::task::block_in_place;
use tokio::time::sleep;
use uuid::Uuid;

use super::Journal;

const MOST_TRIES: usize = 8;
/// A claim lasts twice as long as the last plan took, and this much longer.
const CLAIM_MARGIN: Duration = Duration::from_secs(3);
/// To make such a plan again holds the lock for less time than another try would on a distant database.
const QUICK: Duration = Duration::from_millis(50);

impl Journal {
    /// Makes a change that an operator has asked for, or only shows what it would do.
    pub async fn propose<T>(
        &self,
        actor: impl Into<Actor>,
        options: &ChangeOptions,
        use_case: impl Fn(&mut Draft) -> Result<T, Problem>,
    ) -> Result<Proposed<T>, Problem> {
        let use_case = |draft: &mut Draft| with_options(draft, options, &use_case);
        if !options.dry_run {
            return self.plan(actor, use_case).await.map(Proposed::Made);
        }
        Ok(Proposed::Previewed(Box::new(self.rehearse(actor, use_case, preview).await?)))
    }

    /// Looks at what a use case would change, and commits nothing.
    pub async fn rehearse<T, U>(
        &self,
        actor: impl Into<Actor>,
        use_case: impl Fn(&mut Draft) -> Result<T, Problem>,
        look: impl FnOnce(&Commit) -> U,
    ) -> Result<U, Problem> {
        self.catch_up().await?;
        let (state, context) = (self.state(), self.context(actor, Uuid::new_v4()));
        block_in_place(|| {
            loop {
                match roost_state::decide(Arc::clone(&state), context.clone(), &use_case) {
                    Ok((_, commit)) => return Ok(look(&commit)),
                    Err(Undecided::Refused(problem)) => return Err(problem),
                    Err(Undecided::NeedsPlan(request)) => self.plans.make(request),
                }
            }
        })
    }

    /// As [`Self::decide`], for a use case that may need a plan. If another server's plan overtakes it, it
    /// claims the right to plan, so that it lands at the next try.
    pub async fn plan<T>(
        &self,
        actor: impl Into<Actor>,
        use_case: impl Fn(&mut Draft) -> Result<T, Problem>,
    ) -> Result<T, Problem> {
        let actor = &actor.into();
        let (own, seed) = (self.store.incarnation(), Uuid::new_v4());
        // Lists that need no plan would overtake this process's slow one, and its claim does not hold them.
        let gives_lists = || {
            let decided = roost_state::decide(self.state(), self.context(actor, seed), &use_case);
            decided.is_ok_and(|(_, commit)| commit.is_planned)
        };
        if self.planning.try_lock().is_err() && block_in_place(gives_lists) {
            drop(self.planning.lock().await);
        }
        let needed = || match block_in_place(|| {
            roost_state::decide(self.state(), self.context(actor, seed), &use_case)
        }) {
            Err(Undecided::NeedsPlan(request)) => Some(request),
            Ok(_) | Err(Undecided::Refused(_)) => None,
        };
        let (mut turn, mut took) = (None, None::<Duration>);
        let mut outcome = Err(Problem::unavailable(
            "Other changes kept overtaking this one, so it was not made.",
        ));
        for tries in 0..MOST_TRIES {
            if turn.is_none() && (tries > 0 || needed().is_some()) {
                turn = Some(self.planning.lock().await);
            }
            // A first try may only have been behind, and a claim costs two commits.
            let claims = tries > 1 || tries == 1 && took.is_some();
            if claims {
                self.claim(actor, 2 * took.unwrap_or_default() + CLAIM_MARGIN).await?;
            }
            let began = Instant::now();
            if let Some(request) = turn.as_ref().and_then(|_| needed()) {
                block_in_place(|| self.plans.make(request));
                took = Some(began.elapsed());
            }
            let is_quick = took.is_some_and(|took| took < QUICK);
            if is_quick && !claims {
                // It cannot be overtaken, so the next decision may follow it into the batch.
                turn = None;
            }

            // The claim is the process's, and so is only for whoever has the turn to release.
            let has_turn = turn.is_some();
            let release = |draft: &mut Draft| {
                use_case(draft).inspect(|_| {
                    if has_turn {
                        release_planning(draft, own)
                    }
                })
            };
            let land = |state: Arc<State>| {
                let must_yield = is_claimed_by_another(&state, own, self.now());
                let decide =
                    || roost_state::decide(Arc::clone(&state), self.context(actor, seed), release);
                let decided = block_in_place(|| match decide() {
                    Err(Undecided::NeedsPlan(request)) if is_quick && !must_yield => {
                        self.plans.make(request);
                        decide()
                    }
                    decided => decided,
                });
                match decided {
                    Ok((answer, commit)) if !(commit.is_planned && must_yield) => {
                        (Some(Ok(answer)), Some(commit))
                    }
                    Ok(_) | Err(Undecided::NeedsPlan(_)) => (None, None),
                    Err(Undecided::Refused(problem)) => (Some(Err(problem)), None),
                }
            };
            match self.in_batch(land).await? {
                Some(Ok(answer)) => return Ok(answer),
                Some(Err(problem)) => {
                    outcome = Err(problem);
                    break;
                }
                None => {}
            }
        }
        if turn.is_none() {
            return outcome;
        }
        let release = |draft: &mut Draft| {
            release_planning(draft, own);
            Ok(())
        };
        self.converge(actor, release).await.and(outcome)
    }

    /// Waits until no other process has claimed the right to plan, and claims it.
    async fn claim(&self, actor: &Actor, length: Duration) -> Result<(), Problem> {
        let own = self.store.incarnation();
        while !self.decide(actor, |draft| Ok(claim_planning(draft, own, length))).await? {
            while is_claimed_by_another(&self.state(), own, self.now()) {
                sleep(Duration::from_millis(25)).await;
                self.catch_up().await?;
            }
        }
        Ok(())
    }
}
