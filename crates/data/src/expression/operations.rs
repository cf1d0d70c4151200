//! The operators and functions. Each works on whole columns, in a loop that can be vectorised.
//!
//! NaN compares as in C. As a truth value it is unknown, and stays NaN unless the other operand
//! decides: C would take it as true, which selects basf2's unmatched candidates as `isSignal`.

use std::f64::consts::{E, PI, TAU};

/// Its result replaces the first operand.
#[derive(Clone, Copy, Debug)]
pub(super) enum Operation {
    Unary(fn(&mut [f64])),
    Binary(fn(&mut [f64], &[f64])),
    Ternary(fn(&mut [f64], &[f64], &[f64])),
}

impl Operation {
    pub(super) fn operands(self) -> usize {
        match self {
            Self::Unary(_) => 1,
            Self::Binary(_) => 2,
            Self::Ternary(_) => 3,
        }
    }
}

macro_rules! unary {
    ($function:expr) => {
        Operation::Unary(|values| {
            let function: fn(f64) -> f64 = $function;
            values.iter_mut().for_each(|x| *x = function(*x));
        })
    };
}

macro_rules! binary {
    ($function:expr) => {
        Operation::Binary(|left, right| {
            let function: fn(f64, f64) -> f64 = $function;
            left.iter_mut()
                .zip(right)
                .for_each(|(a, b)| *a = function(*a, *b));
        })
    };
}

/// How tightly operators bind, loosest first. The order is C's, with Python's place for `not`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Precedence {
    Conditional,
    Or,
    And,
    BitOr,
    BitAnd,
    Equality,
    Order,
    Shift,
    Sum,
    Product,
    Power,
}

/// `condition ? this : that`.
pub(super) const CONDITIONAL: Operation = Operation::Ternary(|conditions, this, that| {
    for ((condition, this), that) in conditions.iter_mut().zip(this).zip(that) {
        *condition = unless_nan(*condition, if *condition != 0.0 { *this } else { *that });
    }
});

fn unless_nan(operand: f64, result: f64) -> f64 {
    if operand.is_nan() { f64::NAN } else { result }
}

fn and(a: f64, b: f64) -> f64 {
    if a == 0.0 || b == 0.0 {
        0.0
    } else {
        unless_nan(a.abs() + b.abs(), 1.0)
    }
}

fn or(a: f64, b: f64) -> f64 {
    if a.abs() > 0.0 || b.abs() > 0.0 {
        1.0
    } else {
        unless_nan(a + b, 0.0)
    }
}

/// As in ROOT, the operands lose their fractions.
fn on_integers(a: f64, b: f64, operation: impl Fn(i64, i64) -> Option<i64>) -> f64 {
    let result = operation(a as i64, b as i64).filter(|_| a.is_finite() && b.is_finite());
    result.map_or(f64::NAN, |result| result as f64)
}

/// The operation, and what its operand extends over: all that binds more tightly than this.
pub(super) fn prefix(symbol: &str) -> Option<(Operation, Precedence)> {
    let not = unary!(|x| unless_nan(x, (x == 0.0).into()));
    let operation = match symbol {
        "not" => return Some((not, Precedence::And)),
        "!" => not,
        "-" => unary!(|x| -x),
        "+" => unary!(|x| x),
        "~" => unary!(|x| on_integers(x, 0.0, |x, _| Some(!x))),
        _ => return None,
    };
    Some((operation, Precedence::Product))
}

pub(super) fn infix(symbol: &str) -> Option<(Operation, Precedence)> {
    use Precedence::*;
    Some(match symbol {
        "||" | "or" => (binary!(or), Or),
        "&&" | "and" => (binary!(and), And),
        "|" => (binary!(|a, b| on_integers(a, b, |a, b| Some(a | b))), BitOr),
        "&" => (
            binary!(|a, b| on_integers(a, b, |a, b| Some(a & b))),
            BitAnd,
        ),
        "==" => (binary!(|a, b| (a == b).into()), Equality),
        "!=" => (binary!(|a, b| (a != b).into()), Equality),
        "<" => (binary!(|a, b| (a < b).into()), Order),
        "<=" => (binary!(|a, b| (a <= b).into()), Order),
        ">" => (binary!(|a, b| (a > b).into()), Order),
        ">=" => (binary!(|a, b| (a >= b).into()), Order),
        "<<" => (binary!(|a, b| on_integers(a, b, shifted_left)), Shift),
        ">>" => (binary!(|a, b| on_integers(a, b, shifted_right)), Shift),
        "+" => (binary!(|a, b| a + b), Sum),
        "-" => (binary!(|a, b| a - b), Sum),
        "*" => (binary!(|a, b| a * b), Product),
        "/" => (binary!(|a, b| a / b), Product),
        "%" => (binary!(|a, b| on_integers(a, b, i64::checked_rem)), Product),
        "^" | "**" => (binary!(power), Power),
        _ => return None,
    })
}

