"""Parse comma-separated sales lines and total them by region."""

ROWS: int = 600000


def next_seed(seed: int) -> int:
    return (seed * 1103 + 12345) % 1000003


def make_report(rows: int, seed: int) -> str:
    regions = ["north", "south", "east", "west", "central"]
    lines: list[str] = []
    for order in range(rows):
        seed = next_seed(seed)
        lines.append(f"{order},{regions[seed % 5]},{seed % 9 + 1},{seed % 97}")
    return "\n".join(lines)


def revenue_by_region(report: str) -> dict[str, int]:
    totals: dict[str, int] = {}
    for line in report.split("\n"):
        fields = line.split(",")
        region = fields[1]
        quantity: str = fields[2]
        price: str = fields[3]
        totals[region] = totals.get(region, 0) + int(quantity) * int(price)
    return totals


def main() -> None:
    totals: dict[str, int] = revenue_by_region(make_report(ROWS, 6))
    for region in sorted(totals.keys()):
        print(f"{region} {totals[region]}")


if __name__ == "__main__":
    main()
