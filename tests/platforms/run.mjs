// Runs a WebAssembly program, with WASI if it asks for that. A panic traps, and so ends in an exception.
import { readFileSync } from "node:fs";
import { WASI } from "node:wasi";

const program = new WebAssembly.Module(readFileSync(process.argv[2]));
if (WebAssembly.Module.imports(program).length === 0) {
  process.exitCode = new WebAssembly.Instance(program).exports.main(0, 0);
} else {
  const wasi = new WASI({ version: "preview1", env: process.env });
  process.exitCode = wasi.start(new WebAssembly.Instance(program, wasi.getImportObject()));
}
