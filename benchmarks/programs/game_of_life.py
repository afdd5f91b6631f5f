"""Conway's game of life on a torus."""

SIZE: int = 128
GENERATIONS: int = 120


def next_seed(seed: int) -> int:
    return (seed * 1103 + 12345) % 1000003


def random_grid(size: int, levels: int, seed: int) -> list[list[int]]:
    grid: list[list[int]] = []
    for _ in range(size):
        row: list[int] = []
        for _ in range(size):
            seed = next_seed(seed)
            row.append(seed % levels)
        grid.append(row)
    return grid


def live_neighbours(grid: list[list[int]], row: int, col: int) -> int:
    count = 0
    for dr in range(-1, 2):
        for dc in range(-1, 2):
            if dr != 0 or dc != 0:
                count += grid[(row + dr) % SIZE][(col + dc) % SIZE]
    return count


def step(grid: list[list[int]]) -> list[list[int]]:
    result = [[0] * SIZE for _ in range(SIZE)]
    for row in range(SIZE):
        for col in range(SIZE):
            count = live_neighbours(grid, row, col)
            if count == 3 or (count == 2 and grid[row][col] == 1):
                result[row][col] = 1
    return result


def main() -> None:
    grid = random_grid(SIZE, 2, 42)
    for _ in range(GENERATIONS):
        grid = step(grid)
    print(sum(sum(row) for row in grid))


if __name__ == "__main__":
    main()
