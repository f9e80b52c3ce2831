"""Reads one variable of a formula, such as `log(income)` or `bs(age, df=5)`. Nothing is run."""

from __future__ import annotations

import ast
import math
import re
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from logitry.errors import InputError, listing
from logitry.tables.columns import Label
from logitry.tables.formula.expressions import FUNCTIONS, OPERATIONS, Expression

_WORD = r"[^\s!-\-/:-@\[-^`{-~]"  # anything but spaces and ASCII punctuation, save . and _
_LEXEME = re.compile(
    rf"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?(?!{_WORD})|%in%)"
    r"""|`(?P<quoted>(?:[^`]|``)+)`|(?P<text>"[^"]*"|'[^']*')"""
    rf"|(?P<word>{_WORD}+)(?:\s+(?=\())?"
)
_SIGNS: dict[type, str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "^"},
    **{ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="},
}
# The calls that make a whole variable, with their parameters after the first.
_VARIABLES = {
    "C": ("reference",),
    "bs": ("df", "knots", "degree", "boundary"),
    "ns": ("df", "knots", "boundary"),
    "poly": ("degree",),
    "scale": (),
    "center": (),
    "offset": (),
}
_SYNONYMS = {
    **{"factor": "C", "as.factor": "C", "ref": "reference", "Boundary.knots": "boundary"},
    **{"minimum": "pmin", "maximum": "pmax", "ln": "log"},
}
_DEEPEST = 100


class Word(NamedTuple):
    text: str
    quote: Literal["", "`", "'"]  # the last for text in either ' or "


@dataclass(frozen=True)
class Call:
    """A variable as it is written, before the data have given it levels or knots."""

    name: str
    expression: Expression
    function: str | None = None
    arguments: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of_column(cls, name: str) -> Call:
        return cls(name, Expression("column", column=name))


class Lexicon:
    """Swaps each name for a placeholder, so that parsers need not cope with what names hold."""

    def __init__(self, formula: str) -> None:
        self.words: dict[str, Word] = {}
        self.masked = _LEXEME.sub(self._mask, formula)

    def _mask(self, match: re.Match[str]) -> str:
        if match["number"]:
            return match["number"]
        key = f"_{len(self.words)}_"
        if match["quoted"]:
            self.words[key] = Word(match["quoted"].replace("``", "`"), "`")
        elif match["text"]:
            self.words[key] = Word(match["text"][1:-1], "'")
        else:
            self.words[key] = Word(match["word"], "")
        return key

    def unmask(self, code: str) -> str:
        def spell(match: re.Match[str]) -> str:
            text, quote = self.words[match[0]]
            if quote == "'":
                return repr(text)
            is_bare = not quote or text.isidentifier()
            return text if is_bare else f"`{text.replace('`', '``')}`"

        return re.sub(r"_[0-9]+_", spell, code)

    def word(self, key: str) -> Word:
        if key not in self.words:
            raise InputError(f"The formula lacks an operator in {self.unmask(key)!r}. Add one.")
        return self.words[key]


def read_call(code: str, lexicon: Lexicon) -> Call:
    try:
        # In Python, ^ binds more loosely than +.
        node = ast.parse(" ".join(code.replace("^", "**").split()), mode="eval").body
        name = lexicon.unmask(ast.unparse(node).replace(" ** ", "^"))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise InputError(
            f"The formula's {lexicon.unmask(code)!r} cannot be read. Check its brackets, commas "
            "and operators, and put any unusual column name in backticks."
        ) from None
    return _Reader(name, lexicon).variable(node)


def _is_finite(value: float) -> bool:
    """By way of text, so that an integer too large for a float is infinite, and not an error."""
    return math.isfinite(float(str(value)))


