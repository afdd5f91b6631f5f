"""All-pairs shortest paths on a dense road network."""

CITIES: int = 200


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


def shortest_paths(roads: list[list[int]]) -> list[list[int]]:
    n = len(roads)
    dist = [row[:] for row in roads]
    for i in range(n):
        dist[i][i] = 0
    for k in range(n):
        for i in range(n):
            for j in range(n):
                if dist[i][k] + dist[k][j] < dist[i][j]:
                    dist[i][j] = dist[i][k] + dist[k][j]
    return dist


def main() -> None:
    dist = shortest_paths(random_grid(CITIES, 1000, 5))
    total = 0
    diameter = 0
    for row in dist:
        total += sum(row)
        diameter = max(diameter, max(row))
    print(total)
    print(diameter)


if __name__ == "__main__":
    main()
