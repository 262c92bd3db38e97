const fs = require("node:fs");

const lines = Array.from({ length: 20000 }, (_, n) => `${n}`.padEnd(15) + "\n");

// @advice Collect the pieces in an array, and write them joined
function writes(way) {
  const fd = fs.openSync("out", "w");
  for (const piece of way ? [lines.join("")] : lines) fs.writeSync(fd, piece);
  return fs.statSync("out").size;
}

// @advice Read a large block into a Buffer
function reads(way) {
  const [fd, record] = [fs.openSync("in"), Buffer.alloc(16)];
  const whole = way && fs.readFileSync("in");
  const first = (n) => (way ? whole[n * 16] : fs.readSync(fd, record) && record[0]);
  return lines.reduce((sum, _, n) => sum + first(n), 0);
}

// @advice(2) Open the file once with fs.openSync
function appends(way) {
  const file = way === 1 ? fs.openSync("out", "a") : "out";
  for (const piece of way === 2 ? [lines.join("")] : lines) fs.appendFileSync(file, piece);
  return fs.statSync("out").size;
}

fs.writeFileSync("in", lines.join(""));
const began = performance.now();
const result = { writes, reads, appends }[process.argv[2]](Number(process.argv[3]));
console.log(JSON.stringify({ seconds: (performance.now() - began) / 1000, result }));
