//! An event's lepton amplitudes, split into the parts whose sizes and phase a fit can change.

use super::binning::{Binning, Phasor, covered};
use super::shape::Shape;
use super::waves::{Parameters, Waves};
use num_complex::Complex64;
use semilep_core::events::{Event, MassBins};
use semilep_core::math::elementary::cos_sin;
use semilep_physics::Model;
use semilep_physics::amplitude::{
    self, Angles, Helicities, Recoil, Term, flip_term, non_flip_term,
};
use semilep_physics::bgl::{self, FormFactors};
use semilep_physics::kinematics::root_kallen;

const SHAPE_INTERVALS: usize = 256;
/// Linear interpolation in q² is then good to 1e-7.
const STEPS_PER_GEV2: f64 = 50.0;
/// The middle of the range of z, about which the S wave's slope pivots.
const PIVOT: f64 = 0.03;

/// The line shapes within one mass bin, with the P wave's phase taken out.
#[derive(Clone, Debug)]
struct Shapes {
    /// The part of the bin that the model's mass range leaves.
    masses: (f64, f64),
    /// Evenly spaced in √(M − threshold), in which they are smooth.
    table: Vec<[Complex64; 3]>,
    start: f64,
    per_step: f64,
    /// The bin's mean S-wave phase.
    phase: Phasor,
}

/// The S and the D wave without their sizes, so that a wave can be fitted although the model lacks it.
fn bare_shapes(model: &Model, mass: f64) -> [Complex64; 2] {
    [
        model.s_wave().line_shape(mass),
        model.d_wave().line_shape(mass),
    ]
}

fn relative_shapes(model: &Model, mass: f64, phase: Phasor) -> [Complex64; 3] {
    let ([s, d], p) = (bare_shapes(model, mass), model.line_shapes(mass)[1]);
    let turn = Complex64::cis(-model.p_wave().phase(mass));
    [s * turn * phase.conj(), p.norm().into(), d * turn]
}

/// The model's amplitudes, with each bin's mean S-wave phase divided out.
///
/// Within a bin, size and phase still vary with the mass as the model's do. A fit then returns the
/// phase of [`Binning`] for the model's own events, with no shift from the bin's width.
#[derive(Clone, Debug)]
pub(crate) struct Amplitudes {
    pub(crate) model: Model,
    pub(crate) bins: MassBins,
    /// The sizes of the model's S and D wave, if that of the P wave is one.
    pub(crate) model_sizes: [f64; 2],
    shapes: Vec<Shapes>,
    /// g, f, F₁, F₂, the S wave's form factors and z, evenly spaced in q².
    form_factors: Vec<[f64; 7]>,
    /// Without it, [`Waves::d`] is zero.
    d_wave: bool,
}

/// What does not depend on the angles.
pub(crate) struct Hadronic {
    shapes: [Complex64; 3],
    helicities: [Helicities; 2],
    d_wave: Option<Helicities>,
    /// The square roots of the factors of |a|² and |b|².
    scales: [f64; 2],
    z: f64,
}

impl Amplitudes {
    /// With `d_wave`, that wave is computed also if the model has none.
    pub(crate) fn new(model: &Model, bins: &MassBins, binning: &Binning, d_wave: bool) -> Self {
        let threshold = model.channel().pair().threshold();

        let of_bin = |(masses, phase): ((f64, f64), &Complex64)| {
            let masses = covered(model, masses);
            let [start, end] = [masses.0, masses.1].map(|mass| (mass - threshold).max(0.0).sqrt());
            let step = (end - start).max(1e-9) / SHAPE_INTERVALS as f64;
            let row = |i: usize| {
                relative_shapes(model, threshold + (start + step * i as f64).powi(2), *phase)
            };
            Shapes {
                masses,
                table: (0..=SHAPE_INTERVALS).map(row).collect(),
                start,
                per_step: step.recip(),
                phase: *phase,
            }
        };
        let anywhere = 2.2;
        let ([s, _, d], [bare_s, bare_d]) =
            (model.line_shapes(anywhere), bare_shapes(model, anywhere));
        let at_q2 = |step: usize| {
            let q2 = step as f64 / STEPS_PER_GEV2;
            let FormFactors { g, f, f1, f2 } = model.bgl().at(q2);
            let [vector, scalar] = model.s_wave_form_factors(q2);
            [g, f, f1, f2, vector, scalar, bgl::z(q2)]
        };
        let steps = (model.q2_range(threshold).1 * STEPS_PER_GEV2) as usize + 2;
        Self {
            form_factors: (0..steps).map(at_q2).collect(),
            d_wave: d_wave || model.has_d_wave(),
            shapes: bins
                .ranges()
                .zip(binning.model_phases())
                .map(of_bin)
                .collect(),
            model_sizes: [s / bare_s, d / bare_d]
                .map(|size| if size.is_finite() { size.re } else { 0.0 }),
            model: model.clone(),
            bins: bins.clone(),
        }
    }

    /// The model's own parameters, if the bin's phase is turned to `phase`.
    pub(crate) fn of_model(&self, phase: Phasor) -> Parameters {
        let [s_size, d_size] = self.model_sizes;
        Parameters::from([1.0, s_size, d_size, phase.arg(), 1.0, 1.0, 0.0])
    }

    /// Two if the amplitude b contributes besides a.
    pub(crate) fn count(&self) -> usize {
        1 + usize::from(self.model.lepton().mass() > 0.0)
    }

