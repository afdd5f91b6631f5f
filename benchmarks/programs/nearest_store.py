"""Find each customer's nearest store, with a dataclass for places."""

from dataclasses import dataclass

STORES: int = 1000
CUSTOMERS: int = 12000


@dataclass
class Place:
    name: str
    x: int
    y: int


def next_seed(seed: int) -> int:
    return (seed * 1103 + 12345) % 1000003


def random_places(prefix: str, count: int, seed: int) -> list[Place]:
    places: list[Place] = []
    for i in range(count):
        seed = next_seed(seed)
        x = seed % 5000
        seed = next_seed(seed)
        places.append(Place(f"{prefix}-{i}", x, seed % 5000))
    return places


def distance(a: Place, b: Place) -> int:
    return abs(a.x - b.x) + abs(a.y - b.y)


def nearest(stores: list[Place], customer: Place) -> int:
    best = 0
    for i in range(1, len(stores)):
        if distance(stores[i], customer) < distance(stores[best], customer):
            best = i
    return best


def main() -> None:
    stores = random_places("store", STORES, 41)
    customers = random_places("customer", CUSTOMERS, 43)
    visits = [0] * STORES
    for customer in customers:
        store = nearest(stores, customer)
        visits[store] += 1
    busiest = visits.index(max(visits))
    print(stores[busiest].name)
    print(visits[busiest])


if __name__ == "__main__":
    main()
