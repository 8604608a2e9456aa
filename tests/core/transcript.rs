//! The text that a Rust host shows.

use llm_breakwater::{Action, Piece, Transcript};

fn hold(attempt: u32, text: &str) -> Action {
    Action::Hold(attempt, Piece { text: text.into(), data: None })
}

fn deliver(attempt: u32, keep: usize) -> Action {
    Action::Deliver { attempt, keep }
}

fn shown(actions: impl IntoIterator<Item = Action>) -> Vec<String> {
    let mut transcript = Transcript::default();
    actions.into_iter().filter_map(|action| transcript.follow(&action).then(|| transcript.text().into())).collect()
}

#[test]
fn only_what_is_delivered_is_shown_and_a_reset_takes_it_back() {
    let first = [hold(1, "lost"), hold(2, "a"), hold(2, "b"), deliver(2, 1), deliver(2, 1), deliver(2, 0)];
    let second = [Action::Reset, hold(3, "c"), deliver(3, 0)];
    assert_eq!(shown(first.into_iter().chain(second)), ["a", "ab", "", "c"]);
}

#[test]
fn escapes_are_decoded_even_where_a_character_spans_two_events() {
    let events = [r#"\"é\n\ud83c"#, r"\udf0a", r"\\ud83c"];
    let texts = shown(events.into_iter().flat_map(|text| [hold(1, text), deliver(1, 0)]));
    assert_eq!(texts, ["\"é\n", "\"é\n🌊", "\"é\n🌊\\ud83c"]);
}
