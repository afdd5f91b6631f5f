"""Moving averages and spikes in sensor readings, with comprehensions."""

READINGS: int = 6000000
WINDOW: int = 200


def next_seed(seed: int) -> int:
    return (seed * 1103 + 12345) % 1000003


def random_ints(count: int, top: int, seed: int) -> list[int]:
    values: list[int] = []
    for _ in range(count):
        seed = next_seed(seed)
        values.append(seed % top + 1)
    return values


def moving_average(values: list[int], window: int) -> list[int]:
    return [sum(values[i : i + window]) // window for i in range(len(values) - window + 1)]


def main() -> None:
    readings = random_ints(READINGS, 1000, 47)
    averages = moving_average(readings, WINDOW)
    deviations: list[int] = []
    for i in range(len(averages)):
        deviations.append(abs(readings[i] - averages[i]))
    spikes = [d for d in deviations if d > 480]
    print(max(averages))
    print(len(spikes))
    print(sum(d - 480 for d in spikes))


if __name__ == "__main__":
    main()
