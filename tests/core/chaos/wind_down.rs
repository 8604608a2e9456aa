//! After the last move, only timers fire. All must end, be given back, and recover.

use llm_breakwater::*;

use super::Chaos;

/// A stale answer, a last resort and a key's last write may each be awaited briefly, on timers a second late.
const GRACE: Millis = 10_000;
/// Longer than any wait that an option or a provider can state.
const AGE: Millis = 400 * 86_400_000;

impl Chaos<'_> {
    pub(super) fn wind_down(&mut self) {
        self.every_call_ends();
        let mut exchanges = 0..self.shares.len() + 100;
        while !self.shares.is_empty() {
            assert!(exchanges.next().is_some(), "store exchanges do not follow one another for good");
            self.answer_share();
        }
        self.nothing_is_held();
        self.every_breaker_closes();
    }

    fn every_call_ends(&mut self) {
        let silent_since = self.steady;
        while let Some(watch) = self.calls.iter().find(|watch| watch.is_live()) {
            // The default deadline spares a stream until it has been idle for too long.
            let spared = watch.profile.settings().deadline_ms.is_none();
            let idle = if spared { watch.profile.settings().idle_ms.into() } else { 0 };
            assert!(self.steady <= watch.deadline.max(silent_since + idle) + GRACE, "a call ends by its deadline");
            self.pass(1_000, 1_000);
        }
    }

    fn nothing_is_held(&mut self) {
        // An abandoned call is noticed by one sweep, and forgotten by the next.
        for _ in 0..2 {
            self.jump(AGE);
            self.instances.iter_mut().for_each(|instance| drop(instance.engine.stats(self.wall)));
        }
        for instance in &mut self.instances {
            let counted = instance.engine.stats(self.wall);
            assert_eq!(counted.live_calls, 0, "no call is kept for good");
            for (name, health, _) in counted.targets {
                assert_eq!((health.in_flight, health.waiting), (0, 0), "{name} has all its slots and places back");
            }
        }
    }

    fn every_breaker_closes(&mut self) {
        for instance in &mut self.instances {
            let engine = &mut instance.engine;
            for (index, target) in self.targets.iter().enumerate() {
                // Only an operator's word outlasts all waits, and another instance may have passed it on.
                let health = engine.stats(self.wall).targets.swap_remove(index).1;
                if matches!(health.reason, Some(Cause::Forced | Cause::Shared)) && health.ready_in_ms > 0 {
                    continue;
                }
                let profile =
                    engine.profile(Settings { chain: Some(vec![target.name.clone()]), ..Settings::default() });
                let call = engine.open(self.wall, &profile.unwrap(), None);
                engine.step(self.wall, call, Input::Begin(Request::new(Interface::Run)));
                let end = engine.step(self.wall, call, Input::Attempt(1, News::Returned(None))).next_back();
                assert!(
                    matches!(end, Some(Action::Done(Ending::Answer, _))),
                    "no target is shut out for good: {health:?}"
                );
                let breaker = engine.stats(self.wall).targets[index].1.breaker;
                assert_eq!(breaker, BreakerState::Closed, "no breaker stays open or half-open for good");
            }
        }
    }
}
