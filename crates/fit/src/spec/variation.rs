//! Variations of a measurement, and how far each moves a result. `measure` and `study` both use them.

use super::built_in;
use super::description::MeasurementSpec;
use super::resolve::Resolved;
use rayon::prelude::*;
use semilep_core::error::{Error, Result};
use semilep_core::observer::Observer;
use semilep_physics::Model;
use std::array::from_fn;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Factors on q₀, which take the default radius of 4/GeV to 5/GeV and 3/GeV. Our choice.
pub const Q0_FACTORS: [f64; 2] = [0.8, 4.0 / 3.0];

/// Up and down.
pub type Sides<T> = [Option<T>; 2];

pub struct Variation {
    pub name: String,
    directions: Vec<Sides<Resolved>>,
    /// Its directions are independent ones of one standard deviation, whose shifts add in quadrature.
    /// Otherwise it has one.
    pub is_symmetric: bool,
    /// A user wrote it.
    pub is_stated: bool,
    /// The fit holds a nuisance parameter for each of its directions.
    pub is_fitted: bool,
}

/// How far a variation moves `N` quantities.
pub struct Shifts<const N: usize, T> {
    pub sides: Sides<[f64; N]>,
    /// What else the fits of each direction have found.
    pub fits: Vec<Vec<T>>,
}

impl Resolved {
    pub(super) fn spec_to_vary(&self) -> MeasurementSpec {
        // The models stay, and need not be built again from their keys.
        let mut spec = MeasurementSpec {
            model: None,
            compare: Vec::new(),
            is_variation: true,
            ..self.spec.clone()
        };
        for (index, sample) in self.samples.iter().enumerate() {
            spec.set_model(index, sample.model.clone());
        }
        spec
    }

    /// Its systematics: those that it states, and the built-in ones.
    pub fn variations(&self) -> Result<Vec<Variation>> {
        self.variations_among(&|_| true)
    }

    /// Those of them whose names are `wanted`.
    pub fn variations_among(&self, wanted: &dyn Fn(&str) -> bool) -> Result<Vec<Variation>> {
        if !self.spec.origin.is_measurement()
            || self.spec.no_systematics == Some(true)
            || self.samples[0].is_published()
        {
            return Ok(Vec::new());
        }
        let mut all = self.stated_variations(wanted)?;
        all.extend(
            built_in::variations(self)?
                .into_iter()
                .filter(|variation| wanted(&variation.name)),
        );
        for variation in &mut all {
            variation.is_fitted = variation
                .directions
                .iter()
                .flatten()
                .flatten()
                .all(|side| self.can_fit(side));
        }
        Ok(all)
    }

    /// The measurement whose description is this one's after `change`.
    pub fn varied(&self, change: impl FnOnce(&mut MeasurementSpec) -> Result<()>) -> Result<Self> {
        let mut spec = self.spec_to_vary();
        change(&mut spec)?;
        spec.resolve()
    }

    /// With `change` applied to the model of every sample, which it gets with the sample's index.
    pub fn with_models(&self, change: impl Fn(usize, &Model) -> Result<Model>) -> Result<Self> {
        self.varied(|spec| {
            for (index, sample) in self.samples.iter().enumerate() {
                spec.set_model(index, change(index, &sample.model)?);
            }
            Ok(())
        })
    }

    /// With the barrier factor's scale q₀ multiplied by `factor`, within its range.
    pub fn with_scaled_q0(&self, factor: f64) -> Result<Self> {
        self.with_models(|_, model| {
            let q0 = (factor * model.config().q0).clamp(0.05, 1.5);
            model.with(&[("q0", &q0.to_string())])
        })
    }
}

impl Variation {
    pub fn of_sides(name: &str, up: Option<Resolved>, down: Option<Resolved>) -> Self {
        Self {
            name: name.to_owned(),
            directions: vec![[up, down]],
            is_symmetric: false,
            is_stated: false,
            is_fitted: false,
        }
    }

