//! One option's value, with its path, so that every complaint can name both.

use core::fmt;

use crate::json::Json;
use crate::prelude::*;
use crate::time::ceil_ms;
use crate::words::position;

const SHOWN_CHARS: usize = 60;

/// An option that is unknown or makes no sense. The message names it and its value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OptionError(pub String);

impl fmt::Display for OptionError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl core::error::Error for OptionError {}

pub(super) type Checked<T = ()> = Result<T, OptionError>;

pub(super) struct Field<'a> {
    pub path: String,
    pub value: Json<'a>,
}

impl<'a> Field<'a> {
    pub fn root(path: &str, value: Json<'a>) -> Self {
        Self { path: path.into(), value }
    }

    fn shown(&self) -> String {
        // A host writes what JSON cannot, such as NaN or a function, as `{"$": "NaN"}`.
        let source = Some(self.value.get("$")).filter(|text| text.exists()).map_or(self.value.source(), Json::escaped);
        source.chars().take(SHOWN_CHARS).collect()
    }

    pub fn must_be<T>(&self, what: &str) -> Checked<T> {
        let path = if self.path.is_empty() { "options" } else { &self.path };
        Err(OptionError(format!("{path} must be {what}, but is {}", self.shown())))
    }

    pub fn unknown(&self) -> Checked {
        // A misspelt `apiKey` or `headers` holds a secret all the same.
        let secret = self.value.is_string() || self.value.is_array() || self.value.is_object();
        let value = if secret { "its value is not shown".into() } else { self.shown() };
        Err(OptionError(format!("unknown option {} ({value})", self.path)))
    }

    pub fn each_member(&self, read: &mut dyn FnMut(&str, Field<'a>) -> Checked) -> Checked {
        if !self.value.is_object() || self.value.get("$").exists() {
            return self.must_be("an object");
        }
        let dot = if self.path.is_empty() { "" } else { "." };
        self.value
            .entries()
            .try_for_each(|(key, value)| read(key, Field { path: format!("{}{dot}{}", self.path, key), value }))
    }

    pub fn list<T>(&self, read: impl Fn(Field<'a>) -> Checked<T>) -> Checked<Vec<T>> {
        if !self.value.is_array() {
            return self.must_be("an array");
        }
        let mut list = Vec::new();
        for value in self.value.items() {
            list.push(read(Field { path: format!("{}[{}]", self.path, list.len()), value })?);
        }
        Ok(list)
    }

    /// `null` takes back what an outer level has set.
    pub fn optional<T>(&self, read: impl Fn(&Self) -> Checked<T>) -> Checked<Option<T>> {
        if self.value.is_set() { read(self).map(Some) } else { Ok(None) }
    }

    pub fn number(&self, allowed: fn(f64) -> bool, what: &str) -> Checked<f64> {
        self.value.number().filter(|number| allowed(*number)).map_or_else(|| self.must_be(what), Ok)
    }

    pub fn amount(&self) -> Checked<f64> {
        self.number(|amount| amount >= 0.0, "a number that is not negative")
    }

    pub fn duration(&self) -> Checked<u32> {
        let what = "a number of milliseconds above 0 and within 49 days";
        Ok(ceil_ms(self.number(|ms| ms > 0.0 && ms <= f64::from(u32::MAX), what)?).max(1) as u32)
    }

    pub fn duration_or_zero(&self) -> Checked<u32> {
        let what = "a number of milliseconds from 0 to 49 days";
        Ok(ceil_ms(self.number(|ms| (0.0..=f64::from(u32::MAX)).contains(&ms), what)?) as u32)
    }

    pub fn whole(&self, least: u32, most: u32) -> Checked<u32> {
        let whole = self.value.count().filter(|whole| self.value.number() == Some(f64::from(*whole)));
        let range = if most == u32::MAX { format!("of at least {least}") } else { format!("from {least} to {most}") };
        let fitting = whole.filter(|whole| (least..=most).contains(whole));
        fitting.map_or_else(|| self.must_be(&format!("a whole number {range}")), Ok)
    }

    pub fn count(&self) -> Checked<u32> {
        self.whole(1, u32::MAX)
    }

    pub fn boolean(&self) -> Checked<bool> {
        self.value.boolean().map_or_else(|| self.must_be("true or false"), Ok)
    }

    pub fn text(&self) -> Checked<String> {
        let text = self.value.string().filter(|text| !text.trim_ascii().is_empty());
        text.map_or_else(|| self.must_be("a string that is not empty"), |text| Ok(text.into_owned()))
    }

    pub fn word<T: Copy>(&self, values: &[T], words: &[&str]) -> Checked<T> {
        Ok(values[self.word_index(words)?])
    }

    fn word_index(&self, words: &[&str]) -> Checked<usize> {
        let index = position(words, &self.value.escaped().trim_ascii().to_ascii_lowercase());
        index.map_or_else(|| self.must_be(&format!("one of {}", words.join(", "))), Ok)
    }
}
