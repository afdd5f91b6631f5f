"""Lists, dicts and objects that have several names, and the order in which things are worked out."""
import sys
from collections import defaultdict

n = int(sys.argv[1])
calls = []


def noted(value):
    calls.append(value)
    return value


def grow(items, more):
    items.append(more)
    return len(items) - 1


rows = [[0] * 2] * 2
rows[0][1] = n
apart = [[0] * 2 for _ in range(2)]
apart[0][1] = n
print(rows, apart, rows[0] is rows[1], apart[0] is apart[1])

first = [1, 2]
second = first
second += [n]
third = first + [0]
third[0] = 9
print(first, second, third)

slots = [0, 0, 0]
slots[noted(1)] = noted(2)
slots[noted(0)] += noted(n)
slots[len(slots) - 1] = grow(slots, 7)
slots[0], slots[-1] = slots[-1], slots[0]
i = 0
i, slots[i] = 1, 5
print(slots, calls, i)

print(third.pop() in third[:], third.pop() not in [noted(2), 0])

queue = [n]
for item in queue:
    if item > 0:
        queue.append(item // 2)
print(queue)

groups = defaultdict(list)
for number in range(n + 3):
    groups[number % 3].append(number)
held = groups[0]
held.append(-1)
print(dict(groups), groups[7], len(groups))

table = {"b": 1, "a": 2}
table["c"] = n
del table["b"]
table["b"] = 4
table["a"] = 5
print(table, list(table.values()), table.get("z"), table.get("z", -1))

squares = {}
for number in range(200):
    squares[number * 64] = number
    if number % 3:
        squares.pop((number - 1) * 64, 0)
print(len(squares), list(squares)[:4], 128 in squares)

text = "ab"
alias = text
for _ in range(n + 12):
    text += text[-2]
print(alias, text, noted(5) < noted(4) < noted(2), noted(1) < noted(4) < noted(n))
print(calls)


class Tape:
    def __init__(self):
        self.at = 0

    def split(self):
        self.at += 1
        return 10 * self.at

    @property
    def next(self):
        return self.split()


tape, cells, left = Tape(), [0] * 4, iter([1, 2, n])
cells[tape.at] = tape.split()
cells[tape.at] = tape.next
cells[len(list(left))] = sum(left)
print(cells, tape.split() in cells[: tape.at - 1] + [10 * tape.at])
