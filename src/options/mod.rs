//! Options, and reading them from JSON with errors that name the path and the value.

mod field;
mod settings;
mod target;

pub use field::OptionError;
use field::{Checked, Field};
pub use settings::{AfterOutput, BreakerRules, Capability, Limits, Retry, ScopeLimits, Settings};
pub use target::{EndMarker, Format, Price, TargetSpec};

use crate::Class;
use crate::json::Tape;
use crate::prelude::*;

/// The most upstream calls that one call can be allowed.
pub const MAX_ATTEMPTS: u32 = 100;
/// The most failures that a breaker can be told to count.
pub(crate) const MAX_FAILURES: u32 = 10_000;

fn parse<'a>(tape: &'a mut Tape, json: &'a str, path: &str) -> Checked<Field<'a>> {
    let value = tape.parse(json.as_bytes()).ok_or_else(|| OptionError("options must be JSON".into()))?;
    Ok(Field::root(path, value))
}

fn capabilities(field: &Field) -> Checked<Vec<Capability>> {
    field.list(|item| item.word(Capability::ALL, Capability::WORDS))
}

/// Only values from one level are compared: a call may well have less time than its policy allows an attempt.
fn not_above(level: &Field, prefix: &str, lesser: &str, greater: &str) -> Checked {
    match (level.value.get(lesser).count(), level.value.get(greater).count()) {
        (Some(less), Some(more)) if less > more => {
            Err(OptionError(format!("{prefix}{lesser} ({less}) must not exceed {prefix}{greater} ({more})")))
        }
        _ => Ok(()),
    }
}

impl Settings {
    /// Reads a JSON array of option objects. Each overrides those before it.
    ///
    /// ```
    /// let error = llm_breakwater::Settings::from_json(r#"[{ "retry": { "attempts": 0 } }]"#).unwrap_err();
    /// assert_eq!(error.0, "retry.attempts must be a whole number from 1 to 100, but is 0");
    /// ```
    pub fn from_json(levels: &str) -> Result<Self, OptionError> {
        let mut settings = Self::default();
        for level in parse(&mut Tape::default(), levels, "")?.list(|level| Ok(Field::root("", level.value)))? {
            level.each_member(&mut |key, field| settings.set(key, &field))?;
            not_above(&level, "", "attemptMs", "deadlineMs")?;
            not_above(&level, "", "firstTokenMs", "deadlineMs")?;
        }
        Ok(settings)
    }

    fn set(&mut self, key: &str, field: &Field) -> Checked {
        // The classes from `overloaded` to `unknown` are those that an attempt can fail with.
        let failures = Class::Overloaded as usize..Class::Unknown as usize + 1;
        match key {
            "deadlineMs" => self.deadline_ms = field.optional(Field::duration)?,
            "attemptMs" => self.attempt_ms = field.optional(Field::duration)?,
            "firstTokenMs" => self.first_token_ms = field.optional(Field::duration)?,
            "idleMs" => self.idle_ms = field.duration()?,
            "retry" => {
                field.each_member(&mut |key, field| self.retry.set(key, &field))?;
                not_above(field, "retry.", "baseMs", "capMs")?;
            }
            "breaker" => field.each_member(&mut |key, field| self.breaker.set(key, &field))?,
            "hedge" => self.hedge = field.optional(Field::boolean)?,
            "fallbackOn" => {
                let (classes, words) = (&Class::ALL[failures.clone()], &Class::WORDS[failures]);
                self.fallback_on = field.list(|item| item.word(classes, words))?;
            }
            "afterOutput" => self.after_output = field.word(AfterOutput::ALL, AfterOutput::WORDS)?,
            "chain" => self.chain = field.optional(|field| field.list(|item| item.text()))?,
            "workflow" => self.workflow = field.text()?,
            "needs" => self.needs = capabilities(field)?,
            "staleMs" => self.stale_ms = field.optional(Field::duration)?,
            "replayMs" => self.replay_ms = field.duration()?,
            "limits" => field.each_member(&mut |key, field| self.limits.set(key, &field))?,
            _ => field.unknown()?,
        }
        Ok(())
    }
}

