//! A target's attempts in the order of their sending.
//!
//! Refusals come back at once and answers take seconds. So on a busy target that refuses one request in three, many
//! failures may end in a row while the attempts that were sent between them are doing well.

#[derive(Default)]
pub(crate) struct SendingOrder {
    newest: u32,
    /// One bit an attempt, newest lowest, set while it runs and once it has succeeded.
    hopeful: u128,
}

impl SendingOrder {
    /// Returns the attempt's serial number.
    pub fn send(&mut self) -> u32 {
        (self.newest, self.hopeful) = (self.newest.wrapping_add(1), self.hopeful << 1 | 1);
        self.newest
    }

    pub fn set(&mut self, serial: u32, hopeful: bool) {
        let bit = 1u128.checked_shl(self.newest.wrapping_sub(serial)).unwrap_or(0);
        self.hopeful = if hopeful { self.hopeful | bit } else { self.hopeful & !bit };
    }

    /// The bits of the attempts that were sent before this one, the last of them lowest.
    pub fn hopeful_before(&self, serial: u32) -> u32 {
        (self.hopeful >> 1).checked_shr(self.newest.wrapping_sub(serial)).unwrap_or(0) as u32
    }
}
