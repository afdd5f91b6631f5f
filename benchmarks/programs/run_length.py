"""Run-length encode a scan line and decode it again."""

LENGTH: int = 60000


def next_seed(seed: int) -> int:
    return (seed * 1103 + 12345) % 1000003


def random_text(alphabet: str, length: int, seed: int) -> str:
    letters: list[str] = []
    for _ in range(length):
        seed = next_seed(seed)
        letters.append(alphabet[seed % len(alphabet)])
    return "".join(letters)


def encode(text: str) -> str:
    parts: list[str] = []
    i = 0
    while i < len(text):
        j = i
        while j < len(text) and text[j] == text[i]:
            j += 1
        parts.append(str(j - i))
        parts.append(text[i])
        i = j
    return "".join(parts)


def decode(packed: str) -> str:
    text = ""
    count = 0
    for ch in packed:
        if ch.isdigit():
            count = count * 10 + int(ch)
        else:
            for _ in range(count):
                text += ch
            count = 0
    return text


def main() -> None:
    line = random_text("wwwwwwwb", LENGTH, 4)
    packed = encode(line)
    print(len(packed))
    print("same" if decode(packed) == line else "different")


if __name__ == "__main__":
    main()
