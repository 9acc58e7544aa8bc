// node_clients.js PORT: node-redis and ioredis, with their defaults.
const assert = require("node:assert/strict");
const port = Number(process.argv[2]);

async function exercise(name, client, resultsOf) {
  assert.equal(await client.set(name, "é\r\n"), "OK");
  assert.equal(await client.get(name), "é\r\n");
  assert.equal(await client.get("missing"), null);
  assert.equal(await client.expire(name, 100), 1);
  await assert.rejects(client.incr(name), /not an integer/);
  const counts = await Promise.all(Array.from({ length: 100 }, () => client.incr(`${name}:n`)));
  assert.equal(counts[99], 100);
  assert.deepEqual(resultsOf(await client.multi().del(name).get(name).exec()), [1, null]);
  await client.quit();
  console.log(`${name} works`);
}

async function main() {
  const nodeRedis = require("redis").createClient({ socket: { host: "127.0.0.1", port } });
  await exercise("node-redis", await nodeRedis.connect(), (results) => results);
  const Redis = require("ioredis");
  await exercise("ioredis", new Redis(port, "127.0.0.1"), (pairs) => pairs.map((pair) => pair[1]));
}

main();
