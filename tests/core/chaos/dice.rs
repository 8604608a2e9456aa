//! Random choices that are the same on 32 and 64 bits, so none draws a `usize`.

pub struct Dice(fastrand::Rng);

impl Dice {
    pub fn seeded(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    pub fn bits(&mut self) -> u64 {
        self.0.u64(..)
    }

    pub fn below(&mut self, end: usize) -> usize {
        (self.bits() % end as u64) as usize
    }

    pub fn chance(&mut self, percent: usize) -> bool {
        self.below(100) < percent
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    pub fn maybe<T: Clone>(&mut self, percent: usize, choices: &[T]) -> Option<T> {
        self.chance(percent).then(|| self.pick(choices))
    }

    /// Cuts the text short, or puts something else in place of one of its bytes.
    pub fn garble(&mut self, text: &[u8]) -> Vec<u8> {
        let at = self.below(text.len() + 1);
        let patch = self.pick(&["", "\"", "{", "]", "-", "9999999999999999999", "e300", "\r", "\n\n", "\\", "é"]);
        let rest = text.get(at + 1..).filter(|_| self.chance(80)).unwrap_or_default();
        [&text[..at], patch.as_bytes(), rest].concat()
    }
}
