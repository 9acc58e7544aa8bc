"""redis_py.py PORT: redis-py, with its defaults."""
import sys

import redis

client = redis.Redis("127.0.0.1", int(sys.argv[1]))
assert client.ping()
assert client.set("a", b"\x00\r\n", ex=100, nx=True)
assert client.mget("a", "missing") == [b"\x00\r\n", None]
assert 0 < client.ttl("a") <= 100
assert (client.incr("n"), client.decr("n", 3)) == (1, -2)
assert client.pipeline().incr("n").delete("a").execute() == [-1, 1]
assert client.info()["db0"]["keys"] == 1
assert client.config_get("maxcl*").keys() == {"maxclients"}
assert client.command()["mset"]["step_count"] == 2

# It writes a whole pipeline before it reads, and here both directions fill up.
value = b"v" * 1_000_000
pipeline = client.pipeline(transaction=False)
for _ in range(40):
    pipeline.echo(value)
assert pipeline.execute() == [value] * 40
print("redis-py works")
