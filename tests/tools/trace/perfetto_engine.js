// Perfetto's trace processor, as its web page runs it. It answers the requests on stdin.
// The argument is the folder that has engine_bundle.js and its WebAssembly.
const { readFileSync } = require("node:fs");
const { basename } = require("node:path");
const { runInThisContext } = require("node:vm");

process.chdir(process.argv[2]);
const requests = readFileSync(0);
const { stdout } = process;

function BlockingRequest() {}
BlockingRequest.prototype.send = () => {};
BlockingRequest.prototype.open = function (_, url) {
  this.response = readFileSync(basename(url));
};

process.on("uncaughtException", (error) => {
  console.error(error.message); // without the line, which is the whole bundle
  process.exit(1);
});

// Parameters hide Node's own globals, so that the bundle takes this for a worker in a browser.
const browser = {
  self: { location: { href: "worker" } },
  process: undefined,
  console: { log: console.error, warn: console.error, error: console.error, info: console.error },
  crypto: require("node:crypto").webcrypto,
  WorkerGlobalScope: Object,
  XMLHttpRequest: BlockingRequest,
  importScripts: () => {},
};
const bundle = readFileSync("engine_bundle.js", "utf8");
runInThisContext(`(${Object.keys(browser)}) => {${bundle}\n}`)(...Object.values(browser));

const channel = {
  postMessage: (bytes) => stdout.write(Buffer.from(bytes)),
  set onmessage(receive) {
    setTimeout(receive, 0, { data: new Uint8Array(requests) });
  },
};
browser.self.onmessage({ data: channel });
