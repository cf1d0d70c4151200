//! A sample's data and backgrounds in its cells.

use crate::response::Dataset;
use crate::response::background_template::BackgroundSums;
use crate::response::cells::{Cells, FEWEST_SIMULATED, Histogram};
use semilep_core::error::{Error, Result};
use semilep_core::observer::Observer;
use semilep_core::spelling::setting;
use semilep_data::ntuple::EventSource;
use semilep_data::samples::Data;

/// A cell's Σw²/Σw is drawn towards that of its mass bin, as if it had this many events more.
const BORROWED_EVENTS: f64 = 20.0;

#[derive(Clone)]
pub(super) struct Counts {
    /// Σw of each cell, or `None` for expected (Asimov) data.
    pub(super) data: Option<Vec<f64>>,
    /// Σw²/Σw of each cell: its variance over its mean, which is one for unweighted data.
    pub(super) weights: Vec<f64>,
    pub(super) backgrounds: Vec<BackgroundSums>,
}

/// Returns the events' histogram, and their lowest weight if any is negative.
fn histogram(
    source: &EventSource,
    cells: &Cells,
    observer: &dyn Observer,
) -> Result<(Histogram, f64)> {
    let (mut sums, mut lowest) = (Histogram::new(cells.len()), 0.0_f64);
    source.for_each_chunk(observer, |events| {
        let slice_of = cells.slices_of(events);
        for (row, (event, weight)) in events.weighted().enumerate() {
            if let Some(cell) = cells.index(&event, slice_of(row)) {
                sums.add(cell, weight);
                lowest = lowest.min(weight);
            }
        }
        Ok(())
    })?;
    Ok((sums, lowest))
}

fn background_sums(
    source: &EventSource,
    cells: &Cells,
    observer: &dyn Observer,
) -> Result<BackgroundSums> {
    let mut sums = BackgroundSums::new(cells.finest_len());
    source.for_each_chunk(observer, |events| {
        let slice_of = cells.slices_of(events);
        for (row, (event, weight)) in events.weighted().enumerate() {
            if let Some(cell) = cells.finest_index(&event, slice_of(row)) {
                sums.add(cell, &event, weight);
            }
        }
        Ok(())
    })?;
    Ok(sums)
}

impl Counts {
    pub(super) fn new(dataset: &Dataset, observer: &dyn Observer) -> Result<Self> {
        let sample = &dataset.sample;
        let refuse = |cause: String| Error::input(format!("sample `{}`: {cause}", sample.name));
        let folding = dataset
            .response
            .folding
            .as_ref()
            .ok_or_else(|| refuse("it was not read for the method folded".to_owned()))?;
        let cells = &*folding.cells;
        if folding.entries.iter().sum::<u64>() < FEWEST_SIMULATED {
            return Err(refuse(
                "too few of its simulated events lie within the mass bins and have true values"
                    .to_owned(),
            ));
        }
        let backgrounds = sample
            .backgrounds
            .iter()
            .map(|background| background_sums(&background.source, cells, observer));
        let mut counts = Self {
            data: None,
            weights: vec![1.0; cells.len()],
            backgrounds: backgrounds.collect::<Result<_>>()?,
        };
        if let (Data::Events(source, _), Some(sums)) = (&sample.data, &sample.counts.sums) {
            let (data, lowest) = histogram(source, cells, observer)?;
            if lowest < 0.0 {
                return Err(refuse(format!(
                    "the data have negative weights, down to {lowest}, and such counts are not Poisson. For sWeights use {likelihood}; or fit the unweighted data, with the sidebands as a background",
                    likelihood = setting("method").to("likelihood")
                )));
            }
            for (((low, high), entries), data) in
                sample.bins.ranges().zip(&folding.entries).zip(&sums.totals)
            {
                if *entries < FEWEST_SIMULATED && data.entries > 0.0 {
                    return Err(refuse(format!(
                        "the mass bin {low}–{high} GeV has {entries} simulated events; its templates need at least {FEWEST_SIMULATED}, and are best with ten times the data"
                    )));
                }
            }
            let overall = data.squares.iter().sum::<f64>() / data.total();
            for (cell, &bin) in cells.bins.iter().enumerate() {
                let of_bin = Some(sums.totals[bin].squares / sums.totals[bin].weights)
                    .filter(|ratio| *ratio > 0.0)
                    .unwrap_or(overall);
                let borrowed = BORROWED_EVENTS * of_bin;
                counts.weights[cell] =
                    (data.squares[cell] + borrowed * of_bin) / (data.weights[cell] + borrowed);
            }
            counts.data = Some(data.weights);
        }
        Ok(counts)
    }
}
