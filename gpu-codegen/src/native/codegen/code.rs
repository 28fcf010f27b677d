//! A buffer of machine code, with labels.

#[derive(Clone, Copy, Debug)]
pub(super) struct Label(usize);

#[derive(Debug, Default)]
pub(super) struct Code {
    pub bytes: Vec<u8>,
    positions: Vec<usize>,
    /// Where four bytes refer to a label.
    references: Vec<(usize, Label)>,
}

impl Code {
    pub fn label(&mut self) -> Label {
        self.positions.push(0);
        Label(self.positions.len() - 1)
    }

    pub fn bind(&mut self, label: Label) {
        self.positions[label.0] = self.bytes.len();
    }

    /// Appends four bytes that [`Self::finish`] completes.
    pub fn refer(&mut self, word: u32, label: Label) {
        self.references.push((self.bytes.len(), label));
        self.bytes.extend(word.to_le_bytes());
    }

    /// `complete` gets each reference, and the distance from its start to its label.
    pub fn finish(&mut self, complete: impl Fn(u32, i64) -> u32) -> Vec<u8> {
        let mut bytes = std::mem::take(&mut self.bytes);
        for &(at, label) in &self.references {
            let word = bytes[at..].first_chunk_mut().expect("a reference has four bytes");
            let distance = self.positions[label.0] as i64 - at as i64;
            *word = complete(u32::from_le_bytes(*word), distance).to_le_bytes();
        }
        bytes
    }
}
