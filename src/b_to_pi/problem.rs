//! The χ² of an input set, and its minimum.

use super::form_factor::Parameter;
use super::inputs::Inputs;
use super::source::{Kind, Measurement};
use semilep_core::error::{Error, Result};
use semilep_fit::stats::cost::{Cost, LeastSquares};
use semilep_fit::stats::minimiser::{Minimiser, Minimum};

pub(super) struct Problem<'a> {
    pub(super) inputs: &'a Inputs,
    pub(super) measurements: Vec<Measurement>,
    pub(super) parameters: Vec<Parameter>,
    pub(super) minimiser: Minimiser,
    pub(super) ndf: usize,
}

impl<'a> Problem<'a> {
    pub(super) fn new(inputs: &'a Inputs) -> Result<Self> {
        let measurements = inputs.measurements()?;
        let spectra = inputs
            .set
            .sources
            .iter()
            .filter(|source| source.kind == Kind::Spectrum)
            .count();
        if spectra == 0 || spectra == measurements.len() {
            return Err(Error::input(
                "the fit needs a spectrum, and a form factor or a |Vub| to normalise it",
            ));
        }
        let vub = Parameter {
            name: "|Vub|".to_owned(),
            start: 3.7,
            bounds: (0.0, f64::INFINITY),
        };
        let parameters: Vec<_> = std::iter::once(vub)
            .chain(inputs.set.shape.parameters())
            .collect();
        let points: usize = measurements
            .iter()
            .map(|measurement| measurement.values.len())
            .sum();
        let ndf = points.checked_sub(parameters.len()).ok_or_else(|| {
            Error::input(format!("|Vub| and the shape `{}` have {} parameters, but there are only {points} data points", inputs.set.shape, parameters.len()))
        })?;
        let bound = |minimiser: Minimiser, (i, parameter): (usize, &Parameter)| {
            minimiser.bounded(i, parameter.bounds.0, parameter.bounds.1)
        };
        let minimiser = parameters
            .iter()
            .enumerate()
            .fold(Minimiser::new(parameters.len()), bound);
        Ok(Self {
            inputs,
            measurements,
            parameters,
            minimiser,
            ndf,
        })
    }

    pub(super) fn cost(&self) -> impl Cost + '_ {
        LeastSquares(|x: &[f64]| {
            self.measurements
                .iter()
                .flat_map(|measurement| measurement.pulls(&self.inputs.rate(x)))
                .collect::<Vec<_>>()
        })
    }

    pub(super) fn minimum(&self) -> Minimum {
        let start: Vec<_> = self
            .parameters
            .iter()
            .map(|parameter| parameter.start)
            .collect();
        self.minimiser.minimise(&self.cost(), &start)
    }
}
