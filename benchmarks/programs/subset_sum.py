"""Count the subsets that reach a target, by recursion on the rest of the list."""

COUNT: int = 25


def next_seed(seed: int) -> int:
    return (seed * 1103 + 12345) % 1000003


def random_ints(count: int, top: int, seed: int) -> list[int]:
    values: list[int] = []
    for _ in range(count):
        seed = next_seed(seed)
        values.append(seed % top + 1)
    return values


def count_subsets(values: list[int], target: int) -> int:
    if target == 0:
        return 1
    if target < 0 or not values:
        return 0
    rest = values[1:]
    return count_subsets(rest, target - values[0]) + count_subsets(rest, target)


def main() -> None:
    values = random_ints(COUNT, 60, 31)
    target = sum(values) // 2
    print(target)
    print(count_subsets(values, target))


if __name__ == "__main__":
    main()
