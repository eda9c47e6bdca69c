// All the tests in one process, so that each browser starts once.
import "./page.test.js";
import "./selection.test.js";
import "./tables.test.js";
import "./command.test.js";
import "./text.test.js";
