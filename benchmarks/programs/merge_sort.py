"""Top-down merge sort."""

COUNT: int = 1500000


def next_seed(seed: int) -> int:
    return (seed * 1103 + 12345) % 1000003


def random_ints(count: int, top: int, seed: int) -> list[int]:
    values: list[int] = []
    for _ in range(count):
        seed = next_seed(seed)
        values.append(seed % top + 1)
    return values


def merge(left: list[int], right: list[int]) -> list[int]:
    merged: list[int] = []
    i = 0
    j = 0
    while i < len(left) and j < len(right):
        if left[i] <= right[j]:
            merged.append(left[i])
            i += 1
        else:
            merged.append(right[j])
            j += 1
    while i < len(left):
        merged.append(left[i])
        i += 1
    while j < len(right):
        merged.append(right[j])
        j += 1
    return merged


def merge_sort(values: list[int]) -> list[int]:
    if len(values) <= 1:
        return values
    middle = len(values) // 2
    left = values[:middle]
    right = values[middle:]
    return merge(merge_sort(left), merge_sort(right))


def main() -> None:
    ordered = merge_sort(random_ints(COUNT, 1000000, 23))
    print(ordered[0])
    print(ordered[COUNT // 2])
    print(ordered[-1])


if __name__ == "__main__":
    main()
