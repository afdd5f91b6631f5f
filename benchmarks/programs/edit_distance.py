"""Levenshtein distance between random DNA strands."""

LENGTH: int = 400
PAIRS: int = 10


def next_seed(seed: int) -> int:
    return (seed * 1103 + 12345) % 1000003


def random_strand(length: int, seed: int) -> str:
    bases = "ACGT"
    strand = ""
    for _ in range(length):
        seed = next_seed(seed)
        strand += bases[seed % 4]
    return strand


def edit_distance(a: str, b: str) -> int:
    table = [[0] * (len(b) + 1) for _ in range(len(a) + 1)]
    for i in range(len(a) + 1):
        table[i][0] = i
    for j in range(len(b) + 1):
        table[0][j] = j
    for i in range(1, len(a) + 1):
        for j in range(1, len(b) + 1):
            cost = 0 if a[i - 1] == b[j - 1] else 1
            table[i][j] = min(table[i - 1][j] + 1, table[i][j - 1] + 1, table[i - 1][j - 1] + cost)
    return table[len(a)][len(b)]


def main() -> None:
    total = 0
    for pair in range(PAIRS):
        total += edit_distance(random_strand(LENGTH, pair + 1), random_strand(LENGTH, pair + 500))
    print(total)


if __name__ == "__main__":
    main()
