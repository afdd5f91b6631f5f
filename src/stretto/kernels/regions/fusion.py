"""Makes one launch of two that follow each other, if each thread of the second needs only its twin in the first."""

from stretto.kernels.regions import ir
from stretto.kernels.regions.expressions import Expr
from stretto.kernels.regions.ir import Statement


def fused(statements: list[Statement]) -> list[Statement]:
    found: list[Statement] = []
    for each in statements:
        last = next((place for place in reversed(range(len(found))) if isinstance(found[place], ir.Launch)), None)
        if isinstance(each, ir.Launch) and last is not None and (both := _joined(found[last], found[last + 1 :], each)):
            found[last:] = [*found[last + 1 :], both]
        else:
            for body in () if isinstance(each, ir.Launch) else ir.bodies_of(each):
                body[:] = fused(body)
            found.append(each)
    return found


def _joined(first: Statement, between: list[Statement], second: ir.Launch) -> ir.Launch | None:
    assert isinstance(first, ir.Launch)
    if [each.trips for each in first.axes] != [each.trips for each in second.axes]:
        return None
    touched = ir.stored_in([first]) | ir.loaded_in([first])
    if not all(_can_go_first(each, touched) for each in between) or all(
        ir.has([own], ir.Loop) for own in (first, second)
    ):
        return None
    positions = {own.position: other.position for own, other in zip(second.axes, first.axes, strict=True)}
    bodies = first.body, ir.renewed(ir.substituted(second.body, positions))
    shared = touched & (ir.stored_in([second]) | ir.loaded_in([second])) & ir.stored_in([first, second])
    for buffer in shared:
        offsets = {ir.offset_of(each.path) for body in bodies for each in ir.accesses_in(body) if each.buffer is buffer}
        if len(offsets) > 1:
            return None
    return ir.Launch(first.axes, [*bodies[0], *bodies[1]])


def _can_go_first(statement: Statement, touched: set[Expr]) -> bool:
    is_plain = isinstance(statement, ir.Let | ir.Reserve | ir.Check | ir.Distinct)
    return is_plain and ir.used_in([statement]).isdisjoint(touched)


def forwarded(body: list[Statement]) -> list[Statement]:
    """A thread takes what it has just stored from its register, and drops a store that it overwrites unread."""
    found: list[Statement] = []
    latest: dict[Expr, ir.Store] = {}
    for each in body:
        if isinstance(each, ir.Load | ir.Store) and (earlier := latest.get(each.buffer)):
            is_same = ir.offset_of(earlier.path) is ir.offset_of(each.path)
            if is_same and isinstance(each, ir.Load):
                found.append(ir.Let(each.variable, earlier.value))
                continue
            if is_same:
                found.remove(earlier)
        changed = ir.stored_in([each]) | ir.loaded_in([each]) | ir.assigned_in([each])
        latest = {own: store for own, store in latest.items() if ir.used_in([store]).isdisjoint(changed)}
        latest |= {each.buffer: each} if isinstance(each, ir.Store) else {}
        found.append(each)
    return found


def loading_once(body: list[Statement]) -> list[Statement]:
    """Of a thread, for the buffers that it only reads."""
    changing = ir.stored_in(body) | ir.assigned_in(body)

    def once(statements: list[Statement], loaded: dict[object, Expr]) -> list[Statement]:
        found = ir.copied(statements)
        for place, each in enumerate(found):
            for inner in ir.bodies_of(each):
                inner[:] = once(inner, dict(loaded))
            if isinstance(each, ir.Load) and ir.used_in([each]).isdisjoint(changing):
                earlier = loaded.setdefault((each.buffer, each.path), each.variable)
                found[place] = each if earlier is each.variable else ir.Let(each.variable, earlier)
        return found

    return once(body, {})
