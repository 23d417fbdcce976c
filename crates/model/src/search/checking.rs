//! Refuses a search that could never match, so that a typing error does not pass for "nothing is wrong".

use super::address::is_address;
use super::{
    AgentField, Filter, On, Search, Term, Values, matches_value, split_unquoted, version_range,
};
use crate::words::{excerpt, suggestion};
use crate::{LabelKey, Problem};

impl<F: Filter> Search<F> {
    /// Reads a search that someone has just given. A stored one is only parsed: a mistake in one of
    /// its values must not stop the others from matching.
    pub fn checked(text: &str) -> Result<Self, Problem> {
        let search: Self = text.parse()?;
        for term in &search.terms {
            match &term.on {
                On::Text => {}
                On::Label(key) => check_label::<F>(key)?,
                On::Field(filter) => search.check_filter(*filter, term)?,
            }
        }
        F::contradiction(&search).map_or(Ok(search), |why| Err(cannot_match(why)))
    }

    /// Reads a search that picks what a change acts on. A term without a value, as an unset variable of a
    /// shell leaves it, would make that search wider than it was meant.
    pub fn complete(text: &str) -> Result<Self, Problem> {
        let search = Self::checked(text)?;
        let words =
            split_unquoted(text, char::is_whitespace).into_iter().filter(|it| !it.is_empty());
        match words.count() {
            0 => Err(Problem::invalid("The search is empty. To mean all, write name:*.")),
            words if words > search.terms.len() => Err(Problem::invalid(
                "A term of the search has no value. Give it one, or * for any.",
            )),
            _ => Ok(search),
        }
    }

    pub(super) fn terms_on(&self, filter: F) -> impl Iterator<Item = &Term<F>> {
        self.terms.iter().filter(move |term| term.on == On::Field(filter))
    }

    fn check_filter(&self, filter: F, term: &Term<F>) -> Result<(), Problem> {
        let values = filter.values();
        term.values.iter().try_for_each(|value| check_value(filter, &values, value))?;
        let meets_all = |word: &&str| self.terms_on(filter).all(|term| term.holds_for([*word]));
        match values {
            Values::OneOf(words) if !words.iter().any(meets_all) => Err(cannot_match(&format!(
                "every term must hold, and no {filter} meets them all. For either of two, write \
                 {filter}:A,B"
            ))),
            _ => Ok(()),
        }
    }
}

impl Search<AgentField> {
    /// Reads a search that looks only at names and labels, so that no failover and no group changes its answer.
    pub fn of_names_and_labels(text: &str) -> Result<Self, Problem> {
        let search = Self::complete(text)?;
        let other = search.terms.iter().find_map(|term| match term.on {
            On::Field(filter) if filter != AgentField::Name => Some(filter),
            _ => None,
        });
        other.map_or(Ok(search), |filter| {
            Err(Problem::invalid(format!(
                "This search may use labels, name: and text, but not {filter}:, which can change \
                 while the agent stays the same. Give the agents a label instead."
            )))
        })
    }
}

fn check_label<F: Filter>(key: &str) -> Result<(), Problem> {
    if !F::HAS_LABELS {
        let of = F::OF;
        return Err(Problem::invalid(format!(
            "{of} have no labels. Put text with an = in double quotes."
        )));
    }
    key.parse::<LabelKey>().map(drop).map_err(|fault| {
        Problem::invalid(format!(
            "{fault}. Write -key=value for \"is not\", and version:>=0.2 to compare."
        ))
    })
}

fn check_value(filter: impl Filter, values: &Values, value: &str) -> Result<(), Problem> {
    let shown = excerpt(value, 40);
    let fault = match values {
        Values::OneOf(words) | Values::AnyOf(words)
            if !words.iter().any(|word| matches_value(value, word)) =>
        {
            let hint = suggestion(value, words.iter().copied());
            format!("The {filter} {shown:?} is not one of: {}.{hint}", words.join(", "))
        }
        Values::Name
            if !value.chars().all(|c| c.is_ascii_alphanumeric() || "._-@*?".contains(c)) =>
        {
            format!(
                "No {filter} can be {shown:?}. A name has letters, digits, dots, dashes and \
                 underscores; * stands for any of them, and ? for one."
            )
        }
        Values::Version if matches!(version_range(value), Some(Err(_))) => {
            format!("{shown:?} is not a comparison of versions, such as <0.2 or >=1.4.2.")
        }
        Values::Address if !is_address(value) => {
            format!("{shown:?} is not an address or a network, such as 10.0.4.17 or 10.0.4.0/24.")
        }
        _ => return Ok(()),
    };
    Err(Problem::invalid(fault))
}

fn cannot_match(why: &str) -> Problem {
    Problem::invalid(format!("This search can never match: {why}."))
}

#[cfg(test)]
mod tests {
    use super::super::{AlertField, CheckField};
    use super::*;

    #[track_caller]
    fn assert_refused<F: Filter>(search: &str, cause: &str) {
        let detail = Search::<F>::checked(search).err().map(|problem| problem.detail);
        assert!(detail.as_ref().is_some_and(|detail| detail.contains(cause)), "{detail:?}");
    }

    #[test]
    fn a_mistyped_word_is_refused_with_the_nearest() {
        assert_refused::<AlertField>("severity:critcal", "Did you mean critical?");
        assert_refused::<AlertField>("-is:silensed", "Did you mean silenced?");
        assert_refused::<AlertField>("severty:critical", "Did you mean severity?");
        assert_refused::<CheckField>("status:ok,warnign", "Did you mean warning?");
        assert_refused::<AgentField>("is:pined", "Did you mean pinned?");
        assert_refused::<AgentField>("dc:west", "A label is written dc=west.");
    }

    #[test]
    fn what_cannot_match_is_refused() {
        assert_refused::<AlertField>("severity:ok", "not one of");
        assert_refused::<AlertField>("severity:critical severity:warning", "severity:A,B");
        assert_refused::<AlertField>("kind:server_down env=prod", "never match");
        assert_refused::<AlertField>("server:two check:disk", "never match");
        assert_refused::<CheckField>("env=prod", "have no labels");
        assert_refused::<AgentField>("env!=prod", "-key=value");
        assert_refused::<AgentField>("name:web-[12]", "No name can be");
        assert_refused::<AgentField>("version:<new", "not a comparison");
    }

    #[test]
    fn the_rest_is_taken() {
        for search in ["kind:*", "kind:*_down -severity:WARNING", "kind:server_down -env=prod", ""]
        {
            assert!(Search::<AlertField>::checked(search).is_ok(), "{search}");
        }
    }
}
