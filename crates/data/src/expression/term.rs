//! What is known of a part of an expression before it is evaluated, and the combinations that are
//! refused because ROOT, C and pandas disagree on them.

use super::operations::Precedence;

pub(super) type Infix = (&'static str, Precedence);

/// Single precision holds every integer below this.
const SMALL_NUMBER: f64 = (1 << 24) as f64;
const AMBIGUOUS: &str = "the order of the operations is ambiguous; use parentheses";

#[derive(Default)]
pub(super) struct Term {
    /// The last operator between two operands, outside any parentheses.
    last: Option<Infix>,
    begins_with_minus: bool,
    /// Whether it can only be true or false.
    is_truth: bool,
    /// Otherwise it is a constant number, such as a mask of bits.
    may_vary: bool,
    /// The columns from which its value is computed, short of any comparison.
    pub(super) columns: Vec<usize>,
    /// Whether it is a column or a small number and no more, but for a sign.
    is_lone_column: bool,
    is_small_number: bool,
}

impl Term {
    pub(super) fn number(value: f64) -> Self {
        Self {
            is_small_number: value.abs() < SMALL_NUMBER,
            ..Self::default()
        }
    }

    pub(super) fn column(position: usize, is_truth: bool) -> Self {
        Self {
            columns: vec![position],
            may_vary: true,
            is_lone_column: true,
            is_truth,
            ..Self::default()
        }
    }

    pub(super) fn truth() -> Self {
        Self {
            is_truth: true,
            may_vary: true,
            ..Self::default()
        }
    }

    pub(super) fn computed(operands: Vec<Self>) -> Self {
        Self {
            may_vary: operands.iter().any(|term| term.may_vary),
            columns: operands.into_iter().flat_map(|term| term.columns).collect(),
            ..Self::default()
        }
    }

    pub(super) fn in_parentheses(self) -> Self {
        Self {
            last: None,
            begins_with_minus: false,
            ..self
        }
    }

    /// The operator that `symbol` stands for before this term, and the term that they make.
    pub(super) fn after(self, symbol: &'static str) -> Result<(&'static str, Self), &'static str> {
        let last = self.last;
        Ok(match symbol {
            "-" | "+" => {
                let signed = Self {
                    begins_with_minus: symbol == "-",
                    is_truth: false,
                    ..self
                };
                (symbol, signed)
            }
            "!" | "~" if last.is_some_and(|(_, binds)| binds == Precedence::Power) => {
                return Err(AMBIGUOUS);
            }
            "~" if !self.may_vary => (symbol, Self::default()),
            "~" if !self.is_truth => {
                return Err(
                    "`~` means \"not\" only before a condition or a column of bools; \
                            write `!x` for \"not x\", or `(-1 - x)` to invert its bits",
                );
            }
            _ => (
                "!",
                Self {
                    last,
                    ..Self::truth()
                },
            ),
        })
    }

    /// The term that `operator` makes of this one and `right`. The columns whose last digits
    /// decide its value are moved to `exact`.
    pub(super) fn join(
        mut self,
        operator: Infix,
        mut right: Self,
        exact: &mut Vec<usize>,
    ) -> Result<Self, &'static str> {
        use Precedence::*;
        let (symbol, binds) = operator;
        let before = self.last.and_then(|last| ambiguity(last, operator));
        if let Some(cause) = before.or_else(|| ambiguity(operator, right.last?)) {
            return Err(cause);
        }
        let on_bits = matches!(binds, BitOr | BitAnd | Shift);
        if on_bits && (self.begins_with_minus || right.begins_with_minus) {
            return Err("ROOT and C give different bits for a minus sign here; use parentheses");
        }
        if binds == Power && self.is_truth && right.is_truth {
            return Err("`^` is a power; write `!=` for \"one or the other\"");
        }
        let is_safe = |a: &Self, b: &Self| a.is_lone_column && b.is_small_number;
        let compares_digits =
            binds == Equality && !is_safe(&self, &right) && !is_safe(&right, &self);
        let is_truth = match binds {
            Or | And | Equality | Order => true,
            BitOr => self.is_truth && right.is_truth,
            BitAnd => self.is_truth || right.is_truth,
            _ => false,
        };
        self.columns.append(&mut right.columns);
        if on_bits || compares_digits || symbol == "%" {
            exact.append(&mut self.columns);
        }
        Ok(Self {
            last: Some(operator),
            may_vary: is_truth || self.may_vary || right.may_vary,
            is_truth,
            columns: if is_truth { Vec::new() } else { self.columns },
            ..Self::default()
        })
    }
}

/// Why two operators may not follow each other without parentheses. `TTree::Draw` groups these in
/// another way than C or Python, and none but Python reads `1 < x < 2` as a range.
fn ambiguity((first, before): Infix, (second, after): Infix) -> Option<&'static str> {
    use Precedence::{Equality, Order, Power, Shift};
    match (before, after) {
        (Equality | Order, Equality | Order) => {
            Some("comparisons cannot be chained; write `a < x && x < b`, or use parentheses")
        }
        (Power, Power) | (Shift, Order) | (Order, Shift) => Some(AMBIGUOUS),
        _ if before.min(after) == Shift => Some(AMBIGUOUS),
        _ => (first == "%" && ["*", "/"].contains(&second)).then_some(AMBIGUOUS),
    }
}
