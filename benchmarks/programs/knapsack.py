"""0/1 knapsack with a full table, and the items it picks."""

ITEMS: int = 120
CAPACITY: int = 4000


def next_seed(seed: int) -> int:
    return (seed * 1103 + 12345) % 1000003


def random_ints(count: int, top: int, seed: int) -> list[int]:
    values: list[int] = []
    for _ in range(count):
        seed = next_seed(seed)
        values.append(seed % top + 1)
    return values


def fill_table(weights: list[int], values: list[int], capacity: int) -> list[list[int]]:
    best = [[0] * (capacity + 1) for _ in range(len(weights) + 1)]
    for i in range(1, len(weights) + 1):
        for room in range(capacity + 1):
            best[i][room] = best[i - 1][room]
            if weights[i - 1] <= room:
                best[i][room] = max(best[i][room], best[i - 1][room - weights[i - 1]] + values[i - 1])
    return best


def main() -> None:
    weights = random_ints(ITEMS, 90, 1)
    values = random_ints(ITEMS, 500, 2)
    best = fill_table(weights, values, CAPACITY)
    room = CAPACITY
    chosen = 0
    for i in range(ITEMS, 0, -1):
        if best[i][room] != best[i - 1][room]:
            chosen += 1
            room -= weights[i - 1]
    print(best[-1][-1])
    print(chosen)


if __name__ == "__main__":
    main()
