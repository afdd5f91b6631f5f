"""Sieve of Eratosthenes, with twin primes and the widest gap."""

LIMIT: int = 50000000


def primes_up_to(limit: int) -> list[int]:
    is_prime = [True] * (limit + 1)
    p = 2
    while p * p <= limit:
        if is_prime[p]:
            for multiple in range(p * p, limit + 1, p):
                is_prime[multiple] = False
        p += 1
    primes: list[int] = []
    for n in range(2, limit + 1):
        if is_prime[n]:
            primes.append(n)
    return primes


def main() -> None:
    primes = primes_up_to(LIMIT)
    gaps: list[int] = []
    for i in range(1, len(primes)):
        gaps.append(primes[i] - primes[i - 1])
    print(len(primes))
    print(sum(1 for gap in gaps if gap == 2))
    print(max(gaps))


if __name__ == "__main__":
    main()
