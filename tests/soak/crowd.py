"""Clients that behave badly. One that the daemon cuts off comes back.

usage: crowd.py PORT CLIENTS SECONDS
"""

import itertools
import select
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import suppress

REQUEST = b"GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n"


def idle() -> Iterator[bytes]:
    return itertools.repeat(b"")


def dribble() -> Iterator[bytes]:
    return itertools.chain((bytes([letter]) for letter in REQUEST), idle())


def never_read() -> Iterator[bytes]:
    return itertools.chain([REQUEST], idle())


def client(port: int, manner: int) -> Iterator[None]:
    """Each step sends what this manner of client has to say in one second."""
    while True:
        with socket.socket() as connection, suppress(ConnectionError):
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
            connection.connect(("127.0.0.1", port))
            hangup = select.poll()
            hangup.register(connection, select.POLLHUP)
            for words in (idle, dribble, never_read)[manner % 3]():
                if hangup.poll(0):
                    break
                connection.send(words)
                yield
        yield


def main(port: int, count: int, seconds: int) -> None:
    clients = [client(port, number) for number in range(count)]
    for second in range(seconds):
        for one in clients:
            next(one)
        if second == 0:
            print("connected", flush=True)
        time.sleep(1)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
