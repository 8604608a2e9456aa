//! What each class of failure allows next: the same target again, the next one, or nothing.

use super::{Chain, Terms};
use crate::world::World;
use crate::{Class, Reason, Verdict, jitter};

/// A request that `shrink` has cut this often and that still does not fit is not worth another try.
const MAX_SHRINKS: u32 = 2;

impl Chain {
    /// Notes a failed attempt on `index`. Returns whether the call may go on.
    pub fn note_failure(
        &mut self,
        world: &mut World,
        index: usize,
        verdict: &Verdict,
        terms: &Terms,
        fallback_on: &[Class],
        can_shrink: bool,
    ) -> bool {
        let untried = self.candidates.iter().filter(|other| other.tries == 0 && other.barred.is_none()).count() as u32;
        let candidate = &mut self.candidates[index];
        candidate.failures += 1;
        candidate.failed_at = world.now;
        let pause = match verdict.pause_ms {
            Some(stated) if stated > 0 => stated + jitter::on_top_of_stated(&terms.retry, &mut world.rng),
            _ => jitter::backoff(&terms.retry, candidate.failures, &mut world.rng),
        };
        candidate.not_before = world.now + pause;
        // A second attempt here must not take the one that a later tier needs.
        let stay = (candidate.failures == 1 && terms.attempts_left > untried).then_some(index);

        match verdict.class {
            Class::ServerError | Class::Network => self.staying = stay,
            Class::Rejected => {
                (candidate.rejections, candidate.not_before) = (candidate.rejections + 1, 0);
                candidate.barred = (candidate.rejections > 1).then_some(Reason::Fault);
                self.staying = stay;
            }
            Class::Timeout => {
                // A whole call that timed out was probably billed, and would be again.
                candidate.timeouts += u32::from(!terms.streamed);
                candidate.barred = (candidate.timeouts > 1).then_some(Reason::Deadline);
            }
            Class::Overloaded => {}
            Class::RateLimited => candidate.paced = true,
            Class::Quota => candidate.barred = Some(Reason::Quota),
            Class::ContextLength => self.require_room(world, index, can_shrink, fallback_on.contains(&verdict.class)),
            // It may be this host's own quirk. Healthy earlier targets keep their retries, but no further one gets the request.
            Class::InvalidRequest if index > 0 && !fallback_on.contains(&verdict.class) => {
                for (other, candidate) in self.candidates.iter_mut().enumerate() {
                    let is_out =
                        other == index || candidate.tries == 0 || !world.targets[candidate.target].breaker.is_closed();
                    candidate.barred = candidate.barred.or(is_out.then_some(Reason::Fault));
                }
                return self.candidates.iter().any(|candidate| candidate.barred.is_none());
            }
            class => {
                candidate.barred = Some(Reason::Fault);
                // The first target's bad key must be loud. A fallback's, or that of one key in a pool, must not end the call.
                let one_of_many = index > 0 || world.targets[candidate.target].spec.weight.is_some();
                return fallback_on.contains(&class)
                    || (one_of_many && matches!(class, Class::Auth | Class::ModelNotFound));
            }
        }
        let candidate = &mut self.candidates[index];
        candidate.barred = candidate.barred.or(verdict.futile.then_some(Reason::Deadline));
        true
    }

    /// The request did not fit `full`. Only a larger context can take it as it is.
    fn require_room(&mut self, world: &World, full: usize, can_shrink: bool, try_unknown: bool) {
        let context = |target: usize| world.targets[target].spec.context_tokens;
        let too_small = context(self.candidates[full].target).unwrap_or(0);
        for (index, candidate) in self.candidates.iter_mut().enumerate() {
            let has_room = context(candidate.target)
                .map_or(try_unknown, |room| room > too_small && room >= candidate.input_tokens);
            // A fallback that is too small says nothing of the targets that were preferred to it.
            if index == full || (index > full && !has_room && candidate.shrinks == 0) {
                candidate.must_shrink = can_shrink && candidate.shrinks < MAX_SHRINKS;
                candidate.barred = candidate.barred.or((!candidate.must_shrink).then_some(Reason::Context));
            }
        }
        let lossless = self.candidates.iter().any(|candidate| candidate.barred.is_none() && !candidate.must_shrink);
        self.staying = (!lossless).then_some(full);
        (self.candidates[full].not_before, self.candidates[full].paced) = (0, true);
    }
}
