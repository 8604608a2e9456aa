//! Response headers, as one block of text.

use crate::words::{cut, pieces};

use crate::json::leading_decimal;

/// Headers as lines of `name: value`, in any letter case.
#[derive(Clone, Copy, Debug, Default)]
pub struct Headers<'a>(pub &'a str);

impl<'a> Headers<'a> {
    pub(crate) fn iter(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        pieces(self.0, b'\n').filter_map(|line| cut(line, b':')).map(|(name, value)| (name, value.trim_ascii()))
    }

    pub(crate) fn get(self, name: &str) -> Option<&'a str> {
        self.iter().find(|(found, _)| found.trim_ascii().eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }
}

/// The number that a header's value starts with.
pub(crate) fn number(value: &str) -> Option<f64> {
    leading_decimal(value.as_bytes()).map(|(number, _)| number).filter(|number| number.is_finite())
}
