// One question: its answer, what became of its evidence, and how each policy fared.
const FEW = 4; // Of a long list of aliases or of evidence.

function fateOf(track, item, question, text) {
  const isKept = track.goesAt[item] >= question.after;
  const time = isKept ? question.after : track.goesAt[item];
  const fate = isKept ? "✓ kept" : isDropped(track, item) ? "✗ dropped on arrival" : `✗ evicted at item ${time}`;
  const to = { time, picked: { track: tracks.indexOf(track), item }, reveal: "#note" };
  return link(text ?? fate, to, isKept ? "link.good" : "link.bad");
}

// The first few, and the one that each policy held longest.
function tellingEvidence({ evidence }) {
  if (evidence.length <= 2 * FEW) return evidence;
  const longest = tracks.map((track) => best(evidence, (item) => track.goesAt[item]));
  return evidence.filter((item, at) => at < FEW || longest.includes(item));
}

function evidenceHeading({ evidence, proofSizes }) {
  if (evidence.length < 2) return evidence.length ? "Evidence" : "The stream has no evidence";
  if (proofSizes.length === 1) return "Evidence: all of it is needed";
  return proofSizes.every((size) => size === 1) ? "Evidence: any one item is enough" : "Evidence: any one whole passage is enough";
}

function showEvidence(question, shown) {
  const rows = shown.map((item) => {
    const name = link(`◆ ${nameOf(item)}`, { time: item, picked: null, reveal: "#stream" });
    const fates = tracks.map((track) => cellFor(track, fateOf(track, item, question)));
    return make("tr", {}, make("th", { scope: "row" }, name, " ", ...contentOf(item)), ...fates);
  });
  const headings = [evidenceHeading(question), ...tracks.map(({ name }) => name)];
  const head = make("tr", {}, ...headings.map((heading) => make("th", { scope: "col" }, heading)));
  $("#evidence").replaceChildren(make("thead", {}, head), make("tbody", {}, ...rows));
  oneTabStop($("#evidence"));
  Object.assign($("#more"), {
    hidden: shown.length === question.evidence.length,
    textContent: `Show all ${question.evidence.length} items of evidence`,
    onclick: () => {
      showEvidence(question, question.evidence);
      $("#evidence button").focus({ preventScroll: true });
    },
  });
}

// Each earlier value, with a link to where it first stands in the evidence's thread.
function replacedIn({ replaced, evidence }) {
  const values = replaced.flatMap((value) => {
    const inThread = (item) => replay.threads[item] === replay.threads[evidence[0]];
    const at = items.findIndex((text, item) => inThread(item) && marking(text, [value], "s").length > 1);
    return [" ", make("s", {}, value), " ", at >= 0 && link(`(${nameOf(at)})`, { time: at, picked: null, reveal: "#stream" })];
  });
  return values.length ? ["It replaced:", ...present(values)] : [];
}

function showQuestion(question) {
  const [answer, ...aliases] = question.answers;
  const rest = aliases.length > FEW ? ` and ${aliases.length - FEW} more` : "";
  const asked = question.after === END ? "Asked at the end" : `Asked before ${nameOf(question.after)}`;
  $("#asked").textContent = question.text || "An item that is labelled to keep";
  $("#truth").replaceChildren(make("span", {}, "Answer: ", make("mark", {}, answer)), link(asked, { time: question.after, picked: null }));
  $("#aliases").textContent = aliases.length ? `Also accepted: ${aliases.slice(0, FEW).join("; ")}${rest}` : "";
  $("#replaced").replaceChildren(...replacedIn(question));
  $("#options").replaceChildren(...question.options.map((option) => make("li", {}, `${option === answer ? "✓" : "○"} ${option}`)));
  showEvidence(question, tellingEvidence(question));
}

// For each policy that lost the evidence, the decision that took the last of it.
function showLosses(chosen) {
  const rows = tracks.flatMap((track) => {
    const { lostBy } = track.results[chosen];
    if (lostBy === null) return [];
    const [item, time] = [track.evicted[lostBy], track.arrivals[lostBy]];
    const cost = replay.budget ? `, which costs ${number(replay.costs[item])},` : "";
    const action = item === time ? `dropped item ${item}${cost} on arrival.` : `evicted item ${item}${cost} when item ${time} arrived.`;
    const arrival = item !== time && make("small", {}, `Item ${time}: ${items[time]}`);
    return [make("li", {}, make("b", {}, track.name), ` ${action} ${reasonFor(track, item)}`, arrival)];
  });
  $("#why").replaceChildren(...rows);
}

function verdictOf(track, chosen) {
  const [question, result] = [questions[chosen], track.results[chosen]];
  const { fault, read, lostBy } = result;
  const loss = lostBy !== null && fateOf(track, track.evicted[lostBy], question, `evidence lost at item ${track.arrivals[lostBy]}`);
  const label = make(`b.${toneOf(result)}`, {}, labelOf(result));
  const line = make("p.line", {}, label, scoreOf(result), answerOf(result), fault && `The reply was ${fault}`, loss);
  if (!read) return [line];
  const rows = make("ol.read", {}, ...read.map((item) => itemRow(item, question)));
  return [line, make("details", {}, make("summary", {}, `What the reader was given (${read.length})`), rows)];
}
