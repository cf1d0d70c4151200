//! Reads an expression by precedence climbing.

use super::operations::{self, CONDITIONAL, Precedence};
use super::program::{Expression, Step};
use super::term::Term;
use super::tokens::{Token, first_token};
use std::collections::HashMap;

/// Room for a list of several thousand bad runs.
const MAX_BYTES: usize = 100_000;
/// Bounds the recursion here, and the columns that an evaluation holds at once.
const MAX_DEPTH: usize = 200;
/// So many characters from the place of a fault are quoted.
const QUOTED: usize = 24;

type Parsed<T> = Result<T, String>;

/// What a table has under a name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Named {
    #[default]
    Nothing,
    Numbers,
    Bools,
}

struct Parser<'a> {
    token: Token<'a>,
    /// The text from `token` on, and after it.
    here: &'a str,
    rest: &'a str,
    depth: usize,
    named: &'a dyn Fn(&str) -> Named,
    positions: HashMap<&'a str, (usize, Named)>,
    expression: Expression,
}

/// The expression, or what is wrong with it and where. A column hides the constant of its name,
/// such as `pi`.
pub(crate) fn parse(text: &str, named: &dyn Fn(&str) -> Named) -> Parsed<Expression> {
    if text.len() > MAX_BYTES {
        return Err(format!("it is longer than {MAX_BYTES} bytes"));
    }
    let mut parser = Parser {
        token: Token::End,
        here: text,
        rest: text,
        depth: 0,
        named,
        positions: HashMap::new(),
        expression: Expression::default(),
    };
    parser.advance()?;
    parser.conditional()?;
    match parser.token {
        Token::End => {
            parser.expression.exact.sort_unstable();
            Ok(parser.expression)
        }
        Token::Symbol(")") => parser.fail("this parenthesis was never opened"),
        _ => parser.fail("an operator is expected"),
    }
}

/// The names of the columns that `text` may read, even if it is no valid expression.
pub(crate) fn names_in(text: &str) -> Vec<&str> {
    let (mut names, mut rest) = (Vec::new(), text);
    while let Ok((token, after)) = first_token(rest.trim_start()) {
        rest = after;
        match token {
            Token::Name(_) if rest.trim_start().starts_with('(') => {}
            Token::Name(name) | Token::Quoted(name) => names.push(name),
            Token::End => break,
            _ => {}
        }
    }
    names
}

fn located<T>(here: &str, cause: &str) -> Parsed<T> {
    let printable = |letter: char| if letter.is_control() { ' ' } else { letter };
    let quoted: String = here.chars().take(QUOTED).map(printable).collect();
    Err(match quoted.as_str() {
        "" => format!("at its end, {cause}"),
        _ => format!("at `{quoted}`, {cause}"),
    })
}

impl<'a> Parser<'a> {
    fn fail<T>(&self, cause: &str) -> Parsed<T> {
        located(self.here, cause)
    }

    fn advance(&mut self) -> Parsed<()> {
        self.here = self.rest.trim_start();
        (self.token, self.rest) = first_token(self.here).or_else(|cause| self.fail(cause))?;
        Ok(())
    }

    fn accept(&mut self, symbol: &'static str) -> Parsed<bool> {
        let found = self.token == Token::Symbol(symbol);
        if found {
            self.advance()?;
        }
        Ok(found)
    }

    fn expect(&mut self, symbol: &'static str) -> Parsed<()> {
        if self.accept(symbol)? {
            return Ok(());
        }
        self.fail(&format!("`{symbol}` is expected"))
    }

    fn emit(&mut self, step: Step) {
        self.expression.steps.push(step);
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == MAX_DEPTH {
            return self.fail(&format!("it is nested more than {MAX_DEPTH} deep"));
        }
        self.depth += 1;
        let found = read(self);
        self.depth -= 1;
        found
    }

