"""The grammar of formulas, and the tree that parsing gives."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any

from glassboost.errors import FormulaError

MOST_CHARACTERS = 10_000
MOST_NESTED = 200  # operations inside one another; a + b + c counts as two
TOO_DEEP = f"It nests more than {MOST_NESTED} operations, or has too many. Split it into several formulas."
KEYWORDS = ("and", "or", "not", "in", "between", "like", "is", "case", "when", "then", "else", "end")
CONSTANTS = {"true": "truth", "false": "truth", "null": "missing"}

_GRAMMAR = r"""
start: "="? either
?either: both | either OR both -> infix
?both: negation | both AND negation -> infix
?negation: test | NOT negation -> prefix
?test: joined
    | joined (COMPARISON joined)+ -> comparisons
    | joined [NOT] BETWEEN joined AND joined -> between
    | joined [NOT] IN _OPEN either ("," either)* CLOSE -> among
    | joined [NOT] LIKE joined -> like
    | joined IS [NOT] WORD -> is_word
?joined: sum | joined JOIN sum -> infix
?sum: product | sum SIGN product -> infix
?product: signed | product TIMES signed -> infix
?signed: power | SIGN signed -> prefix
?power: atom | atom POWER signed -> infix
?atom: NUMBER -> number
    | DATE -> date
    | TEXT -> text
    | DOUBLE_QUOTED -> double_quoted
    | BRACKETED -> bracketed
    | WORD+ -> words
    | (WORD | AND | OR) _OPEN (either ("," either)*)? CLOSE -> call
    | WORD TEXT -> typed_text
    | CASE [either] (_WHEN either _THEN either)+ [_ELSE either] END -> case
    | _OPEN either CLOSE -> brackets

