"""Reads a loop into a region, and writes the function that stands for it."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from stretto.kernels.regions import estimate, expressions, fusion, ir, liveness, nests, outside, tuning
from stretto.kernels.regions.builder import LeftError, StaleCopyError, UnshelvedError
from stretto.kernels.regions.expressions import Expr
from stretto.kernels.regions.host import Host
from stretto.kernels.regions.lowering import Lowering, Reading
from stretto.kernels.regions.placement import NAME, PRICES
from stretto.kernels.regions.shapes import UNSEEN, Shapes, UnfixedError
from stretto.kernels.regions.transfers import Transfer
from stretto.kernels.vector.printing import Names
from stretto.rust.edits import DeclinedError
from stretto.rust.exact.function import Function
from stretto.rust.exact.items import Item
from stretto.rust.exact.tree import Syntax

_MOST_LAUNCHES = 200
# It keeps the form of the user's arithmetic, and prints with the user's own templates.
_ALLOWED = "unused_mut, unused_variables, unused_assignments, unused_comparisons, unsafe_code, clippy::all"
_PRINTING = 'for (is_error, text) in printed { if is_error { eprint!("{}", text) } else { print!("{}", text) } }'


@dataclass(frozen=True)
class Region:
    definition: str
    arguments: str
    callees: frozenset[Item]
    element_type: str
    is_paced: bool
    reuses_data: bool


def region_of(function: Function, loop: Syntax, shapes: Shapes = UNSEEN) -> Region:
    """Raises `DeclinedError`."""
    is_paced = _is_for_the_host(function, loop, shapes)
    reading = _read(function, loop, shapes, is_paced=is_paced, is_whole=not is_paced)
    statements, transfers, names = _planned(function, reading)
    storing = (each for each in ir.walk(statements) if isinstance(each, ir.Launch) and ir.has([each], ir.Store))
    if not 0 < sum(1 for _ in storing) <= _MOST_LAUNCHES:
        raise DeclinedError("it has no loop whose trips are independent and keep their bits on a GPU, or too many")
    work, reuses_data = estimate.work_of(statements, is_paced=is_paced), estimate.reuses_data(statements)
    results = [each for transfer in transfers for each in transfer.results]
    statements = liveness.pruned(_for_each_launch(fusion.fused(statements), tuning.tidied), results)
    statements = _for_each_launch(statements, tuning.scheduled)
    needed = liveness.needed_by(statements, [*results, *work])
    transfers = [each for each in transfers if each.is_used(needed)]
    for each in transfers:
        each.require_visible(needed)
    needed |= {cell.first for each in transfers for cell in each.given.lengths.values()}
    generics: list[str] = []
    pairs = [each.parameter(generics) for each in transfers]
    parameters = ", ".join(["pace: &mut Pace", *(each for each, _ in pairs)])
    lines = [
        f"/// Does the work of a loop in `{function.item.name}` on the GPU or on all cores, where that pays.",
        f"#[allow({_ALLOWED})]",
        f"pub(super) fn {NAME}<{', '.join(generics)}>({parameters}) -> Option<()> {{",
        *_body(statements, work, transfers, needed, Host(names)),
        "}",
    ]
    kinds = {each.type[1:-1] for each in needed if each.is_buffer}
    kind = "f64" if "f64" in kinds else min(kinds)
    text = "\n".join(lines).replace(f"{NAME}<>", NAME)
    return Region(text, ", ".join(each for _, each in pairs), frozenset(reading.callees), kind, is_paced, reuses_data)


def _planned(function: Function, reading: Reading) -> tuple[list[ir.Statement], list[Transfer], Names]:
    builder, names = (
        reading.builder,
        Names(("gpu", "pace", "printed", "new", "share", "regions", "buffers", "distinct", "work")),
    )
    stored = ir.stored_in(builder.statements)
    transfers = [Transfer(function, each, builder.get, stored, names) for each in reading.inputs.all.values()]
    results = [each for transfer in transfers for each in transfer.results]
    statements = liveness.pruned(ir.with_fewer_jumps(builder.statements), results)
    return liveness.pruned(nests.planned(statements), results), transfers, names


def _is_for_the_host(function: Function, loop: Syntax, shapes: Shapes) -> bool:
    """Whether the host takes its trips one by one, and the program's own loop can stop between two."""
    if (items := loop.get("value")) is not None and (items.kind != "range_expression" or len(items.children) != 2):
        return False
    try:
        statements = _planned(function, _read(function, loop, shapes, is_paced=False))[0]
    except DeclinedError:
        # It may be for the ends of the range, which the program itself works out for a paced loop.
        if items is None:
            raise
        return True
    return not ir.has(ir.without(statements, lambda each: isinstance(each, ir.Loop)), ir.Launch)


