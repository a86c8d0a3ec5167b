// Asking the server: searches, and the list of models.

const PATIENCE_MS = 700; // before the page says that it is waiting
const RETRY_MS = 1000; // the server's Retry-After
const WATCH_MS = 2000; // between looks at whether a model has been replaced

let isListed = false; // whether `models` is whole and current, as far as the page knows
let controller = new AbortController();
let timer;

async function send(path, options) {
  const headers = { "Content-Type": "application/json", ...keyHeader() };
  try {
    const response = await fetch(ROOT + path, { ...options, headers });
    return { response, text: await response.text() };
  } catch {
    throw new Problem("The server cannot be reached. Check that it is running, and search again.");
  } finally {
    options.signal.throwIfAborted();
  }
}

function parseReply({ response: { ok, status, headers }, text }) {
  if (status === 401) {
    const words = $("key").value.trim()
      ? "The server does not accept this API key."
      : "This server needs a key. Enter it under “API key”.";
    throw new Problem(words, $("key"), status);
  }
  const body = headers.get("Content-Type")?.includes("json") ? JSON.parse(text) : null;
  if (ok && body) return body;
  const why = body?.error ?? `the reply, with HTTP status ${status}, is not Parabel's`;
  if (status === 503) throw new Problem(`Not ready: ${why}. Trying again…`, null, status);
  throw new Problem(`The request failed: ${why}.`, null, status);
}

async function listModels(signal) {
  // /models leaves out those that are still warming up.
  const isWhole = (await send("readyz", { signal })).response.status !== 503;
  ({ models } = parseReply(await send("models", { signal })));
  isListed = isWhole;
  const select = $("model");
  const options = models.map(({ name }) => new Option(name, name, false, name === select.value));
  const namesIn = (list) => Array.from(list, (option) => option.value).join();
  if (namesIn(options) !== namesIn(select.options)) select.replaceChildren(...options);
}

/** Add models to the list as they warm up, and search again once the chosen one is replaced. */
function watchModels(signal, shownVersion) {
  const look = async () => {
    if (!document.hidden) await listModels(signal).catch(() => {}); // a search would report it
    if (signal.aborted) return;
    if (versionOf(chosenModel()) === shownVersion) watchModels(signal, shownVersion);
    else search();
  };
  later(look, isListed ? WATCH_MS : RETRY_MS);
}

function versionOf({ model_id: modelId, catalogue, canary } = {}) {
  return JSON.stringify([modelId, catalogue?.catalogue_id, canary]);
}

/** Whether the model that the page knows, or its canary, gave this reply. */
function isFrom({ model_id: modelId, catalogue, canary } = {}, reply) {
  const isOfModel = [modelId, canary?.model_id].includes(reply.model_id);
  return isOfModel && reply.catalogue_id === catalogue?.catalogue_id;
}

/** Nothing that was started before this call will change the page after it. */
function supersede() {
  controller.abort();
  controller = new AbortController();
  clearTimeout(timer);
  $("answer").ariaBusy = true;
  return controller.signal;
}

function later(action, milliseconds) {
  clearTimeout(timer);
  timer = setTimeout(action, milliseconds);
}

/** Only with `mayFocus` does a problem move the cursor, which must stay put while one types. */
async function search({ mayFocus = false, mayScroll = false } = {}) {
  const signal = supersede();
  let body = null;
  later(() => {
    showStatus("Waiting for the server…");
    showCommand(body);
  }, PATIENCE_MS);
  try {
    if (!isListed) await listModels(signal);
    const model = showForm();
    let version = versionOf(model);
    if ($("row").value.trim()) {
      const request = await splitLists(readRequest(model), signal);
      body = JSON.stringify(request);
      const reply = await predict(request, body, signal);
      version = isFrom(chosenModel(), reply) ? versionOf(chosenModel()) : null;
    } else {
      showStatus("Ranked labels appear here as you type.");
    }
    clearTimeout(timer);
    watchModels(signal, version);
  } catch (problem) {
    if (signal.aborted) return;
    clearTimeout(timer);
    showProblem(problem, mayFocus);
    if (!problem.field) isListed = false; // the server may have come back with other models
    if (problem.status === 503) later(search, RETRY_MS);
  }
  showCommand(body);
  if (body && mayScroll) revealAnswer();
}

async function predict(request, body, signal) {
  const started = performance.now();
  const sent = await send("predict", { method: "POST", body, signal });
  const roundTrip = performance.now() - started;
  const reply = parseReply(sent);
  if (!isFrom(showForm(), reply)) await listModels(signal);
  const inServer = sent.response.headers.get("Server-Timing")?.match(/\btotal;dur=([\d.]+)/)?.[1];
  const times = [`${roundTrip.toFixed(0)} ms round trip`];
  if (inServer) times.unshift(`${Number(inServer).toFixed(2)} ms in the server`);
  showAnswer(request, reply, showForm(), times.join(", "));
  return reply;
}
