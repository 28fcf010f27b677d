//! What a call takes on one card.

use super::Call;
use super::facts::Facts;
use crate::model::{Capability, Occupancy, Properties};

/// However tight a launch bound is, the compiler leaves a thread this many registers.
const FEWEST_REGISTERS: usize = 16;

/// What each thread and each block of a call take. Sizes are bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resources {
    /// The 32-bit registers of a thread, within the caps of the card and the launch bounds.
    pub registers: usize,
    /// False if the kernel states its count, or if a real GPU's compiler gave it.
    pub registers_are_estimated: bool,
    /// The shared memory that the kernel declares with a size.
    pub static_shared: usize,
    /// The shared memory that the call asks for.
    pub dynamic_shared: usize,
    /// The buffers for `#[constant]` parameters.
    pub constant: usize,
    /// A thread's arrays that cannot live in registers.
    pub local: usize,
    /// The kernel's parameters.
    pub parameters: usize,
    /// The oldest compute capability that has every feature the kernel uses.
    pub capability: Capability,
}

impl Resources {
    /// `threads` stands in for `max_threads` in a kernel that gives only `min_blocks`.
    pub(super) fn of(
        card: &Properties,
        facts: &Facts,
        call: &Call<'_>,
        threads: Option<usize>,
    ) -> Self {
        let (needs, options) = (&facts.needs, facts.kernel.options);
        let estimate = needs.registers.on(card.capability);
        let mut registers =
            options.registers.unwrap_or(estimate).min(card.max_registers_per_thread);
        if let Some(bound) = options.max_threads.or(options.min_blocks.and(threads)) {
            let bound = bound.min(card.max_threads_per_block);
            let cap = |blocks| {
                let fits = |&count: &usize| card.occupancy(bound, count, 0).blocks_per_sm >= blocks;
                (registers.min(FEWEST_REGISTERS)..=registers).rev().find(fits)
            };
            // Like the compiler, ignore a number of blocks that no count of registers allows.
            registers = options.min_blocks.and_then(cap).or_else(|| cap(1)).unwrap_or(registers);
        }
        Self {
            registers,
            registers_are_estimated: options.registers.is_none(),
            static_shared: needs.static_shared,
            dynamic_shared: call.shared_bytes,
            constant: call.constant_bytes(),
            local: needs.local,
            parameters: needs.parameter_bytes,
            capability: needs.feature.map_or(Capability::new(1, 0), |feature| feature.since),
        }
    }

    /// With the compiler's count of registers, if a real GPU has compiled the kernel.
    pub(super) fn compiled_as(self, registers: Option<usize>) -> Self {
        let Some(registers) = registers else { return self };
        Self { registers, registers_are_estimated: false, ..self }
    }

    pub(super) fn shared(&self) -> usize {
        self.static_shared.saturating_add(self.dynamic_shared)
    }

    pub(super) fn occupancy(&self, card: &Properties, threads: usize) -> Occupancy {
        card.occupancy(threads, self.registers, self.shared())
    }
}