    /// Moves the D* form factors of all samples along each eigenvector of their covariance. With
    /// `both_ways` a shift is half the difference of the two sides, which takes twice as many fits.
    pub fn of_form_factors(name: &str, nominal: &Resolved, both_ways: bool) -> Result<Self> {
        let models = nominal
            .samples
            .iter()
            .map(|sample| sample.model.form_factor_variations());
        let models: Vec<Vec<[Model; 2]>> = models.collect::<Result<_>>()?;
        let moved = |vector: usize, side: usize| {
            nominal.with_models(|sample, model| {
                Ok(models[sample]
                    .get(vector)
                    .map_or(model, |sides| &sides[side])
                    .clone())
            })
        };
        let along = |vector| {
            Ok([
                Some(moved(vector, 0)?),
                both_ways.then(|| moved(vector, 1)).transpose()?,
            ])
        };
        let vectors = models.iter().map(Vec::len).max().unwrap_or(0);
        Ok(Self {
            name: name.to_owned(),
            directions: (0..vectors).map(along).collect::<Result<_>>()?,
            is_symmetric: true,
            is_stated: false,
            is_fitted: false,
        })
    }

    /// Each direction with its name.
    pub(super) fn parameters(&self) -> impl Iterator<Item = (String, &Sides<Resolved>)> {
        let name = |number| {
            if self.is_symmetric {
                format!("{} {number}", self.name)
            } else {
                self.name.clone()
            }
        };
        (1..)
            .zip(&self.directions)
            .map(move |(number, sides)| (name(number), sides))
    }

    /// The shifts of one that is fitted. `found` gives those of each direction in turn, at +1 and at −1.
    pub fn of_parameters<const N: usize, T: Clone>(
        &self,
        found: &mut impl Iterator<Item = ([[f64; N]; 2], T)>,
    ) -> Shifts<N, T> {
        let of_direction = |(sides, (shifts, more)): (&Sides<Resolved>, ([[f64; N]; 2], T))| {
            from_fn(|side| sides[side].as_ref().map(|_| (shifts[side], more.clone())))
        };
        self.combined(
            self.directions
                .iter()
                .zip(found)
                .map(of_direction)
                .collect(),
        )
    }

    fn combined<const N: usize, T>(&self, directions: Vec<Sides<([f64; N], T)>>) -> Shifts<N, T> {
        let shifts = directions.iter().map(|sides| {
            sides
                .each_ref()
                .map(|side| side.as_ref().map(|found| found.0))
        });
        let sides = if self.is_symmetric {
            let slope = |[up, down]: Sides<[f64; N]>, at: usize| match (up, down) {
                (Some(up), Some(down)) => 0.5 * (up[at] - down[at]),
                (up, down) => up.or(down).map_or(0.0, |shift| shift[at]),
            };
            let size: [f64; N] = from_fn(|at| {
                shifts
                    .clone()
                    .map(|sides| slope(sides, at))
                    .fold(0.0, f64::hypot)
            });
            [Some(size), Some(size.map(|size| -size))]
        } else {
            shifts.clone().next().unwrap_or_default()
        };
        let fits = |sides: Sides<([f64; N], T)>| {
            sides.into_iter().flatten().map(|found| found.1).collect()
        };
        Shifts {
            sides,
            fits: directions.into_iter().map(fits).collect(),
        }
    }
}

/// Fits every side of the `variations` on the current thread pool. `fit` gives the shifts of one.
pub fn shifts<const N: usize, T: Send>(
    variations: &[&Variation],
    observer: &dyn Observer,
    fit: impl Fn(&Variation, &Resolved) -> Result<([f64; N], T)> + Sync,
) -> Result<Vec<Shifts<N, T>>> {
    let all_sides = variations
        .iter()
        .flat_map(|variation| &variation.directions);
    let (done, planned) = (
        AtomicU64::new(0),
        all_sides.flatten().flatten().count() as u64,
    );
    let of_variation = |&variation: &&Variation| {
        let of_side = |varied: &Resolved| {
            let found = fit(variation, varied).map_err(|error| match error {
                Error::Input(cause) => {
                    Error::input(format!("systematic `{}`: {cause}", variation.name))
                }
                other => other,
            })?;
            observer.step(
                "systematic variations",
                done.fetch_add(1, Relaxed) + 1,
                planned,
            )?;
            Ok(found)
        };
        let of_direction = |sides: &Sides<Resolved>| {
            let [up, down] = sides
                .each_ref()
                .map(|side| side.as_ref().map(of_side).transpose());
            Result::Ok([up?, down?])
        };
        let directions = variation.directions.par_iter().map(of_direction);
        Ok(variation.combined(directions.collect::<Result<_>>()?))
    };
    variations.par_iter().map(of_variation).collect()
}
