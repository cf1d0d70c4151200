use super::{Named, names_in, parse};

fn named(name: &str) -> Named {
    match name {
        "veto" => Named::Bools,
        _ => Named::Nothing,
    }
}

/// The values for x = 2.5, −3 and NaN, with n = 6 and `D mass` = 1.87.
fn values(text: &str) -> Vec<f64> {
    let expression = parse(text, &named).unwrap_or_else(|cause| panic!("{text}: {cause}"));
    let load = |at: usize, values: &mut Vec<f64>| {
        *values = match expression.names()[at].as_str() {
            "x" | "B.fP.x" | "m[0][12]" => vec![2.5, -3.0, f64::NAN],
            "veto" => vec![1.0, 0.0, 0.0],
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
    let rows = include_str!("../../../../tests/reference/root_expressions.tsv").lines();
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

/// Every pair of operators, with a prefix in each place, against ROOT 6.40's `TTreeFormula`.
#[test]
fn operators_group_as_in_root_or_are_refused() {
    let stored = include_bytes!("../../../../tests/reference/root_operator_pairs.tsv.gz");
    let text = std::io::read_to_string(flate2::read::GzDecoder::new(&stored[..])).unwrap();
    let mut lines = text.lines().map(|line| {
        let (name, cells) = line.split_once('\t').unwrap();
        let values = cells.split('\t').map(|cell| cell.parse().unwrap());
        (name, values.collect::<Vec<f64>>())
    });
    let columns: std::collections::HashMap<_, _> = lines.by_ref().take(3).collect();
    let mut compared = 0;
    for (text, expected) in lines {
        let Ok(expression) = parse(text, &named) else {
            continue;
        };
        let load = |at: usize, values: &mut Vec<f64>| {
            values.clone_from(&columns[expression.names()[at].as_str()]);
        };
        let mut found = Vec::new();
        expression.evaluate(expected.len(), load, &mut Vec::new(), &mut found);
        for (found, expected) in found.into_iter().zip(expected) {
            // NaN marks a row that ROOT was spared. It shows negative bits as numbers near 2⁶⁴.
            if expected.abs() < 1e12 {
                let agree = (found - expected).abs() <= 1e-9 * expected.abs();
                assert!(agree, "{text}: {found}, and {expected} in ROOT");
            }
        }
        compared += 1;
    }
    assert!(compared > 1200, "{compared}");
}

#[test]
fn only_the_operands_of_an_exact_operation_need_their_last_digits() {
    for (text, expected) in [
        ("event % 2 == 0 && q2 > 2e7", vec!["event"]),
        ("fmod(event + run, 2)", vec!["event", "run"]),
        ("int(event/2)*2 == event", vec!["event"]),
        ("event != 16777217", vec!["event"]),
        ("(q2 > 2e7) & (bits >> 3)", vec!["bits"]),
        ("q2 != -999 && 1 == rank", vec![]),
    ] {
        let expression = parse(text, &named).unwrap();
        let names = expression.names().iter().enumerate();
        let exact = names.filter(|(at, _)| expression.needs_exact_integers(*at));
        assert_eq!(Vec::from_iter(exact.map(|(_, name)| name)), expected);
    }
}

#[test]
fn the_spellings_of_c_and_python_are_read_too() {
    for (text, same) in [
        ("not x > 1 and n == 6 or False", "!(x > 1) && n == 6"),
        ("std::abs(x) + fabs(x) + M_PI", "2*abs(x) + pi"),
        ("`D mass` * B.fP.x", "1.87 * x"),
        ("0.1f", "0.100000001490116119384765625"),
        ("n & ~0x2", "4"),
        ("n & ~(1 << 2)", "2"),
        ("~(x > 0)", "x <= 0"),
        ("~veto", "x < 0"),
        ("~(veto | (n > 9)) & ~isnan(x)", "x < 0"),
        ("~~veto + ~True", "x > 0"),
        ("2*m[0][12]", "2*x"),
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
    assert!(parse("2*pi", &named).unwrap().names().is_empty());
    assert_eq!(parse("2*pi", &|_| Named::Numbers).unwrap().names(), ["pi"]);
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
        ("x[n]", "with a fixed number"),
        ("x[]", "with a fixed number"),
        ("~n", "write `!x`"),
        ("~x > 5", "write `!x`"),
        ("~(n & 4)", "write `!x`"),
        ("~((x > 0) + veto)", "write `!x`"),
        ("(x > 0) ^ veto", "`^` is a power"),
        ("!x^n", "ambiguous"),
        ("x^-n^2", "ambiguous"),
        ("n >> 1 > x", "ambiguous"),
        ("-n | 1", "use parentheses"),
        ("mode == \"Kpi\"", "text cannot be compared"),
        ("`x", "a backtick is not closed"),
        (&deep, "nested more than 200 deep"),
        (&long, "longer than 100000 bytes"),
    ] {
        let found = parse(text, &named).unwrap_err();
        assert!(found.contains(message), "{found}");
    }
}
