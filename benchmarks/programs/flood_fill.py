"""Count the islands on a random map by flood fill."""

SIZE: int = 1000
SEA_LEVEL: int = 45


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


def fill(heights: list[list[int]], seen: list[list[bool]], row: int, col: int) -> int:
    stack: list[tuple[int, int]] = [(row, col)]
    seen[row][col] = True
    area = 0
    while stack:
        r, c = stack.pop()
        area += 1
        for dr, dc in [(-1, 0), (1, 0), (0, -1), (0, 1)]:
            nr: int = r + dr
            nc: int = c + dc
            if 0 <= nr < SIZE and 0 <= nc < SIZE and not seen[nr][nc] and heights[nr][nc] > SEA_LEVEL:
                seen[nr][nc] = True
                stack.append((nr, nc))
    return area


def main() -> None:
    heights = random_grid(SIZE, 100, 7)
    seen = [[False] * SIZE for _ in range(SIZE)]
    islands = 0
    largest = 0
    for row in range(SIZE):
        for col in range(SIZE):
            if heights[row][col] > SEA_LEVEL and not seen[row][col]:
                islands += 1
                area = fill(heights, seen, row, col)
                largest = max(largest, area)
    print(islands)
    print(largest)


if __name__ == "__main__":
    main()
