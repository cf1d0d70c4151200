//! The likelihood of a folded fit as a file in HS3, the HEP Statistics Serialization Standard.
//!
//! The file's histograms hold the numbers, and its `misc.semilep` holds the [`Layout`] from which all the
//! formulas follow. So a reader need not interpret HS3: it checks that the formulas are those of the layout.

mod hs3;
mod layout;
mod read;

use std::collections::BTreeMap;

pub use layout::{
    Constraint, FORMAT_VERSION, Layout, MassBin, Parameter, Region, Shift, Template, WaveBin,
    WaveSet, products,
};
pub use read::{Likelihood, is_likelihood, open};

/// What a histogram of a [`Region`] holds for each of its cells.
#[derive(Clone, Copy, Debug)]
pub enum Content {
    Counts,
    /// For a bin of true mass, what multiplies one of the [`products`] of its amplitudes.
    Signal(usize, (usize, usize)),
    /// With the index of the background.
    Background(usize),
    /// What the parameter at this index adds to the logarithm of the signal or of a background: the parts that
    /// are odd and even in it.
    Odd(Option<usize>, usize),
    Even(Option<usize>, usize),
}

fn target_name(background: Option<usize>) -> String {
    background.map_or("signal".to_owned(), |index| format!("background{index}"))
}

impl Content {
    fn name(self, region: usize) -> String {
        match self {
            Self::Counts => format!("observed_region{region}"),
            Self::Signal(bin, (i, j)) => format!("region{region}_bin{bin}_{i}{j}"),
            Self::Background(index) => format!("region{region}_background{index}"),
            Self::Odd(target, parameter) => {
                format!("region{region}_{}_odd{parameter}", target_name(target))
            }
            Self::Even(target, parameter) => {
                format!("region{region}_{}_even{parameter}", target_name(target))
            }
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Published {
    pub layout: Layout,
    histograms: BTreeMap<String, Vec<f64>>,
}

impl Published {
    /// It keeps nine digits, which halves the file.
    pub fn set(&mut self, region: usize, content: Content, values: impl Iterator<Item = f64>) {
        let rounded = |value: f64| format!("{value:.8e}").parse().unwrap_or(value);
        self.histograms
            .insert(content.name(region), values.map(rounded).collect());
    }

    pub fn get(&self, region: usize, content: Content) -> &[f64] {
        self.histograms
            .get(&content.name(region))
            .map_or(&[], Vec::as_slice)
    }
}
