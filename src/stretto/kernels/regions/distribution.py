"""Cuts a loop into several, one after the other, so that each can run in its own way.

An inner loop then becomes a further axis, a sum over the samples of a batch gets a thread for each of its totals, and
a function that only the host has is applied to a whole buffer between two launches.
"""

from functools import partial
from itertools import groupby

from stretto.kernels.regions import dependence, expressions, ir, liveness, own_lists
from stretto.kernels.regions.arithmetic import OF_THE_HOST
from stretto.kernels.regions.expressions import Expr, variable
from stretto.kernels.regions.ir import Axis, Statement, Subscript

_MOST_IN_A_THREAD = 32
"""An inner loop of no more trips than that is not worth a launch of its own."""


def split(loop: ir.Loop, *, is_outermost: bool = True) -> list[Statement] | None:
    """None if its own lists, or its calls of the host, cannot be had."""
    assert loop.trips is not None
    axis, inside = Axis(loop.position, loop.trips), ir.declared_in([loop])
    body = [own for each in loop.body for own in _with_test_inside(each, inside)]
    body = [own for each in body for own in _inner_split(each, inside | ir.declared_in(body))]
    if (private := own_lists.as_rows(axis, body, inside | ir.declared_in(body))) is None:
        return None
    before, body = private
    body = _with_late_starts(_with_host_calls(axis, body, before))
    if needs_host([ir.Loop(*axis, [each for each in body if not isinstance(each, ir.Apply)])]):
        return None
    doubts = dependence.shared_buffers(axis, body)
    shared = {buffer for buffer, checks in doubts.items() if checks is None or not is_outermost}
    is_cut_for_speed = is_outermost or (not shared and ir.is_closed([loop]))
    pieces = _pieces(body, shared, inside | ir.declared_in(body), is_cut_for_speed=is_cut_for_speed)
    if any(ir.has(each, ir.Apply) and len(each) > 1 for each in pieces):
        return None
    checks = [each for buffer, own in doubts.items() if buffer not in shared for each in own or ()]
    return [*checks, *before, *_joined_by_lists(axis, body, pieces, shared)]


def needs_host(statements: list[Statement]) -> bool:
    inside = ir.declared_in(statements)
    read = expressions.reached(value for each in ir.walk(statements) for value in ir.read_by(each))
    return any(each.op in OF_THE_HOST and not each.variables.isdisjoint(inside) for each in read)


def is_axis(statement: Statement, inside: set[Expr]) -> bool:
    """Whether it could be one of a launch of the loops around it."""
    return _is_rectangular(statement, inside) and ir.is_closed([statement])


def _is_rectangular(statement: Statement, inside: set[Expr]) -> bool:
    return (
        isinstance(statement, ir.Loop) and statement.trips is not None and statement.trips.variables.isdisjoint(inside)
    )


def _with_test_inside(choice: Statement, inside: set[Expr]) -> list[Statement]:
    """An `if` that ends with a loop, which can then be an axis."""
    if not isinstance(choice, ir.If) or not ir.has([choice], ir.Loop) or not ir.is_closed([choice]):
        return [choice]
    if choice.otherwise:
        sides = (
            ir.If(choice.condition, choice.body),
            ir.If(expressions.apply("not", choice.condition), choice.otherwise),
        )
        found = [own for each in sides if each.body for own in _with_test_inside(each, inside)]
        return found if any(isinstance(each, ir.Loop) for each in found) else [choice]
    *lead, last = choice.body
    if not isinstance(last, ir.Loop) or not _is_large(last, inside):
        return [choice]
    repeated = liveness.pruned(
        ir.without(lead, lambda each: isinstance(each, ir.Check)), ir.used_in([last]) & ir.declared_in(lead)
    )
    if not all(map(_is_cheap, repeated)) or not ir.loaded_in(repeated).isdisjoint(ir.stored_in([choice])):
        return [choice]
    first = _with_test_inside(ir.If(choice.condition, lead), inside) if lead else []
    return [
        *first,
        *ir.renewed([ir.Loop(last.position, last.trips, [ir.If(choice.condition, [*repeated, *last.body])])]),
    ]


def _inner_split(statement: Statement, inside: set[Expr]) -> list[Statement]:
    """One with lists of its own stays whole, since a row for each of its trips might fill the card."""
    if not isinstance(statement, ir.Loop) or not _is_rectangular(statement, inside) or ir.has([statement], ir.Reserve):
        return [statement]
    return (None if ir.jumps_out([statement]) else split(statement, is_outermost=False)) or [statement]


def _with_late_starts(body: list[Statement]) -> list[Statement]:
    """A total is declared where it is first used, since the loop cannot be cut between the two."""
    body, assigned = list(body), ir.assigned_in(body)
    for start in [each for each in body if isinstance(each, ir.Let) and each.variable in assigned]:
        if start.value.variables.isdisjoint(assigned):
            body.remove(start)
            users = (n for n, each in enumerate(body) if start.variable in ir.used_in([each]) | ir.assigned_in([each]))
            body.insert(next(users), start)
    return body


