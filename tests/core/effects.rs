//! Side effects, which run at most once.

use llm_breakwater::*;
use serde_json::json;

use crate::ledger::entry;
use crate::support::sim::{Fate, Sim};

fn effect() -> Sim {
    let mut sim = Sim::lone(json!({ "deadlineMs": 10_000 }));
    (sim.request.interface, sim.request.key) = (Interface::Once, Some("refund-1"));
    sim
}

fn times_fired(sim: &Sim) -> usize {
    sim.traces.iter().flat_map(|trace| &trace.questions).filter(|asked| asked.1 == Question::Effect).count()
}

#[test]
fn a_finished_effect_is_replayed_for_good_and_never_evicted() {
    let mut sim = effect();
    assert_eq!(sim.run().ending(), &Ending::Answer);
    sim.advance(1_000 * 86_400_000);
    assert_eq!((sim.run().ending(), times_fired(&sim)), (&Ending::Recorded("answer".into()), 1));
    assert_eq!((entry(&sim).ttl_ms, entry(&sim).evict), (None, Evict::Never));
}

#[test]
fn an_effect_that_crashed_or_threw_is_unknown_until_a_person_settles_it() {
    for supply in [None, Some(false)] {
        let mut sim = effect();
        sim.caller.supply = supply;
        let call = sim.start();
        sim.abandon(call);
        assert_eq!((entry(&sim).ttl_ms, entry(&sim).evict), (None, Evict::Never));
        sim.caller.supply = Some(true);
        for _ in 0..2 {
            assert_eq!(sim.run().ending(), &Ending::Unknown);
            sim.advance(1_000 * 86_400_000);
        }
        let settlement = sim.engine.settlement(sim.now, &sim.profile, "refund-1", "by hand");
        sim.store.borrow_mut().apply(sim.now, &settlement);
        sim.advance(1_000 * 86_400_000);
        assert_eq!((sim.run().ending(), times_fired(&sim)), (&Ending::Recorded("by hand".into()), 1));
    }
}

#[test]
fn an_effect_whose_claim_failed_has_not_run_and_can_be_tried_again() {
    for fate in [Fate::Refused, Fate::Unconfirmed] {
        let mut sim = effect();
        sim.fates = [fate].into();
        assert_eq!((sim.run().failure().class, times_fired(&sim)), (Class::Store, 0));
        assert_eq!((sim.run().ending(), times_fired(&sim)), (&Ending::Answer, 1));
    }
}

#[test]
fn a_cancel_does_not_lose_the_result_of_an_effect_that_is_running() {
    let mut sim = effect();
    sim.caller.supply = None;
    let (running, waiting) = (sim.start(), sim.start());
    sim.tell(running, Input::Cancel);
    sim.tell(running, Input::Supplied(true));
    assert_eq!((sim.finish(waiting).outcome(), times_fired(&sim)), (Outcome::Replayed, 1));
}

#[test]
fn an_effect_and_a_call_may_have_the_same_key() {
    let mut sim = effect();
    sim.run();
    sim.request.interface = Interface::Run;
    assert_eq!(sim.run().sends.len(), 1);
}
