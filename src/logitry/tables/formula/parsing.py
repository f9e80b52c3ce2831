"""From a formula's text to its terms, by R's rules. Formulaic supplies the syntax tree."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, TypeAlias

from logitry.errors import InputError
from logitry.tables.formula.calls import Call, Lexicon, Word, read_call

MOST_TERMS = 20_000

# Terms in order, each a set of variables' names. The empty one is the intercept.
_Terms: TypeAlias = dict[frozenset[str], None]
_INTERCEPT: frozenset[str] = frozenset()
_DOT = Word(".", quote="")
# Stands for the columns that only `.` brings in, until the data tell which they are.
_OTHERS = "\0others"


class ParsedFormula:
    """All that the text says. The data must still tell what `.` stands for."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._lexicon = Lexicon(text)
        self._calls: dict[str, Call] = {}  # by the code of each leaf of the tree
        self.has_dot = _DOT in self._lexicon.words.values()
        self.target: str | None = None
        self._tree = _syntax_tree(self._lexicon.masked, text)
        if _symbol(self._tree) == "~":
            *left, self._tree = self._tree.args
            self.target = self._target(left[0]) if left else None
        for leaf in _leaves(self._tree):
            if leaf.kind.value != "value" and self._lexicon.words.get(leaf.token) != _DOT:
                self._calls[leaf.token] = self._call(leaf)
        self.calls = tuple(self._calls.values())
        self.named = columns_in(call for call in self.calls if call.function != "offset")
        trial = self._expanded([*self.named, _OTHERS], strict=True)
        self.offset = _offset(trial)
        # Of the named columns, those that some term needs.
        needed = set(columns_in(call for term in _without_offset(trial) for call in term))
        self.needed = tuple(name for name in self.named if name in needed)

    def terms(self, dot: Sequence[str]) -> list[tuple[Call, ...]]:
        """Main effects first, then pairs, and so on."""
        terms = _without_offset(self._expanded(dot, strict=False))
        if not terms:
            raise InputError(f"The formula {self.text!r} has no terms. Name at least one column.")
        return terms

    def _expanded(self, dot: Sequence[str], *, strict: bool) -> list[tuple[Call, ...]]:
        """`strict` refuses likely slips, such as taking away a term that is not there."""
        expansion = _Expansion(self._calls, self._lexicon, dot, strict)
        try:
            terms = sorted(filter(None, expansion.terms(self._tree)), key=len)
        except RecursionError:
            raise InputError("The formula's brackets are nested too deeply. Flatten it.") from None
        seen = expansion.seen
        places = {name: place for place, name in enumerate(seen)}
        return [tuple(seen[name] for name in sorted(t, key=places.__getitem__)) for t in terms]

    def _call(self, leaf: Any) -> Call:
        if leaf.kind.value == "name":
            return Call.of_column(self._lexicon.word(leaf.token).text)
        return read_call(leaf.token, self._lexicon)

    def _target(self, node: Any) -> str:
        if _symbol(node) or node.kind.value != "name":
            raise InputError(
                "Only the target's name can stand before the formula's ~. Make a column of the "
                "labels, and put its name in backticks if it is unusual."
            )
        return self._lexicon.word(node.token).text


def parse(text: object) -> ParsedFormula:
    if not isinstance(text, str):
        raise InputError(f'`formula` must be text, such as "age + log(income)", not {text!r}.')
    return _parse(text)


_parse = lru_cache(maxsize=16)(ParsedFormula)


def columns_in(calls: Iterable[Call]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for call in calls for name in call.expression.columns))


def _syntax_tree(masked: str, text: str) -> Any:
    from formulaic.errors import FormulaParsingError
    from formulaic.parser import DefaultOperatorResolver
    from formulaic.parser.algos import tokenize, tokens_to_ast

    try:
        tree = tokens_to_ast(tokenize(masked), DefaultOperatorResolver())
    # Formulaic words its errors by recursing over the tree, and trips on some stray brackets.
    except (FormulaParsingError, RecursionError, AttributeError):
        tree = None
    if tree is None:
        raise InputError(
            f"The formula {text!r} cannot be read. Join its terms with + - * : / or ^, close "
            "every bracket, and put any column name with spaces or signs in backticks."
        )
    return tree


def _symbol(node: Any) -> str | None:
    """A node's operator, or None for a leaf."""
    return node.operator.symbol if hasattr(node, "operator") else None


def _leaves(tree: Any) -> Iterable[Any]:
    stack = [tree]
    while stack:
        node = stack.pop()
        if _symbol(node):
            stack += reversed(node.args)
        else:
            yield node


