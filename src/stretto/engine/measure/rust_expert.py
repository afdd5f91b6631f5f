"""Calls the compiled kernels. The clock runs inside Rust, so the cost of ctypes is not counted."""

import ctypes
from pathlib import Path

from stretto.engine.measure.experts import threads_of
from stretto.engine.measure.operands import Operands, Run
from stretto.engine.measure.timings import ELEMENT_TYPES, Expert
from stretto.engine.patterns import Pattern

INSTRUCTION_SETS = ("baseline", "neon", "avx2", "avx512")


class _Request(ctypes.Structure):
    _fields_ = (
        ("pattern", ctypes.c_uint32),
        ("element_type", ctypes.c_uint32),
        ("instruction_set", ctypes.c_uint32),
        ("repetitions", ctypes.c_uint32),
        ("threads", ctypes.c_size_t),
        ("shape", ctypes.c_size_t * 3),
        ("lengths", ctypes.c_size_t * 3),
        ("arrays", ctypes.c_void_p * 3),
    )


def instruction_sets(simd_library: Path) -> list[str]:
    """Those that this processor runs, the widest last."""
    bits = ctypes.CDLL(str(simd_library)).stretto_instruction_sets()
    return [name for bit, name in enumerate(INSTRUCTION_SETS) if bits >> bit & 1]


def request_for(operands: Operands, repetitions: int, instruction_set: str = "baseline", threads: int = 1) -> _Request:
    candidate, arrays = operands.candidate, (operands.a, operands.b, operands.out)
    return _Request(
        list(Pattern).index(candidate.pattern),
        ELEMENT_TYPES.index(candidate.element_type),
        INSTRUCTION_SETS.index(instruction_set),
        repetitions,
        threads,
        candidate.shape,
        tuple(array.size for array in arrays),
        tuple(array.ctypes.data for array in arrays),
    )


class RustExpert:
    def __init__(self, library: Path, instruction_set: str = "baseline", most_threads: int = 1) -> None:
        self._time = ctypes.CDLL(str(library)).stretto_time
        self._time.argtypes, self._time.restype = (ctypes.POINTER(_Request),), ctypes.c_double
        self._instruction_set, self._most_threads = instruction_set, most_threads

    def __call__(self, operands: Operands) -> Run:
        threads = threads_of(Expert.THREADS, operands.candidate, self._most_threads)
        return lambda repetitions: float(self._time(request_for(operands, repetitions, self._instruction_set, threads)))
