import sys


def descend(depth):
    return descend(depth - 1) if depth else open("deep", "w").close()  # @descend


sys.setrecursionlimit(2000)
descend(1500)
