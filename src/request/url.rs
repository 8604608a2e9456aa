//! The parts of a URL that a host has already normalized, as a WHATWG parser does.

use crate::words::{cut, pieces};

#[derive(Clone, Copy, Default)]
pub(crate) struct Url<'a> {
    pub origin: &'a str,
    /// Without a trailing slash.
    pub path: &'a str,
    pub query: &'a str,
}

impl<'a> Url<'a> {
    pub fn split(url: &'a str) -> Self {
        let url = cut(url, b'#').map_or(url, |(url, _)| url);
        let (url, query) = cut(url, b'?').unwrap_or((url, ""));
        let third_slash = memchr::memchr_iter(b'/', url.as_bytes()).nth(2).unwrap_or(url.len());
        let (origin, path) = url.split_at_checked(third_slash).unwrap_or((url, ""));
        Self { origin, path: path.trim_end_matches('/'), query }
    }

    pub fn host(self) -> &'a str {
        self.origin.rsplit('/').next().unwrap_or(self.origin)
    }

    pub fn is_loopback(self) -> bool {
        ["localhost", "127.", "[::1]"].iter().any(|local| self.host().starts_with(local))
    }

    /// The rest of the path, if this URL lies under `base`.
    pub fn below(self, base: Url) -> Option<&'a str> {
        let rest = self.path.strip_prefix(base.path).filter(|_| self.origin.eq_ignore_ascii_case(base.origin))?;
        (rest.is_empty() || rest.starts_with('/')).then_some(rest)
    }

    /// The query's `name=value` pairs as written, each with its name.
    pub fn parameters(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let pairs = pieces(self.query, b'&').filter(|pair| !pair.is_empty());
        pairs.map(|pair| (cut(pair, b'=').map_or(pair, |(name, _)| name), pair))
    }
}
