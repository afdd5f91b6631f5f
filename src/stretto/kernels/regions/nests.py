"""Turns each nest whose trips are independent into launches, and leaves the other loops to the host."""

from stretto.kernels.regions import dependence, distribution, expressions, folds, ir, liveness, occasions, pairs
from stretto.kernels.regions.expressions import NONE, ONE, Expr, apply, constant
from stretto.kernels.regions.ir import Axis, Statement
from stretto.kernels.regions.linear import linear

# The host folds so many totals in the time of a launch or two, and each launch leaves a small share of them.
_MOST_FOLDED_BY_THE_HOST = 8192
_FEWEST_PARTS_OF_A_LAUNCH = 1024
_MOST_LEVELS = 2
_MOST_COPIES = 6
# With fewer threads than that, each of which has nests to run, most of the card would be idle.
_ENOUGH_THREADS = 8192


def planned(statements: list[Statement]) -> list[Statement]:
    found: list[Statement] = []
    for each in ir.copied(statements):
        if isinstance(each, ir.Loop):
            found += _of_loop(each)
        else:
            for body in ir.bodies_of(each):
                body[:] = planned(body)
            found.append(each)
    return found


def _of_loop(loop: ir.Loop) -> list[Statement]:
    if loop.trips is None or ir.jumps_out([loop]) or ir.has([loop], ir.Print, ir.Pause):
        return _on_host(loop)
    if ir.is_closed([loop]):
        return _of_closed(loop) or _list_by_list(loop) or _on_host(loop)
    if tree := _as_tree(loop, _MOST_LEVELS):
        return tree
    if parts := _has_work(loop.body) and folds.split(loop):
        *lists, independent, fold = parts
        assert isinstance(independent, ir.Loop) and isinstance(fold, ir.Loop)
        if launches := _of_closed(independent):
            found = [*lists, *launches, *(_as_tree(fold, _MOST_LEVELS) or [fold])]
            if ir.has(loop.body, ir.Store, ir.Loop):
                return found
            is_long = apply(">", loop.trips, constant("usize", _FEWEST_PARTS_OF_A_LAUNCH))
            return [ir.If(is_long, found, [ir.renewed_loop(loop)])]
    if (
        (halves := folds.apart(loop))
        and isinstance(halves[0], ir.Loop)
        and (launches := _of_closed(halves[0]) or _list_by_list(halves[0]))
    ):
        return [*launches, *planned(halves[1:])]
    return _on_host(loop)


def _has_work(body: list[Statement]) -> bool:
    """More than it is to bring the parts of its totals to the host."""
    computed = expressions.reached(value for each in ir.walk(body) for value in ir.read_by(each))
    return ir.has(body, ir.Store, ir.Loop, ir.If) or sum(each.is_float and bool(each.operands) for each in computed) > 2


def _on_host(loop: ir.Loop) -> list[Statement]:
    if _scatters(loop):
        return [loop]
    return [ir.Loop(loop.position, loop.trips, planned(occasions.with_occasions(loop)))]


def _scatters(loop: ir.Loop) -> bool:
    """Whether each trip looks up where it stores, and does too little else for a launch: a histogram, for one."""
    looked_up = {each.variable for each in loop.body if isinstance(each, ir.Load)}
    stores = [each for each in ir.walk(loop.body) if isinstance(each, ir.Store)]
    is_shallow = not any(ir.has(each.body, ir.Loop) for each in ir.walk(loop.body) if isinstance(each, ir.Loop))
    return is_shallow and any(not ir.offset_of(each.path).variables.isdisjoint(looked_up) for each in stores)


def _as_tree(loop: ir.Loop, levels: int) -> list[Statement] | None:
    """Of totals whose grouping does not matter."""
    if not levels or loop.trips is None or (parts := folds.in_chunks(ir.renewed_loop(loop))) is None:
        return None
    *lists, independent, fold = parts
    assert isinstance(independent, ir.Loop) and isinstance(fold, ir.Loop)
    if distribution.needs_host([independent]) or (launches := _launches(independent)) is None:
        return None
    is_long = apply(">", loop.trips, constant("usize", _MOST_FOLDED_BY_THE_HOST))
    return [ir.If(is_long, [*lists, *launches, *(_as_tree(fold, levels - 1) or [fold])], [loop])]


