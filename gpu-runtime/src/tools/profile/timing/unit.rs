//! The queue that all parts of the model are made of.

/// Something that serves one request after another.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Unit {
    free: f64,
    pub busy: f64,
}

impl Unit {
    /// Gives the time at which the service starts.
    #[inline]
    pub fn serve(&mut self, arrival: f64, cycles: f64) -> f64 {
        let start = arrival.max(self.free);
        self.free = start + cycles;
        self.busy += cycles;
        start
    }

    /// The same, but gives the time at which it ends.
    #[inline]
    pub fn finish(&mut self, arrival: f64, cycles: f64) -> f64 {
        self.serve(arrival, cycles) + cycles
    }

    pub fn free(&self) -> f64 {
        self.free
    }
}
