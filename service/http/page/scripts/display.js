// What is shown. Labels and words reach the page only as `textContent`.

const MOST_UNKNOWN = 20; // words, or candidates, that are shown
const MARKUP = /<!doctype html|<\/[a-z][\w-]*>|<(html|body|div|p|br|h1|img|meta|a)(\s[^<>]*)?\/?>/i;

const MEANINGS = {
  relevance: "a probability",
  clicks: "the share of this text's next clicks that the label will get",
  click_rate: "a click-through rate",
};
const REASONS = {
  no_known_features: "the model knows nothing in this input",
  below_min_score: "none reaches the minimum score",
};
const CAUSES = {
  negative_keywords: "the negative keywords",
  exclude_labels: "the excluded labels",
  candidates: "the list of candidates",
  where: "the conditions in “where”",
  catalogue: "the catalogue",
  blocklist: "the server's blocklist",
};
let modelInput = null; // what the chosen model was trained on: "text" or "vector"
let otherDraft = ""; // what was typed for the other sort of model
let command = ""; // for curl, in full

function chosenModel() {
  return models.find(({ name }) => name === $("model").value);
}

/** Fit the form to the chosen model, and give that model. */
function showForm() {
  const model = chosenModel();
  if (model) {
    const sizes = `${counted(model.n_labels, "label")}, ${counted(model.n_features, "feature")}`;
    $("about").textContent = `${sizes}, id ${model.model_id.slice(0, 8)}`;
    if (model.input !== modelInput) showKinds(model.input);
    showCatalogue(model.catalogue);
    const { model_id: canaryId, percent } = model.canary ?? {};
    if (canaryId) $("about").append(`; the canary ${canaryId.slice(0, 8)} gets ${percent}% of requests`);
  }
  const nOptions = optionsInUse().length;
  $("in-use").textContent = nOptions ? `(${nOptions} set)` : "";
  const kind = form.elements.kind.value;
  $("row").placeholder = KINDS[kind].hint;
  $("row").dir = kind === "text" ? "auto" : "ltr"; // "auto" is slow on thousands of lines
  return model;
}

function showCatalogue(catalogue) {
  $("of-catalogue").hidden = $("of-catalogue").disabled = !catalogue;
  if (!catalogue) return;
  const { n_ads: nAds, catalogue_id: id, columns } = catalogue;
  $("about").append(`; a catalogue of ${counted(nAds, "ad")}, id ${id.slice(0, 8)}`);
  const typed = Object.entries(columns).map(([name, type]) => `${name} (${type})`);
  $("columns").textContent = `The catalogue's columns: ${typed.join(", ") || "none"}`;
}

function showKinds(input) {
  if (modelInput) [$("row").value, otherDraft] = [otherDraft, $("row").value];
  modelInput = input;
  for (const label of $("kinds").children) label.hidden = label.dataset.input !== input;
  if ($("kinds").querySelector("[hidden] :checked")) {
    $("kinds").querySelector("label:not([hidden]) input").checked = true;
  }
}

/** It also takes down the last answer, and the marks of the last problem. */
function showStatus(words, isWrong = false) {
  if ($("status").textContent !== words) $("status").textContent = words; // so it is read out once
  $("status").classList.toggle("wrong", isWrong);
  $("answer").hidden = true;
  $("predictions").replaceChildren();
  for (const field of form.elements) field.ariaInvalid = null;
}

function showProblem({ message, field, status }, mayFocus) {
  showStatus(message, status !== 503);
  if (!field) return;
  field.ariaInvalid = true;
  if ($("options").contains(field)) $("options").open = true;
  if (mayFocus) field.focus();
}