def _offset(terms: list[tuple[Call, ...]]) -> str | None:
    match [term for term in terms if any(call.function == "offset" for call in term)]:
        case []:
            return None
        case [(call,)] if call.expression.operation == "column":
            return call.expression.column
    raise InputError(
        "A formula can add one offset(...), which must name a column. For anything else, work "
        "out the values and give them as `offset`."
    )


def _without_offset(terms: list[tuple[Call, ...]]) -> list[tuple[Call, ...]]:
    return [term for term in terms if term[0].function != "offset"]


class _Expansion:
    """Multiplies a tree out. `seen` gathers the variables in the order of their first use."""

    def __init__(
        self, calls: dict[str, Call], lexicon: Lexicon, dot: Sequence[str], strict: bool
    ) -> None:
        self._calls, self._lexicon, self._dot, self._strict = calls, lexicon, dot, strict
        self.seen: dict[str, Call] = {}

    def terms(self, node: Any) -> _Terms:
        # A long sum is a deep tree, so its left side is walked without recursion.
        steps = []
        while _symbol(node) and len(node.args) == 2:
            steps.append((_symbol(node), node.args[1]))
            node = node.args[0]
        if _symbol(node):
            terms = self._combined({}, _symbol(node), node.args[0])
        else:
            terms = self._leaf(node)
        for symbol, right in reversed(steps):
            terms = self._combined(terms, symbol, right)
            _check_size(len(terms))
        return terms

    def _leaf(self, leaf: Any) -> _Terms:
        if leaf.kind.value == "value":
            if leaf.token == "1":
                return {_INTERCEPT: None}
            if leaf.token == "0":
                raise _no_intercept()
            raise InputError(
                f"The formula has {self._lexicon.unmask(leaf.token)} where a term belongs. Put "
                "arithmetic inside I(...), and a column name that is a number in backticks."
            )
        known = self._calls.get(leaf.token)
        calls = [known] if known else map(Call.of_column, self._dot)
        return {frozenset([self._remember(call)]): None for call in calls}

    def _remember(self, call: Call) -> str:
        if self.seen.setdefault(call.name, call).expression != call.expression:
            raise InputError(
                f"The formula has both a column and a transform {call.name!r}. Rename the column."
            )
        return call.name

    def _combined(self, left: _Terms, symbol: str | None, node: Any) -> _Terms:
        if symbol in ("^", "**"):
            return self._power(left, node)
        right = self.terms(node)
        match symbol:
            case "+":
                left |= right
                return left
            case "-":
                return self._difference(left, right)
            case ":" | "in":
                return _crossed(left, right if symbol == ":" else _joined(right))
            case "*":
                return left | right | _crossed(left, right)
            case "/":
                return left | _crossed(_joined(left), right)
        raise InputError(f"The formula has a {symbol} that it cannot use. Take that part out.")

    def _difference(self, left: _Terms, right: _Terms) -> _Terms:
        if _INTERCEPT in right:
            raise _no_intercept()
        if self._strict and right and left.keys().isdisjoint(right):
            name = ":".join(sorted(next(iter(right)))).replace(_OTHERS, ".")
            raise InputError(
                f"The formula takes away {name!r}, which is not among the terms before it. Check "
                "the name. To subtract numbers, write I(a - b)."
            )
        return {term: None for term in left if term not in right}

    def _power(self, base: _Terms, node: Any) -> _Terms:
        digits = "" if _symbol(node) else node.token.lstrip("0")
        is_lone = self._strict and len(base) == 1 and frozenset([_OTHERS]) not in base
        if is_lone or not digits.isdecimal() or len(digits) > 3:
            raise InputError(
                "In a formula, (a + b + c)^2 means all the interactions of up to 2 terms. For a "
                "power of a column, write I(x^2) or poly(x, 2)."
            )
        terms = base
        for _ in range(int(digits) - 1):
            terms, before = _crossed(base, terms), terms
            if len(terms) == len(before):
                break
        return terms


def _crossed(left: _Terms, right: _Terms) -> _Terms:
    terms: _Terms = {}
    for first in left:
        terms |= {first | second: None for second in right}
        _check_size(len(terms))
    return terms


def _joined(terms: _Terms) -> _Terms:
    return {_INTERCEPT.union(*terms): None}


def _check_size(count: int) -> None:
    if count > MOST_TERMS:
        raise InputError(
            f"The formula has more than {MOST_TERMS:,} terms, which is the limit. Cross fewer "
            "columns."
        )


def _no_intercept() -> InputError:
    return InputError(
        "A formula cannot remove the intercept with - 1 or + 0. Leave that out, and for a "
        "logistic model use `fit_intercept=False`."
    )
