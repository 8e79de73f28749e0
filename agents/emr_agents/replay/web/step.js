// The present step: the item that arrives, what each policy does about it, and what each holds.
const cards = tracks.map((track) => {
  const [step, card] = [copyOf("#deciding"), copyOf("#track")];
  const figures = track.hasChances ? "with chances of eviction" : "with scores, of which the lowest goes";
  const hasFigures = !track.isByPosition && (track.itemScores || track.figures.length > 0);
  const valued = Object.keys(track.keyWords).length > 0 && ", and the words that it values underlined";
  $("h3", step).append(track.name);
  $("h2", card).append(`Memory of ${track.name} `, make("small", {}, hasFigures && figures, valued));
  $("#decisions").append(step);
  $("#tracks").append(card);
  return { track, decisions: $(".decisions", step), use: $(".use", card), slots: $(".slots", card) };
});

function showStream(question, time) {
  const rows = [];
  for (let item = Math.max(time - 1, 0); item <= Math.min(time + 1, END); item++) {
    const asked = questions.filter(({ after }) => after === item);
    const text = asked.length > 1 ? `${asked.length} questions are asked` : `Asked: ${asked[0]?.text}`;
    if (asked.length && item >= time) rows.push(make("li.asking", {}, make("span.position", {}, "?"), text));
    if (item === END) break;
    rows.push(itemRow(item, question));
    rows.at(-1).classList.add(item === time ? "incoming" : "neighbour");
  }
  $("#stream").replaceChildren(...rows);
}

function decisionRow(track, time, item, question) {
  const action = item === time ? `Drops item ${item} on arrival` : `Evicts item ${item}`;
  const effect = isDropped(track, time) ? `Item ${time} still does not fit.` : `It makes room for item ${time}.`;
  const reason = make("small", {}, present([reasonFor(track, item), item !== time && effect]).join(" "));
  const content = item === time ? [] : [": ", ...contentOf(item, track)];
  return make(question.evidence.includes(item) ? "li.proof" : "li", {}, make("b", {}, action), ...content, reason);
}

function showDecisions({ track, decisions }, question, time) {
  const rows = track.evictedAt[time]?.map((item) => decisionRow(track, time, item, question)) ?? [];
  const idle = make("li.idle", {}, time < END ? `Keeps item ${time}, which fits.` : "The stream has ended.");
  decisions.replaceChildren(...(rows.length ? rows : [idle]));
}

function showMemory({ track, use, slots }, question, time, picked) {
  const held = heldAt(track, time);
  const [value, max] = replay.budget ? [costOf(held), replay.budget] : [held.length, track.size];
  const incoming = replay.budget && time < END ? `; the incoming item costs ${number(replay.costs[time])}` : "";
  const text = `${number(value)} of ${replay.budget ? "a budget of " : ""}${number(max)}${incoming}`;
  use.replaceChildren(make("meter", { max, value, ariaLabel: "Memory in use" }), text);
  const candidates = time < END ? [...held, time] : held;
  const figures = track.isByPosition ? [] : figuresAt(track, time, candidates);
  const rows = candidates.map((item, slot) => {
    const [row, goesAt] = [itemRow(item, question, track), track.goesAt[item]];
    row.classList.toggle("incoming", item === time);
    row.classList.toggle("going", goesAt === time);
    row.classList.toggle("picked", tracks[picked?.track] === track && picked.item === item);
    const going = goesAt === time && make("b.fate.bad", {}, item === time ? "✗ dropped" : "✗ evicted");
    const fate = going || (goesAt < END && link(`goes at ${goesAt}`, { time: goesAt, picked: null }, "link.fate"));
    row.prepend(make("span.aside", {}, make("span.figure", {}, figureText(track, figures[slot])), " ", fate));
    return row;
  });
  slots.replaceChildren(...rows);
}

// A list that the reader has scrolled stays there, until a jump.
function pointOutChange(card) {
  const { slots } = card;
  const row = $(".picked", slots) ?? $(".going.proof", slots) ?? $(".going", slots) ?? $(".incoming", slots);
  oneTabStop(slots, row);
  if (card.isHeld) return;
  if (row) scrollWithin(slots, row);
  card.scrolledTo = slots.scrollTop;
}

function showStep({ chosen, time, picked }, isJump) {
  for (const card of cards) card.isHeld = !isJump && (card.isHeld || Math.abs(card.slots.scrollTop - card.scrolledTo) > 1);
  showStream(questions[chosen], time);
  for (const card of cards) {
    showDecisions(card, questions[chosen], time);
    showMemory(card, questions[chosen], time, picked);
  }
  cards.forEach(pointOutChange); // Last, so that the page is laid out once.
}
