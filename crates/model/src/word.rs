//! Enums whose variants are single words, spelled the same in JSON, SQL, flags and the console.
//! They are read in any letter case.

use crate::words::excerpt;

/// A word that is not one of an enum's.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{:?} is not one of: {}", excerpt(.given, 60), .expected.join(", "))]
pub struct UnknownWord {
    pub given: String,
    pub expected: &'static [&'static str],
}

// A word is taken as `tt`: through a `literal`, utoipa does not see the renaming, and describes the variant.
macro_rules! word_enum {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $word:tt,)+ }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, utoipa::ToSchema)]
        pub enum $name {
            $($(#[$doc])* #[serde(rename = $word)] $variant,)+
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub const fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)+
                }
            }
        }

        impl $crate::Ranked for $name {
            fn rank(&self) -> $crate::Rank {
                $crate::Rank::Number(*self as i128)
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::UnknownWord;

            fn from_str(word: &str) -> Result<Self, Self::Err> {
                let known = Self::ALL.iter().find(|it| it.as_str().eq_ignore_ascii_case(word));
                known.copied().ok_or_else(|| $crate::UnknownWord {
                    given: word.to_owned(),
                    expected: &[$($word),+],
                })
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let word: String = serde::Deserialize::deserialize(deserializer)?;
                word.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}

pub(crate) use word_enum;

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use crate::{CheckKind, Role};

    #[test]
    fn a_word_is_read_in_any_case_and_written_in_one() {
        assert_eq!("Admin".parse(), Ok(Role::Admin));
        let kind: CheckKind = from_value(json!("HTTP")).unwrap();
        assert_eq!(json!(kind), "http");
        assert_eq!(
            from_value::<CheckKind>(json!("ftp")).unwrap_err().to_string(),
            r#""ftp" is not one of: http, tcp, plugin, host"#
        );
    }
}
