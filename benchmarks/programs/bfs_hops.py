"""Breadth-first search over a graph kept as a dict of neighbour lists."""

NODES: int = 20000
DEGREE: int = 6
SOURCES: int = 60


def next_seed(seed: int) -> int:
    return (seed * 1103 + 12345) % 1000003


def build_graph(nodes: int, seed: int) -> dict[int, list[int]]:
    graph: dict[int, list[int]] = {}
    for node in range(nodes):
        neighbours: list[int] = []
        for _ in range(DEGREE):
            seed = next_seed(seed)
            neighbours.append(seed % nodes)
        graph[node] = neighbours
    return graph


def hops_from(graph: dict[int, list[int]], source: int) -> dict[int, int]:
    hops: dict[int, int] = {source: 0}
    queue: list[int] = [source]
    head = 0
    while head < len(queue):
        node = queue[head]
        head += 1
        for neighbour in graph[node]:
            if neighbour not in hops:
                hops[neighbour] = hops[node] + 1
                queue.append(neighbour)
    return hops


def main() -> None:
    graph = build_graph(NODES, 11)
    reached = 0
    total = 0
    for source in range(SOURCES):
        hops = hops_from(graph, source)
        reached += len(hops)
        total += sum(hops.values())
    print(reached)
    print(total)


if __name__ == "__main__":
    main()
