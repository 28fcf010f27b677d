use gpu_runtime::prelude::*;

#[device]
struct Total(u32);

#[device]
impl Clone for Total {
    fn clone(&self) -> Self {
        Self(self.0)
    }

    fn clone_from(&mut self, source: &Self) { //~
        self.0 += source.0;
    }
}

fn main() {}
