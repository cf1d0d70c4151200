//! An evenly spread part of a stream, of bounded size.

/// Keeps everything up to its capacity, and then every second item, every fourth, and so on.
#[derive(Clone, Debug)]
pub struct Thinned<T> {
    pub kept: Vec<T>,
    pub offered: u64,
    /// How many items each kept one stands for.
    pub stride: u64,
    capacity: usize,
}

impl<T> Thinned<T> {
    pub fn new(capacity: usize) -> Self {
        Self {
            kept: Vec::new(),
            offered: 0,
            stride: 1,
            capacity: capacity.next_multiple_of(2),
        }
    }

    pub fn push(&mut self, item: T) {
        if self.offered.is_multiple_of(self.stride) {
            if self.kept.len() == self.capacity {
                self.kept = std::mem::take(&mut self.kept)
                    .into_iter()
                    .step_by(2)
                    .collect();
                self.stride *= 2;
            }
            self.kept.push(item);
        }
        self.offered += 1;
    }
}
