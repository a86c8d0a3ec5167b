// What all the scripts use. `assembly.py` joins them into one module, so they share their names.

const ROOT = location.origin + location.pathname.replace(/\/?$/, "/"); // a proxy may add a prefix
const LONGEST_SHOWN = 10_000; // characters; a browser takes seconds to lay out a million

const $ = (id) => document.getElementById(id);
const form = $("form");
const isWide = matchMedia("(min-width: 52rem)");
const counted = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

let models = [];

/** What to tell the user, with the control to mend and the HTTP status, where there are such. */
class Problem extends Error {
  constructor(message, field, status) {
    super(message);
    Object.assign(this, { field, status });
  }
}
