"""Group order amounts by customer and summarise the groups."""

ORDERS: int = 1500000
CUSTOMERS: int = 500


def next_seed(seed: int) -> int:
    return (seed * 1103 + 12345) % 1000003


def random_ints(count: int, top: int, seed: int) -> list[int]:
    values: list[int] = []
    for _ in range(count):
        seed = next_seed(seed)
        values.append(seed % top + 1)
    return values


def group_by_customer(customers: list[int], amounts: list[int]) -> dict[int, list[int]]:
    groups: dict[int, list[int]] = {}
    for i in range(len(customers)):
        customer = customers[i]
        orders: list[int] = groups.get(customer, [])
        orders.append(amounts[i])
        groups[customer] = orders
    return groups


def median(values: list[int]) -> int:
    ordered = sorted(values)
    return ordered[len(ordered) // 2]


def main() -> None:
    customers = random_ints(ORDERS, CUSTOMERS, 1)
    amounts = random_ints(ORDERS, 300, 2)
    groups: dict[int, list[int]] = group_by_customer(customers, amounts)
    medians: dict[int, int] = {}
    for customer, spent in groups.items():
        medians[customer] = median(spent)
    above = 0
    for i in range(ORDERS):
        if amounts[i] > medians[customers[i]]:
            above += 1
    print(len(groups))
    print(above)


if __name__ == "__main__":
    main()