    fn conditional(&mut self) -> Parsed<Term> {
        let first = self.tighter_than(Precedence::Conditional)?;
        if !self.accept("?")? {
            return Ok(first);
        }
        let this = self.nested(Self::conditional)?;
        self.expect(":")?;
        let that = self.nested(Self::conditional)?;
        self.emit(Step::Apply(CONDITIONAL));
        Ok(Term::computed(vec![Term::truth(), this, that]))
    }

    /// An operand, and all that follows it with operators that bind more tightly than `floor`.
    fn tighter_than(&mut self, floor: Precedence) -> Parsed<Term> {
        let mut left = self.operand()?;
        while let Token::Symbol(symbol) = self.token
            && let Some((operation, precedence)) = operations::infix(symbol)
            && precedence > floor
        {
            let here = self.here;
            self.advance()?;
            let right = self.nested(|parser| parser.tighter_than(precedence))?;
            left = left
                .join((symbol, precedence), right, &mut self.expression.exact)
                .or_else(|cause| located(here, cause))?;
            self.emit(Step::Apply(operation));
        }
        Ok(left)
    }

    fn operand(&mut self) -> Parsed<Term> {
        if let Token::Symbol(symbol) = self.token
            && let Some((_, floor)) = operations::prefix(symbol)
        {
            let here = self.here;
            self.advance()?;
            let operand = self.nested(|parser| parser.tighter_than(floor))?;
            let (meant, term) = operand
                .after(symbol)
                .or_else(|cause| located(here, cause))?;
            let step = operations::prefix(meant).map(|(operation, _)| Step::Apply(operation));
            self.expression.steps.extend(step);
            return Ok(term);
        }
        let (step, term) = match self.token {
            Token::Number(value) => (Step::Constant(value), Term::number(value)),
            Token::Name(name) if self.rest.trim_start().starts_with('(') => self.call(name)?,
            Token::Name(name) => match operations::constant(name) {
                Some(value) if (self.named)(name) == Named::Nothing => {
                    let is_truth = value.fract() == 0.0;
                    let term = Term::number(value);
                    (
                        Step::Constant(value),
                        if is_truth { Term::truth() } else { term },
                    )
                }
                _ => self.column(name),
            },
            Token::Quoted(name) => self.column(name),
            Token::Symbol("(") => {
                self.advance()?;
                let inner = self.nested(Self::conditional)?;
                return self.expect(")").map(|()| inner.in_parentheses());
            }
            _ => return self.fail("a number or a column is expected"),
        };
        self.emit(step);
        self.advance().map(|()| term)
    }

    fn column(&mut self, name: &'a str) -> (Step, Term) {
        let names = &mut self.expression.names;
        let (position, named) = *self.positions.entry(name).or_insert_with(|| {
            names.push(name.to_owned());
            (names.len() - 1, (self.named)(name))
        });
        let term = Term::column(position, named == Named::Bools);
        (Step::Column(position), term)
    }

    /// Reads the arguments, and stops at the closing parenthesis.
    fn call(&mut self, name: &str) -> Parsed<(Step, Term)> {
        let (start, mut terms) = (self.here, Vec::new());
        self.advance()?;
        self.expect("(")?;
        while self.token != Token::Symbol(")") {
            if !terms.is_empty() && !self.accept(",")? {
                return self.fail("`)` is expected");
            }
            terms.push(self.nested(Self::conditional)?);
        }
        let (arguments, mut term) = (terms.len(), Term::computed(terms));
        match operations::plain(name).as_str() {
            "fmod" => self.expression.exact.append(&mut term.columns),
            "isnan" | "isinf" | "isfinite" | "finite" => term = Term::truth(),
            _ => {}
        }
        let step = |arguments| match arguments {
            0 => operations::constant_function(name).map(Step::Constant),
            _ => operations::function(name, arguments).map(Step::Apply),
        };
        match (step(arguments), (0..3).find(|&count| step(count).is_some())) {
            (Some(step), _) => Ok((step, term)),
            (None, Some(1)) => located(start, "the function takes 1 argument"),
            (None, Some(count)) => located(start, &format!("the function takes {count} arguments")),
            (None, None) => located(
                start,
                "there is no such function; put a column of that name between backticks",
            ),
        }
    }
}
