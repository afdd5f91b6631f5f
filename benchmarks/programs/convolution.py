"""Blur a greyscale image with a binomial kernel."""

SIZE: int = 256
PASSES: int = 8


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


def convolve(image: list[list[int]], kernel: list[list[int]], divisor: int) -> list[list[int]]:
    k = len(kernel)
    result: list[list[int]] = []
    for y in range(len(image) - k + 1):
        row: list[int] = []
        for x in range(len(image[0]) - k + 1):
            acc = 0
            for ky in range(k):
                for kx in range(k):
                    acc += image[y + ky][x + kx] * kernel[ky][kx]
            row.append(acc // divisor)
        result.append(row)
    return result


def main() -> None:
    taps = [1, 4, 6, 4, 1]
    kernel = [[a * b for b in taps] for a in taps]
    image = random_grid(SIZE, 256, 9)
    for _ in range(PASSES):
        image = convolve(image, kernel, 256)
    total = 0
    for row in image:
        total += sum(row)
    print(len(image))
    print(total)


if __name__ == "__main__":
    main()
