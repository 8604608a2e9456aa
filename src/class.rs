//! What can become of an attempt or a call.

use crate::words::words;

words! {
    /// The kind of an outcome. Those up to `Unknown` describe an attempt; the rest are the policy's own.
    Class {
        /// A whole answer.
        Ok = "ok",
        /// The provider is short of capacity.
        Overloaded = "overloaded",
        /// The provider failed, or sent something that is no answer.
        ServerError = "server_error",
        /// The connection failed.
        Network = "network",
        /// The attempt took too long or fell silent.
        Timeout = "timeout",
        /// A limit that passes within minutes.
        RateLimited = "rate_limited",
        /// Money or a long allowance is spent.
        Quota = "quota",
        /// The request is too large for the target.
        ContextLength = "context_length",
        /// The caller's `accept` hook turned the answer down.
        Rejected = "rejected",
        /// The credential is wrong, or may not do this.
        Auth = "auth",
        /// The target has no such model.
        ModelNotFound = "model_not_found",
        /// The provider's filter stopped the prompt or the answer.
        ContentFilter = "content_filter",
        /// The request is wrong wherever it is sent.
        InvalidRequest = "invalid_request",
        /// The caller gave up, or another attempt answered first.
        Cancelled = "cancelled",
        /// A bug in the caller's function.
        Unknown = "unknown",
        /// The call's deadline passed.
        Deadline = "deadline",
        /// Every breaker is open, or the call was shed.
        Unavailable = "unavailable",
        /// No target can serve this request.
        NoTarget = "no_target",
        /// A cap on work or spending was reached.
        Limit = "limit",
        /// The key was used before with another request.
        KeyConflict = "key_conflict",
        /// The store failed, or holds a record that cannot be read.
        Store = "store",
        /// A stream broke off after it had shown content.
        Incomplete = "incomplete",
    }
}

impl Class {
    /// Whether the failure counts against the target's breaker.
    pub fn is_unhealthy(self) -> bool {
        matches!(self, Self::Overloaded | Self::ServerError | Self::Network | Self::Timeout)
    }

    /// Whether the same request may succeed on the same target soon.
    pub fn is_transient(self) -> bool {
        self.is_unhealthy() || matches!(self, Self::RateLimited | Self::Rejected)
    }

    /// Whether a later call with the same request may succeed, so that a queue should keep it.
    pub fn may_pass(self) -> bool {
        use Class::*;
        self.is_transient() || matches!(self, Quota | Deadline | Unavailable | Store | Incomplete | Cancelled)
    }

    /// The HTTP status that stands for this failure where the provider gave none.
    pub fn status(self) -> u16 {
        use Class::*;
        match self {
            Ok => 200,
            ContextLength | ContentFilter | InvalidRequest | NoTarget | Limit => 400,
            Auth => 401,
            ModelNotFound => 404,
            KeyConflict => 422,
            RateLimited | Quota => 429,
            Cancelled => 499,
            Unknown => 500,
            ServerError | Network | Rejected | Incomplete => 502,
            Overloaded | Unavailable | Store => 503,
            Timeout | Deadline => 504,
        }
    }
}
