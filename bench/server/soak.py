#!/usr/bin/python3
"""Keeps ae-server busy with good and bad clients, and fails unless its memory stays flat."""

import argparse
import os
import random
import re
import socket
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PERIODS = 10
ALLOWED_GROWTH = 1.05


def request(*words):
    words = [word if isinstance(word, bytes) else str(word).encode() for word in words]
    return b"*%d\r\n" % len(words) + b"".join(map(bulk, words))


def bulk(word):
    return b"$%d\r\n%b\r\n" % (len(word), word)


class Clients:
    """Each method is one thing that clients do. None leaves more behind than a bounded set of keys."""

    def __init__(self, port):
        self.port = port
        self.random = random.Random(1)
        self.serial = 0
        self.steady = [self.connect() for _ in range(200)]

    def connect(self):
        connection = socket.create_connection(("127.0.0.1", self.port), timeout=60)
        # Close with a reset, which leaves no port waiting.
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        return connection

    def exchange(self, requests, replies, connection=None):
        connection = connection or self.random.choice(self.steady)
        connection.sendall(requests)
        with connection.makefile("rb") as stream:
            received = stream.read(len(replies))
        if received != replies:
            sys.exit(f"soak: expected {replies[:80]} and received {received[:80]}")

    def overwrite(self):
        pairs = [(self.random.randrange(5_000), b"v" * self.random.randrange(400)) for _ in range(50)]
        self.exchange(
            b"".join(request("SET", key, value) + request("GET", key) for key, value in pairs),
            b"".join(b"+OK\r\n" + bulk(value) for _, value in pairs),
        )

    def set_keys_that_expire(self):
        self.serial += 100
        names = (f"brief:{self.serial + n}" for n in range(100))
        self.exchange(b"".join(request("SET", name, 1, "PX", 50) for name in names), b"+OK\r\n" * 100)

    def transact(self):
        self.exchange(
            b"MULTI\nAPPEND log 'a b'\nAPPEND log c\nDEL log\nEXEC\n",
            b"+OK\r\n" + b"+QUEUED\r\n" * 3 + b"*3\r\n:3\r\n:4\r\n:1\r\n",
        )

    def echo_much(self):
        value = b"v" * self.random.randrange(1_000_000)
        self.exchange(request("ECHO", value), bulk(value))

    def reconnect(self):
        self.steady.pop(self.random.randrange(len(self.steady))).close()
        self.steady.append(self.connect())
        self.exchange(b"CLIENT SETNAME a-name-long-enough-to-allocate\n", b"+OK\r\n", self.steady[-1])

    def leave_halfway(self):
        start = self.random.choice([b"MULTI\nSET a b\n", b"*2\r\n$4\r\nECHO\r\n$536870912\r\n", b"*9\r\n"])
        with self.connect() as connection:
            self.exchange(b"PING\n" + start + b"v" * 50_000, b"+PONG\r\n", connection)

    def break_the_protocol(self):
        with self.connect() as connection:
            self.exchange(b"*x\r\n", b"-ERR Protocol error: invalid multibulk length\r\n", connection)

    def never_read(self):
        with self.connect() as connection:
            self.exchange(request("SET", "big", b"v" * 20_000), b"+OK\r\n", connection)
            self.exchange(b"GET big\n" * 2_000, b"$20000\r\n", connection)

    def act(self):
        often = [self.overwrite, self.set_keys_that_expire, self.transact, self.reconnect]
        sometimes = [self.echo_much, self.leave_halfway, self.break_the_protocol]
        self.random.choice(often * 20 + sometimes * 10 + [self.never_read])()
        self.exchange(b"PING\n", b"+PONG\r\n")


def soak(pid, clients, seconds):
    """The most kilobytes and descriptors that the server held in each period."""
    print("| Seconds | Actions | Peak memory, kB | Peak descriptors |\n|--:|--:|--:|--:|")
    start, actions = time.monotonic(), 0
    for period in range(1, PERIODS + 1):
        memory = descriptors = 0
        while time.monotonic() - start < seconds * period / PERIODS:
            clients.act()
            actions += 1
            status = Path(f"/proc/{pid}/status").read_text()
            memory = max(memory, int(re.search(r"VmHWM:\s*(\d+)", status)[1]))
            descriptors = max(descriptors, len(os.listdir(f"/proc/{pid}/fd")))
            time.sleep(0.002)  # which bounds the load
        Path(f"/proc/{pid}/clear_refs").write_text("5")  # resets VmHWM
        elapsed = time.monotonic() - start
        print(f"| {elapsed:.0f} | {actions:,} | {memory:,} | {descriptors} |", flush=True)
        yield memory, descriptors


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("server", help="such as build/release/bin/ae-server")
    parser.add_argument("--seconds", type=int, default=600, help="how long to go on (600)")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        command = [options.server, "--port", "0", "--appendonly", "yes", "--dir", folder]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                port = int(re.search(r":(\d+), with", server.stdout.readline())[1])
                peaks = list(soak(server.pid, Clients(port), options.seconds))
            finally:
                server.terminate()
    if server.returncode != 0:
        sys.exit(f"soak: the server ended with status {server.returncode}")
    for name, values in zip(["memory", "descriptors"], zip(*peaks)):
        # The lowest peaks, since a leak lifts them all, while a passing buffer lifts only some.
        early, late = min(values[1:4]), min(values[-3:])
        if late > ALLOWED_GROWTH * early:
            sys.exit(f"soak: {name} grew from {early:,} to {late:,}")
    print("Flat.")


if __name__ == "__main__":
    main()
