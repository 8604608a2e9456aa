//! The table that turns a complaint into a class. To teach it a new error, add a phrase to a row.

use super::complaint::Complaint;
use crate::Class::{self, *};
use crate::words::mentions;

/// The statuses at which a row applies. Every row applies where there is no status.
#[derive(Clone, Copy)]
enum At {
    Any,
    /// Not 5xx: when a server fails, its talk of keys and models is about its own insides.
    ClientError,
    /// 429 and its like. A 400 that names a "capacity" or a "daily" field is still a 400.
    Refusal,
    /// No status, or a gateway's 400 around a provider's typed error.
    Wrapped,
    NoStatus,
}

/// The first row that matches wins. Phrases are lower case, with spaces for `_` and `-`, and `*` for any text.
const RULES: &[(Class, At, &str)] = &[
    (RateLimited, At::Any, "in flight budget"),
    // A request larger than the per-minute limit is worded like a rate limit, but never passes.
    (
        ContextLength,
        At::Any,
        "request too large|request entity too large|payload too large|request exceeds the maximum size",
    ),
    (
        ContextLength,
        At::Any,
        "context length exceeded|exceed context size|context window exceeded|contextwindowexceeded",
    ),
    (
        ContentFilter,
        At::ClientError,
        "content filter|content policy|contentpolicy|content management policy|responsibleai|was flagged|\
         been flagged|requires moderation|moderation blocked|usage policy|usage guidelines|safety system|\
         content exists risk|inappropriate content|data inspection failed|prohibited content|nsfw|\
         blocked*safety|blocked by*guardrail|guardrail intervened|unsafe or sensitive|cyber policy",
    ),
    // Before the per-minute row, because a daily limit often states a short wait or lists a per-minute one too.
    (Quota, At::Refusal, "per day|perday|daily|per month|monthly|weekly|/ month|/ day|(tpd)|(rpd)|limit: 0,|limit: 0 "),
    (RateLimited, At::Refusal, "per min|perminute|per second|/ min|(tpm)|(rpm)"),
    (
        Quota,
        At::Any,
        "insufficient quota|insufficient*credit|insufficient*balance|insufficient*funds|credit balance|\
         balance is*low|balance*insufficient|credit limit|more credits|out of credits|no credits|any credits|\
         available credits|credits*depleted|credits*exhausted|spend limit|spending limit|spending cap|usage limit|\
         billing error|billing hard limit|billing not active|billing*disabled|enable billing|billing to be enabled|\
         requires billing|payment required|payment method|key limit exceeded|budget*exceeded|exceeded*budget|\
         free allocation|arrearage|organization on hold|servicequotaexceeded|out of call volume|out of*usage|\
         overdue|余额不足|欠费",
    ),
    (
        Overloaded,
        At::Refusal,
        "overload|at capacity|capacity exceeded|no capacity|capacity exhausted|capacity temporarily|out of capacity|\
         over capacity|insufficient capacity|high demand|high traffic|heavy load|server*busy|queue*full|queue exceeded|\
         loading model|model is*loading|modelnotready|no healthy upstream",
    ),
    (
        RateLimited,
        At::Refusal,
        "rate limit|ratelimit|too many requests|throttl|too many tokens, please wait|slow down|ramp limit|concurren",
    ),
    (Quota, At::Any, "exceeded your current quota"),
    (
        ContextLength,
        At::Any,
        "maximum context|max context|context length|context window|context size|context limit|prompt is too long|\
         prompt too long|input is too long|input too long|maximum prompt length|input token count*exceeds|\
         too many input tokens|too many total text bytes|input tokens exceed|exceeded model token limit|\
         reduce the length of the messages|longer than the maximum model length|range of input length|\
         `inputs` tokens*must be|`inputs` must have less than|prompt token count*exceeds|input length*exceeds|\
         too many tokens:|tokens limit reached|request*too big|prompt tokens exceed|exceeds*input length",
    ),
    (
        Auth,
        At::ClientError,
        "api key not valid|api key invalid|invalid api key|invalid x api key|incorrect api key|api key expired|\
         api key not found|api key is invalid|missing*api key|authentication error|authentication fail|\
         unauthenticated|permission error|permission denied|accessdenied|unrecognizedclient|expiredtoken|\
         location is not supported|not available in your country|unsupported country|not allowed to use|\
         organization has been disabled|account deactivated|organization must be verified|organization restricted",
    ),
    (
        ModelNotFound,
        At::ClientError,
        "model not found|model not available|model not exist|modelnotfound|deploymentnotfound|no such model|\
         unknown model|invalid model|not a valid model|model identifier is invalid|decommissioned|\
         model*has been deprecated|model*has been retired|model*no longer available|model `*` does not exist|\
         model '*' does not exist|model does not exist|non serverless model|no endpoints found|\
         on demand throughput isn|end of its life|model not supported|requested model is not supported",
    ),
    (Overloaded, At::Wrapped, "overloaded error|server is overloaded|serviceunavailableexception"),
    (RateLimited, At::Wrapped, "rate limit error|rate limit exceeded|throttlingexception"),
    (RateLimited, At::NoStatus, "resource exhausted"),
    (Overloaded, At::NoStatus, "unavailable"),
    (ModelNotFound, At::NoStatus, "not found error"),
    (InvalidRequest, At::NoStatus, "invalid request|invalid argument|validationexception|badrequest|invalid prompt"),
    (Auth, At::NoStatus, "unauthorized"),
    (ServerError, At::NoStatus, "server error|api error|internalserver|internal error|modelstreamerror|modeltimeout"),
];

/// Codes of Workers AI and AI Gateway. The binding throws them with no status, and the gateway's status can mislead.
fn by_cloudflare_code(code: u32) -> Option<Class> {
    Some(match code {
        3040 => Overloaded,
        2003 => RateLimited,
        3036 | 4006 | 2021 => Quota,
        2002 | 2005 | 3007 | 3008 | 3043 | 3046 => ServerError,
        3006 | 5021 => ContextLength,
        5007 | 3042 => ModelNotFound,
        2009 | 3023 | 3041 | 5016 | 5018 => Auth,
        2016 | 2017 => ContentFilter,
        _ => return None,
    })
}

fn by_status(status: u16) -> Class {
    match status {
        401 | 403 | 407 | 451 => Auth,
        402 => Quota,
        404 | 410 => ModelNotFound,
        413 => ContextLength,
        429 => RateLimited,
        498 | 503 | 529 => Overloaded,
        408 | 409 | 424 | 425 | 499 | 500.. => ServerError,
        _ => InvalidRequest,
    }
}

pub(super) fn class_of(status: Option<u16>, complaint: &Complaint) -> Option<Class> {
    if complaint.from_proxy {
        return status.map(by_status);
    }
    let applies = |at| match (at, status) {
        (At::Any, _) | (_, None) => true,
        (At::ClientError, Some(status)) => status < 500,
        (At::Refusal, Some(status)) => matches!(status, 402 | 403 | 429 | 498..),
        (At::Wrapped, Some(status)) => status == 400,
        (At::NoStatus, Some(_)) => false,
    };
    let by_text = RULES.iter().find(|(_, at, phrases)| applies(*at) && mentions(&complaint.text, phrases));
    let by_code = complaint.cloudflare_code.and_then(by_cloudflare_code);
    // A code that only says "the upstream failed" leaves room for the upstream's own words.
    (by_code.filter(|class| *class != ServerError))
        .or(by_text.map(|(class, ..)| *class))
        .or(by_code)
        .or(status.map(by_status))
}
