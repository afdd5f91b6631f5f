"""Count the solutions of the n-queens puzzle by backtracking."""

LARGEST: int = 12


def is_safe(placed: list[int], col: int) -> bool:
    row = len(placed)
    for r in range(row):
        if placed[r] == col:
            return False
        if abs(placed[r] - col) == row - r:
            return False
    return True


def count_solutions(placed: list[int], size: int) -> int:
    if len(placed) == size:
        return 1
    total = 0
    for col in range(size):
        if is_safe(placed, col):
            extended = placed.copy()
            extended.append(col)
            total += count_solutions(extended, size)
    return total


def main() -> None:
    for size in range(4, LARGEST + 1):
        placed: list[int] = []
        print(count_solutions(placed, size))


if __name__ == "__main__":
    main()
