//! Symmetric matrices that store each row from its first entry that can differ from zero up to the diagonal
//! (Jennings, Comput. J. 9, 281).
//!
//! A mass bin's parameters meet only those of its neighbours and the few shared ones. So the time of a
//! solution grows with the number of bins, and not with its cube.

use nalgebra::DMatrix;
use std::ops::{Index, IndexMut};

/// The place at which each row starts, and last the number of entries.
#[derive(Default)]
pub(super) struct Envelope(Vec<usize>);

impl Envelope {
    /// It holds all pairs of rows within each of the `coupled` lists, which are in rising order.
    pub(super) fn new<'a>(size: usize, coupled: impl Iterator<Item = &'a [usize]>) -> Self {
        let mut first_columns = Vec::from_iter(0..size);
        for rows in coupled {
            for &row in rows {
                first_columns[row] = first_columns[row].min(rows[0]);
            }
        }
        let mut starts = vec![0];
        for (row, first) in first_columns.into_iter().enumerate() {
            starts.push(starts[row] + row + 1 - first);
        }
        Self(starts)
    }

    pub(super) fn size(&self) -> usize {
        self.0.len() - 1
    }

    /// Of the first so many `rows`.
    pub(super) fn entries(&self, rows: usize) -> usize {
        self.0[rows]
    }

    pub(super) fn first_column(&self, row: usize) -> usize {
        row + 1 - (self.0[row + 1] - self.0[row])
    }

    /// The place that a row's entry in column zero has, or would have. Its other columns follow.
    #[inline(always)]
    pub(super) fn origin(&self, row: usize) -> usize {
        self.0[row + 1] - 1 - row
    }
}

/// Four sums side by side do not wait for each other.
fn dot(left: &[f64], right: &[f64]) -> f64 {
    let ((left, left_rest), (right, right_rest)) = (left.as_chunks::<4>(), right.as_chunks::<4>());
    let mut sums = [0.0; 4];
    for (left, right) in left.iter().zip(right) {
        sums = std::array::from_fn(|i| sums[i] + left[i] * right[i]);
    }
    let rest: f64 = left_rest.iter().zip(right_rest).map(|(a, b)| a * b).sum();
    (sums[0] + sums[2]) + (sums[1] + sums[3]) + rest
}

#[derive(Clone)]
pub(super) struct EnvelopeMatrix<'a> {
    pub(super) envelope: &'a Envelope,
    pub(super) entries: Vec<f64>,
}

/// The pair of rows, in any order, must lie within the envelope.
impl Index<(usize, usize)> for EnvelopeMatrix<'_> {
    type Output = f64;

    fn index(&self, (i, j): (usize, usize)) -> &f64 {
        &self.entries[self.envelope.origin(i.max(j)) + i.min(j)]
    }
}

impl IndexMut<(usize, usize)> for EnvelopeMatrix<'_> {
    fn index_mut(&mut self, (i, j): (usize, usize)) -> &mut f64 {
        &mut self.entries[self.envelope.origin(i.max(j)) + i.min(j)]
    }
}

impl<'a> EnvelopeMatrix<'a> {
    /// A row's first column, and its entries from there to before the diagonal.
    fn before_diagonal(&self, row: usize) -> (usize, &[f64]) {
        let starts = &self.envelope.0;
        (
            self.envelope.first_column(row),
            &self.entries[starts[row]..starts[row + 1] - 1],
        )
    }

    pub(super) fn dense(&self) -> DMatrix<f64> {
        let size = self.envelope.size();
        DMatrix::from_fn(size, size, |i, j| {
            match i.min(j) >= self.envelope.first_column(i.max(j)) {
                true => self[(i, j)],
                false => 0.0,
            }
        })
    }

    /// Subtracts `factor` times a column from `vector`.
    pub(super) fn subtract_column(&self, column: usize, factor: f64, vector: &mut [f64]) {
        for (row, entry) in vector.iter_mut().enumerate() {
            if row.min(column) >= self.envelope.first_column(row.max(column)) {
                *entry -= factor * self[(row, column)];
            }
        }
    }

    /// Factorises as L D Lᵀ. `pivot` is given each row with its entry of D, and returns the one to use.
    /// An infinite pivot takes the row out of the equations, and makes its solution zero.
    pub(super) fn factorised(mut self, mut pivot: impl FnMut(usize, f64) -> f64) -> Factors<'a> {
        let (envelope, size) = (self.envelope, self.envelope.size());
        let mut inverse_pivots = vec![0.0; size];
        for row in 0..size {
            let (done, rest) = self.entries.split_at_mut(envelope.0[row]);
            let first = envelope.first_column(row);
            for column in first..row {
                let from = first.max(envelope.first_column(column));
                let of_column = &done[envelope.origin(column)..][from..column];
                rest[column - first] -= dot(&rest[from - first..column - first], of_column);
            }
            let mut diagonal = rest[row - first];
            for (entry, inverse) in rest.iter_mut().zip(&inverse_pivots[first..row]) {
                diagonal -= *entry * *entry * inverse;
                *entry *= inverse;
            }
            inverse_pivots[row] = pivot(row, diagonal).recip();
        }
        Factors {
            lower: self,
            inverse_pivots,
        }
    }
}

pub(super) struct Factors<'a> {
    lower: EnvelopeMatrix<'a>,
    inverse_pivots: Vec<f64>,
}

impl Factors<'_> {
    /// Multiplies `vector` by the inverse of the matrix.
    pub(super) fn solve(&self, vector: &mut [f64]) {
        for row in 0..vector.len() {
            let (first, entries) = self.lower.before_diagonal(row);
            vector[row] -= dot(entries, &vector[first..row]);
        }
        for (entry, inverse) in vector.iter_mut().zip(&self.inverse_pivots) {
            *entry *= inverse;
        }
        for row in (0..vector.len()).rev() {
            let ((first, entries), solved) = (self.lower.before_diagonal(row), vector[row]);
            for (earlier, entry) in vector[first..row].iter_mut().zip(entries) {
                *earlier -= entry * solved;
            }
        }
    }
}
