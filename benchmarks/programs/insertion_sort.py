"""Insertion sort in place, counting the shifts."""

COUNT: int = 70000


def next_seed(seed: int) -> int:
    return (seed * 1103 + 12345) % 1000003


def random_ints(count: int, top: int, seed: int) -> list[int]:
    values: list[int] = []
    for _ in range(count):
        seed = next_seed(seed)
        values.append(seed % top + 1)
    return values


def insertion_sort(values: list[int]) -> int:
    shifts = 0
    for i in range(1, len(values)):
        current = values[i]
        j = i - 1
        while j >= 0 and values[j] > current:
            values[j + 1] = values[j]
            j -= 1
            shifts += 1
        values[j + 1] = current
    return shifts


def main() -> None:
    values = random_ints(COUNT, 100000, 29)
    print(insertion_sort(values))
    print(values[COUNT // 2])


if __name__ == "__main__":
    main()
