use super::{names_in, parse};

/// The values for x = 2.5, −3 and NaN, with n = 6 and `D mass` = 1.87.
fn values(text: &str) -> Vec<f64> {
    let expression = parse(text, &|_| false).unwrap_or_else(|cause| panic!("{text}: {cause}"));
    let load = |at: usize, values: &mut Vec<f64>| {
        *values = match expression.names()[at].as_str() {
            "x" | "B.fP.x" => vec![2.5, -3.0, f64::NAN],
            "n" => vec![6.0; 3],
            "D mass" => vec![1.87; 3],
            other => panic!("{text} reads {other}"),
        }
    };
    let mut result = Vec::new();
    expression.evaluate(3, load, &mut Vec::new(), &mut result);
    result
}

/// Each row is an expression and what ROOT 6.40's `TTreeFormula` gives for x = 2.5 and x = −3.
#[test]
fn expressions_have_the_values_that_root_gives_them() {
    let rows = include_str!("../../tests/reference/root_expressions.tsv").lines();
    assert!(rows.clone().count() > 50);
    for row in rows.skip(1) {
        let cells: Vec<&str> = row.split('\t').collect();
        for (found, expected) in values(cells[0]).into_iter().zip(&cells[1..]) {
            let expected: f64 = expected.parse().unwrap();
            assert!(
                (found - expected).abs() <= 1e-14 * expected.abs(),
                "{row}: {found}"
            );
        }
    }
}

#[test]
fn the_spellings_of_c_and_python_are_read_too() {
    for (text, same) in [
        ("not x > 1 and n == 6 or False", "!(x > 1) && n == 6"),
        ("std::abs(x) + fabs(x) + M_PI", "2*abs(x) + pi"),
        ("`D mass` * B.fP.x", "1.87 * x"),
        ("0.1f", "0.100000001490116119384765625"),
        ("~n", "-7"),
        ("n >> 1", "3"),
        ("x\n\t+ 1", "x+1"),
    ] {
        assert_eq!(values(text)[..2], values(same)[..2], "{text}");
    }
}

#[test]
fn nan_fails_comparisons_and_is_no_truth_value() {
    for (text, expected) in [
        ("x < 1", Some(0.0)),
        ("x == x", Some(0.0)),
        ("x != 1", Some(1.0)),
        ("isnan(x) ? 7 : x", Some(7.0)),
        ("x && n == 5", Some(0.0)),
        ("x || n == 6", Some(1.0)),
        ("x && n == 6", None),
        ("x || n == 5", None),
        ("!x", None),
        ("x ? 1 : 2", None),
        ("max(x, 1)", None),
        ("min(1, x)", None),
        ("x & 1", None),
        ("n % 0", None),
        ("sqrt(-n)", None),
    ] {
        assert_eq!(
            Some(values(text)[2]).filter(|x| !x.is_nan()),
            expected,
            "{text}"
        );
    }
}

#[test]
fn a_column_hides_a_constant() {
    assert!(parse("2*pi", &|_| false).unwrap().names().is_empty());
    assert_eq!(parse("2*pi", &|name| name == "pi").unwrap().names(), ["pi"]);
    assert_eq!(names_in("abs(a) + `b c` > 1e-3"), ["a", "b c"]);
}

#[test]
fn a_fault_is_named_with_its_place() {
    let deep = "(".repeat(50_000);
    let long = "x+".repeat(60_000) + "1";
    for (text, message) in [
        ("", "at its end, a number or a column is expected"),
        (
            "x = 1",
            "at `= 1`, a comparison for equality is written `==`",
        ),
        ("1 < x < 2", "at `< 2`, comparisons cannot be chained"),
        ("1 == x < 2", "comparisons cannot be chained"),
        ("2^3^2", "ambiguous"),
        ("n % 4 * 2", "ambiguous"),
        ("1 << n + 1", "ambiguous"),
        ("(x + 1", "at its end, `)` is expected"),
        ("x + 1)", "at `)`, this parenthesis was never opened"),
        ("x n", "at `n`, an operator is expected"),
        ("2x", "at `2x`, this is not a valid number"),
        (
            "1 + daughter(0, M)",
            "at `daughter(0, M)`, there is no such function",
        ),
        ("atan2(x)", "the function takes 2 arguments"),
        ("abs(x,)", "at `)`, a number or a column is expected"),
        ("x[0]", "arrays cannot be read"),
        ("mode == \"Kpi\"", "text cannot be compared"),
        ("`x", "a backtick is not closed"),
        (&deep, "nested more than 200 deep"),
        (&long, "longer than 100000 bytes"),
    ] {
        let found = parse(text, &|_| false).unwrap_err();
        assert!(found.contains(message), "{found}");
    }
}
