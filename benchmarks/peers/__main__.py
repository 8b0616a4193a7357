"""Answers the calls of `hosted` until standard input ends."""

import importlib
import os
import pickle
import sys


def main(module: str) -> None:
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # peers print their progress

    def reply(value: object) -> None:
        pickle.dump(value, replies)
        replies.flush()

    try:
        peer = importlib.import_module(f"benchmarks.peers.{module}").Peer()
    except ModuleNotFoundError as error:
        return reply(error.name)
    reply(None)
    while sys.stdin.buffer.peek():
        method, args = pickle.load(sys.stdin.buffer)
        reply(getattr(peer, method)(*args))


if __name__ == "__main__":
    main(sys.argv[1])