    pub(crate) fn nearest_bin(&self, mass: f64) -> usize {
        self.bins.edges()[1..self.bins.len()].partition_point(|edge| *edge <= mass)
    }

    pub(crate) fn masses(&self, bin: usize) -> (f64, f64) {
        self.shapes[bin].masses
    }

    /// Whether a reconstructed `mass` lies within the bins and the model's mass range, where the data end.
    pub(crate) fn covers(&self, mass: f64) -> bool {
        let threshold = self.model.channel().pair().threshold();
        self.bins.index(mass).is_some_and(|bin| {
            let (low, high) = self.masses(bin);
            (low..=high).contains(&mass.max(threshold))
        })
    }

    /// Resolution and rounding can put an event just outside phase space, or on its edge, where the
    /// rate vanishes. Such an event is moved inside.
    #[inline(always)]
    pub(crate) fn hadronic(&self, bin: usize, q2: f64, mass: f64) -> Hadronic {
        let (of_bin, threshold) = (&self.shapes[bin], self.model.channel().pair().threshold());
        let (q2, mass) = self.model.nearest_physical(q2, mass);
        let position = ((mass - threshold).sqrt() - of_bin.start) * of_bin.per_step;
        let [g, f, f1, f2, vector, scalar, z] =
            interpolated(&self.form_factors, q2 * STEPS_PER_GEV2);
        let (channel, config) = (self.model.channel(), self.model.config());
        let b_mass = channel.b_mass();
        let recoil = Recoil {
            b_mass,
            mass,
            q2,
            root_kallen: root_kallen(b_mass, mass, q2),
        };
        Hadronic {
            // Simulated events migrate in from true masses beyond the table.
            shapes: if (-1.0..SHAPE_INTERVALS as f64 + 1.0).contains(&position) {
                interpolated(&of_bin.table, position)
            } else {
                relative_shapes(&self.model, mass, of_bin.phase)
            },
            helicities: [
                amplitude::s_wave_helicities(&recoil, [vector, scalar]),
                amplitude::p_wave_helicities(
                    &recoil,
                    &FormFactors { g, f, f1, f2 },
                    channel.inverse_d_star_splitting(),
                ),
            ],
            d_wave: self
                .d_wave
                .then(|| amplitude::d_wave_helicities(&recoil, config.d_wave.isgur_wise)),
            scales: self.model.rate_factors(q2, mass).map(f64::sqrt),
            z: z - PIVOT,
        }
    }

    /// The amplitudes a and b, without and with a flip of the lepton's helicity. The rate is |a|² + |b|².
    #[inline(always)]
    pub(crate) fn waves(&self, bin: usize, event: &Event) -> [Waves; 2] {
        self.hadronic(bin, event.q2, event.m_dpi)
            .waves(&angles_of(event))
    }

    /// The same, if the S wave has this `shape` within the bin.
    pub(super) fn shaped_waves(&self, bin: usize, event: &Event, shape: &Shape) -> [Waves; 2] {
        let factor = shape.factor(bin, event.m_dpi - self.model.channel().pair().threshold());
        self.waves(bin, event).map(|waves| Waves {
            s: waves.s * factor,
            ..waves
        })
    }
}

/// Linearly between the rows on either side of `position`.
#[inline(always)]
fn interpolated<T, const N: usize>(rows: &[[T; N]], position: f64) -> [T; N]
where
    T: Copy + std::ops::Add<Output = T> + std::ops::Mul<f64, Output = T>,
{
    let row = (position as usize).min(rows.len() - 2);
    let (below, above, share) = (
        &rows[row],
        &rows[row + 1],
        (position - row as f64).clamp(0.0, 1.0),
    );
    std::array::from_fn(|i| below[i] * (1.0 - share) + above[i] * share)
}

#[inline(always)]
pub(crate) fn angles_of(event: &Event) -> Angles {
    let (cos_chi, sin_chi) = cos_sin(event.chi);
    Angles::new(event.cos_theta, event.cos_theta_l, cos_chi, sin_chi)
}

impl Hadronic {
    #[inline(always)]
    pub(crate) fn waves(&self, angles: &Angles) -> [Waves; 2] {
        let massive = self.scales[1] > 0.0;
        let flip = if massive {
            self.split(flip_term, angles, self.scales[1])
        } else {
            Waves::default()
        };
        [self.split(non_flip_term, angles, self.scales[0]), flip]
    }

    #[inline(always)]
    fn split(
        &self,
        term: impl Fn(usize, &Helicities, &Angles) -> Term,
        angles: &Angles,
        scale: f64,
    ) -> Waves {
        let [s, p] = &self.helicities;
        let mean = 0.5 * (p.plus + p.minus);
        let whole = term(1, p, angles);
        let from_f = term(
            1,
            &Helicities {
                plus: mean,
                minus: mean,
                ..*p
            },
            angles,
        )
        .transverse;
        let p_size = scale * self.shapes[1].re;
        Waves {
            f: from_f * p_size,
            g: (whole.transverse - from_f) * p_size,
            l: whole.longitudinal * p_size,
            s: self.shapes[0] * (scale * term(0, s, angles).longitudinal),
            z: self.z,
            d: self.d_wave.map_or(Complex64::ZERO, |d| {
                self.shapes[2] * term(2, &d, angles).total() * scale
            }),
        }
    }
}
