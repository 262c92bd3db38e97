"""Installed as a package. It writes through another installed package, from each kind of worker."""

import multiprocessing
import threading

import storage


def save(name):
    storage.save(name)  # @save


def main():
    save("main")
    thread = threading.Thread(target=save, args=["thread"])
    thread.start()
    thread.join()
    for method in "fork", "spawn":
        worker = multiprocessing.get_context(method).Process(target=save, args=[method])
        worker.start()
        worker.join()
