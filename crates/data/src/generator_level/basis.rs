//! Functions of q² and of the angles that are orthonormal over phase space.

use semilep_core::events::Event;
use semilep_core::math::elementary::cos_sin;
use semilep_core::math::quadrature::Rule;
use semilep_physics::Model;
use std::f64::consts::{FRAC_PI_2, PI, SQRT_2, TAU};

/// Waves up to D give no other functions of the angles.
pub(super) const ANGULAR: usize = 37;
/// The number of polynomials in ψ.
pub(super) const DEGREES: usize = 8;
/// In GeV. The lepton's threshold factor is taken at this mass, and the polynomials take up the rest.
const TYPICAL_MASS: f64 = 2.15;

/// Pₗᵐ for l up to 4 and m up to 2, by m and then l, each with a mean square of one.
fn associated_legendre(cosine: f64) -> [[f64; 5]; 3] {
    let (x, square) = (cosine, cosine * cosine);
    let sine_squared = (1.0 - square).max(0.0);
    let (sine, root) = (sine_squared.sqrt(), f64::sqrt);
    [
        [
            1.0,
            root(3.0) * x,
            root(5.0 / 4.0) * (3.0 * square - 1.0),
            root(7.0 / 4.0) * x * (5.0 * square - 3.0),
            3.0 / 8.0 * (square * (35.0 * square - 30.0) + 3.0),
        ],
        [
            0.0,
            root(3.0 / 2.0) * sine,
            root(15.0 / 2.0) * sine * x,
            root(21.0 / 16.0) * sine * (5.0 * square - 1.0),
            root(45.0 / 16.0) * sine * x * (7.0 * square - 3.0),
        ],
        [
            0.0,
            0.0,
            root(15.0 / 8.0) * sine_squared,
            root(105.0 / 8.0) * sine_squared * x,
            root(45.0 / 32.0) * sine_squared * (7.0 * square - 1.0),
        ],
    ]
}

/// Pₗᵐ(cosθ) Pₖᵐ(cosθℓ) times cos mχ and sin mχ, for l ≤ 4 and k ≤ 2. The first is the constant.
pub(super) fn angular(event: &Event) -> [f64; ANGULAR] {
    let [hadrons, leptons] = [event.cos_theta, event.cos_theta_l].map(associated_legendre);
    let (cos, sin) = cos_sin(event.chi);
    let harmonics: [&[f64]; 3] = [
        &[1.0],
        &[SQRT_2 * cos, SQRT_2 * sin],
        &[SQRT_2 * (cos * cos - sin * sin), 2.0 * SQRT_2 * cos * sin],
    ];
    let (mut values, mut count) = ([0.0; ANGULAR], 0);
    for m in 0..3 {
        for harmonic in harmonics[m] {
            for of_lepton in &leptons[m][m..3] {
                for of_hadrons in &hadrons[m][m..] {
                    values[count] = harmonic * of_lepton * of_hadrons;
                    count += 1;
                }
            }
        }
    }
    values
}

/// Polynomials in ψ, where sin²ψ is the share of the range of q². Amplitudes have square roots of q² and of
/// the recoil, and so are smooth in ψ up to both ends.
pub(super) struct Basis {
    pub(super) model: Model,
    /// The integral of [`Self::weight`].
    norm: f64,
    /// Of the three-term recurrence: each polynomial's centre, and the norm of the next.
    recurrence: [(f64, f64); DEGREES],
}

impl Basis {
    pub(super) fn new(model: &Model) -> Self {
        let mut basis = Self {
            model: model.clone(),
            norm: 1.0,
            recurrence: [(0.0, 1.0); DEGREES],
        };
        let nodes = Vec::from_iter(Rule::new(96).on(0.0, FRAC_PI_2));
        basis.norm = nodes
            .iter()
            .map(|(psi, step)| step * basis.weight(*psi))
            .sum();
        // Stieltjes' procedure.
        for degree in 0..DEGREES - 1 {
            let mean = |basis: &Self, term: fn(f64, &[f64]) -> f64| -> f64 {
                let at = |&(psi, step): &(f64, f64)| {
                    step * basis.weight(psi) * term(psi, &basis.polynomials(psi)[degree..])
                };
                nodes.iter().map(at).sum::<f64>() / basis.norm
            };
            basis.recurrence[degree].0 = mean(&basis, |psi, values| psi * values[0].powi(2));
            basis.recurrence[degree].1 = mean(&basis, |_, values| values[1].powi(2)).sqrt();
        }
        basis
    }

    /// Phase space in ψ, with the factor (1 − m²/q²)² that every rate has.
    fn weight(&self, psi: f64) -> f64 {
        let ((sin, cos), (low, high)) = (psi.sin_cos(), self.model.q2_range(TYPICAL_MASS));
        let above = (high - low) * sin * sin;
        sin * cos * cos * (above / (above + low).max(f64::MIN_POSITIVE)).powi(2)
    }

    pub(super) fn polynomials(&self, psi: f64) -> [f64; DEGREES] {
        let (mut values, mut earlier) = ([1.0; DEGREES], 0.0);
        for degree in 1..DEGREES {
            let (centre, norm) = self.recurrence[degree - 1];
            values[degree] = ((psi - centre) * values[degree - 1] - earlier) / norm;
            earlier = norm * values[degree - 1];
        }
        values
    }

    pub(super) fn psi(&self, event: &Event) -> f64 {
        let (low, high) = self.model.q2_range(event.m_dpi);
        ((event.q2 - low) / (high - low))
            .clamp(1e-15, 1.0 - 1e-15)
            .sqrt()
            .asin()
    }

    /// The density in q² and the angles over which the functions are orthonormal.
    pub(super) fn density(&self, psi: f64, mass: f64) -> f64 {
        let (low, high) = self.model.q2_range(mass);
        self.weight(psi) / (self.norm * (high - low) * (2.0 * psi).sin() * 8.0 * PI)
    }

    /// The event at a point of the unit cube, and the volume in q² and the angles for each unit of the cube.
    pub(super) fn event_at(
        &self,
        m_dpi: f64,
        [chi, cos_theta, cos_theta_l, psi]: [f64; 4],
    ) -> (Event, f64) {
        let ((low, high), psi) = (self.model.q2_range(m_dpi), FRAC_PI_2 * psi);
        let event = Event {
            q2: low + (high - low) * psi.sin().powi(2),
            m_dpi,
            cos_theta: 2.0 * cos_theta - 1.0,
            cos_theta_l: 2.0 * cos_theta_l - 1.0,
            chi: TAU * chi,
        };
        (
            event,
            8.0 * PI * FRAC_PI_2 * (high - low) * (2.0 * psi).sin(),
        )
    }
}
