//! A trial's intermediate results with one array for each number, between the stages of a round.
//!
//! One long loop would wait on its own chain of dependent operations. In short ones the processor
//! overlaps several iterations.

use crate::plan::trial::Hadronic;
use num_complex::Complex;
use semilep_physics::amplitude::{Angles, Helicities, LineShapes};

/// All of a round's arrays then stay in the first-level cache.
pub(super) const LANES: usize = 128;

type Column = [f32; LANES];

#[inline(always)]
fn put<const N: usize>(columns: &mut [Column; N], lane: usize, values: [f32; N]) {
    for i in 0..N {
        columns[i][lane] = values[i];
    }
}

#[inline(always)]
fn get<const N: usize>(columns: &[Column; N], lane: usize) -> [f32; N] {
    let mut values = [0.0; N];
    for i in 0..N {
        values[i] = columns[i][lane];
    }
    values
}

#[derive(Clone, Copy, bytemuck::Zeroable)]
pub(super) struct AngleColumns([Column; 6]);

impl AngleColumns {
    #[inline(always)]
    pub(super) fn put(&mut self, lane: usize, at: Angles<f32>) {
        put(
            &mut self.0,
            lane,
            [
                at.cos_theta,
                at.sin_theta,
                at.cos_l,
                at.sin_l,
                at.cos_chi,
                at.sin_chi,
            ],
        );
    }

    #[inline(always)]
    pub(super) fn get(&self, lane: usize) -> Angles<f32> {
        let [cos_theta, sin_theta, cos_l, sin_l, cos_chi, sin_chi] = get(&self.0, lane);
        Angles {
            cos_theta,
            sin_theta,
            cos_l,
            sin_l,
            cos_chi,
            sin_chi,
        }
    }
}

#[derive(Clone, Copy, bytemuck::Zeroable)]
pub(super) struct HadronicColumns {
    always: [Column; 9],
    d_wave: [Column; 5],
    /// H_t of the three waves.
    massive: [Column; 3],
}

impl HadronicColumns {
    /// What a variant does not store, the compiler does not compute.
    #[inline(always)]
    pub(super) fn put<const MASSIVE: bool, const D_WAVE: bool>(
        &mut self,
        lane: usize,
        at: Hadronic,
    ) {
        let Hadronic {
            q2,
            phase_space,
            shapes,
            helicities: [s, p, d],
        } = at;
        put(
            &mut self.always,
            lane,
            [
                q2,
                phase_space,
                shapes.s.re,
                shapes.s.im,
                shapes.p,
                s.zero,
                p.zero,
                p.plus,
                p.minus,
            ],
        );
        if D_WAVE {
            put(
                &mut self.d_wave,
                lane,
                [shapes.d.re, shapes.d.im, d.zero, d.plus, d.minus],
            );
        }
        if MASSIVE {
            put(
                &mut self.massive,
                lane,
                [s.time, p.time, if D_WAVE { d.time } else { 0.0 }],
            );
        }
    }

    #[inline(always)]
    pub(super) fn get(&self, lane: usize) -> Hadronic {
        let [
            q2,
            phase_space,
            s_re,
            s_im,
            p,
            s_zero,
            p_zero,
            p_plus,
            p_minus,
        ] = get(&self.always, lane);
        let [d_re, d_im, d_zero, d_plus, d_minus] = get(&self.d_wave, lane);
        let [s_time, p_time, d_time] = get(&self.massive, lane);
        let helicities = |zero, plus, minus, time| Helicities {
            zero,
            plus,
            minus,
            time,
        };
        Hadronic {
            q2,
            phase_space,
            shapes: LineShapes {
                s: Complex::new(s_re, s_im),
                p,
                d: Complex::new(d_re, d_im),
            },
            helicities: [
                helicities(s_zero, 0.0, 0.0, s_time),
                helicities(p_zero, p_plus, p_minus, p_time),
                helicities(d_zero, d_plus, d_minus, d_time),
            ],
        }
    }
}
