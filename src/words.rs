//! Enums whose values are words in options, reports and stored records.

/// Declares such an enum with each word written once, for Rust, serde, TypeScript and the numeric boundary.
macro_rules! words {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $word:literal,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
        pub enum $name {
            $($(#[$variant_doc])* #[cfg_attr(feature = "typescript", ts(rename = $word))] $variant,)+
        }

        impl $name {
            /// Every value, in the order of their discriminants.
            pub const ALL: &[Self] = &[$(Self::$variant,)+];
            /// The word of every value, in the same order.
            pub const WORDS: &[&str] = &[$($word,)+];

            /// The value as users read and write it.
            pub fn word(self) -> &'static str {
                Self::WORDS[self as usize]
            }

            /// The value that `word` names.
            pub fn from_word(word: &str) -> Option<Self> {
                $crate::words::position(Self::WORDS, word).map(|index| Self::ALL[index])
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.word())
            }
        }
    };
}
pub(crate) use words;

pub(crate) fn position(words: &[&str], word: &str) -> Option<usize> {
    words.iter().position(|known| *known == word)
}

/// Whether `word` is in a list that is separated by spaces. One string is far less wasm than a slice of them.
pub(crate) fn listed(list: &str, word: &str) -> bool {
    list.as_bytes().split(|&byte| byte == b' ').any(|known| known == word.as_bytes())
}

/// `str::split_once` for an ASCII separator. On short texts it is several times as fast in wasm.
pub(crate) fn cut(text: &str, separator: u8) -> Option<(&str, &str)> {
    let at = memchr::memchr(separator, text.as_bytes())?;
    Some((text.get(..at)?, text.get(at + 1..)?))
}

/// `str::split`, likewise.
pub(crate) fn pieces(text: &str, separator: u8) -> impl Iterator<Item = &str> + Clone {
    let mut rest = Some(text);
    core::iter::from_fn(move || {
        let text = rest?;
        let (piece, after) = cut(text, separator).unzip();
        rest = after;
        piece.or(Some(text))
    })
}

/// Where `part` first stands in `text`.
pub(crate) fn find(text: &[u8], part: &str) -> Option<usize> {
    let part = part.as_bytes();
    memchr::memchr_iter(*part.first()?, text).find(|&at| text[at..].starts_with(part))
}

/// Whether `text` matches any of the patterns that `|` separates. In a pattern, `*` stands for any text.
pub(crate) fn mentions(text: &[u8], patterns: &str) -> bool {
    pieces(patterns, b'|').any(|pattern| {
        pieces(pattern, b'*').try_fold(text, |rest, part| Some(&rest[find(rest, part)? + part.len()..])).is_some()
    })
}
