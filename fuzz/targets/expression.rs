//! Parses any text as an expression, and evaluates it on awkward numbers.
#![no_main]

#[path = "../../crates/data/src/expression/mod.rs"]
mod expression;

const VALUES: [f64; 8] = [
    0.0,
    -1.0,
    2.5,
    64.0,
    -9.3e18,
    1e300,
    f64::INFINITY,
    f64::NAN,
];

libfuzzer_sys::fuzz_target!(|text: &str| {
    let names = expression::names_in(text);
    let Ok(parsed) = expression::parse(text, &|_| expression::Named::Nothing) else {
        return;
    };
    assert!(
        parsed
            .names()
            .iter()
            .all(|name| names.contains(&name.as_str()))
    );
    let load = |at: usize, values: &mut Vec<f64>| {
        *values = VALUES.to_vec();
        values.rotate_left(at % VALUES.len());
    };
    let (mut stack, mut result) = (Vec::new(), Vec::new());
    parsed.evaluate(VALUES.len(), load, &mut stack, &mut result);
    assert_eq!(result.len(), VALUES.len());
    // The limit on nesting must bound the columns that are held at once.
    assert!(stack.len() <= 402);
});
