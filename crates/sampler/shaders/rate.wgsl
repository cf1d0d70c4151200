// Helicity amplitudes and the angular amplitude. The twin of src/physics/amplitude.rs, which has
// the formulas. A vec2f is a complex number.

override MASSIVE: bool;
override D_WAVE: bool;
override COHERENT: bool;

const SQRT_2 = 1.4142135623730951;
const SQRT_3 = 1.7320508075688772;
const SQRT_5 = 2.23606797749979;

struct Recoil {
    b_mass: f32,
    mass: f32,
    q2: f32,
    root_kallen: f32,
}

// Each times √q².
struct Helicities {
    zero: f32,
    plus: f32,
    minus: f32,
    time: f32,
}

struct Waves {
    s: Helicities,
    p: Helicities,
    d: Helicities,
}

struct Angles {
    cos_theta: f32,
    sin_theta: f32,
    cos_l: f32,
    sin_l: f32,
    cos_chi: f32,
    sin_chi: f32,
}

struct Term {
    longitudinal: f32,
    transverse: vec2f,
}

// With the phase of the P wave taken out.
struct LineShapes {
    s: vec2f,
    p: f32,
    d: vec2f,
}

fn mass_splitting(recoil: Recoil) -> f32 {
    return (recoil.b_mass - recoil.mass) * (recoil.b_mass + recoil.mass);
}

// The form factors are P and P₀.
fn s_wave_helicities(recoil: Recoil, form_factors: vec2f) -> Helicities {
    return Helicities(recoil.root_kallen * form_factors.x, 0.0, 0.0, mass_splitting(recoil) * form_factors.y);
}

// The form factors are g, f, F₁ and F₂.
fn p_wave_helicities(recoil: Recoil, form_factors: vec4f, inverse_splitting: f32) -> Helicities {
    let root_q2 = sqrt(recoil.q2);
    let half_kallen = 0.5 * recoil.root_kallen;
    return Helicities(
        form_factors.z * mass_splitting(recoil) * inverse_splitting,
        root_q2 * (form_factors.y - half_kallen * form_factors.x),
        root_q2 * (form_factors.y + half_kallen * form_factors.x),
        half_kallen * form_factors.w,
    );
}

// arXiv:1711.03110. The parameters are τ(1), its relative slope, τ₁ and τ₂.
fn d_wave_helicities(recoil: Recoil, isgur_wise: vec4f) -> Helicities {
    const EPSILON_B = 0.5 / 4.71;
    const EPSILON_C = 0.5 / 1.31;
    let tau1 = isgur_wise.z;
    let tau2 = isgur_wise.w;
    let b_mass = recoil.b_mass;
    let mass = recoil.mass;
    let r = mass / b_mass;
    let per_masses = 1.0 / (2.0 * b_mass * mass);
    let w = (b_mass * b_mass + mass * mass - recoil.q2) * per_masses;
    let u = recoil.root_kallen * per_masses;

    let tau = isgur_wise.x * (1.0 + isgur_wise.y * (w - 1.0));
    let beauty = EPSILON_B * (1.2 - (2.0 * w + 1.0) * tau1 - tau2);
    let y = beauty + EPSILON_C * (tau1 - tau2);
    let k_v = tau * (1.0 + y);
    let k1 = tau * (w + 1.0 + (w - 1.0) * y);
    let k2 = 2.0 * EPSILON_C * tau1 * tau;
    let k3 = -tau * (1.0 + beauty - EPSILON_C * (tau1 + tau2));

    let size = u * sqrt(b_mass * mass);
    let longitudinal = size * (SQRT_2 / SQRT_3) * b_mass;
    let transverse = size * sqrt(recoil.q2) * (1.0 / SQRT_2);
    return Helicities(
        longitudinal * ((w - r) * k1 + u * u * (k3 + r * k2)),
        transverse * (k1 - u * k_v),
        transverse * (k1 + u * k_v),
        longitudinal * u * (k1 + (1.0 - r * w) * k2 + (w - r) * k3),
    );
}

// A compiler may expand the product, which could then round below zero.
fn sine(cosine: f32) -> f32 {
    return sqrt(max((1.0 - cosine) * (1.0 + cosine), 0.0));
}

