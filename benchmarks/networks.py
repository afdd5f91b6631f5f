"""Seeded tensor networks, in the form that `stretto contract` reads."""

import itertools
import random

Network = dict[str, object]


def _closed(inputs: list[list[int]], bond: int) -> Network:
    return {"ixs": inputs, "iy": [], "sizes": {str(index): bond for own in inputs for index in own}}


def _of_graph(edges: list[tuple[int, int]], bond: int) -> Network:
    vertices = sorted({end for edge in edges for end in edge})
    return _closed([[index for index, edge in enumerate(edges) if vertex in edge] for vertex in vertices], bond)


def regular(degree: int, tensors: int, bond: int, seed: int) -> Network:
    chance, ends = random.Random(seed), list(range(tensors)) * degree
    while True:
        chance.shuffle(ends)
        edges = {(min(pair), max(pair)) for pair in zip(ends[::2], ends[1::2], strict=True) if pair[0] != pair[1]}
        if 2 * len(edges) == len(ends):
            return _of_graph(sorted(edges), bond)


def _neighbours(rows: int, columns: int) -> list[list[tuple[int, int]]]:
    """In four sets, none of which has a site twice."""
    sets: list[list[tuple[int, int]]] = [[], [], [], []]
    for row, column in itertools.product(range(rows), range(columns)):
        site = row * columns + column
        sets[(row + column) % 2] += [(site, site + 1)] * (column + 1 < columns)
        sets[2 + (row + column) % 2] += [(site, site + columns)] * (row + 1 < rows)
    return sets


def grid(rows: int, columns: int, bond: int) -> Network:
    return _of_graph([edge for own in _neighbours(rows, columns) for edge in own], bond)


def circuit(rows: int, columns: int, cycles: int) -> Network:
    """One amplitude of a circuit of two-qubit gates on a grid, with its other gates and states merged into those."""
    sets, fresh = _neighbours(rows, columns), itertools.count()
    gates: list[list[int]] = []
    last_gate: dict[int, list[int]] = {}
    for cycle in range(cycles):
        for pair in sets[(0, 1, 2, 3, 2, 3, 0, 1)[cycle % 8]]:
            gates.append([])
            for qubit in pair:
                if qubit in last_gate:
                    last_gate[qubit].append(wire := next(fresh))
                    gates[-1].append(wire)
                last_gate[qubit] = gates[-1]
    return _closed(gates, 2)