def _for_each_launch(
    statements: list[ir.Statement], change: Callable[[ir.Launch], list[ir.Statement]]
) -> list[ir.Statement]:
    for body in (body for each in statements if not isinstance(each, ir.Launch) for body in ir.bodies_of(each)):
        body[:] = _for_each_launch(body, change)
    return [own for each in statements for own in (change(each) if isinstance(each, ir.Launch) else [each])]


def _read(function: Function, loop: Syntax, shapes: Shapes, *, is_paced: bool, is_whole: bool = False) -> Reading:
    """`is_whole` once it is settled that the region will always begin with the loop's first trip."""
    if function.obstacle or not function.package.definitions_of(function.item):
        raise DeclinedError(function.obstacle or "the compiler's types for it are not known in every build")
    real_copies: set[object] = set()
    while True:
        reading = Reading(function, loop if is_paced else None, shapes, real_copies)
        try:
            with suppress(LeftError):
                lowering = Lowering(reading, function)
                if is_whole:
                    outside.begin_with_empty_lists(lowering, loop)
                lowering.place(loop)
                return reading
            raise DeclinedError("it never ends but by leaving the function")
        except StaleCopyError as stale:
            if stale.args[0] is None or stale.args[0] in real_copies:
                raise DeclinedError("it reads a copy of a row after changing the row") from stale
            real_copies.add(stale.args[0])
        except UnshelvedError as unshelved:
            shapes = replace(shapes, as_rows=shapes.as_rows | {unshelved.args[0]})
        except UnfixedError as unfixed:
            shapes = replace(shapes, fixed=shapes.fixed | unfixed.args[0], as_rows=frozenset())
        except DeclinedError as error:
            where, node = reading.at or (function, loop)
            line = where.item.file.positions.line_of(where.item.node.start_byte + node.start - where.root.start)
            raise DeclinedError(f"{error} (`{where.item.name}`, line {line})") from error


def _body(
    statements: list[ir.Statement], work: estimate.Work, transfers: list[Transfer], needed: set[Expr], host: Host
) -> list[str]:
    lines, host.known[tuning.IS_ON_CARD] = host.lines, "gpu.is_on_card()"
    lines += [line for each in transfers for line in each.measuring(host, needed)]
    moved: estimate.Sum = defaultdict(float)
    for one in transfers:
        for kind, extents in one.sizes(needed):
            moved[*extents] += expressions.bits_of(kind) // 8 * (1 + bool(one.results))
    figures = zip((*work._fields, "bytes"), (*work, estimate.as_float(moved)), strict=True)
    lines.append(f"let work = Workload {{ {', '.join(f'{name}: {host.argument(each)}' for name, each in figures)} }};")
    lines.append("ROUTE.chosen(pace, &work)?;")
    for each in transfers:
        lines.extend(list(each.gathering(host, needed)))
    lines.append("let gpu = ROUTE.entered(pace)?;")
    prints = ir.has(statements, ir.Print)
    lines += ["let mut printed = Vec::new();"] * prints
    host.print(statements)
    fetches = [each.fetching(host) for each in transfers]
    lines += [line for first, _ in fetches for line in first]
    lines += ["gpu.finish()?;", *(line for _, then in fetches for line in then)]
    lines += [_PRINTING] * prints
    return [
        f"static ROUTE: regions::Route = regions::Route::new({PRICES});",
        *(
            f'static NEST{number}: regions::Nest = regions::Nest::new("\n{code}");'
            for code, number in host.kernels.items()
        ),
        "require(ARE_ON && pace.has_work_left())?;",
        *lines,
        "gpu.has_reached_the_end()",
    ]
