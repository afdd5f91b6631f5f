"""Count palindromic substrings by expanding around each centre."""

LENGTH: int = 40000


def next_seed(seed: int) -> int:
    return (seed * 1103 + 12345) % 1000003


def random_text(alphabet: str, length: int, seed: int) -> str:
    letters: list[str] = []
    for _ in range(length):
        seed = next_seed(seed)
        letters.append(alphabet[seed % len(alphabet)])
    return "".join(letters)


def expand(text: str, left: int, right: int) -> int:
    found = 0
    while left >= 0 and right < len(text) and text[left] == text[right]:
        found += 1
        left -= 1
        right += 1
    return found


def main() -> None:
    text = random_text("abc", LENGTH, 13)
    count = 0
    longest = 0
    for centre in range(len(text)):
        odd = expand(text, centre, centre)
        even = expand(text, centre, centre + 1)
        count += odd + even
        longest = max(longest, 2 * odd - 1, 2 * even)
    print(count)
    print(longest)


if __name__ == "__main__":
    main()
