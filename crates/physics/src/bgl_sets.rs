//! The published fits of the B → D* form factors: Fermilab/MILC, arXiv:2105.14019.

use super::bgl::Coefficients;
use nalgebra::DMatrix;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BglSet {
    /// The lattice data alone, from the paper's ancillary files.
    Lattice,
    /// The lattice data with those of Belle and BaBar, from the paper's third version.
    Joint,
}

/// The series a, b, c and d, and the errors and correlations of their coefficients in that order.
struct Fit {
    series: [&'static [f64]; 4],
    errors: &'static [f64],
    /// The lower triangle.
    correlations: &'static [&'static [f64]],
    vcb: f64,
}

#[rustfmt::skip]
const LATTICE: Fit = Fit {
    series: [
        &[0.03303196107694, -0.15520408224781, -0.12286241446365],
        &[0.01229156458341, -0.00319060129058, 0.06767236123957],
        &[-0.00577892781656, -0.01260667388828],
        &[0.05085777208687, -0.32656872776461, -0.02672017565869],
    ],
    errors: &[
        0.001203943, 0.05482476, 0.9831023, 0.0002273898, 0.01222453, 0.5264812,
        0.002470083, 0.09060615, 0.001514903, 0.06671864, 0.958944,
    ],
    correlations: &[
        &[1.0],
        &[-0.1936958, 1.0],
        &[0.0206456, -0.2815617, 1.0],
        &[0.1269569, -0.0491349, 0.0054813, 1.0],
        &[-0.0161591, 0.2370393, -0.006243, -0.1713051, 1.0],
        &[-0.0115952, 0.1737813, 0.0099453, 0.0479892, -0.5232013, 1.0],
        &[0.0735478, 0.1727599, -0.0020504, -0.0304687, 0.7482924, -0.4123384, 1.0],
        &[-0.0226546, 0.1773679, -0.0004745, 0.0422517, -0.3906243, 0.7695415, -0.3800249, 1.0],
        &[0.3701504, -0.05773, 0.0062659, 0.6627354, -0.138013, 0.006128, 0.2195882, -0.0635692, 1.0],
        &[-0.0961729, 0.4228345, -0.0059963, -0.0529711, 0.5487372, -0.0089911, 0.5625052, 0.2469237, -0.1957339, 1.0],
        &[0.0003507, 0.0322556, 0.0089619, 0.0107063, -0.1712085, 0.3218782, -0.1445104, 0.3501987, 0.0041571, -0.1721495, 1.0],
    ],
    // Our choice: it gives the measured B(B⁰ → D*ℓν) of 4.9%.
    vcb: 0.0417,
};

#[rustfmt::skip]
const JOINT: Fit = Fit {
    series: [
        &[0.0321, -0.147, -0.63],
        &[0.01249, 0.0021, 0.07],
        &[0.00062, 0.06, -0.94],
        &[0.0531, -0.201, 0.0007],
    ],
    errors: &[0.001, 0.031, 0.2, 0.00022, 0.0043, 0.11, 0.00086, 0.026, 0.48, 0.0014, 0.042, 0.898],
    correlations: &[
        &[1.0],
        &[-0.7599, 1.0],
        &[-0.5627, 0.6438, 1.0],
        &[0.2738, 0.1513, 0.1447, 1.0],
        &[-0.1778, 0.254, -0.1901, -0.0225, 1.0],
        &[0.3538, -0.5784, -0.0114, -0.0603, -0.5469, 1.0],
        &[0.0343, 0.162, -0.1592, 0.0133, 0.571, -0.2273, 1.0],
        &[0.243, -0.3776, 0.268, -0.048, -0.2037, 0.144, -0.4374, 1.0],
        &[-0.2259, 0.2823, -0.2408, 0.0328, -0.0738, -0.0042, -0.1531, -0.7767, 1.0],
        &[0.4141, -0.0576, -0.0202, 0.6919, -0.1106, 0.0783, 0.1385, -0.0545, -0.0352, 1.0],
        &[-0.2205, 0.2863, 0.1766, 0.0079, 0.3446, -0.3068, 0.2521, 0.0069, -0.1522, -0.3795, 1.0],
        &[0.0184, -0.0375, -0.0274, -0.0148, -0.0457, 0.0546, -0.0586, -0.0061, 0.0546, 0.011, -0.4181, 1.0],
    ],
    vcb: 0.0384,
};

impl BglSet {
    pub const ALL: [Self; 2] = [Self::Lattice, Self::Joint];

    pub fn name(self) -> &'static str {
        match self {
            Self::Lattice => "lattice",
            Self::Joint => "joint",
        }
    }

    pub(crate) fn other(self) -> Self {
        match self {
            Self::Lattice => Self::Joint,
            Self::Joint => Self::Lattice,
        }
    }

    fn fit(self) -> &'static Fit {
        match self {
            Self::Lattice => &LATTICE,
            Self::Joint => &JOINT,
        }
    }

    pub fn coefficients(self) -> Coefficients {
        Coefficients(self.fit().series.map(<[f64]>::to_vec))
    }

    pub fn covariance(self) -> DMatrix<f64> {
        let Fit {
            errors,
            correlations,
            ..
        } = self.fit();
        DMatrix::from_fn(errors.len(), errors.len(), |i, j| {
            correlations[i.max(j)][i.min(j)] * errors[i] * errors[j]
        })
    }

    /// The |V_cb| that goes with these form factors, since data fix only the product.
    pub(crate) fn vcb(self) -> f64 {
        self.fit().vcb
    }
}
