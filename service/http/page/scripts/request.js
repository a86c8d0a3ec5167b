// From the form to a request, and to the same request for curl.

const LONGEST_ARGUMENT = 30_000; // Linux takes 128 KiB in one, and a character up to 4 bytes
// As on the command line: in quotes, in brackets, or up to a comma that is not inside a number.
const ENTRY = /\s*(?:"([^"]*)"\s*(?=,|$)|(-?\[[^[\]"']*\]\s*(?=,|$)|(?:\d,(?=\d{3}(?!\d))|[^,])+))/g;
const LISTS = ["negative_keywords", "exclude_labels", "candidates"];

const KINDS = {
  text: { hint: "Type or paste some text.", read: (text) => ({ text }) },
  html: { hint: "Paste a page's HTML source.", read: (html) => ({ html }) },
  sparse: { hint: "Type or paste index:value pairs, such as 3:0.5 17:1.2", read: readSparse },
  dense: { hint: "Type or paste one number for each feature.", read: readDense },
};
const READERS = {
  json: readJson,
  counts: readCounts,
  name: (field) => field.value.trim(),
  names: (field) => field.value.split(",").map((name) => name.trim()).filter(Boolean),
};

function readRequest(model) {
  const request = { model: model.name, ...KINDS[form.elements.kind.value].read(textOf($("row"))) };
  for (const field of optionsInUse()) {
    const read = READERS[field.dataset.read] ?? (field.type === "number" ? readNumber : readLines);
    request[field.dataset.field ?? field.id] = read(field);
  }
  return model.input === "text" ? { ...request, explain: true } : request;
}

/** Split the lists' lines at commas, unless a line is a label, which only the server can tell. */
async function splitLists(request, signal) {
  const lists = LISTS.filter((name) => request[name]);
  const lines = lists.flatMap((name) => request[name]);
  const doubtful = [...new Set(lines.filter((line) => splitLine(line)[0] !== line))];
  if (!doubtful.length) return request;
  const { model, explain } = request;
  const row = explain ? { text: "" } : { indices: [], values: [] };
  const body = JSON.stringify({ model, explain, ...row, candidates: doubtful });
  const reply = parseReply(await send("predict", { method: "POST", body, signal }));
  const { unknown_candidates: unknown = [], did_you_mean: meant = {} } = reply;
  const several = new Set(unknown.filter((line) => !Object.hasOwn(meant, line)));
  const split = (line) => (several.has(line) ? splitLine(line) : [line]);
  const entries = lists.map((name) => [name, request[name].flatMap(split)]);
  return { ...request, ...Object.fromEntries(entries) };
}

function splitLine(line) {
  const entries = Array.from(line.matchAll(ENTRY), ([, quoted, plain]) => (quoted ?? plain).trim());
  return entries.filter(Boolean);
}

function optionsInUse() {
  const fields = [...$("options").querySelectorAll("input:enabled, textarea:enabled")];
  return fields.filter((field) => field.value.trim() || field.validity.badInput);
}

function readNumber(field) {
  if (field.validity.valid) return field.valueAsNumber;
  const range = `${field.step ? "a" : "a whole"} number from ${field.min} to ${field.max}`;
  throw new Problem(`${field.labels[0].textContent} must be ${range}.`, field);
}

function readLines(field) {
  return textOf(field).split("\n").map((line) => line.trim()).filter(Boolean);
}

function readJson(field) {
  try {
    return JSON.parse(textOf(field));
  } catch {
    throw new Problem(`${field.id} must be JSON, such as ${field.placeholder}`, field);
  }
}

function readCounts(field) {
  if (field.value.trim().startsWith("{")) return readJson(field);
  const pairs = READERS.names(field).map((pair) => /^(.+?)\s*[=:]\s*(\d+)$/.exec(pair));
  if (pairs.includes(null)) throw new Problem(`${field.id} must be like advertiser=2.`, field);
  return Object.fromEntries(pairs.map(([, column, most]) => [column, Number(most)]));
}

function readSparse(text) {
  const pairs = entriesOf(text).map((entry) => {
    const [, index, value] = /^(\d+):(.+)$/.exec(entry) ?? [];
    if (!Number.isFinite(Number(value))) throw wrongEntry(entry, "an index:value pair");
    return [Number(index), Number(value)];
  });
  return { indices: pairs.map(([index]) => index), values: pairs.map(([, value]) => value) };
}

function readDense(text) {
  const entries = entriesOf(text);
  const wrong = entries.find((entry) => !Number.isFinite(Number(entry)));
  if (wrong) throw wrongEntry(wrong, "a finite number");
  return { vector: entries.map(Number) };
}

/** Commas and brackets count as spaces, so that a printed list or dictionary can be pasted. */
function entriesOf(text) {
  return text.replace(/: +/g, ":").match(/[^\s,[\](){}]+/g) ?? [];
}

function wrongEntry(entry, expected) {
  return new Problem(`“${entry.slice(0, 40)}” is not ${expected}.`, $("row"));
}

function keyHeader() {
  const key = $("key").value.trim();
  if (/\p{Cc}/u.test(key)) {
    throw new Problem("The API key has a control character, which no header can hold.", $("key"));
  }
  // The server compares UTF-8, and fetch sends each character of a header as one byte.
  const bytes = Array.from(new TextEncoder().encode(key), (byte) => String.fromCharCode(byte));
  return key ? { Authorization: `Bearer ${bytes.join("")}` } : {};
}

function curlCommand(body) {
  const quoted = (word) => `'${word.replaceAll("'", "'\\''")}'`;
  const escaped = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  // What cannot be seen is spelt out, since a clipboard or a terminal may change it.
  const json = body.replace(/(?! )[\p{C}\p{Z}]/gu, (unseen) => unseen.replace(/./gs, escaped));
  const lines = [`curl ${quoted(`${ROOT}predict`)}`];
  if ($("key").value.trim()) lines.push('-H "Authorization: Bearer $PARABEL_API_KEY"');
  const isLong = json.length > LONGEST_ARGUMENT;
  lines.push(isLong ? `-d @- <<'JSON'\n${json}\nJSON` : `-d ${quoted(json)}`);
  return lines.join(" \\\n  ");
}
