"""Check random lines for balanced brackets."""

LINES: int = 800000
WIDTH: int = 8


def next_seed(seed: int) -> int:
    return (seed * 1103 + 12345) % 1000003


def random_text(alphabet: str, length: int, seed: int) -> str:
    letters: list[str] = []
    for _ in range(length):
        seed = next_seed(seed)
        letters.append(alphabet[seed % len(alphabet)])
    return "".join(letters)


def is_balanced(line: str) -> bool:
    openers = {")": "(", "]": "["}
    stack: list[str] = []
    for ch in line:
        if ch == "(" or ch == "[":
            stack.append(ch)
        elif ch in openers and (not stack or stack.pop() != openers[ch]):
            return False
    return len(stack) == 0


def main() -> None:
    balanced = 0
    for i in range(LINES):
        line = random_text("(()[]x", WIDTH, i)
        if is_balanced(line):
            balanced += 1
    print(balanced)


if __name__ == "__main__":
    main()
