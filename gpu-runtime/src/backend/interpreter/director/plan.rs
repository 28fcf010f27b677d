//! What a run is to try, and the seed that stands for it.
//!
//! The seed of a plan has bit 52 as its highest, then 8 bits that depend on the kernel's name, so that
//! the program's other kernels run as usual, then 2 bits for the kind of plan and 42 for the rest.

use crate::backend::interpreter::lanes::lanes_of;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Plan {
    Directed(Directions),
    /// Every choice is drawn from this seed.
    Random(u64),
    /// Every thread stops at every switch point, and the choices are the digits of this number, the
    /// first one lowest, each in the base of its alternatives.
    Path(u64),
    /// No schedule, but a guess at what each thread would do if it won: atomics change nothing.
    Unopposed,
}

/// The default is close to the usual schedule.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Directions {
    /// Clusters, warps and lanes go round from these. Backwards, they end with them.
    pub first_cluster: usize,
    pub first_thread: usize,
    pub backwards: bool,
    /// Where threads are held until no other can run.
    pub hold: Points,
    /// Only the first to get there is.
    pub holds_one: bool,
    /// The rest of a warp runs on meanwhile.
    pub lanes_part: bool,
    /// Where atomics read the oldest value that they may.
    pub stale: Points,
}

/// Some of a kernel's switch points.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Points {
    #[default]
    None,
    All,
    One(usize),
}

impl Points {
    /// Points that are this far apart share a number.
    pub const DISTINCT: usize = 126;

    pub(super) fn contain(self, point: usize) -> bool {
        self == Self::All || self == Self::One(point % Self::DISTINCT)
    }

    fn encode(self) -> usize {
        match self {
            Self::None => 0,
            Self::All => 1,
            Self::One(point) => 2 + point,
        }
    }

    fn decode(code: usize) -> Self {
        match code {
            0 => Self::None,
            1 => Self::All,
            _ => Self::One(code - 2),
        }
    }
}

impl Directions {
    /// The first cluster is below this.
    pub const CLUSTERS: usize = 1 << 15;
    /// The bits of each field in a seed, the lowest first.
    const WIDTHS: [u32; 7] = [Self::CLUSTERS.ilog2(), 10, 1, 7, 1, 1, 7];

    fn encode(self) -> u64 {
        let fields = [
            self.first_cluster,
            self.first_thread,
            self.backwards.into(),
            self.hold.encode(),
            self.holds_one.into(),
            self.lanes_part.into(),
            self.stale.encode(),
        ];
        let fields = fields.into_iter().zip(Self::WIDTHS);
        fields.rfold(0, |code, (field, width)| code << width | field as u64)
    }

    fn decode(mut code: u64) -> Self {
        let [first_cluster, first_thread, backwards, hold, holds_one, lanes_part, stale] =
            Self::WIDTHS.map(|width| {
                let field = code % (1 << width);
                code >>= width;
                field as usize
            });
        Self {
            first_cluster,
            first_thread,
            backwards: backwards == 1,
            hold: Points::decode(hold),
            holds_one: holds_one == 1,
            lanes_part: lanes_part == 1,
            stale: Points::decode(stale),
        }
    }
}

impl Plan {
    /// The number of a random plan or a path is below this, if it is to have a seed.
    pub const NUMBERS: u64 = 1 << 42;

    /// `None` if it is no real schedule.
    pub fn seed(self, kernel: &str) -> Option<u64> {
        let (kind, number) = match self {
            Self::Directed(directions) => (0, directions.encode()),
            Self::Random(number) => (1, number),
            Self::Path(number) => (2, number),
            Self::Unopposed => return None,
        };
        Some((prefix(kernel) * 4 + kind) * Self::NUMBERS + number)
    }

    /// `None` if the seed replays a run of another kernel.
    pub fn of_seed(seed: u64, kernel: &str) -> Option<Self> {
        let (head, number) = (seed / Self::NUMBERS, seed % Self::NUMBERS);
        match head % 4 {
            _ if seed >> 52 != 1 => Some(Self::Random(seed)),
            _ if head / 4 != prefix(kernel) => None,
            0 => Some(Self::Directed(Directions::decode(number))),
            2 => Some(Self::Path(number)),
            _ => Some(Self::Random(number)),
        }
    }

    /// The seed that shuffles blocks, warps and the arms of branches, if it has one.
    pub(in crate::backend::interpreter) fn shuffle(self) -> Option<u64> {
        if let Self::Random(seed) = self { Some(seed) } else { None }
    }

    /// Whether blocks start by their numbers, as they do on a card.
    pub fn starts_in_order(self) -> bool {
        match self {
            Self::Directed(directions) => directions.first_cluster == 0 && !directions.backwards,
            Self::Random(_) => false,
            Self::Path(_) | Self::Unopposed => true,
        }
    }
}

fn prefix(kernel: &str) -> u64 {
    let hash = kernel.bytes().fold(0_u8, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte));
    1 << 8 | u64::from(hash)
}

/// An order that goes round from one member, or backwards until it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Rotation {
    pub first: usize,
    pub backwards: bool,
}

impl Rotation {
    /// The one of `count` members that has this position.
    pub(in crate::backend::interpreter) fn member(self, position: usize, count: usize) -> usize {
        let steps = if self.backwards { count - 1 - position } else { position };
        (self.first % count + steps) % count
    }

    pub fn lanes(self, mask: u32) -> impl Iterator<Item = usize> {
        let turned = mask.rotate_right(self.first as u32);
        let positions = lanes_of(if self.backwards { turned.reverse_bits() } else { turned });
        positions.map(move |position| self.member(position, 32))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seed_gives_its_plan_back_to_its_own_kernel_only() {
        let directions = Directions {
            first_cluster: Directions::CLUSTERS - 1,
            first_thread: 1023,
            backwards: true,
            hold: Points::One(Points::DISTINCT - 1),
            holds_one: false,
            lanes_part: true,
            stale: Points::One(Points::DISTINCT - 1),
        };
        for plan in [Plan::Directed(directions), Plan::Random(7), Plan::Path(Plan::NUMBERS - 1)] {
            let seed = plan.seed("lock").unwrap();
            assert!(seed < 1 << 53, "JSON keeps such a number exactly");
            assert_eq!(Plan::of_seed(seed, "lock"), Some(plan));
            assert_eq!(Plan::of_seed(seed, "other"), None);
        }
        assert_eq!(Plan::of_seed(u64::MAX, "lock"), Some(Plan::Random(u64::MAX)));
    }

    #[test]
    fn a_rotation_starts_with_its_first_lane_or_ends_with_it() {
        let lanes = |backwards| Vec::from_iter(Rotation { first: 3, backwards }.lanes(0b101101));
        assert_eq!(lanes(false), [3, 5, 0, 2]);
        assert_eq!(lanes(true), [2, 0, 5, 3]);
    }
}