impl Retry {
    fn set(&mut self, key: &str, field: &Field) -> Checked {
        match key {
            "attempts" => self.attempts = field.whole(1, MAX_ATTEMPTS)?,
            "baseMs" => self.base_ms = field.duration_or_zero()?,
            "capMs" => self.cap_ms = field.duration_or_zero()?,
            "maxWaitMs" => self.max_wait_ms = field.duration_or_zero()?,
            "budget" => self.budget = field.whole(0, u32::MAX)?,
            _ => field.unknown()?,
        }
        Ok(())
    }
}

impl BreakerRules {
    fn set(&mut self, key: &str, field: &Field) -> Checked {
        match key {
            "failures" => self.failures = field.optional(|field| field.whole(1, MAX_FAILURES))?,
            "withinMs" => self.within_ms = field.optional(Field::duration)?,
            "openMs" => self.open_ms = field.optional(Field::duration)?,
            "slowFactor" => self.slow_factor = field.number(|factor| factor > 1.0, "a number above 1")?,
            "slowForMs" => self.slow_for_ms = field.duration()?,
            _ => field.unknown()?,
        }
        Ok(())
    }
}

impl Limits {
    fn set(&mut self, key: &str, field: &Field) -> Checked {
        match key {
            "inputTokens" => self.input_tokens = field.optional(Field::count)?,
            "outputTokens" => self.output_tokens = field.optional(Field::count)?,
            "toolCalls" => self.tool_calls = field.optional(|field| field.whole(0, u32::MAX))?,
            _ => field.unknown()?,
        }
        Ok(())
    }
}

impl ScopeLimits {
    /// Reads a JSON object of scope limits.
    pub fn from_json(json: &str) -> Result<Self, OptionError> {
        let mut limits = Self::default();
        parse(&mut Tape::default(), json, "scope")?.each_member(&mut |key, field| {
            match key {
                // What is left of a client's time may be nothing. The scope's calls then fail with `deadline`.
                "deadlineMs" => limits.deadline_ms = field.optional(Field::duration_or_zero)?,
                "maxCalls" => limits.max_calls = field.optional(Field::count)?,
                "maxCostUsd" => limits.max_cost_usd = field.optional(Field::amount)?,
                "maxConcurrent" => limits.max_concurrent = field.optional(Field::count)?,
                _ => field.unknown()?,
            }
            Ok(())
        })?;
        Ok(limits)
    }
}

impl TargetSpec {
    /// Reads a JSON array of targets.
    pub fn list_from_json(json: &str) -> Result<Vec<Self>, OptionError> {
        parse(&mut Tape::default(), json, "targets")?.list(|entry| {
            let mut target = Self::default();
            entry.each_member(&mut |key, field| target.set(key, &field))?;
            Ok(target)
        })
    }

    fn set(&mut self, key: &str, field: &Field) -> Checked {
        match key {
            "name" => self.name = field.text()?,
            "baseURL" => self.base_url = Some(field.text()?),
            "model" => self.model = Some(field.text()?.trim_ascii().into()),
            "credential" => self.credential = Some(field.text()?),
            "format" => self.format = Some(field.word(Format::ALL, Format::WORDS)?),
            "can" => self.can = Some(capabilities(field)?),
            "contextTokens" => self.context_tokens = Some(field.count()?),
            "degraded" => self.degraded = Some(field.boolean()?),
            "weight" => self.weight = Some(field.amount()?),
            "price" => {
                let price = self.price.insert(Price::default());
                field.each_member(&mut |key, field| match key {
                    "inputPerMTok" => field.amount().map(|usd| price.input_per_mtok = usd),
                    "outputPerMTok" => field.amount().map(|usd| price.output_per_mtok = usd),
                    _ => field.unknown(),
                })?;
                if field.value.entries().count() < 2 {
                    return field.must_be("an object with inputPerMTok and outputPerMTok");
                }
            }
            "maxConcurrent" => self.max_concurrent = Some(field.count()?),
            "endMarker" => self.end_marker = Some(field.word(EndMarker::ALL, EndMarker::WORDS)?),
            "attemptMs" => self.attempt_ms = Some(field.duration()?),
            "firstTokenMs" => self.first_token_ms = Some(field.duration()?),
            _ => field.unknown()?,
        }
        Ok(())
    }
}