def _with_host_calls(axis: Axis, body: list[Statement], before: list[Statement]) -> list[Statement]:
    """Each call whose operands are known between two statements gets a list there."""
    inside, path = ir.declared_in(body) | {axis.position}, (Subscript(*axis),)
    for place, statement in enumerate(body):
        unknown = ir.declared_in(body[place:]) | ir.assigned_in(body[place:])
        read = (value for each in ir.walk([statement]) if not isinstance(each, ir.Apply) for value in ir.read_by(each))
        for call in expressions.reached(read):
            moving = list(dict.fromkeys(each for each in call.operands if not each.variables.isdisjoint(inside)))
            is_ready = moving and call.variables.isdisjoint(unknown) and all(each.is_float for each in moving)
            if call.op in OF_THE_HOST and is_ready:
                buffers, result = (
                    {each: variable(f"[{call.type}]", call.op) for each in moving},
                    variable(call.type, call.op),
                )
                elements = {each: variable(call.type, "operand") for each in moving}
                for buffer in buffers.values():
                    before += [ir.Let(buffer, expressions.zero(buffer.type)), ir.Reserve(buffer, (axis.trips,))]
                applied = ir.Apply(
                    tuple(buffers.values()), tuple(elements.values()), expressions.replaced(call, elements)
                )
                rest = ir.changed(body[place:], partial(expressions.replaced, parts={call: result}))
                stores = (ir.Store(operand, buffer, path) for operand, buffer in buffers.items())
                return _with_host_calls(
                    axis, [*body[:place], *stores, applied, ir.Load(result, applied.buffer, path), *rest], before
                )
    return body


def _pieces(
    body: list[Statement], shared: set[Expr], inside: set[Expr], *, is_cut_for_speed: bool
) -> list[list[Statement]]:
    def kind_of(place: int) -> object:
        statement = body[place]
        is_shared = is_cut_for_speed and not shared.isdisjoint(ir.used_in([statement]))
        is_alone = (is_cut_for_speed and _is_large(statement, inside)) or (is_shared and isinstance(statement, ir.Loop))
        return place if is_alone or isinstance(statement, ir.Apply) else is_shared

    def binds(statement: Statement) -> set[Expr]:
        """What must stay with all else that touches it."""
        touched = ir.used_in([statement]) | ir.assigned_in([statement])
        return touched & (shared | carried) | (ir.declared_in([statement]) | ir.assigned_in([statement])) & assigned

    assigned = ir.assigned_in(body)
    carried = assigned - ir.declared_in(body)
    bound, pieces, start = list(map(binds, body)), list[list[Statement]](), 0
    # What is cheap goes with the statement after it.
    places = [place for place, each in enumerate(body) if not _is_cheap(each)]
    for end in [list(group)[-1] + 1 for _, group in groupby(places, lambda place: repr(kind_of(place)))]:
        is_last = end == places[-1] + 1 and not isinstance(body[end - 1], ir.Apply)
        if not is_last and set[Expr]().union(*bound[:end]).isdisjoint(set[Expr]().union(*bound[end:])):
            pieces.append(body[start:end])
            start = end
    return [*pieces, body[start:]] if body[start:] else pieces


def _is_large(statement: Statement, inside: set[Expr]) -> bool:
    if not isinstance(statement, ir.Loop) or not is_axis(statement, inside):
        return False
    return is_long(statement) or ir.has(statement.body, ir.Loop)


def is_long(loop: ir.Loop) -> bool:
    return loop.trips is None or (loop.trips.integer or _MOST_IN_A_THREAD + 1) > _MOST_IN_A_THREAD


def _is_cheap(statement: Statement) -> bool:
    return not ir.has([statement], ir.Loop, ir.Store, ir.Apply)


def _joined_by_lists(
    axis: Axis, body: list[Statement], pieces: list[list[Statement]], shared: set[Expr]
) -> list[Statement]:
    """What a piece needs of the earlier ones is worked out again if that is cheap, and otherwise kept in a list."""
    path, lists, loops = (Subscript(*axis),), dict[Expr, Expr](), list[Statement]()
    carried = ir.assigned_in(body) - ir.declared_in(body)
    piece_of = {each: number for number, piece in enumerate(pieces) for each in piece}

    def can_repeat(statement: Statement) -> bool:
        changing = shared | ir.stored_in(body[body.index(statement) :])
        is_carried = not (ir.used_in([statement]) | ir.assigned_in([statement])).isdisjoint(carried)
        return _is_cheap(statement) and not is_carried and ir.loaded_in([statement]).isdisjoint(changing)

    def setting(own: Expr) -> list[Statement]:
        return [each for each in body if own in ir.declared_in([each]) | ir.assigned_in([each])]

    openings, closings = ([list[Statement]() for _ in pieces] for _ in range(2))
    for number, piece in enumerate(pieces):
        earlier = ir.declared_in(each for each in body if piece_of[each] < number)
        wanted, repeated = _in_order(piece, earlier), set[Statement]()
        for own in wanted:
            sources = setting(own)
            if all(map(can_repeat, sources)):
                repeated.update(sources)
                wanted += [each for each in _in_order(sources, earlier) if each not in wanted]
                continue
            if own not in lists:
                lists[own] = variable(f"[{own.type}]", own.text)
                closings[piece_of[sources[-1]]].append(ir.Store(own, lists[own], path))
            openings[number].append(ir.Load(own, lists[own], path))
        openings[number] += [each for each in body if each in repeated]
    for opening, piece, closing in zip(openings, pieces, closings, strict=True):
        loops += piece if ir.has(piece, ir.Apply) else ir.renewed([ir.Loop(*axis, [*opening, *piece, *closing])])
    made = [(ir.Let(own, expressions.zero(own.type)), ir.Reserve(own, (axis.trips,))) for own in lists.values()]
    return [*(each for pair in made for each in pair), *loops]


def _in_order(statements: list[Statement], among: set[Expr]) -> list[Expr]:
    """The variables that they read or assign. A set's order would change from run to run."""
    named = (own for each in ir.walk(statements) for own in (*ir.read_by(each), *getattr(each, "variables", ())))
    return [each for each in expressions.reached(named) if each in among]