@dataclass(frozen=True, slots=True)
class _Reader:
    name: str
    lexicon: Lexicon

    def variable(self, node: ast.expr) -> Call:
        if not isinstance(node, ast.Call) or (function := self._function(node)) not in _VARIABLES:
            expression = self._of_columns(node)
            is_column = expression.operation == "column"
            return Call(expression.column if is_column else self.name, expression)
        parameters = _VARIABLES[function]
        given = dict(zip(parameters, node.args[1:], strict=False))
        given |= {self._keyword(keyword.arg): keyword.value for keyword in node.keywords}
        is_whole = node.args and len(given) == len(node.args) + len(node.keywords) - 1
        if not is_whole or not given.keys() <= set(parameters):
            usage = ", ".join(["x", *(f"{parameter}=" for parameter in parameters)])
            raise self._error(f"has the wrong arguments. They are {function}({usage}).")
        expression = self._of_columns(node.args[0])
        arguments = {key: self._constant(value) for key, value in given.items()}
        if function == "C" and expression.operation != "column":
            raise self._error("must name a column. A comparison needs only I(...).")
        name = expression.column if function == "C" else self.name
        return Call(name, expression, function, arguments)

    def _of_columns(self, node: ast.expr) -> Expression:
        expression = self._expression(node, 0)
        if not expression.columns:
            raise self._error("uses no column. Take it out.")
        return expression

    def _expression(self, node: ast.expr, depth: int) -> Expression:
        def applied(operation: str, *operands: ast.expr) -> Expression:
            return self._applied(operation, [self._expression(x, depth + 1) for x in operands])

        if depth > _DEEPEST:
            raise self._error(f"is over {_DEEPEST} operations deep. Make it a column instead.")
        match node:
            case ast.Name(key) if self.lexicon.word(key).quote != "'":
                return Expression("column", column=self.lexicon.word(key).text)
            case ast.Constant():
                return Expression("number", number=self._number(node))
            case ast.UnaryOp(ast.USub() | ast.UAdd() as unary, operand):
                return applied("*", ast.Constant(-1 if isinstance(unary, ast.USub) else 1), operand)
            case ast.BinOp(left, sign, right) | ast.Compare(left, [sign], [right]) if (
                type(sign) in _SIGNS
            ):
                return applied(_SIGNS[type(sign)], left, right)
            case ast.Call(_, arguments, []):
                return self._call(self._function(node), arguments, depth + 1)
        raise self._error(
            "is not plain arithmetic. Use columns of numbers, constants, + - * / ^, single "
            f"comparisons and the functions {', '.join(FUNCTIONS)}."
        )

    def _call(self, function: str, arguments: list[ast.expr], depth: int) -> Expression:
        match function, arguments:
            case "Q", [ast.Name(key)]:
                return Expression("column", column=self.lexicon.word(key).text)
            case "I", [argument]:
                return self._expression(argument, depth)
            case "log", [_, _]:
                return self._applied("/", [self._call("log", [x], depth) for x in arguments])
        if function in FUNCTIONS and len(arguments) == OPERATIONS[function].nin:
            return self._applied(function, [self._expression(x, depth) for x in arguments])
        if function in _VARIABLES:
            raise self._error(f"has {function}(...) inside another call. Make it the outermost.")
        if function in ("I", "Q", *FUNCTIONS):
            raise self._error(f"gives {function} the wrong arguments. Check how many it takes.")
        known = ["I", *_VARIABLES, *FUNCTIONS]
        every_one = listing(known, most=len(known))
        raise self._error(f"calls {function!r}, but a formula has only {every_one}.")

    def _applied(self, operation: str, operands: list[Expression]) -> Expression:
        """A step on constants alone is worked out now."""
        if any(operand.operation != "number" for operand in operands):
            return Expression(operation, tuple(operands))
        with np.errstate(all="ignore"):
            value = float(OPERATIONS[operation](*(operand.number for operand in operands)))
        return Expression("number", number=self._number(ast.Constant(value)))

    def _function(self, node: ast.Call) -> str:
        if not isinstance(node.func, ast.Name):
            raise self._error("lacks an operator before a bracket. Add one.")
        return self._keyword(node.func.id)

    def _keyword(self, key: str | None) -> str:
        text = self.lexicon.word(key).text.removeprefix("np.") if key else ""
        return _SYNONYMS.get(text, text)

    def _constant(self, node: ast.expr) -> Label | tuple[float, ...]:
        match node:
            case ast.Name(key):
                return self.lexicon.word(key).text
            case ast.List(items) | ast.Tuple(items):
                return tuple(map(self._number, items))
            case ast.Call(_, items, []) if self._function(node) == "c":
                return tuple(map(self._number, items))
        return self._number(node)

    def _number(self, node: ast.expr) -> float:
        match node:
            case ast.Constant(int() | float() as value) if _is_finite(value):
                return float(value)
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, ast.Constant() as size):
                return self._number(size) * (-1 if isinstance(sign, ast.USub) else 1)
        raise self._error("has something else where a finite number belongs. Write it out.")

    def _error(self, complaint: str) -> InputError:
        return InputError(f"The formula's {self.name!r} {complaint}")
