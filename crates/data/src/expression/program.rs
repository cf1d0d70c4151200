//! A parsed expression, and its evaluation on a batch of rows.

use super::operations::Operation;

#[derive(Clone, Copy, Debug)]
pub(super) enum Step {
    Constant(f64),
    /// A position in [`Expression::names`].
    Column(usize),
    Apply(Operation),
}

/// An expression in postfix order. Every operation finds its operands, and one value is left.
#[derive(Clone, Debug, Default)]
pub(crate) struct Expression {
    pub(super) steps: Vec<Step>,
    pub(super) names: Vec<String>,
    /// The positions of the columns whose last digits or bits it looks at, in rising order.
    pub(super) exact: Vec<usize>,
}

impl Expression {
    /// A column as it is, whatever its name.
    pub(crate) fn column(name: &str) -> Self {
        Self {
            steps: vec![Step::Column(0)],
            names: vec![name.to_owned()],
            exact: Vec::new(),
        }
    }

    /// The columns that it reads, each once.
    pub(crate) fn names(&self) -> &[String] {
        &self.names
    }

    /// Whether it is one column and no more.
    pub(crate) fn is_column(&self) -> bool {
        matches!(self.steps[..], [Step::Column(_)])
    }

    /// Whether it looks at the last digits or bits of the column at a position in [`Self::names`].
    pub(crate) fn needs_exact_integers(&self, position: usize) -> bool {
        self.exact.binary_search(&position).is_ok()
    }

    /// Puts the value of each of the `rows` into `result`.
    ///
    /// `load` replaces a vector's content with the column at a position in [`Self::names`].
    /// `stack` is room to work in, which the caller keeps from batch to batch.
    pub(crate) fn evaluate(
        &self,
        rows: usize,
        mut load: impl FnMut(usize, &mut Vec<f64>),
        stack: &mut Vec<Vec<f64>>,
        result: &mut Vec<f64>,
    ) {
        let mut height = 0;
        for step in &self.steps {
            if let Step::Apply(operation) = step {
                height -= operation.operands();
            } else if height == stack.len() {
                stack.push(Vec::new());
            }
            let (top, above) = stack[height..].split_at_mut(1);
            let top = &mut top[0];
            match *step {
                Step::Constant(value) => {
                    top.clear();
                    top.resize(rows, value);
                }
                Step::Column(at) => load(at, top),
                Step::Apply(Operation::Unary(apply)) => apply(top),
                Step::Apply(Operation::Binary(apply)) => apply(top, &above[0]),
                Step::Apply(Operation::Ternary(apply)) => apply(top, &above[0], &above[1]),
            }
            height += 1;
        }
        std::mem::swap(result, &mut stack[0]);
    }
}
