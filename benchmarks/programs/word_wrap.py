"""Wrap a long paragraph to several widths and build the page."""

WORDS: int = 20000


def next_seed(seed: int) -> int:
    return (seed * 1103 + 12345) % 1000003


def random_text(alphabet: str, length: int, seed: int) -> str:
    letters: list[str] = []
    for _ in range(length):
        seed = next_seed(seed)
        letters.append(alphabet[seed % len(alphabet)])
    return "".join(letters)


def wrap(words: list[str], width: int) -> str:
    page = ""
    line = ""
    for word in words:
        if len(line) + len(word) + 1 > width:
            page += line + "\n"
            line = ""
        if line:
            line += " "
        line += word
    return page + line


def main() -> None:
    words: list[str] = []
    for i in range(WORDS):
        word = random_text("etaoinshrdlu", 2 + i % 7, i)
        words.append(word)
    characters = 0
    breaks = 0
    for width in range(40, 80):
        page = wrap(words, width)
        characters += len(page)
        breaks += page.count("\n")
    print(characters)
    print(breaks)


if __name__ == "__main__":
    main()
