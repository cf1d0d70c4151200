//! Angles and directions in the complex plane.

use num_complex::Complex64;
use std::f64::consts::PI;

/// The angle that equals `angle` modulo π and is nearest to zero.
pub fn modulo_pi(angle: f64) -> f64 {
    angle - PI * (angle / PI).round()
}

/// The direction of `z`, or 1 if it has none.
pub fn unit(z: Complex64) -> Complex64 {
    let size = z.norm_sqr().sqrt();
    if size > 0.0 {
        z * size.recip()
    } else {
        Complex64::ONE
    }
}
