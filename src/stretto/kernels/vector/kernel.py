"""A nest that has been shown to have independent outputs, ready to be written as Rust."""

from dataclasses import dataclass, field, replace
from functools import cached_property

from stretto.kernels.vector import strides, sums, terms
from stretto.kernels.vector.terms import Loop, Term
from stretto.kernels.vector.trace import Trace
from stretto.rust.edits import DeclinedError

_VECTOR_BYTES = 64
FEWEST_LANES, _ROWS_OF_INTEGERS = 8, 4
_MAX_TERMS = 600
_WORDS = ("f32", "f64", "i32", "u32")


@dataclass
class Kernel:
    """For each row and lane it computes `outputs`, and it gives up where one of the trace's checks fails."""

    trace: Trace
    outputs: list[Term]
    targets: list[Term] = field(default_factory=list)
    """The elements to which the outputs are written back, if any."""
    is_transposed: bool = False

    def __post_init__(self) -> None:
        if not any(loop.carried for loop in self.trace.loops):
            raise DeclinedError("it has no inner loop to run in lanes")
        if any(axis.trips.depends for axis in self.trace.axes):
            raise DeclinedError("its rows are not all of one length")
        if any(axis in loop.trips.depends for loop in self.trace.loops for axis in self.trace.axes):
            raise DeclinedError("the inner loop is longer for some outputs than for others")
        self.terms = list(terms.reached(self._roots()))
        if len(self.terms) > _MAX_TERMS:
            raise DeclinedError("it is too long to write twice")
        if any(term.op == "hint" for term in self.terms):
            raise DeclinedError("it reads the length of a list that the loop around it changes")
        followed = {term.loop for term in self.terms if term.op == "position"}
        if not followed.issuperset(self.trace.axes):
            raise DeclinedError("every output would be the same")

    @property
    def lane(self) -> Loop:
        return self.trace.axes[0]

    @property
    def row(self) -> Loop | None:
        return self.trace.axes[1] if len(self.trace.axes) > 1 else None

    @property
    def lanes(self) -> int:
        """A vector of the widest carried type. Where each lane walks a row of its own, more would only spill."""
        tests = (self.is_window, self.stride_of, self.is_gathered_once, self.is_turned)
        if self.row is None and not all(any(test(load) for test in tests) for load in self.loads):
            return _ROWS_OF_INTEGERS if self._adds_integers_along_rows() else FEWEST_LANES
        carried = [each.current.kind.name for loop in self.trace.loops for each in loop.carried]
        widest = max(4 if name.endswith(("8", "16", "32", "bool")) else 8 for name in carried)
        if (self.row is not None and not self.is_row_by_row) or not self.loads or any(map(self.is_turned, self.loads)):
            return _VECTOR_BYTES // widest
        # Without rows, a second vector hides the time that an addition takes.
        return _VECTOR_BYTES // widest * (4 if self.is_fixed_point else 2)

    @cached_property
    def is_row_by_row(self) -> bool:
        """Whether a tile has one row, and so packs nothing. Rows that each pick their own elements share no work."""
        are_own = all(self.row in load.depends and self.stride_of(load) for load in self.loads)
        return self.is_transposed or (bool(self.loads) and are_own)

    @property
    def is_fixed_point(self) -> bool:
        """A filter of 16-bit samples. Its steps are so cheap that counting them would take half the time."""
        carried = [each.current.kind.name for loop in self.trace.loops for each in loop.carried]
        is_short = all(self.is_window(load) and load.kind.name in ("i16", "u16") for load in self.loads)
        return self.row is None and carried in (["i32"], ["u32"]) and bool(self.loads) and is_short

    @cached_property
    def loads(self) -> list[Term]:
        """The numbers that the inner loops read for each lane."""
        items = (term for term in self.terms if term.op == "item" and term.home and self.lane in term.depends)
        return [item for item in items if item.kind.name != terms.RECORD]

    @cached_property
    def transposed(self) -> "Kernel | None":
        """With rows for lanes, if those slide over a signal, as they do for each phase or channel of a filter."""
        if self.row is None:
            return None
        other = Kernel(replace(self.trace, axes=self.trace.axes[::-1]), self.outputs, self.targets, is_transposed=True)
        slides = (other.is_window(load) or (other.stride_of(load) and not other.walks(load)) for load in other.loads)
        return other if other.loads and all(slides) else None

    @cached_property
    def operations(self) -> int:
        """In one trip of the inner loops, roughly."""
        following = (each.following for loop in self.trace.loops for each in loop.carried)
        arithmetic = [term for term in terms.reached(following) if term.op in terms.ARITHMETIC]
        return max(1, sum(term.operations for term in arithmetic if term.home and self.lane in term.depends))

    def is_window(self, load: Term) -> bool:
        """Whether the lanes' elements lie side by side."""
        sequence, index = load.operands
        is_plain = not load.text and load.kind.name not in (terms.SEQUENCE, terms.RECORD)
        return is_plain and self.lane not in sequence.depends and terms.steps_by_one(index, self.lane)

    def stride_of(self, load: Term) -> Term | None:
        """How far apart the lanes' elements lie, if that may be just a few places. For a field, it can be one."""
        (sequence, index), is_number = load.operands, load.kind.name not in (terms.SEQUENCE, terms.RECORD)
        if not is_number or load.home is None or self.lane in sequence.depends or self.is_gathered_once(load):
            return None
        if self.row is not None and self.row not in load.depends and not self.is_transposed:
            return None  # it is packed
        if load.text:
            return terms.count(1) if terms.steps_by_one(index, self.lane) else None
        if (stride := strides.stride_of(index, self.lane)) is None:
            return None
        if strides.is_shuffled(stride):
            return stride
        return stride if not self.walks(load) and strides.has_known_reach(load) else None

    def is_in_planes(self, load: Term) -> bool:
        """Whether its list is first copied by channel. Bytes and shorts are too slow to shuffle on every trip."""
        if (stride := self.stride_of(load)) is None or load.text or not strides.has_known_reach(load):
            return False
        return not strides.is_shuffled(stride) or load.kind.name.endswith(("8", "16"))

    def walks(self, load: Term) -> bool:
        """Whether its loop reads consecutive elements, in either direction."""
        (sequence, index), loop = load.operands, load.home
        if loop is None or loop in sequence.depends or load.kind.name in (terms.SEQUENCE, terms.RECORD):
            return False
        return terms.steps_by_one(index, loop) or strides.steps_back_by_one(index, loop)

    def slides(self, load: Term) -> bool:
        """Whether it is a window, of its list or a plane, that moves by one on each trip of a loop with floats.

        A sum of integers keeps its checks inside, or the compiler would run that loop in lanes, and not the outputs.
        """
        if load.home is None or not _keeps_order(load.home):
            return False
        if (stride := self.stride_of(load)) is not None and self.is_in_planes(load):
            along = strides.stride_of(load.operands[1], load.home)
            return along is not None and along.key == stride.key
        return self.is_window(load) and self.walks(load)

    def is_turned(self, load: Term) -> bool:
        """Whether each lane walks a row of its own, and the rows are transposed a few trips at a time.

        The compiler runs a sum of integers in lanes along each row, which is faster.
        """
        loop = load.home
        if self.row is not None or loop is None or self.lane not in load.depends or not self.walks(load):
            return False
        if load.text or load.kind.name not in _WORDS or any(inner.parent is loop for inner in self.trace.loops):
            return False
        is_long = strides.is_at_least(loop.trips, FEWEST_LANES)
        is_simpler = self.is_window(load) or self.stride_of(load) or self.is_gathered_once(load)
        return is_long and _keeps_order(loop) and not is_simpler

    def is_gathered_once(self, load: Term) -> bool:
        """Whether each lane walks a row of its own, and the same one on every trip of a loop further out."""
        loop = load.home
        if self.row is not None or loop is None or loop.parent is None or loop.trips.depends:
            return False
        return load.depends == {self.lane, loop} and terms.is_run(load, loop) and not self.is_window(load)

    def _adds_integers_along_rows(self) -> bool:
        """The compiler then runs each sum in lanes itself."""
        (loop, *others), checks = self.trace.loops, self.trace.checks
        is_whole = all(each.current.kind.is_integer for each in loop.carried) and sums.are_plain(loop, checks)
        is_long = strides.is_at_least(loop.trips, _VECTOR_BYTES)
        return not others and is_whole and is_long and all(terms.is_run(load, loop) for load in self.loads)

    def _roots(self) -> list[Term]:
        carried = [each for loop in self.trace.loops for each in loop.carried]
        return [*self.outputs, *self.trace.checks, *(term for each in carried for term in (each.first, each.following))]


def _keeps_order(loop: Loop | None) -> bool:
    return loop is not None and any(each.current.kind.is_float for each in loop.carried)
