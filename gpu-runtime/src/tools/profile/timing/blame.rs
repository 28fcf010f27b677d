//! Each statement's share of the time.
//!
//! As far as some resource is busy, the time goes to the statements that use it. The rest is spent
//! waiting, and goes to the statements that warps wait for.

/// What the traced warps' runs of one statement took, in cycles.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Blame {
    /// Of DRAM, L2, L1 and the schedulers.
    pub uses: [f64; 4],
    /// Of warps, for its result or at it.
    pub waits: f64,
}

/// `busy` has the share of the time that each of the resources is busy for.
pub(super) fn shares(blames: &[Blame], busy: [f64; 4]) -> Vec<f64> {
    // The busiest counts for most, but one that is nearly as busy would soon take its place.
    let (most, weights) = (busy.into_iter().fold(0.0, f64::max), busy.map(|share| share.powi(4)));
    let all_weights = weights.iter().sum::<f64>().max(f64::MIN_POSITIVE);
    let mut shares = vec![0.0; blames.len()];
    let mut divide = |part: f64, of: &dyn Fn(&Blame) -> f64| {
        let sum = blames.iter().map(of).sum::<f64>().max(f64::MIN_POSITIVE);
        shares.iter_mut().zip(blames).for_each(|(share, blame)| *share += part * of(blame) / sum);
    };
    for (resource, weight) in weights.into_iter().enumerate() {
        divide(most * weight / all_weights, &|blame| blame.uses[resource]);
    }
    divide((1.0 - most).max(0.0), &|blame| blame.waits);
    shares
}
