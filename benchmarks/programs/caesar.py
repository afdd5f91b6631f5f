"""Break a Caesar cipher by trying every shift."""

LENGTH: int = 30000
KEY: int = 11


def next_seed(seed: int) -> int:
    return (seed * 1103 + 12345) % 1000003


def random_text(alphabet: str, length: int, seed: int) -> str:
    letters: list[str] = []
    for _ in range(length):
        seed = next_seed(seed)
        letters.append(alphabet[seed % len(alphabet)])
    return "".join(letters)


def shift_text(text: str, shift: int) -> str:
    result = ""
    for ch in text:
        if ch.isalpha():
            result += chr((ord(ch) - ord("a") + shift) % 26 + ord("a"))
        else:
            result += ch
    return result


def english_score(text: str) -> int:
    return sum(1 for ch in text if ch in "etaoin")


def main() -> None:
    plain = random_text("eeeetttaaooiinnsshrdlucmfwyp     ", LENGTH, 8)
    secret = shift_text(plain, KEY)
    best_key = 0
    best_score = 0
    for key in range(26):
        score = english_score(shift_text(secret, 26 - key))
        if score > best_score:
            best_key = key
            best_score = score
    print(best_key)
    print(best_score)


if __name__ == "__main__":
    main()
