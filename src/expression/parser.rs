//! Reads an expression by precedence climbing.

use super::operations::{self, CONDITIONAL, EXACT_OPERATORS, Precedence};
use super::program::{Expression, Step};
use super::tokens::{Token, first_token};
use std::collections::HashMap;

/// Room for a list of several thousand bad runs.
const MAX_BYTES: usize = 100_000;
/// Bounds the recursion here, and the columns that an evaluation holds at once.
const MAX_DEPTH: usize = 200;
/// So many characters from the place of a fault are quoted.
const QUOTED: usize = 24;

type Parsed<T> = Result<T, String>;
type Infix = (&'static str, Precedence);

struct Parser<'a> {
    token: Token<'a>,
    /// The text from `token` on, and after it.
    here: &'a str,
    rest: &'a str,
    depth: usize,
    is_column: &'a dyn Fn(&str) -> bool,
    positions: HashMap<&'a str, usize>,
    expression: Expression,
}

/// The expression, or what is wrong with it and where. A name for which `is_column` holds hides
/// the constant of that name, such as `pi`.
pub(crate) fn parse(text: &str, is_column: &dyn Fn(&str) -> bool) -> Parsed<Expression> {
    if text.len() > MAX_BYTES {
        return Err(format!("it is longer than {MAX_BYTES} bytes"));
    }
    let mut parser = Parser {
        token: Token::End,
        here: text,
        rest: text,
        depth: 0,
        is_column,
        positions: HashMap::new(),
        expression: Expression::default(),
    };
    parser.advance()?;
    parser.conditional()?;
    match parser.token {
        Token::End => Ok(parser.expression),
        Token::Symbol(")") => parser.fail("this parenthesis was never opened"),
        _ => parser.fail("an operator is expected"),
    }
}

/// The names of the columns that `text` reads, or none if it is no expression.
pub(crate) fn names_in(text: &str) -> Vec<&str> {
    let Ok(_) = parse(text, &|_| false) else {
        return Vec::new();
    };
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

/// Why two operators may not follow each other without parentheses. `TTree::Draw` groups these in
/// another way than C or Python, and none but Python reads `1 < x < 2` as a range.
fn ambiguity((first, before): Infix, (second, after): Infix) -> Option<&'static str> {
    use Precedence::{Equality, Order, Power, Shift};
    match (before, after) {
        (Equality | Order, Equality | Order) => {
            Some("comparisons cannot be chained; write `a < x && x < b`, or use parentheses")
        }
        _ if before.min(after) == Shift
            || (before, after) == (Power, Power)
            || (first == "%" && ["*", "/"].contains(&second)) =>
        {
            Some("the order of the operations is ambiguous; use parentheses")
        }
        _ => None,
    }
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

    fn pass_operator(&mut self, symbol: &str) -> Parsed<()> {
        self.expression.needs_exact_integers |= EXACT_OPERATORS.contains(&symbol);
        self.advance()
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

    fn conditional(&mut self) -> Parsed<()> {
        self.tighter_than(Precedence::Conditional)?;
        if self.accept("?")? {
            self.nested(Self::conditional)?;
            self.expect(":")?;
            self.nested(Self::conditional)?;
            self.emit(Step::Apply(CONDITIONAL));
        }
        Ok(())
    }

    /// An operand, and all that follows it with operators that bind more tightly than `floor`.
    /// Returns the operator that is applied last.
    fn tighter_than(&mut self, floor: Precedence) -> Parsed<Option<Infix>> {
        self.operand()?;
        let mut last = None;
        while let Token::Symbol(symbol) = self.token
            && let Some((operation, precedence)) = operations::infix(symbol)
            && precedence > floor
        {
            let (here, this) = (self.here, (symbol, precedence));
            self.pass_operator(symbol)?;
            let right = self.nested(|parser| parser.tighter_than(precedence))?;
            let before = last.and_then(|last| ambiguity(last, this));
            if let Some(cause) = before.or_else(|| ambiguity(this, right?)) {
                return located(here, cause);
            }
            self.emit(Step::Apply(operation));
            last = Some(this);
        }
        Ok(last)
    }

    fn operand(&mut self) -> Parsed<()> {
        if let Token::Symbol(symbol) = self.token
            && let Some((operation, floor)) = operations::prefix(symbol)
        {
            self.pass_operator(symbol)?;
            self.nested(|parser| parser.tighter_than(floor))?;
            self.emit(Step::Apply(operation));
            return Ok(());
        }
        let step = match self.token {
            Token::Number(value) => Step::Constant(value),
            Token::Name(name) if self.rest.trim_start().starts_with('(') => self.call(name)?,
            Token::Name(name) => match operations::constant(name) {
                Some(value) if !(self.is_column)(name) => Step::Constant(value),
                _ => self.column(name),
            },
            Token::Quoted(name) => self.column(name),
            Token::Symbol("(") => {
                self.advance()?;
                self.nested(Self::conditional)?;
                return self.expect(")");
            }
            _ => return self.fail("a number or a column is expected"),
        };
        self.emit(step);
        self.advance()
    }

    fn column(&mut self, name: &'a str) -> Step {
        let names = &mut self.expression.names;
        Step::Column(*self.positions.entry(name).or_insert_with(|| {
            names.push(name.to_owned());
            names.len() - 1
        }))
    }

    /// Reads the arguments, and stops at the closing parenthesis.
    fn call(&mut self, name: &str) -> Parsed<Step> {
        let (start, mut arguments) = (self.here, 0);
        self.advance()?;
        self.expect("(")?;
        while self.token != Token::Symbol(")") {
            if arguments > 0 && !self.accept(",")? {
                return self.fail("`)` is expected");
            }
            self.nested(Self::conditional)?;
            arguments += 1;
        }
        let step = |arguments| match arguments {
            0 => operations::constant_function(name).map(Step::Constant),
            _ => operations::function(name, arguments).map(Step::Apply),
        };
        match (step(arguments), (0..3).find(|&count| step(count).is_some())) {
            (Some(step), _) => Ok(step),
            (None, Some(1)) => located(start, "the function takes 1 argument"),
            (None, Some(count)) => located(start, &format!("the function takes {count} arguments")),
            (None, None) => located(
                start,
                "there is no such function; put a column of that name between backticks",
            ),
        }
    }
}
