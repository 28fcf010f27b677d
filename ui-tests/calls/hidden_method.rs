use gpu_runtime::prelude::*;

#[derive(Clone, Copy, DeviceCopy)]
struct Coin(u32);

#[device]
impl Coin {
    fn worth(&self) -> u32 {
        self.0
    }
}

trait Collectable {
    fn worth(self) -> u32;
    fn len(&self) -> usize;
}

impl Collectable for Coin {
    fn worth(self) -> u32 {
        self.0 * 50
    }
    fn len(&self) -> usize {
        1
    }
}

impl Collectable for [u32; 2] {
    fn worth(self) -> u32 {
        0
    }
    fn len(&self) -> usize {
        7
    }
}

#[kernel]
fn appraise(coin: Coin, coins: &mut [Coin], out: &mut [u32]) {
    out[0] = coin.worth(); //~
    let first = &mut coins[0];
    out[1] = first.worth(); //~
    out[2] = [out[0]; 2].len() as u32; //~
    out[3] = (&coin).worth();
}

#[device]
trait Total {
    fn total(&self) -> u32;
}

#[device]
struct Purse<T>(T);

#[device] //~
impl<T> Total for Purse<T> {
    fn total(&self) -> u32 {
        1
    }
}

impl Purse<Coin> {
    fn total(&self) -> u32 {
        2
    }
}

trait Bump {
    fn add_assign(&mut self, amount: u32);
}

impl Bump for u32 {
    fn add_assign(&mut self, _: u32) {}
}

#[kernel]
fn bump(out: &mut [u32]) {
    out[0].add_assign(1_u32); //~
}

#[kernel]
fn imported_late(spare: Spare, out: &mut [u32]) {
    if spare.0 > 0 {
        use late::Late;
        out[0] = spare.value(); //~
    }
}

#[derive(Clone, Copy, DeviceCopy)]
struct Spare(u32);

#[device]
impl Spare {
    fn value(&self) -> u32 {
        self.0
    }
}

mod late {
    pub trait Late: Sized {
        fn value(self) -> u32 {
            0
        }
    }

    impl Late for super::Spare {}
}

fn main() {}
