"""Count character n-grams and find the commonest."""

LENGTH: int = 80000
N: int = 4


def next_seed(seed: int) -> int:
    return (seed * 1103 + 12345) % 1000003


def random_text(alphabet: str, length: int, seed: int) -> str:
    letters: list[str] = []
    for _ in range(length):
        seed = next_seed(seed)
        letters.append(alphabet[seed % len(alphabet)])
    return "".join(letters)


def count_ngrams(text: str, n: int) -> dict[str, int]:
    counts: dict[str, int] = {}
    for i in range(len(text) - n + 1):
        gram = text[i : i + n]
        counts[gram] = counts.get(gram, 0) + 1
    return counts


def main() -> None:
    counts: dict[str, int] = count_ngrams(random_text("etaoinsh", LENGTH, 19), N)
    best = ""
    best_count = 0
    for gram, count in counts.items():
        if count > best_count or (count == best_count and gram < best):
            best = gram
            best_count = count
    print(len(counts))
    print(best)
    print(best_count)


if __name__ == "__main__":
    main()
