"""Pushes and pops frames of every kind while a timer's handler writes."""

import extension


def leaf(number):
    return number


def values():
    yield leaf(1)


def fresh():
    return eval(compile("leaf(2)", "/fresh.py", "eval"))


def churn():
    for _ in range(50):
        sum(map(leaf, values()))
        sum(map(leaf, range(20)))
    fresh()


extension.interrupt_every(200)
while extension.count_ticks() < 3000:
    churn()
print(extension.interrupt_every(0))
