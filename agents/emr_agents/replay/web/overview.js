// Every question against every policy.
const OUTCOMES = {
  right: { sign: "✓", tone: "good", meaning: "full marks" },
  kept: { sign: "✓", tone: "good", meaning: "the evidence was in memory" },
  "partly right": { sign: "≈", tone: "doubtful", meaning: `${replay.metric} of ${replay.passMark} or more, yet it may be wrong` },
  lucky: { sign: "?", tone: "lucky", meaning: "right or partly right, though the evidence had gone" },
  evicted: { sign: "✗", tone: "bad", meaning: "the evidence had gone" },
  "not retrieved": { sign: "✗", tone: "bad", meaning: "kept, but not given to the reader" },
  misread: { sign: "✗", tone: "bad", meaning: "the reader had it" },
  "no evidence": { sign: "✗", tone: "bad", meaning: "the stream has none" },
};
const ANY_MENTION =
  "Here any mention of the answer counts as evidence, even one that does not answer the question. " +
  "So “not retrieved” and “misread” may mean that the useful mention was evicted.";

const labelOf = ({ outcome }) => `${OUTCOMES[outcome].sign} ${outcome}`;
const toneOf = ({ outcome }) => OUTCOMES[outcome].tone;
const isLost = (result) => toneOf(result) === "bad";
const isWon = (result) => !isLost(result) && result.outcome !== "lucky";
const scoreOf = ({ answer, score }) => answer !== null && make("small.score", {}, `${replay.metric} ${Math.round(score)}`);
const answerOf = ({ answer }) => answer !== null && make(answer ? "q.answer" : "small.answer", { title: answer }, answer || "no answer");

const questionRows = questions.map((question, chosen) => {
  const open = (text, time, kind) => link(text, { chosen, time, picked: null, reveal: "#asked" }, kind);
  const cells = tracks.map((track) => {
    const result = track.results[chosen];
    const time = track.arrivals[result.lostBy] ?? question.after;
    return cellFor(track, open(labelOf(result), time, `link.${toneOf(result)}`), " ", scoreOf(result), answerOf(result));
  });
  const name = open(question.text || question.answers[0], question.after);
  const truth = make("div", {}, question.text && make("mark", {}, question.answers[0]), " ", make("small", {}, question.category));
  return make("tr", {}, make("th", { scope: "row" }, name, truth), ...cells);
});

const outcomesIn = (results) => Object.keys(OUTCOMES).filter((name) => results.some(({ outcome }) => outcome === name));

function totalsOf({ results }) {
  const passed = results.filter((result) => !isLost(result));
  const counts = outcomesIn(passed).map((name) => `${passed.filter(({ outcome }) => outcome === name).length} ${name}`);
  const mean = results.reduce((sum, { score }) => sum + score, 0) / results.length;
  const parts = [...counts, `${replay.metric} ${mean.toFixed(1)}`].map((part) => part.replaceAll(" ", "\u00a0"));
  return `Of ${number(results.length)}: ${parts.join(", ")}`;
}

function buildOverview() {
  $("#about").textContent = replay.about;
  $("#policies").append(...tracks.filter(({ about }) => about).map(({ name, about }) => make("li", {}, make("b", {}, name), about)));
  const headings = tracks.map((track) => make("th", { scope: "col" }, track.name, make("small", {}, totalsOf(track))));
  const head = make("thead", {}, make("tr", {}, make("th", { scope: "col" }, "Question and answer"), ...headings));
  $("#grid").append(head, make("tbody", {}, ...questionRows));
  const outcomes = outcomesIn(tracks.flatMap(({ results }) => results));
  $("#stage").append(new Option("any outcome", ""), ...["wrong", ...outcomes, "policies differ"].map((name) => new Option(name)));
  $("#policy").append(new Option("for any policy", ""), ...tracks.map(({ name }, at) => new Option(`for ${name}`, at)));
  $("#winner").append(new Option("whoever won", ""), ...tracks.map(({ name }, at) => new Option(`won by ${name}`, at)));
  const entry = (result) => make("span", {}, make(`b.${toneOf(result)}`, {}, labelOf(result)), `: ${OUTCOMES[result.outcome].meaning}`);
  $("#outcomes").append(...outcomes.map((outcome) => entry({ outcome })), replay.anyMention ? ANY_MENTION : "");
}

// Keyboards and data sets differ in their quotation marks and apostrophes.
const searchable = (text) => text.toLowerCase().replace(/["'`´‘’‚‛“”„‟«»‹›ʼ]/g, "");

function fits(at, { search, stage, policy, winner }) {
  const [{ text, answers, replaced, category }, results] = [questions[at], tracks.map((track) => track.results[at])];
  const written = searchable([text, ...answers, ...replaced, category, ...results.map(({ answer }) => answer)].join(" "));
  if (!searchable(search).split(/\s+/).every((word) => written.includes(word))) return false;
  if (winner && !isWon(results[winner])) return false;
  if (stage === "policies differ") return new Set(results.map(isWon)).size > 1;
  const hasStage = (result) => (stage === "wrong" ? isLost(result) : result.outcome === stage);
  return !stage || (policy ? [results[policy]] : results).some(hasStage);
}

function filterOverview(filters) {
  questionRows.forEach((row, at) => (row.hidden = !fits(at, filters)));
  const shown = questionRows.filter((row) => !row.hidden).length;
  const sample = questions.length < replay.questionCount ? `, a sample of the stream's ${replay.questionCount}` : "";
  $("#count").textContent = `${shown} of ${questions.length} questions${sample}`;
  oneTabStop($("#grid"), questionRows[place.chosen]);
}

function markChosen(chosen) {
  questionRows.forEach((row, at) => (row.ariaCurrent = at === chosen ? "true" : null));
  oneTabStop($("#grid"), questionRows[chosen]);
  scrollWithin($("#overview .scroll"), questionRows[chosen]);
}
