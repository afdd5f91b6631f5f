"""A counterexample in words, and as a test that passes on the old version and fails on the new."""

import re
from collections.abc import Iterator

from stretto.model.beyond import Difference
from stretto.side_by_side import values
from stretto.side_by_side.hunting import Counterexample
from stretto.side_by_side.items import Item
from stretto.side_by_side.literals import debugged
from stretto.side_by_side.outcomes import Mismatch
from stretto.side_by_side.serving import Outcome
from stretto.side_by_side.signatures import Signature
from stretto.side_by_side.spelling import Speller
from stretto.side_by_side.values import Items, Record, Value

_SHOWN_CHARACTERS, _LONGEST_LITERAL = 160, 100
_ENDINGS = {"exhausted": "does not end, or runs out of memory", "crashed": "aborts"}
_IN_PAST = {"gives": "gave", "leaves": "left", "panics": "panicked", "prints": "printed", "exits": "exited"}
# A result with these in its type does not equal a literal, so its `Debug` text is compared.
_INDIRECT = re.compile(r"&(?!'\w+ str|str)|Box|Rc|Arc|Cow|Cell")


def pasted(
    function: Item, file: str, signature: Signature, speller: Speller, found: Counterexample, mismatch: Mismatch | None
) -> Difference:
    """`mismatch` is None unless both versions returned, and with other values."""
    lines = speller.statements
    for each in found.earlier:
        lines.append(f"let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| drop({speller.call(each)})));")
    arguments = speller.arguments(found.call)
    shown = _short(speller.call(found.call, arguments))
    setting = " after the test's other calls" * bool(lines)
    for place in signature.changed:
        lines.append(f"let argument_{place}: {speller.in_file(signature.types[place])} = {arguments[place]};")
        arguments[place] = f"argument_{place}"
    call = speller.call(found.call, arguments) + ".collect::<Vec<_>>()" * signature.gives_iterator
    subject = str(mismatch.steps[0][1]) if mismatch else ""
    lines.append(f"let {'result' if subject == 'result' else '_'} = {call};")
    now = _described(found.new, found.old, subject, signature)
    verb, _, rest = _described(found.old, found.new, subject, signature).partition(" ")
    before = f"{_IN_PAST[verb]} {rest}"
    if mismatch is None:
        lines.append(f"// It {before}. Now it {now}.")
    else:
        is_plain = subject == "result" and not _INDIRECT.search(signature.result)
        lines += _assertions(
            subject if subject == "result" else f"argument_{subject}", mismatch, speller, is_plain=is_plain
        )
    test = _as_test(function, lines, should_panic=found.old.status == "panicked")
    return Difference(file, function.line, function.title, shown, before, now + setting, test)


def _as_test(function: Item, statements: list[str], *, should_panic: bool) -> str:
    module, is_visible = "::".join(function.key.module), function.is_pub or function.key.trait
    opening = [f"use {module}::*;" if is_visible else f"// This belongs inside `mod {module}`."] if module else []
    heading = [
        "#[test]",
        *["#[should_panic]"] * should_panic,
        f"fn {function.name.removeprefix('r#')}_is_as_before() {{",
    ]
    return "\n".join([*heading, *(f"    {each}" for each in [*opening, *statements]), "}\n"])


def _assertions(place: str, mismatch: Mismatch, speller: Speller, *, is_plain: bool) -> Iterator[str]:
    """Goes in to where the two differ, so that it needs neither `PartialEq` nor `Debug` of the crate's types."""
    old, new, steps = mismatch.old, mismatch.new, list(mismatch.steps[1:])
    while steps and _is_literal(steps[-1][0]):
        old = steps.pop()[0]
    for holder, step in steps:
        if isinstance(holder, Record) and _is_variant(holder):
            is_simple = holder.names == ("0",)
            pattern = f"{speller.in_file(holder.label)}{'(inner)' if is_simple else f' {{ {step}: inner, .. }}'}"
            yield f"let {pattern} = &{place} else {{ panic!() }};"
            place, is_plain = "inner", False
        else:
            place += f"[{step}]" if isinstance(holder, list) else f".{step}"
    if isinstance(old, Record) and not _is_literal(old):
        yield f"assert!(matches!({place}, {speller.in_file(old.label)} {{ .. }}));"
    elif isinstance(old, list) and not _is_literal(old) and len(old) != len(values.parts_of(new)):
        yield f"assert_eq!({place}.len(), {len(old)});"
    elif isinstance(old, list) and not _is_literal(old):
        lost = debugged(next((each for each in old if each not in new), old[0]))
        yield f'assert!({place}.iter().any(|each| format!("{{:?}}", each) == {debugged(lost)}));'
    elif is_plain and not isinstance(old, values.Debugged) and not re.search(r"NaN|inf", debugged(old)):
        yield f"assert_eq!({place}, {debugged(old)});"
    else:
        yield f'assert_eq!(format!("{{:?}}", {place}), {debugged(debugged(old))});'


def _is_variant(record: Record) -> bool:
    return record.label in ("Some", "Ok", "Err") or ("::" in record.label and not record.label.startswith("std::"))


def _is_literal(value: Value) -> bool:
    """Whether it is short, and of the standard library's types, with no list inside."""
    if not isinstance(value, list | Record):
        return value is not None
    is_standard = value.label in ("", "Some") if isinstance(value, Record) else value and not isinstance(value, Items)
    are_flat = all(not isinstance(each, list) and _is_literal(each) for each in values.parts_of(value))
    return bool(is_standard) and are_flat and len(debugged(value)) < _LONGEST_LITERAL


def _described(own: Outcome, other: Outcome, subject: str, signature: Signature) -> str:
    """`subject` is `result`, the place of an argument, or empty."""
    if own.status in _ENDINGS:
        return _ENDINGS[own.status]
    if own.status == "panicked":
        return f"panics with {debugged(values.read(own.text))}"
    if own.status == "exited":
        return f"exits with status {own.text.decode()}"
    if not subject and other.status == "returned":
        printed = own.stdout if own.stdout != other.stdout else own.stderr
        return f"prints {_short(debugged(printed.decode(errors='replace')))}"
    shown = _short(debugged(values.read(own.text).get(subject or "result")))
    return f"leaves `{signature.names[int(subject)]}` as {shown}" if subject.isdigit() else f"gives {shown}"


def _short(text: str) -> str:
    return text if len(text) <= _SHOWN_CHARACTERS else f"{text[: _SHOWN_CHARACTERS - 3]}..."
