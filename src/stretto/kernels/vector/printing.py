"""Writes terms as Rust expressions."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping

from stretto.kernels.vector.terms import FALLIBLE, RECORD, SEQUENCE, Loop, Term, name_for
from stretto.rust.edits import DeclinedError

_LOOSEST, _CAST, _PREFIX, _TIGHTEST = 0, 8, 9, 10
_STRENGTH = {
    **dict.fromkeys(("==", "!=", "<", "<=", ">", ">="), 1),
    **dict.fromkeys(("|", "^", "&", "<<", ">>"), 2),
    **dict.fromkeys(("+", "-"), 6),
    **dict.fromkeys(("*", "/", "%"), 7),
}
# A kernel computes what a branch or an empty loop would have skipped, and that must not panic in a debug build.
_WRAPPING = {"+": "wrapping_add", "-": "wrapping_sub", "*": "wrapping_mul"}
_TRUNCATED = ("i8", "u8", "i16", "u16", "i32")
_MAX_CHARACTERS = 4000
_RESERVED = (
    "as async await box break const continue crate do dyn else enum extern false final fn for gen if impl in let loop "
    "macro match mod move mut override priv pub ref return self static struct super trait true try type typeof unsafe "
    "unsized use virtual where while yield abstract become "
    "row lane rows columns threads tile slots plan table top found item ahead complete lines checks blocks "
    "each front grown is_spread next_row next_value nonzero pack require run trips widest window from_fn "
    "starts outputs has_fma gathered added_up rows_within rows_among convolved ready copy_to_slots "
    "with_helpers wait_briefly fetch_early sizes operands order throughout steps_in in_rows narrow wide "
    "small small_product transpose_into packed tiled pack_place packed_product "
    "reach_of for_rows window_at strided quotients truncated_f32 truncated_f64 turn place own "
    "new_row stretches_of value_before in_order by_scan scoring passed samples in_batches comes_later is_outside"
)


class Names:
    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = {*_RESERVED.split(), *taken}

    def fresh(self, wanted: str) -> str:
        stem = re.sub(r"[^a-z0-9]+", "_", wanted.lower().removeprefix("self.")).strip("_")
        stem = stem if stem[:1].isalpha() else f"value{stem}"
        name, count = stem, 1
        while name in self._taken:
            count += 1
            name = f"{stem}{count}"
        self._taken.add(name)
        return name


class Printer:
    def __init__(self, stored: Callable[[Term], str | None], positions: Mapping[Loop, str], names: Names) -> None:
        """`stored` gives the variable that holds a term, if it is of a kind that is kept in one."""
        self._stored, self._positions, self._names = stored, positions, names
        self._shared: dict[bytes, str] = {}

    def share(self, roots: Iterable[Term]) -> list[str]:
        """A `let` for each term that these use more than once."""
        users: Counter[bytes] = Counter()
        in_order: list[Term] = []

        def visit(term: Term) -> None:
            users[term.key] += 1
            if users[term.key] == 1 and term.operands and self._stored(term) is None:
                for operand in term.operands:
                    visit(operand)
                in_order.append(term)

        for root in roots:
            visit(root)
        lines = []
        for term in in_order:
            if users[term.key] > 1 and term.op not in ("cast", "length", "cell"):
                text, name = self.text(term), self._names.fresh(term.name or "value")
                lines.append(f"let {name} = {text};")
                self._shared[term.key] = name
        return lines

    def text(self, term: Term) -> str:
        return self._operand(term, _LOOSEST)

    def receiver(self, term: Term) -> str:
        return self._operand(term, _TIGHTEST)

    def _operand(self, term: Term, least: int) -> str:
        text, strength = self._printed(term)
        if len(text) > _MAX_CHARACTERS:
            raise DeclinedError("it is too long to write twice")
        return text if strength >= least else f"({text})"

    def _printed(self, term: Term) -> tuple[str, int]:
        if name := self._shared.get(term.key) or self._stored(term):
            return name, _TIGHTEST
        operands = term.operands
        match term.op:
            case "literal":
                return _literal(term), _PREFIX if term.text.startswith("-") else _TIGHTEST
            case "limit":
                return term.text or f"{term.kind.name}::MAX", _TIGHTEST
            case "position":
                assert term.loop is not None
                return self._positions[term.loop], _STRENGTH["+"] if " " in self._positions[term.loop] else _TIGHTEST
            case "hint" | "cell":
                return self._printed(operands[0])
            case "cast" if operands[0].kind.name == term.kind.name:
                return self._printed(operands[0])
            case "cast" if term.depends and operands[0].kind.is_float and term.kind.name in _TRUNCATED:
                return self._truncated(operands[0], term.kind.name)
            case "cast":
                return f"{self._operand(operands[0], _CAST)} as {term.kind.name}", _CAST
            case "length":
                return f"{self.receiver(operands[0])}.len()", _TIGHTEST
            case "trips" if operands[0].is_zero and operands[1].kind.name == "usize":
                return self._printed(operands[1])
            case "trips":
                return f"trips({self._operand(operands[0], 1)}..{self._operand(operands[1], 1)})", _TIGHTEST
            case "call":
                return f"{term.text}({', '.join(map(self.text, operands))})", _TIGHTEST
            case "unary":
                return term.text + self._operand(operands[0], _TIGHTEST), _PREFIX
            case "select":
                condition, chosen, otherwise = self._operand(operands[0], 1), *map(self.text, operands[1:])
                return f"if {condition} {{ {chosen} }} else {{ {otherwise} }}", _LOOSEST
            case "binary" if not (term.kind.is_integer and term.text in _WRAPPING):
                return self._binary(term)
        name = _WRAPPING.get(term.text, term.text)
        return f"{self.receiver(operands[0])}.{name}({', '.join(map(self.text, operands[1:]))})", _TIGHTEST

    def _truncated(self, value: Term, kind: str) -> tuple[str, int]:
        """Rust's own cast is done lane by lane."""
        own = "f64" if kind == "i32" else value.kind.name
        text = self.text(value) if own == value.kind.name else f"f64::from({self.text(value)})"
        call = f"truncated_{own}({text}, {kind}::MIN, {kind}::MAX)"
        return (call, _TIGHTEST) if kind == "i32" else (f"{call} as {kind}", _CAST)

    def _binary(self, term: Term) -> tuple[str, int]:
        strength = _STRENGTH[term.text]
        # Bitwise operators get parentheses all round, and a cast before `<` would open a list of type arguments.
        least = _PREFIX if strength == _STRENGTH["&"] else strength + (strength == _STRENGTH["<"])
        left = self._operand(term.operands[0], least)
        left = f"({left})" if term.text in ("<", "<<") and re.search(r" as \w+$", left) else left
        return f"{left} {term.text} {self._operand(term.operands[1], max(least, strength + 1))}", strength


