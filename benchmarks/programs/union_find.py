"""Connected components with a disjoint-set class."""

NODES: int = 20000
EDGES: int = 15000


def next_seed(seed: int) -> int:
    return (seed * 1103 + 12345) % 1000003


class DisjointSet:
    def __init__(self, size: int) -> None:
        self.parent: list[int] = list(range(size))
        self.sizes: list[int] = [1] * size

    def find(self, node: int) -> int:
        while self.parent[node] != node:
            node = self.parent[node]
        return node

    def join(self, a: int, b: int) -> bool:
        a = self.find(a)
        b = self.find(b)
        if a == b:
            return False
        if self.sizes[a] < self.sizes[b]:
            a, b = b, a
        self.parent[b] = a
        self.sizes[a] += self.sizes[b]
        return True


def main() -> None:
    sets = DisjointSet(NODES)
    components = NODES
    seed = 37
    for _ in range(EDGES):
        seed = next_seed(seed)
        a = seed % NODES
        seed = next_seed(seed)
        if sets.join(a, seed % NODES):
            components -= 1
    print(components)
    print(max(sets.sizes))


if __name__ == "__main__":
    main()