function showAnswer(request, reply, model, times) {
  const { predictions, reason, unknown_words: unknown = [], read_as: readAs = {} } = reply;
  const why = reason && (REASONS[reason] ?? whyFiltered(request, reply));
  const found = why ? `No labels: ${why}` : counted(predictions.length, "label");
  showStatus(`${found}. It took ${times}.`);
  $("predictions").replaceChildren(...predictions.map(predictionItem));
  showWords($("read-as"), Object.entries(readAs).map((pair) => pair.join(" → ")));
  showFirstWords($("unknown"), unknown);
  showHints(request, reply);
  $("scale").textContent = model.calibrated
    ? `Scores are calibrated: each is ${MEANINGS[model.score]}.`
    : "Scores are not calibrated: they rank the labels, but are not probabilities.";
  const isByCanary = reply.model_id === model.canary?.model_id;
  $("by-canary").hidden = !isByCanary;
  $("predictions").hidden = Boolean(reason);
  $("scale").hidden = Boolean(reason) || isByCanary; // whose scores may mean something else
  $("answer").hidden = $("answer").ariaBusy = false;
}

/** Only `explain` gives the causes, and a model of vectors does not take it. */
function whyFiltered(request, { filtered_by: causes, catalogue_id: catalogueId }) {
  const list = (names, type) => new Intl.ListFormat("en", { type }).format(names.map((n) => CAUSES[n]));
  if (causes?.length) return `they were removed by ${list(causes, "conjunction")}`;
  const present = { ...request, catalogue: catalogueId, blocklist: true };
  const suspects = Object.keys(CAUSES).filter((name) => present[name]);
  return `they were removed by ${list(suspects, "disjunction")}`;
}

function showHints({ text, html }, { unknown_candidates: unknown = [], did_you_mean: meant = {} }) {
  $("is-markup").hidden = !MARKUP.test(text ?? "");
  $("is-address").hidden = !/^\s*https?:\/\/\S+\s*$/i.test(text ?? html ?? "");
  const guess = (one) => (Object.hasOwn(meant, one) ? ` (did you mean ${meant[one]}?)` : "");
  showFirstWords($("unknown-candidates"), unknown.map((one) => one + guess(one)));
}

/** In one column, bring the input to the top if the screen or a keyboard cuts the answer short. */
function revealAnswer() {
  const seen = visualViewport.offsetTop + visualViewport.height;
  const first = $("predictions").children[2] ?? $("predictions").lastElementChild ?? $("status");
  if (!isWide.matches && first.getBoundingClientRect().bottom > seen) $("query").scrollIntoView();
}

function predictionItem(prediction) {
  const { label, score, name = "", because = [], found_by: foundBy = [], fields = {} } = prediction;
  const item = $("prediction").content.cloneNode(true);
  const part = (selector) => item.querySelector(selector);
  Object.assign(part(".name"), { textContent: name, hidden: !name });
  part(".label").textContent = label;
  part(".score").textContent = score && score < 0.001 ? score.toExponential(1) : score.toFixed(3);
  part(".bar div").style.width = `${100 * score}%`;
  const cells = Object.entries(fields).map(([column, value]) => `${column}: ${value ?? "empty"}`);
  showWords(part(".fields"), cells);
  showWords(part(".because"), because);
  showWords(part(".found-by"), foundBy);
  return item;
}

function showWords(line, words) {
  const chip = (textContent) => Object.assign(document.createElement("bdi"), { textContent });
  line.querySelector(".words").replaceChildren(...words.flatMap((word) => [chip(word), " "]));
  line.hidden = !words.length;
}

function showFirstWords(line, words) {
  showWords(line, words.slice(0, MOST_UNKNOWN));
  if (words.length > MOST_UNKNOWN) line.querySelector(".words").append("and more");
}

function showCommand(body) {
  $("command").hidden = !body;
  command = body ? curlCommand(body) : "";
  const rest = command.length > LONGEST_SHOWN ? "\n… (Copy gives all of it)" : "";
  $("curl").textContent = command.slice(0, LONGEST_SHOWN) + rest;
  $("copy").textContent = "Copy";
}
