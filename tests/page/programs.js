// Runs the programs that the environment names: `debrief`, the cholesky example and subject.cc.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";

export const COMMAND = resolve(process.env.COMMAND);
export const CHOLESKY = resolve(process.env.CHOLESKY);
export const SUBJECT = resolve(process.env.SUBJECT);

export function run(cwd, program, ...words) {
  return execFileSync(program, words, { cwd, encoding: "utf8", stdio: "pipe", timeout: 60_000 });
}

/** The JSON and the page of `x.debrief`. */
export function report(scratch, ...options) {
  const json = run(scratch, COMMAND, "report", "x.debrief", "--html", "x.html", "--json", ...options);
  return { json: JSON.parse(json), html: readFileSync(join(scratch, "x.html"), "utf8") };
}
