//! An S wave given as a user's table of M, δ₀ and optionally |F_S|.

use crate::kinematics::Pair;
use num_complex::Complex64;
use semilep_core::math::interpolation::MonotoneCubic;

/// Interpolates in the momentum k, in which the phase is smooth at threshold.
#[derive(Clone, Debug)]
pub struct PhaseTable {
    pair: Pair,
    masses: Vec<f64>,
    phase: MonotoneCubic,
    modulus: Option<MonotoneCubic>,
}

impl PhaseTable {
    /// Every row becomes a knot of the sampler's tables, whose size is bounded.
    const MAX_ROWS: usize = 1000;

    /// Says what is wrong with `rows`, if they cannot describe the S wave up to `needed_mass`.
    pub fn check(pair: Pair, rows: &[Vec<f64>], needed_mass: f64) -> Result<(), String> {
        if !(2..=Self::MAX_ROWS).contains(&rows.len()) {
            return Err(format!(
                "has {} rows, but needs 2 to {}",
                rows.len(),
                Self::MAX_ROWS
            ));
        }
        let mut previous: Option<(f64, f64)> = None;
        for (number, row) in (1..).zip(rows) {
            let fail = |cause: &str| Err(format!("row {number}: {cause}"));
            let (mass, phase, modulus) = match row[..] {
                [mass, phase] if rows[0].len() == 2 => (mass, phase, None),
                [mass, phase, modulus] if rows[0].len() == 3 => (mass, phase, Some(modulus)),
                _ => {
                    return fail(
                        "every row must be [mass, delta0_deg], or every row [mass, delta0_deg, modulus]",
                    );
                }
            };
            if !(1.9..=5.0).contains(&mass) {
                return fail(&format!("{mass} is not a Dπ mass in GeV"));
            }
            if !(-720.0..=720.0).contains(&phase) {
                return fail(&format!("{phase} is not a phase in degrees"));
            }
            if modulus.is_some_and(|modulus| !(0.0..1e100).contains(&modulus)) {
                return fail("the modulus must be a finite number, and not negative");
            }
            if previous.is_some_and(|(before, _)| mass < before + 1e-7) {
                return fail("the masses must rise");
            }
            if previous.is_some_and(|(_, before)| (phase - before).abs() > 150.0) {
                return fail("the phase jumps by over 150°; give it on one continuous branch");
            }
            if mass <= pair.threshold() && modulus.is_none() && phase % 180.0 != 0.0 {
                return fail(
                    "the phase must vanish up to threshold, or sinδ₀/ρ is infinite; or give the modulus",
                );
            }
            previous = Some((mass, phase));
        }
        match previous {
            Some((last, _)) if last < needed_mass => Err(format!(
                "ends at {last} GeV, but is needed up to {needed_mass} GeV"
            )),
            _ => Ok(()),
        }
    }

    /// `rows` have passed [`Self::check`]. Unless a row says otherwise, δ₀ starts from a multiple of 180°.
    pub fn new(pair: Pair, rows: &[Vec<f64>]) -> Self {
        let closed = rows.partition_point(|row| row[0] <= pair.threshold());
        let mut at_threshold = rows[closed.saturating_sub(1)].clone();
        at_threshold[0] = pair.threshold();
        if closed == 0 {
            at_threshold[1] = 180.0 * (at_threshold[1] / 180.0).round();
        }
        let knots = || std::iter::once(&at_threshold).chain(&rows[closed..]);
        let curve = |column: usize| {
            MonotoneCubic::new(
                knots()
                    .map(|row| (pair.momentum(row[0]), row[column]))
                    .collect(),
            )
        };
        Self {
            pair,
            masses: knots().map(|row| row[0]).collect(),
            phase: curve(1),
            modulus: (at_threshold.len() == 3).then(|| curve(2)),
        }
    }

    pub fn masses(&self) -> &[f64] {
        &self.masses
    }

    fn phase(&self, mass: f64) -> f64 {
        self.phase.at(self.pair.momentum(mass)).to_radians()
    }

    pub(crate) fn scattering_amplitude(&self, mass: f64) -> Complex64 {
        // sinδ₀/ρ is 0/0 at threshold itself.
        let mass = mass.max(self.pair.threshold() + 1e-14);
        let phase = self.phase(mass);
        Complex64::cis(phase) * phase.sin() / self.pair.phase_space(mass)
    }

    pub fn production_amplitude(&self, mass: f64) -> Complex64 {
        match &self.modulus {
            Some(modulus) => {
                Complex64::cis(self.phase(mass)) * modulus.at(self.pair.momentum(mass))
            }
            None => self.scattering_amplitude(mass),
        }
    }
}