def _of_closed(loop: ir.Loop) -> list[Statement] | None:
    """None unless each piece is a launch, or has nothing in it to launch."""
    found: list[Statement] = []
    for half in pairs.split(loop) or [loop]:
        assert isinstance(half, ir.Loop)
        if (pieces := distribution.split(half)) is None:
            return None
        own_lists = {each.variable for each in pieces if isinstance(each, ir.Let)}
        for piece in pieces:
            if not isinstance(piece, ir.Loop):
                found.append(piece)
            elif launches := None if _scatters(piece) and _is_shared(piece) else _launches(piece):
                if _is_shared(piece) and not own_lists.isdisjoint(ir.stored_in([piece])):
                    return None  # it is a loop over time, and would keep a copy of that list for each step
                found += launches
            elif _has_long_loop(piece.body) and not _scatters(piece):
                return None
            else:
                found.append(piece)
    threads = [each.axes for each in found if isinstance(each, ir.Launch) and _is_coarse(each)]
    if threads and ir.has(otherwise := _on_host(ir.renewed_loop(loop)), ir.Launch):
        count = expressions.product((each.trips for each in threads[0]), ONE)
        return [ir.If(apply(">=", count, constant("usize", _ENOUGH_THREADS)), found, otherwise)]
    return found if ir.has(found, ir.Launch) else None


def _list_by_list(loop: ir.Loop) -> list[Statement] | None:
    """A nest that adds to rows of one list and to columns of another runs once for each, if neither reads the other."""
    lasting, found = liveness.lasting([loop]), list[Statement]()
    buffers = [own for own in dict.fromkeys(each.buffer for each in ir.accesses_in([loop])) if own in lasting]
    if not 1 < len(buffers) == len(lasting) <= _MOST_COPIES:
        return None
    for buffer in buffers:
        needed = liveness.needed_by([loop], [buffer])
        own = ir.renewed(liveness.only(needed, [loop]))[0]
        if needed & lasting != {buffer} or not isinstance(own, ir.Loop) or (launches := _of_closed(own)) is None:
            return None
        found += launches
    return found


def _is_shared(loop: ir.Loop) -> bool:
    assert loop.trips is not None
    return None in dependence.shared_buffers(Axis(loop.position, loop.trips), loop.body).values()


def _has_long_loop(statements: list[Statement]) -> bool:
    return any(isinstance(each, ir.Loop) and distribution.is_long(each) for each in ir.walk(statements))


def _is_coarse(launch: ir.Launch) -> bool:
    outer = (each for each in ir.walk(launch.body) if isinstance(each, ir.Loop))
    inner = (own for each in outer for own in ir.walk(each.body) if isinstance(own, ir.Loop))
    return any(ir.has(each.body, ir.Store) and distribution.is_long(each) for each in inner)


def _launches(loop: ir.Loop) -> list[Statement] | None:
    """The checks that it needs, and the launch."""
    assert loop.trips is not None
    axes, inside = [Axis(loop.position, loop.trips)], ir.declared_in([loop])
    opening, body, stored, checks = list[Statement](), loop.body, ir.stored_in([loop]), list[Statement]()
    best: tuple[int, list[Statement]] | None = None
    while True:
        if (found := _launch(axes, [*opening, *body], inside)) and (best is None or found[0] >= best[0]):
            best = found[0], [*checks, *found[1]]
        *lead, last = body or [ir.Assign((), ())]
        if not isinstance(last, ir.Loop) or last.trips is None or not distribution.is_axis(last, inside):
            return best and best[1]
        # Each trip of the inner loop repeats what stands before it.
        if ir.has(lead, ir.Loop, ir.Store) or not stored.isdisjoint(ir.loaded_in(lead)):
            return best and best[1]
        axes, opening, body = [*axes, Axis(last.position, last.trips)], [*opening, *lead], last.body
        # The checks that have moved into the loop must still be made.
        checks += [ir.Check(apply(">", last.trips, NONE))] * (ir.has(opening, ir.Check) and not last.trips.integer)


def _launch(axes: list[Axis], body: list[Statement], inside: set[Expr]) -> tuple[int, list[Statement]] | None:
    """With the number of its axes. The others run inside each thread, in their order."""
    free, conditions = dependence.independence(axes, body)
    if free != axes and len(axes) > 1:
        checked, without_pivots = dependence.with_fixed_pivots(axes, body)
        if (beside := dependence.independence(axes, without_pivots)).axes == axes:
            body, (free, conditions) = checked, beside
    if not free:
        return None
    work = ir.substituted(body, {})
    for axis in reversed([each for each in axes if each not in free]):
        work = [ir.Loop(*axis, work)]
    ordered = sorted(free, key=lambda axis: _is_side_by_side(axis, work, inside))
    return len(free), [*conditions, ir.Launch(tuple(ordered), work)]


def _is_side_by_side(axis: Axis, body: list[Statement], inside: set[Expr]) -> bool:
    forms = (linear(each.path[-1].at, inside) for each in ir.walk(body) if isinstance(each, ir.Store))
    return any(each and axis.position in each.strides and each.strides[axis.position].integer == 1 for each in forms)