// Y⁰ and Y¹ of wave l.
fn harmonics(angles: Angles, l: u32) -> vec2f {
    let x = angles.cos_theta;
    if l == 0u {
        return vec2f(1.0, 0.0);
    }
    if l == 1u {
        return vec2f(SQRT_3 * x, (SQRT_3 / SQRT_2) * angles.sin_theta);
    }
    return vec2f(1.5 * SQRT_5 * x * x - 0.5 * SQRT_5, (SQRT_3 * SQRT_5 / SQRT_2) * angles.sin_theta * x);
}

fn non_flip_term(l: u32, h: Helicities, angles: Angles) -> Term {
    let y = harmonics(angles, l);
    let plus = (1.0 - angles.cos_l) * h.plus;
    let minus = (1.0 + angles.cos_l) * h.minus;
    return Term(
        -SQRT_2 * angles.sin_l * y.x * h.zero,
        vec2f((plus - minus) * angles.cos_chi, (plus + minus) * angles.sin_chi) * y.y,
    );
}

fn flip_term(l: u32, h: Helicities, angles: Angles) -> Term {
    let y = harmonics(angles, l);
    return Term(
        -SQRT_2 * y.x * (angles.cos_l * h.zero - h.time),
        vec2f((h.plus + h.minus) * angles.cos_chi, (h.plus - h.minus) * angles.sin_chi) * (y.y * angles.sin_l),
    );
}

fn norm_sqr(z: vec2f) -> f32 {
    return dot(z, z);
}

// At the point, and at its images under cosθ → −cosθ, χ → χ + π, and both.
fn squared_images(shapes: LineShapes, s: Term, p: Term, d: Term) -> vec4f {
    let even = shapes.s * s.longitudinal;
    let odd = vec2f(shapes.p * p.longitudinal, 0.0);
    var along = even + odd;
    var mirrored = even - odd;
    var across = p.transverse * shapes.p;
    var across_mirrored = across;
    if D_WAVE {
        let longitudinal = shapes.d * d.longitudinal;
        let transverse = shapes.d.x * d.transverse + shapes.d.y * vec2f(-d.transverse.y, d.transverse.x);
        along += longitudinal;
        mirrored += longitudinal;
        across += transverse;
        across_mirrored -= transverse;
    }
    return vec4f(
        norm_sqr(along + across),
        norm_sqr(mirrored + across_mirrored),
        norm_sqr(along - across),
        norm_sqr(mirrored - across_mirrored),
    );
}

fn incoherent_images(shapes: LineShapes, s: Term, p: Term, d: Term) -> vec4f {
    let s_wave = norm_sqr(shapes.s) * s.longitudinal * s.longitudinal;
    let p_size = shapes.p * shapes.p;
    let d_size = norm_sqr(shapes.d);
    let p_along = vec2f(p.longitudinal, 0.0);
    let d_along = vec2f(d.longitudinal, 0.0);
    let same = s_wave + p_size * norm_sqr(p.transverse + p_along) + d_size * norm_sqr(d.transverse + d_along);
    let reversed = s_wave + p_size * norm_sqr(p.transverse - p_along) + d_size * norm_sqr(d.transverse - d_along);
    return vec4f(same, reversed, reversed, same);
}

fn images(shapes: LineShapes, s: Term, p: Term, d: Term) -> vec4f {
    if COHERENT {
        return squared_images(shapes, s, p, d);
    }
    return incoherent_images(shapes, s, p, d);
}

fn lepton_weights(r: f32) -> vec2f {
    let non_flip = (1.0 - r) * (1.0 - r);
    return vec2f(non_flip, r * non_flip);
}

fn intensities(shapes: LineShapes, h: Waves, angles: Angles, lepton: vec2f) -> vec4f {
    let a = images(
        shapes, non_flip_term(0u, h.s, angles), non_flip_term(1u, h.p, angles), non_flip_term(2u, h.d, angles));
    if !MASSIVE {
        return a;
    }
    let b = images(
        shapes, flip_term(0u, h.s, angles), flip_term(1u, h.p, angles), flip_term(2u, h.d, angles));
    return lepton.x * a + lepton.y * b;
}