def _literal(term: Term) -> str:
    return f"{term.text}_{term.kind.name}" if term.text.lstrip("-")[0].isdigit() else term.text


def attempt(term: Term, printer: Printer) -> str:
    """An `Option` that is `None` where the original would have panicked."""
    first, rest = term.operands[0], [printer.text(operand) for operand in term.operands[1:]]
    if term.op == "require" or term.text == "nonzero":
        return f"{term.text or 'require'}({printer.text(first)})"
    if term.op == "checked":
        return f"{printer.receiver(first)}.{term.text}({rest[0]})"
    if term.op == "part":
        return f"{printer.receiver(first)}.get({printer.receiver(term.operands[1])}..{rest[1]})"
    found = f"{printer.receiver(first)}.{'first()' if rest[0] == '0_usize' else f'get({rest[0]})'}"
    if term.kind.name == SEQUENCE:
        return f"{found}.map(|item| &item{term.text}[..])"
    if term.kind.name == RECORD:
        return f"{found}.map(|_| ())"
    return f"{found}.map(|item| item{term.text})" if term.text else f"{found}.copied()"


def declare(term: Term, printer: Printer, names: Names, lines: list[str]) -> str:
    """Adds the statement that attempts it, and gives the variable that then holds it."""
    found = attempt(term, printer)
    name = "()" if term.op == "require" else names.fresh(name_for(term))
    lines.append(f"{found}?;" if term.op == "require" else f"let {name} = {found}?;")
    return name


class Setup:
    """The statements that attempt what can fail: once, before a kernel's loops, or in a closure within those."""

    def __init__(
        self, names: Names, held: Mapping[Term, str], outer: "Setup | None" = None, at: Mapping[Loop, str] | None = None
    ) -> None:
        self._names, self._held = names, {term.key: name for term, name in held.items()}
        self._outer, self._positions = outer, at or {}
        self.lines: list[str] = []

    def within(self, positions: Mapping[Loop, str], held: Mapping[Term, str] | None = None) -> "Setup":
        return Setup(self._names, held or {}, self, positions)

    def printer(self, positions: Mapping[Loop, str] | None = None) -> Printer:
        return Printer(self.stored, positions or self._positions, self._names)

    def stored(self, term: Term) -> str | None:
        """The variable that holds it. One that can fail gets its statement the first time."""
        if self._outer is not None and not term.depends:
            return self._outer.stored(term)
        if term.op in FALLIBLE and term.key not in self._held:
            self._held[term.key] = declare(term, self.printer(), self._names, self.lines)
        return self._held.get(term.key)


def place(term: Term, printer: Printer, parameters: Mapping[Term, str]) -> str:
    """An element or a list, to be written to."""
    if term.op == "input":
        return parameters[term]
    subscript = "..".join(
        printer.receiver(each) if term.op == "part" else printer.text(each) for each in term.operands[1:]
    )
    return f"{place(term.operands[0], printer, parameters)}[{subscript}]{term.text}"


def as_bits(number: Term, printer: Printer) -> str:
    """As a `u64` that differs wherever the number does."""
    text, name = printer.receiver(number), number.kind.name
    text += ".to_bits()" * number.kind.is_float
    return text if name in ("u64", "f64") else f"{text} as u64"


def tuple_of(parts: Iterable[str]) -> str:
    """One part stands by itself."""
    listed = list(parts)
    return listed[0] if len(listed) == 1 else f"({', '.join(listed)})"
