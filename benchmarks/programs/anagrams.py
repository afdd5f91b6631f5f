"""Group words that are anagrams of each other."""

WORDS: int = 150000


def next_seed(seed: int) -> int:
    return (seed * 1103 + 12345) % 1000003


def random_text(alphabet: str, length: int, seed: int) -> str:
    letters: list[str] = []
    for _ in range(length):
        seed = next_seed(seed)
        letters.append(alphabet[seed % len(alphabet)])
    return "".join(letters)


def group_anagrams(words: list[str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for word in words:
        letters: list[str] = []
        for ch in word:
            letters.append(ch)
        letters.sort()
        signature: str = "".join(letters)
        group: list[str] = groups.get(signature, [])
        group.append(word)
        groups[signature] = group
    return groups


def main() -> None:
    words: list[str] = []
    for i in range(WORDS):
        word = random_text("aeinrstlopd", 4 + i % 4, i)
        words.append(word)
    groups: dict[str, list[str]] = group_anagrams(words)
    print(len(groups))
    largest = 0
    for members in groups.values():
        largest = max(largest, len(members))
    print(largest)


if __name__ == "__main__":
    main()
