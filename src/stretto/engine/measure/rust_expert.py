"""Calls the compiled kernels. The clock runs inside Rust, so the cost of ctypes is not counted."""

import ctypes
from pathlib import Path

from stretto.engine.measure.operands import Operands, Run
from stretto.engine.measure.timings import ELEMENT_TYPES
from stretto.engine.patterns import Pattern

INSTRUCTION_SETS = ("baseline", "neon", "avx2", "avx512")


class _Request(ctypes.Structure):
    _fields_ = (
        ("pattern", ctypes.c_uint32),
        ("element_type", ctypes.c_uint32),
        ("instruction_set", ctypes.c_uint32),
        ("repetitions", ctypes.c_uint32),
        ("shape", ctypes.c_size_t * 3),
        ("lengths", ctypes.c_size_t * 3),
        ("arrays", ctypes.c_void_p * 3),
    )


def instruction_sets(simd_library: Path) -> list[str]:
    """Those that this processor runs, the widest last."""
    bits = ctypes.CDLL(str(simd_library)).stretto_instruction_sets()
    return [name for bit, name in enumerate(INSTRUCTION_SETS) if bits >> bit & 1]


class RustExpert:
    def __init__(self, library: Path, instruction_set: str = "baseline") -> None:
        self._time = ctypes.CDLL(str(library)).stretto_time
        self._time.argtypes, self._time.restype = (ctypes.POINTER(_Request),), ctypes.c_double
        self._instruction_set = INSTRUCTION_SETS.index(instruction_set)

    def __call__(self, operands: Operands) -> Run:
        candidate = operands.candidate

        def run(repetitions: int) -> float:
            arrays = (operands.a, operands.b, operands.out)
            request = _Request(
                list(Pattern).index(candidate.pattern),
                ELEMENT_TYPES.index(candidate.element_type),
                self._instruction_set,
                repetitions,
                candidate.shape,
                tuple(array.size for array in arrays),
                tuple(array.ctypes.data for array in arrays),
            )
            return float(self._time(request))

        return run
