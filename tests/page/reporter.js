// A reporter for node:test that prints the lines that `./dev test` counts.
import { inspect } from "node:util";

export default async function* report(events) {
  for await (const { type, data } of events) {
    if (type === "test:stdout" || type === "test:stderr") yield data.message;
    if (type !== "test:pass" && type !== "test:fail") continue;
    yield `case started: ${data.name}\n`;
    if (type === "test:fail") yield `${inspect(data.details.error.cause ?? data.details.error)}\n`;
    else if (data.skip) yield `skipped because ${data.skip}\ncase skipped: ${data.name}\n`;
    else yield `case passed: ${data.name}\n`;
  }
}