OR.2: /or(?![\w.])/i
AND.2: /and(?![\w.])/i
NOT.2: /not(?![\w.])/i
IN.2: /in(?![\w.])/i
IS.2: /is(?![\w.])/i
BETWEEN.2: /between(?![\w.])/i
LIKE.2: /i?like(?![\w.])/i
CASE.2: /case(?![\w.])/i
_WHEN.2: /when(?![\w.])/i
_THEN.2: /then(?![\w.])/i
_ELSE.2: /else(?![\w.])/i
END.2: /end(?![\w.])/i
DATE.2: /[0-9]{4}-[0-9]{2}-[0-9]{2}/
POWER.2: "^" | "**"
_OPEN: "("
CLOSE: ")"
COMPARISON: /<=|>=|<>|!=|==|[<>=≤≥≠]/
JOIN: "||" | "&"
SIGN: /[-+−]/
TIMES: /[*\/%×÷]/
NUMBER: /([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?(%(?![\w(\[.]))?/
TEXT: /'([^']|'')*'|‘[^’]*’/
DOUBLE_QUOTED: /"([^"]|"")*"|“[^”]*”/
BRACKETED: /\[([^\]]|\]\])+\]|`([^`]|``)+`/
WORD: /[^\W\d][\w.]*/
%ignore /\s+/
"""
_SPELLINGS = {"==": "=", "<>": "!=", "≠": "!=", "≤": "<=", "≥": ">=", "−": "-", "×": "*", "÷": "/"}
_SPELLINGS |= {"**": "^", "||": "&"}
_ADVICE = {
    ",": " Write numbers without separators and with a decimal point, as in 50000.5.",
    ";": " Separate a function's arguments with commas.",
    "'": " The quotes are not closed.",
    '"': " The quotes are not closed.",
    "[": " The brackets are not closed.",
    "&": " For both of two conditions, write and.",
    "|": " For either of two conditions, write or.",
    "!": " For the opposite of a condition, write not.",
}
_OTHERWISE = " A name with digits, signs or words such as 'in' goes in square brackets."


@dataclass(frozen=True, eq=False)
class Syntax:
    """A part of a formula, and the characters that it spans.

    `form` is "call" for a function or an operator, "name" for a column, "quoted" for a column or text in
    double quotes, or else the type of a constant. `value` is the name or the constant.
    """

    form: str
    value: Any
    start: int
    end: int
    arguments: tuple["Syntax", ...] = ()
    depth: int = 0
    size: int = 1  # the number of parts, counting a shared part each time that it is used

    def parts(self) -> Iterator["Syntax"]:
        """Yield this part and all those inside it."""
        waiting = [self]
        while waiting:
            yield (part := waiting.pop())
            waiting += reversed(part.arguments)

    def error(self, reason: str) -> FormulaError:
        """Return an error that points at this part."""
        return FormulaError(reason, self.start, self.end)


@lru_cache(1024)
def parse(text: str) -> Syntax:
    """Return the tree of a formula, or raise a FormulaError that points at the first mistake."""
    from lark import UnexpectedInput  # a model without formulas never needs the parser

    if not text.strip():
        raise FormulaError("It is empty.", 0, len(text))
    if len(text) > MOST_CHARACTERS:
        raise FormulaError(f"It has more than {MOST_CHARACTERS:,} characters.", MOST_CHARACTERS, len(text))
    if broken := re.search("[\0\ud800-\udfff]", text):
        raise FormulaError("This is not a character.", *broken.span())
    try:
        return _parser().parse(text)
    except UnexpectedInput as error:
        mistake = _mistake(text, getattr(error, "token", None), error.pos_in_stream or 0)
    raise mistake  # out here it does not hold the parser's error, which cannot be pickled


def _mistake(text: str, token: Any, start: int) -> FormulaError:
    """Return the error for a token that the grammar does not allow, or else for the character at `start`."""
    if token is not None and token.type == "$END":
        missing = "a closing bracket" if text.count("(") > text.count(")") else "something"
        return FormulaError(f"It ends too soon: {missing} is missing.", len(text), len(text))
    found = str(token or text[start])
    advice = _ADVICE.get(found, _OTHERWISE)
    return FormulaError(f"{found[:40]!r} is not expected here.{advice}", start, start + len(found))


def spell_name(name: str) -> str:
    """Return a column's name as a formula writes it: in square brackets, unless it is one plain word."""
    is_plain = re.fullmatch(r"[^\W\d]\w*", name) and name.lower() not in (*KEYWORDS, *CONSTANTS, "ilike")
    return name if is_plain else f"[{name.replace(']', ']]')}]"


def spell_text(text: str) -> str:
    """Return text as a formula writes it, in single quotes."""
    return "'" + text.replace("'", "''") + "'"


@cache
def _parser() -> Any:
    from lark import Lark

    # The tree is built while parsing, from the inside out, so no depth of brackets can overflow the stack.
    return Lark(_GRAMMAR, parser="lalr", transformer=_Builder())


def _call(name: str, arguments: Any, *spanned: Any) -> Syntax:
    """Return a call that spans its arguments and any other tokens."""
    spans = [(each.start, each.end) for each in arguments]
    spans += [(token.start_pos, token.end_pos) for token in spanned]
    start, end = min(span[0] for span in spans), max(span[1] for span in spans)
    depth, size = 1 + max((a.depth for a in arguments), default=0), 1 + sum(a.size for a in arguments)
    if depth > MOST_NESTED or size > MOST_CHARACTERS:
        raise FormulaError(TOO_DEEP, start, end)
    name = _SPELLINGS.get(name, name)
    return Syntax("call", name.lower(), start, end, tuple(arguments), depth, size)


def _leaf(form: str, value: Any, token: Any) -> Syntax:
    return Syntax(form, value, token.start_pos, token.end_pos)


def _unquoted(token: str) -> str:
    return token[1:-1].replace(token[-1] * 2, token[-1])


def _negated(is_negated: Any, test: Syntax) -> Syntax:
    return _call("not", [test]) if is_negated else test


class _Builder:
    """Makes the Syntax for each rule of the grammar. A method has its rule's name, and gets its parts."""

    def start(self, parts: list[Any]) -> Syntax:
        return parts[0]

    def brackets(self, parts: list[Any]) -> Syntax:
        return parts[0]

    def infix(self, parts: list[Any]) -> Syntax:
        left, operator, right = parts
        return _call(operator, [left, right])

    def prefix(self, parts: list[Any]) -> Syntax:
        operator, operand = parts
        return _call(operator, [operand], operator)

    def comparisons(self, parts: list[Any]) -> Syntax:
        """Return the comparisons joined by `and`, so that 18 <= Age < 65 is a range."""
        tests = [_call(sign, pair) for sign, pair in zip(parts[1::2], pairwise(parts[::2]), strict=True)]
        return _call("and", tests) if len(tests) > 1 else tests[0]

    def between(self, parts: list[Any]) -> Syntax:
        value, is_negated, _, low, _, high = parts
        return _negated(is_negated, _call("and", [_call(">=", [value, low]), _call("<=", [value, high])]))

    def among(self, parts: list[Any]) -> Syntax:
        value, is_negated, _, *members, close = parts
        return _negated(is_negated, _call("in", [value, *members], close))

    def like(self, parts: list[Any]) -> Syntax:
        value, is_negated, _, pattern = parts
        return _negated(is_negated, _call("like", [value, pattern]))

    def is_word(self, parts: list[Any]) -> Syntax:
        value, _, is_negated, word = parts
        if word.lower() in ("null", "missing", "blank", "empty"):
            return _negated(is_negated, _call("is_missing", [value], word))
        if word.lower() not in CONSTANTS:
            reason = "After 'is' comes missing, null, true or false. To compare two values, write =."
            raise FormulaError(reason, word.start_pos, word.end_pos)
        test = _call("coalesce", [_call("=", [value, self.words([word])]), _leaf("truth", 0.0, word)])
        return _negated(is_negated, test)

    def number(self, parts: list[Any]) -> Syntax:
        (token,) = parts
        if re.match(r"0\d", token):  # as in max(x, 1,000), which would otherwise pass for three arguments
            reason = "A number cannot start with 0. Leave out thousands separators, and put a code in quotes."
            raise FormulaError(reason, token.start_pos, token.end_pos)
        digits = token.removesuffix("%")
        value = float(digits)
        if digits != token:  # shifted as text, since 7 / 100 need not be the float that 0.07 is
            value = float(f"{digits}e-2") if "e" not in digits.lower() else value / 100
        if value == float("inf"):
            raise FormulaError("This number is too large.", token.start_pos, token.end_pos)
        return _leaf("number", value, token)

    def date(self, parts: list[Any]) -> Syntax:
        return _call("date", [_leaf("text", str(parts[0]), parts[0])])

    def text(self, parts: list[Any]) -> Syntax:
        return _leaf("text", _unquoted(parts[0]), parts[0])

    def typed_text(self, parts: list[Any]) -> Syntax:
        """Return SQL's DATE '2024-01-31' as a call."""
        word, text = parts
        if word.lower() not in ("date", "timestamp"):
            raise FormulaError("An operator, such as =, is missing here.", word.end_pos, text.start_pos + 1)
        return _call("timestamp", [self.text([text])], word)

    def double_quoted(self, parts: list[Any]) -> Syntax:
        return _leaf("quoted", _unquoted(parts[0]), parts[0])

    def bracketed(self, parts: list[Any]) -> Syntax:
        return _leaf("name", _unquoted(parts[0]), parts[0])

    def words(self, parts: list[Any]) -> Syntax:
        name = " ".join(parts)
        if form := CONSTANTS.get(name.lower()):
            return _leaf(form, None if form == "missing" else float(name.lower() == "true"), parts[0])
        return Syntax("name", name, parts[0].start_pos, parts[-1].end_pos)

    def call(self, parts: list[Any]) -> Syntax:
        name, *arguments, close = parts
        return _call(name, arguments, name, close)

    def case(self, parts: list[Any]) -> Syntax:
        """Return nested calls of `if`. As in SQL, a condition that is missing counts as false."""
        first, subject, *pairs, result, last = parts
        result = result or _leaf("missing", None, last)
        for test, value in reversed(list(zip(pairs[::2], pairs[1::2], strict=True))):
            test = _call("=", [subject, test]) if subject else test
            known = _call("coalesce", [test, Syntax("truth", 0.0, test.start, test.end)])
            result = _call("if", [known, value, result], first, last)
        return result