fn shifted_left(value: i64, bits: i64) -> Option<i64> {
    value.checked_shl(bits.try_into().ok()?)
}

fn shifted_right(value: i64, bits: i64) -> Option<i64> {
    value.checked_shr(bits.try_into().ok()?)
}

/// Nearly every power in a cut is a square, for which `powf` is ten times slower.
fn power(base: f64, exponent: f64) -> f64 {
    if exponent == 2.0 {
        base * base
    } else {
        base.powf(exponent)
    }
}

/// `TMath::Abs`, `std::abs` and `abs` are one function.
pub(super) fn plain(name: &str) -> String {
    let name = ["TMath::", "std::"]
        .into_iter()
        .find_map(|namespace| name.strip_prefix(namespace))
        .unwrap_or(name);
    name.to_lowercase()
}

pub(super) fn function(name: &str, arguments: usize) -> Option<Operation> {
    Some(match (plain(name).as_str(), arguments) {
        ("abs" | "fabs", 1) => unary!(f64::abs),
        ("sqrt", 1) => unary!(f64::sqrt),
        ("sq", 1) => unary!(|x| x * x),
        ("exp", 1) => unary!(f64::exp),
        ("log", 1) => unary!(f64::ln),
        ("log2", 1) => unary!(f64::log2),
        ("log10", 1) => unary!(f64::log10),
        ("sin", 1) => unary!(f64::sin),
        ("cos", 1) => unary!(f64::cos),
        ("tan", 1) => unary!(f64::tan),
        ("asin", 1) => unary!(f64::asin),
        ("acos", 1) => unary!(f64::acos),
        ("atan", 1) => unary!(f64::atan),
        ("sinh", 1) => unary!(f64::sinh),
        ("cosh", 1) => unary!(f64::cosh),
        ("tanh", 1) => unary!(f64::tanh),
        ("asinh", 1) => unary!(f64::asinh),
        ("acosh", 1) => unary!(f64::acosh),
        ("atanh", 1) => unary!(f64::atanh),
        ("floor", 1) => unary!(f64::floor),
        ("ceil", 1) => unary!(f64::ceil),
        ("round", 1) => unary!(f64::round),
        ("int" | "trunc", 1) => unary!(f64::trunc),
        ("sign", 1) => unary!(|x| unless_nan(x, if x < 0.0 { -1.0 } else { 1.0 })),
        ("isnan", 1) => unary!(|x| x.is_nan().into()),
        ("isinf", 1) => unary!(|x| x.is_infinite().into()),
        ("isfinite" | "finite", 1) => unary!(|x| x.is_finite().into()),
        ("pow" | "power", 2) => binary!(power),
        ("atan2", 2) => binary!(f64::atan2),
        ("hypot", 2) => binary!(f64::hypot),
        ("fmod", 2) => binary!(|a, b| a % b),
        ("min", 2) => binary!(|a, b| unless_nan(a, if a <= b { a } else { b })),
        ("max", 2) => binary!(|a, b| unless_nan(a, if a >= b { a } else { b })),
        ("sign" | "copysign", 2) => binary!(|a, b| unless_nan(b, a.copysign(b))),
        _ => return None,
    })
}

/// A function of no arguments, such as `TMath::Pi()`.
pub(super) fn constant_function(name: &str) -> Option<f64> {
    Some(match plain(name).as_str() {
        "pi" => PI,
        "twopi" => TAU,
        "piover2" => PI / 2.0,
        "degtorad" => PI / 180.0,
        "radtodeg" => 180.0 / PI,
        "e" => E,
        _ => return None,
    })
}

pub(super) fn constant(name: &str) -> Option<f64> {
    Some(match name {
        "pi" | "M_PI" => PI,
        "true" | "True" | "kTRUE" => 1.0,
        "false" | "False" | "kFALSE" => 0.0,
        _ => return None,
    })
}
