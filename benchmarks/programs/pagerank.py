"""PageRank by power iteration over adjacency lists, in fixed point."""

PAGES: int = 20000
ROUNDS: int = 300
DAMPING_PERCENT: int = 85
UNIT: int = 10000


def next_seed(seed: int) -> int:
    return (seed * 1103 + 12345) % 1000003


def build_links(pages: int, seed: int) -> list[list[int]]:
    links: list[list[int]] = []
    for _ in range(pages):
        seed = next_seed(seed)
        targets: list[int] = []
        for _ in range(1 + seed % 12):
            seed = next_seed(seed)
            targets.append(seed % pages)
        links.append(targets)
    return links


def pagerank(links: list[list[int]]) -> list[int]:
    n: int = len(links)
    rank: list[int] = [UNIT] * n
    teleport: int = UNIT * (100 - DAMPING_PERCENT) // 100
    for _ in range(ROUNDS):
        new_rank: list[int] = [teleport] * n
        for page in range(n):
            for target in links[page]:
                new_rank[target] += DAMPING_PERCENT * rank[page] // (100 * len(links[page]))
        rank = new_rank
    return rank


def main() -> None:
    rank = pagerank(build_links(PAGES, 3))
    best = 0
    for page in range(PAGES):
        if rank[page] > rank[best]:
            best = page
    print(best)
    print(rank[best])


if __name__ == "__main__":
    main()
