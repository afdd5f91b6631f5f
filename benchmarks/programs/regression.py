"""Fit a linear model by batch gradient descent."""

SAMPLES: int = 2000
FEATURES: int = 16
EPOCHS: int = 500
RATE: float = 0.00025


def next_seed(seed: int) -> int:
    return (seed * 1103 + 12345) % 1000003


def random_samples(seed: int) -> list[list[float]]:
    samples: list[list[float]] = []
    for _ in range(SAMPLES):
        row: list[float] = []
        for _ in range(FEATURES):
            seed = next_seed(seed)
            row.append(float(seed) * 0.000001 - 0.5)
        samples.append(row)
    return samples


def dot(a: list[float], b: list[float]) -> float:
    total: float = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


def fit(xs: list[list[float]], ys: list[float]) -> list[float]:
    weights = [0.0] * FEATURES
    for _ in range(EPOCHS):
        gradient = [0.0] * FEATURES
        for i in range(len(xs)):
            error = dot(xs[i], weights) - ys[i]
            for j in range(FEATURES):
                gradient[j] += error * xs[i][j]
        for j in range(FEATURES):
            weights[j] -= RATE * gradient[j]
    return weights


def main() -> None:
    xs = random_samples(21)
    truth = [float(j + 1) for j in range(FEATURES)]
    ys: list[float] = []
    for row in xs:
        y: float = dot(row, truth)
        ys.append(y)
    weights = fit(xs, ys)
    print(int(weights[0] * 10000.0))
    print(int(weights[-1] * 10000.0))


if __name__ == "__main__":
    main()
