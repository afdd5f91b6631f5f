"""Count motifs in a genome with Knuth-Morris-Pratt."""

LENGTH: int = 30000
MOTIFS: int = 10


def next_seed(seed: int) -> int:
    return (seed * 1103 + 12345) % 1000003


def random_text(alphabet: str, length: int, seed: int) -> str:
    letters: list[str] = []
    for _ in range(length):
        seed = next_seed(seed)
        letters.append(alphabet[seed % len(alphabet)])
    return "".join(letters)


def failure_table(pattern: str) -> list[int]:
    table = [0] * len(pattern)
    k = 0
    for i in range(1, len(pattern)):
        while k > 0 and pattern[i] != pattern[k]:
            k = table[k - 1]
        if pattern[i] == pattern[k]:
            k += 1
        table[i] = k
    return table


def count_matches(text: str, pattern: str) -> int:
    table = failure_table(pattern)
    matches = 0
    k = 0
    for i in range(len(text)):
        while k > 0 and text[i] != pattern[k]:
            k = table[k - 1]
        if text[i] == pattern[k]:
            k += 1
        if k == len(pattern):
            matches += 1
            k = table[k - 1]
    return matches


def main() -> None:
    genome = random_text("ACGT", LENGTH, 1)
    total = 0
    for m in range(MOTIFS):
        motif = random_text("ACGT", 5, m + 100)
        total += count_matches(genome, motif)
    print(total)


if __name__ == "__main__":
    main()
