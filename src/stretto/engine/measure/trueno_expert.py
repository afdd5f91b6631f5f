"""Calls Trueno's backends, in the library that `trueno_build` makes."""

import ctypes
import math
import time
from pathlib import Path

from stretto.engine.measure.operands import Operands, Run
from stretto.engine.measure.rust_expert import request_for
from stretto.engine.measure.timings import Candidate, Gpu
from stretto.engine.patterns import Pattern
from stretto.engine.routing.selector import Backend, BackendSelector


class TruenoExpert:
    def __init__(self, library: Path, backend: Backend) -> None:
        self._library, self._backend = ctypes.CDLL(str(library)), BackendSelector.to_trueno_backend(backend)
        self._library.stretto_time_on.restype = ctypes.c_double
        self._library.stretto_start_gpu.restype = ctypes.c_size_t

    def __call__(self, operands: Operands) -> Run:
        def run(repetitions: int) -> float:
            request = ctypes.byref(request_for(operands, repetitions))
            if math.isnan(seconds := float(self._library.stretto_time_on(request, self._backend.encode()))):
                raise RuntimeError(f"Trueno's {self._backend} backend cannot run it")
            return seconds

        return run

    def start_gpu(self) -> Gpu:
        """Only the first call in a process tells the truth about the start-up."""
        operands, text = Operands(Candidate(Pattern.MATMUL, "f32", (8, 8, 8))), ctypes.create_string_buffer(256)
        begin = time.perf_counter()
        self(operands)(1)
        seconds = time.perf_counter() - begin
        self._library.stretto_start_gpu(text, ctypes.c_size_t(len(text) - 1))
        name, _, driver = text.value.decode(errors="replace").partition("\n")
        return Gpu("", name, 0, driver, "", seconds)
