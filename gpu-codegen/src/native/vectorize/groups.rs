//! Lanes that have a value in common: those of one mask, or those that `match_any` finds.

use super::Emitter;
use super::value::Val;
use crate::ir::Scalar;
use crate::native::lir::{Count, Int, Logic, Read, Relation, Value, Width, Word};

/// Keys of up to so many bits are matched with a ballot for each bit.
const SHORT_KEY: u32 = 10;

impl Emitter<'_> {
    /// For each active lane, the active lanes with the same `key`.
    pub fn peers(&self, key: &Val) -> Val {
        let (b, planes) = (self.b, self.planes(key));
        let most = |plane: &[Value]| plane.iter().map(|&it| b.known(it).most).max().unwrap_or(0);
        let bits = i64::BITS - most(&planes[0]).leading_zeros();
        let is_short = bits <= SHORT_KEY && planes[1..].iter().all(|high| most(high) == 0);
        if !is_short || key.as_uniform().is_some() {
            return self.by_groups(key, &|lanes, _| lanes);
        }
        let mut peers = vec![b.splat(Width::Single, self.state.mask); planes[0].len()];
        for bit in 0..bits {
            let lacks =
                |&it| b.compare(Relation::Equal, b.word_by(Word::And, it, 1 << bit), b.all(0));
            let lacking: Vec<_> = planes[0].iter().map(lacks).collect();
            let ballot = b.splat(Width::Single, self.bits(&lacking));
            let others = b.word_by(Word::Xor, ballot, u32::MAX);
            for (peers, &own) in peers.iter_mut().zip(&lacking) {
                *peers = b.word(Word::And, *peers, b.select(Width::Single, own, ballot, others));
            }
        }
        Val::lanes(Scalar::U32, peers)
    }

    /// For each active lane, the word that `of_group` gives for the active lanes with the same `key`.
    /// It gets their bits and the key's low word, and is built once unless the keys are constants.
    pub fn by_groups(&self, key: &Val, of_group: &dyn Fn(Value, Value) -> Value) -> Val {
        let (b, active) = (self.b, self.state.mask);
        if let Some(key) = key.as_uniform() {
            return Val::uniform(Scalar::U32, of_group(active, key));
        }
        let planes = self.planes(key);
        let give = |words: &[Value], masks: &[Value], word: Value| -> Vec<Value> {
            let word = b.splat(Width::Single, word);
            words
                .iter()
                .zip(masks)
                .map(|(&old, &on)| b.select(Width::Single, on, word, old))
                .collect()
        };
        let alike = |wanted: &[Value]| -> Vec<Value> {
            let part = |part: usize| {
                let equal = |(plane, &word): (&Vec<Value>, _)| {
                    b.compare(Relation::Equal, plane[part], word)
                };
                planes
                    .iter()
                    .zip(wanted)
                    .map(equal)
                    .fold(b.flags(u32::MAX), |x, y| b.logic(Logic::And, x, y))
            };
            self.parts().map(part).collect()
        };
        let mut words = vec![b.all(0); self.parts().len()];
        if let Some(mut keys) = self.constant_keys(&planes) {
            tiny_sort::stable::sort(&mut keys);
            keys.dedup();
            for key in keys {
                let masks = alike(&Vec::from_iter(key.iter().map(|&word| b.all(word))));
                let word = of_group(b.and(self.bits(&masks), active), b.constant(key[0].into()));
                words = give(&words, &masks, word);
            }
            return Val::lanes(Scalar::U32, words);
        }
        let stash = |plane: &Vec<Value>| self.stash(&Val::lanes(Scalar::U32, plane.clone()));
        let places: Vec<_> = planes.iter().map(stash).collect();
        let carried = b.open_loop(&[&[active], &words[..]].concat());
        let lane = b.count(Count::TrailingZeros, carried[0]);
        let addresses: Vec<_> = places.iter().map(|&place| self.element(place, lane)).collect();
        let masks = alike(&Vec::from_iter(addresses.iter().map(|&at| b.load(Read::Splat(4), at))));
        let group = b.and(self.bits(&masks), carried[0]);
        let word = of_group(group, b.load(Read::Scalar(Scalar::U32), addresses[0]));
        let (left, words) = (b.int(Int::Xor, carried[0], group), give(&carried[1..], &masks, word));
        b.close_loop_while(b.not(b.equals(left, 0)), &[&[left], &words[..]].concat());
        Val::lanes(Scalar::U32, words)
    }

    /// The words of each lane, if they are all known.
    fn constant_keys(&self, planes: &[Vec<Value>]) -> Option<Vec<Vec<u32>>> {
        let word = |plane: &[Value], lane: usize| {
            Some(self.b.as_vector(plane[lane / self.b.words])?[lane % self.b.words])
        };
        (0..self.gangs.lanes)
            .map(|lane| planes.iter().map(|plane| word(plane, lane)).collect())
            .collect()
    }
}
