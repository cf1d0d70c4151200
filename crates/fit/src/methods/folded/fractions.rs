//! Branching fractions from the fitted sizes of the waves, for the samples whose templates have an absolute scale.

use super::fit::Fit;
use super::morphing::Position;
use super::template_model::TemplateModel;
use crate::methods::fractions::{FractionGroup, Fractions};
use crate::response::Dataset;
use crate::response::shape::Shape;
use crate::response::waves::NormalisationIntegrals;
use crate::response::waves::parameter::SIZES;
use nalgebra::{DMatrix, DVector};

/// The derivatives of some `values` by each parameter of a `fit`, which has this `covariance`.
pub(super) fn jacobian(
    fit: &Fit,
    covariance: &DMatrix<f64>,
    values: impl Fn(&[f64]) -> DVector<f64>,
) -> DMatrix<f64> {
    const STEP: f64 = 1e-3;
    let mut jacobian = DMatrix::zeros(values(&fit.x).len(), fit.x.len());
    for row in (0..fit.x.len()).filter(|row| !fit.held[*row]) {
        let step = STEP * covariance[(row, row)].sqrt();
        let [above, below] = [step, -step].map(|step| {
            let mut x = fit.x.clone();
            x[row] += step;
            values(&x)
        });
        jacobian.set_column(row, &((above - below) / (2.0 * step)));
    }
    jacobian
}

/// The samples of one channel and lepton that state their parents.
struct Group {
    samples: Vec<usize>,
    /// Each bin's integrals over all of phase space.
    norms: Vec<NormalisationIntegrals>,
}

/// The signal that the model's waves would give in a `sample`, with the efficiency that the systematics give it.
fn expected(model: &TemplateModel, datasets: &[Dataset], sample: usize, x: &[f64]) -> f64 {
    let Dataset {
        sample: input,
        factors,
        ..
    } = &datasets[sample];
    let of_parameter =
        |(sides, alpha): (&[Option<f64>; 2], &f64)| Position::of(*alpha).logarithm(*sides);
    let logarithm: f64 = factors
        .efficiencies
        .iter()
        .zip(&x[model.first_alpha..])
        .map(of_parameter)
        .sum();
    input.size.parents.map_or(0.0, |parents| parents.count)
        * model.samples[sample].model_events
        * logarithm.exp()
}

impl Group {
    fn all(model: &TemplateModel, datasets: &[Dataset], shape: &Shape) -> Vec<Self> {
        let mut groups: Vec<Self> = Vec::new();
        for (index, dataset) in datasets
            .iter()
            .enumerate()
            .filter(|(_, dataset)| dataset.sample.size.parents.is_some())
        {
            let is_its = |group: &&mut Self| {
                let other = group.samples[0];
                datasets[other]
                    .sample
                    .model
                    .is_same_decay(&dataset.sample.model)
                    && model.samples[other].bins == model.samples[index].bins
            };
            match groups.iter_mut().find(is_its) {
                Some(group) => group.samples.push(index),
                None => groups.push(Self {
                    samples: vec![index],
                    norms: dataset.response.shaped_norms(shape),
                }),
            }
        }
        groups
    }

    /// The S, the P and the D wave of each bin in turn.
    fn values(&self, model: &TemplateModel, datasets: &[Dataset], x: &[f64]) -> Vec<f64> {
        let fitted: f64 = self
            .samples
            .iter()
            .map(|sample| x[model.samples[*sample].factor])
            .sum();
        let scale = fitted
            / self
                .samples
                .iter()
                .map(|sample| expected(model, datasets, *sample, x))
                .sum::<f64>();
        let of_bin = |(bin, norm): (usize, &NormalisationIntegrals)| {
            let waves = model.waves(x, bin);
            let integrals = norm.of_waves(&waves);
            let [p, s, d] = std::array::from_fn::<_, SIZES, _>(|wave| {
                scale * waves[wave].powi(2) * integrals[wave]
            });
            [s, p, d]
        };
        model.samples[self.samples[0]]
            .bins
            .clone()
            .zip(&self.norms)
            .flat_map(of_bin)
            .collect()
    }
}

/// `None` unless a sample states its parents.
pub(super) fn fractions(
    model: &TemplateModel,
    fit: &Fit,
    covariance: &DMatrix<f64>,
    datasets: &[Dataset],
    shape: &Shape,
) -> Option<Fractions> {
    let groups = Some(Group::all(model, datasets, shape)).filter(|groups| !groups.is_empty())?;
    let at = |x: &[f64]| {
        let phases = (0..model.bins()).map(|bin| x[model.phase_row(bin)]);
        DVector::from(Vec::from_iter(
            phases.chain(
                groups
                    .iter()
                    .flat_map(|group| group.values(model, datasets, x)),
            ),
        ))
    };
    let (values, jacobian) = (at(&fit.x), jacobian(fit, covariance, at));
    let mut covariance = &jacobian * covariance * jacobian.transpose();
    // Each of these independent errors moves some of the values in proportion.
    let (mut of_parents, mut of_generators, mut first) = (Vec::new(), Vec::new(), model.bins());
    for group in &groups {
        let (rows, expected) = (
            first..first + SIZES * group.norms.len(),
            |sample: &usize| expected(model, datasets, *sample, &fit.x),
        );
        let moves = |size: &dyn Fn(usize) -> f64| {
            DVector::from_fn(values.len(), |row, _| {
                if rows.contains(&row) {
                    values[row] * size((row - rows.start) / SIZES)
                } else {
                    0.0
                }
            })
        };
        let share =
            |sample: &usize| expected(sample) / group.samples.iter().map(expected).sum::<f64>();
        for sample in &group.samples {
            let parents = datasets[*sample].sample.size.parents?;
            let moved = moves(&|_| share(sample) * parents.error / parents.count);
            match of_parents.iter_mut().find(|(known, _)| *known == parents) {
                Some((_, sum)) => *sum += moved,
                None => of_parents.push((parents, moved)),
            }
        }
        for bin in 0..group.norms.len() {
            let error = |sample: &usize| {
                share(sample)
                    * datasets[*sample]
                        .response
                        .generators
                        .variances
                        .get(bin)
                        .map_or(0.0, |variance| variance.sqrt())
            };
            of_generators.push(moves(&|other| {
                f64::from(other == bin) * group.samples.iter().map(error).sum::<f64>()
            }));
        }
        first = rows.end;
    }
    for moved in of_parents
        .into_iter()
        .map(|(_, moved)| moved)
        .chain(of_generators)
    {
        covariance += &moved * moved.transpose();
    }
    let described = |group: &Group| {
        let sample = &datasets[group.samples[0]].sample;
        FractionGroup {
            channel: sample.model.channel().name(),
            lepton: sample.model.lepton().name(),
            bins: sample
                .bins
                .ranges()
                .map(|bin| crate::response::binning::covered(&sample.model, bin))
                .collect(),
        }
    };
    Some(Fractions {
        groups: groups.iter().map(described).collect(),
        phases: model.bins(),
        values,
        covariance,
    })
}
