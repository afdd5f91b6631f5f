"""Solve a linear system by Gaussian elimination with partial pivoting."""

SIZE: int = 220


def next_seed(seed: int) -> int:
    return (seed * 1103 + 12345) % 1000003


def random_system(n: int, seed: int) -> list[list[float]]:
    rows: list[list[float]] = []
    for _ in range(n):
        row: list[float] = []
        for _ in range(n + 1):
            seed = next_seed(seed)
            row.append(float(seed) * 0.000001 - 0.5)
        rows.append(row)
    return rows


def solve(a: list[list[float]]) -> list[float]:
    n = len(a)
    for col in range(n):
        pivot = col
        for row in range(col + 1, n):
            if abs(a[row][col]) > abs(a[pivot][col]):
                pivot = row
        a[col], a[pivot] = a[pivot], a[col]
        inverse: float = a[col][col] ** -1.0
        for k in range(col, n + 1):
            a[col][k] *= inverse
        for row in range(col + 1, n):
            factor: float = a[row][col]
            for k in range(col, n + 1):
                a[row][k] -= factor * a[col][k]
    x = [0.0] * n
    for row in range(n - 1, -1, -1):
        known: float = 0.0
        for k in range(row + 1, n):
            known += a[row][k] * x[k]
        x[row] = a[row][n] - known
    return x


def main() -> None:
    system = random_system(SIZE, 17)
    x = solve(system)
    print(int(x[0] * 10000.0))
    print(int(x[-1] * 10000.0))


if __name__ == "__main__":
    main()
