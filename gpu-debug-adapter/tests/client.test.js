// Drives the adapter with Microsoft's client. Build the adapter and the examples first.

const assert = require("node:assert/strict");
const { spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const path = require("node:path");
const { test } = require("node:test");
const { setTimeout: sleep } = require("node:timers/promises");
const { DebugClient } = require("@vscode/debugadapter-testsupport");

const root = path.resolve(__dirname, "../..");
const built = path.resolve(root, process.env.CARGO_TARGET_DIR ?? "target", "debug");
const source = path.join(root, "examples/wrong_index.rs");

function lineOf(text) {
  const lines = fs.readFileSync(source, "utf8").split("\n");
  return lines.findIndex((line) => line.includes(text)) + 1;
}

class Editor extends DebugClient {
  constructor(context) {
    super("", "", "gpu-runtime");
    this.adapter = spawn(path.join(built, "gpu-debug-adapter"));
    this.connect(this.adapter.stdout, this.adapter.stdin);
    this.defaultTimeout = 60_000;
    this.printed = "";
    this.on("output", (event) => {
      this.printed += event.body.output;
    });
    context.after(() => this.adapter.stdin.end());
  }

  // Gives the first stop.
  async open(example, options, breakpoints = []) {
    const initialized = this.waitForEvent("initialized");
    await this.initializeRequest();
    await initialized;
    const program = path.join(built, "examples", example);
    await this.launchRequest({ program, cwd: root, env: { GPU_DEVICE: "h100" }, ...options });
    await this.setBreakpointsRequest({ source: { path: source }, breakpoints });
    return this.until(() => this.configurationDoneRequest());
  }

  // Gives the stop that an action leads to, with its stack.
  async until(action) {
    const [{ body }] = await Promise.all([this.waitForEvent("stopped"), action()]);
    const frames = (await this.stackTraceRequest({ threadId: body.threadId })).body.stackFrames;
    this.stopped = { ...body, frames, line: frames[0].line };
    return this.stopped;
  }

  move(request) {
    return this.until(() => this.send(request, { threadId: this.stopped.threadId }));
  }

  async evaluate(expression, context = "watch") {
    const frameId = this.stopped.frames[0].id;
    return (await this.evaluateRequest({ expression, frameId, context })).body.result;
  }

  async unfold(variablesReference, rest = {}) {
    const { variables } = (await this.variablesRequest({ variablesReference, ...rest })).body;
    return Object.fromEntries(variables.map((variable) => [variable.name, variable]));
  }

  async scope(name, frame = 0) {
    const { scopes } = (await this.scopesRequest({ frameId: this.stopped.frames[frame].id })).body;
    return this.unfold(scopes.find((scope) => scope.name === name).variablesReference);
  }
}

test("a breakpoint with a condition and a hit count shows its thread's variables", async (t) => {
  const [editor, line] = [new Editor(t), lineOf("sum +=")];
  const condition = "row == 18 && col == 3";
  const stop = await editor.open("wrong_index", {}, [{ line, condition, hitCondition: "19" }]);
  assert.deepEqual([stop.reason, stop.line, stop.threadId], ["breakpoint", line, 2 * 16 + 3 + 1]);
  assert.equal(stop.frames[0].source.path, source);
  const { m, k, sum, sa, blockIdx } = await editor.scope("Thread");
  assert.deepEqual([m.value, k.value, k.type, sum.type], ["1", "2", "usize", "f32"]);
  assert.equal(blockIdx.value, "(0, 1, 0)");
  const row = (await editor.unfold(sa.variablesReference, { start: 2, count: 1 }))["[2]"];
  const item = (await editor.unfold(row.variablesReference))["[2]"];
  assert.deepEqual([sa.indexedVariables, item.value, item.evaluateName], [16, "1.0", "sa[2][2]"]);
  const lanes = await editor.unfold((await editor.scope("Warp")).row.variablesReference);
  assert.deepEqual([Object.keys(lanes).length, lanes["thread (0, 3, 0)"].value], [32, "19"]);
  const { threads } = (await editor.threadsRequest()).body;
  assert.equal(threads.length, 256);
  assert.match(threads[0].name, /waiting at the barrier/);
  await assert.rejects(editor.evaluate("sun"), /did you mean `sum`/);

  const exited = editor.waitForEvent("exited");
  await Promise.all([editor.waitForEvent("terminated"), editor.continueRequest({ threadId: 1 })]);
  assert.equal((await exited).body.exitCode, 0);
  assert.match(editor.printed, /c\[17\] is 49/);
});

test("steps go both ways, through calls", async (t) => {
  const [editor, line] = [new Editor(t), lineOf("sb[ty][tx] =")];
  await editor.open("wrong_index", {}, [{ line, condition: "tx == 5 && ty == 0" }]);
  const { frames } = await editor.move("stepIn");
  assert.deepEqual([frames[0].name, frames[1].name, frames[1].line], ["at", "matmul", line]);
  assert.equal((await editor.scope("Thread", 0)).row.value, "5");
  assert.equal((await editor.scope("Thread", 1)).row.value, "0");
  assert.equal((await editor.move("stepOut")).line, line);
  assert.equal((await editor.move("next")).line, line + 1);
  assert.equal(await editor.evaluate("sb[0][5]"), "165.0");
  assert.equal((await editor.move("stepBack")).line, line);
  assert.equal(await editor.evaluate("sb[0][5]"), "0.0");
  await editor.move("continue");
  assert.equal(await editor.evaluate("m"), "1");
  await editor.move("reverseContinue");
  assert.equal(await editor.evaluate("m"), "0");
});

test("breakpoints move, are refused, and can watch data or name a function", async (t) => {
  const editor = new Editor(t);
  assert.equal((await editor.open("wrong_index", { stopOnEntry: true })).reason, "entry");
  for (const [breakpoint, expected] of [
    [{ line: lineOf("let mut sb") }, { verified: true, line: lineOf("let (tx, ty)") }],
    [
      { line: lineOf("sum +="), condition: "k =" },
      { verified: false, line: lineOf("sum +=") },
    ],
  ]) {
    const changed = editor.waitForEvent("breakpoint");
    await editor.setBreakpointsRequest({ source: { path: source }, breakpoints: [breakpoint] });
    const { verified, line } = (await changed).body.breakpoint;
    assert.deepEqual({ verified, line }, expected);
  }
  const { variablesReference } = (await editor.scope("Thread")).c;
  const { dataId } = (await editor.send("dataBreakpointInfo", { variablesReference, name: "[17]" }))
    .body;
  await editor.send("setDataBreakpoints", { breakpoints: [{ dataId }] });
  const { reason, line, text } = await editor.move("continue");
  assert.deepEqual([reason, line], ["data breakpoint", lineOf("= sum;")]);
  assert.match(text, /was 0.0, and is now 49.0/);
  await editor.setFunctionBreakpointsRequest({
    breakpoints: [{ name: "at", condition: "row == 31" }],
  });
  assert.equal((await editor.move("continue")).frames[0].name, "at");
  assert.match(await editor.evaluate("info lanes", "repl"), /active at/);
  await assert.rejects(editor.send("frobnicate", {}), /does not support/);
});

test("a race stops, and the console goes to its other access", async (t) => {
  const editor = new Editor(t);
  const first = await editor.open("find_bugs", { env: { GPU_CHECK: "1", GPU_DEVICE: "h100" } });
  assert.equal(first.reason, "exception");
  const info = await editor.exceptionInfoRequest({ threadId: first.threadId });
  assert.match(info.body.description, /data race on shared `tile\[32\]`/);
  const threads = [await editor.evaluate("t")];
  const second = await editor.until(() => editor.evaluate("access", "repl"));
  threads.push(await editor.evaluate("t"));
  assert.notEqual(second.line, first.line);
  assert.deepEqual(threads.sort(), ["31", "32"]);
});

test("a running program can be paused", async (t) => {
  const editor = new Editor(t);
  await editor.open("nbody", { args: ["2048", "1000"], stopOnEntry: true });
  await editor.continueRequest({ threadId: 1 });
  assert.equal((await editor.move("pause")).reason, "pause");
});

test("a client that disconnects can leave the program running", async (t) => {
  const editor = new Editor(t);
  await editor.open("wrong_index", {}, [{ line: lineOf("sum +=") }]);
  const closed = once(editor.adapter, "close");
  await editor.disconnectRequest({ terminateDebuggee: false });
  assert.deepEqual(await closed, [0, null]);
  assert.match(editor.printed, /c\[17\] is 49/);
});

for (const [how, leave] of [
  ["disconnects", (editor) => editor.disconnectRequest({})],
  ["vanishes", (editor) => editor.adapter.stdin.end()],
]) {
  test(`a client that ${how} leaves no process, not even a child's child`, async (t) => {
    const editor = new Editor(t);
    // As under `cargo test`, the program is not the adapter's own child.
    const script = `sh -c 'echo "pid $$"; exec "$0"' "$0"; true`;
    const args = ["-c", script, path.join(built, "examples/wrong_index")];
    await editor.open("", { program: "sh", args, stopOnEntry: true });
    const pid = editor.printed.match(/pid (\d+)/)[1];
    const closed = once(editor.adapter, "close");
    await leave(editor);
    assert.deepEqual(await closed, [0, null]);
    const isRunning = () => {
      try {
        return !/\) Z/.test(fs.readFileSync(`/proc/${pid}/stat`, "utf8"));
      } catch {
        return false;
      }
    };
    for (let tries = 0; isRunning(); tries++) {
      assert.ok(tries < 600, "the program is still there");
      await sleep(50);
    }
    assert.doesNotMatch(editor.printed, /should be 17/);
  });
}

test("a program that does not exist is an error of `launch`", async (t) => {
  const editor = new Editor(t);
  await editor.initializeRequest();
  await assert.rejects(editor.launchRequest({ program: "no-such-program" }), /did not start/);
});
