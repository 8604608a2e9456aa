//! The invariants of [`crate::chaos`], over `SEQUENCES` seeds from `FIRST_SEED`.
//!
//! To see each step of a seed that fails: `FIRST_SEED=n SEQUENCES=1 cargo test --test core invariant`.

use std::collections::BTreeSet;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{env, panic, thread};

use llm_breakwater::*;

use crate::chaos;

fn setting(name: &str, default: u64) -> u64 {
    env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} must be a whole number")))
}

#[test]
fn random_sequences_keep_every_invariant() {
    let (first, count) = (setting("FIRST_SEED", 0), setting("SEQUENCES", 500));
    let (started, seeds) = mpsc::channel();
    // On a thread of its own, so that a step that never returns fails the test and names its seed.
    let worker = thread::spawn(move || {
        let mut steps = 0u64;
        let fails = |seed: &u64| {
            started.send(*seed).unwrap();
            let mut observe = |input: &Input, actions: &[Action]| {
                steps += 1;
                if count == 1 {
                    println!("{input:?}\n    => {actions:?}");
                }
            };
            panic::catch_unwind(panic::AssertUnwindSafe(|| chaos::run(*seed, &mut observe))).is_err()
        };
        let failed: Vec<_> =
            (first..first + count).filter(fails).inspect(|seed| println!("seed {seed} fails")).take(20).collect();
        println!("{count} sequences, {steps} steps");
        failed
    });
    // Silence is counted in short waits, so that a machine that was suspended does not look like a loop.
    let (mut running, mut silences) = (first, 0);
    loop {
        match seeds.recv_timeout(Duration::from_secs(1)) {
            Ok(seed) => (running, silences) = (seed, 0),
            Err(RecvTimeoutError::Timeout) => silences += 1,
            Err(RecvTimeoutError::Disconnected) => break,
        }
        assert!(silences < 120, "seed {running} loops");
    }
    assert_eq!(worker.join().unwrap(), [0; 0], "these seeds break an invariant");
}

#[test]
fn random_sequences_reach_every_outcome_class_and_question() {
    let mut seen = BTreeSet::new();
    let mut note = |action: &Action| match action {
        Action::Done(ending, report) => {
            seen.insert(report.outcome.word());
            seen.extend(
                report.attempts.iter().map(|attempt| if attempt.hedge { "hedge" } else { attempt.class.word() }),
            );
            seen.extend(if let Ending::Failed(failure) = ending { Some(failure.class.word()) } else { None });
        }
        Action::Reset => drop(seen.insert("reset")),
        Action::Ask(Question::Effect) => drop(seen.insert("effect")),
        Action::Ask(Question::Shrink(_)) => drop(seen.insert("shrink")),
        Action::Ask(Question::Consent { .. }) => drop(seen.insert("consent")),
        _ => {}
    };
    (0..400).for_each(|seed| chaos::run(seed, &mut |_, actions| actions.iter().for_each(&mut note)));
    let expected = [Outcome::WORDS, Class::WORDS, &["hedge", "reset", "effect", "shrink", "consent"]].concat();
    assert_eq!(expected.into_iter().filter(|word| !seen.contains(word)).collect::<Vec<_>>(), [""; 0]);
}
