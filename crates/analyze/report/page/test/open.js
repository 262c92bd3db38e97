// For the benchmark: `node open.js PAGE ROUNDS` prints the milliseconds from navigation to the
// first frame after the whole page is laid out, as a JSON list.

import { launch, visit } from "./browser.js";

const [file, rounds] = process.argv.slice(2);
const nextFrame = () => new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now()))));
const browser = await launch();
const milliseconds = [];
while (milliseconds.length < Number(rounds)) milliseconds.push(await visit(browser, file, (page) => page.evaluate(nextFrame)));
await browser.close();
console.log(JSON.stringify(milliseconds));
